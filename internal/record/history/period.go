package history

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// serialState counts the runs that were ever recorded.
const serialState = "history/serial"

// Serial returns the highest serial number. A run gets its number when it is first recorded.
// Writes are serialized, so every run with a lower number is already readable.
func (h *History) Serial(ctx context.Context) (int64, error) {
	value, err := h.db.State(ctx, serialState)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(cmp.Or(value, "0"), 10, 64)
}

// serialOf returns a run's serial number, which is the next one if the run is new.
func serialOf(ctx context.Context, tx *sql.Tx, id int64) (serial int64, err error) {
	err = tx.QueryRowContext(ctx, `SELECT serial FROM history_runs WHERE id = $1`, id).Scan(&serial)
	if errors.Is(err, sql.ErrNoRows) {
		err = tx.QueryRowContext(ctx, `INSERT INTO state (name, value) VALUES ($1, '1')
			ON CONFLICT (name) DO UPDATE SET value = CAST(CAST(state.value AS BIGINT) + 1 AS TEXT)
			RETURNING value`, serialState).Scan(&serial)
	}
	return serial, err
}

// A Period selects the runs that finished from From up to, but not including, To.
type Period struct {
	From, To time.Time
	// Batch, if set, makes the period one of a series in which each run appears exactly once.
	Batch *Batch
}

// A Batch says which runs had been recorded when a period was summarized, and when the previous period was.
type Batch struct {
	// Previous and Last are the history's Serial at those two times.
	Previous int64 `json:"previous"`
	Last     int64 `json:"last"`
	// A run that finished at or after Since, and was recorded too late for its own period, belongs to this one.
	Since time.Time `json:"since"`
}

// Before returns the period of length d that ends where p starts, without the late runs that p counts.
func (p Period) Before(d time.Duration) Period {
	before := Period{From: p.From.Add(-d), To: p.From}
	if b := p.Batch; b != nil {
		before.Batch = &Batch{Previous: b.Previous, Last: b.Previous, Since: before.From}
	}
	return before
}

// during returns the condition that a run belongs to a period.
func (p *params) during(period Period) string {
	from := p.add(period.From.Unix())
	before := `finished < ` + p.add(period.To.Unix())
	b := period.Batch
	if b == nil {
		return `finished >= ` + from + ` AND ` + before
	}
	since := p.add(min(b.Since.Unix(), period.From.Unix()))
	return `finished >= ` + since + ` AND ` + before + ` AND serial <= ` + p.add(b.Last) +
		` AND (finished >= ` + from + ` OR serial > ` + p.add(b.Previous) + `)`
}

// ParseSince reads an age such as "14d" or "36h", a UTC date, or "all", for which it returns zero.
func ParseSince(s string, now time.Time) (time.Time, error) {
	if s == "all" || s == "0" {
		return time.Time{}, nil
	}
	if date, err := time.Parse(time.DateOnly, s); err == nil {
		return date, nil
	}
	if digits, ok := strings.CutSuffix(s, "d"); ok {
		if days, err := strconv.ParseUint(digits, 10, 16); err == nil && days > 0 {
			return now.AddDate(0, 0, -int(days)), nil
		}
	}
	if age, err := time.ParseDuration(s); err == nil && age > 0 {
		return now.Add(-age), nil
	}
	return time.Time{}, fmt.Errorf(`%q is not an age like 14d or 36h, a date like 2026-07-01, or "all"`, s)
}
