package history

import (
	"context"
	"database/sql"
	"slices"
	"strconv"

	"github.com/prow-lookout/lookout/report"
)

// A run whose evidence got only as far as a symptom joins the group of the runs
// that show what led to that symptom at about the same time: in the same
// release or, as an outage knows no release, in any if the cause is in the
// infrastructure. The choice is made for all such runs of a release and a day,
// and made again as other runs arrive, so the order of recording does not matter.
const (
	nearby     = 5 * Day // before and after that day
	maxEffects = 20      // of one cause; a run that fails every test explains none of them
	// A group must have two in three of the runs that explain the symptom, and
	// one run for every three that it takes in.
	dominance = 2.0 / 3
	maxGuests = 3
)

// symptomID names a fingerprint among the runs that may vouch for each other.
func symptomID(r *report.Report, fingerprint string) int64 {
	return hash(fingerprint, string(r.Restriction))
}

// symptomOf returns the symptom that a failed run shows, if it found no cause.
func symptomOf(r *report.Report) sql.NullInt64 {
	top := r.Top()
	if top == nil || !top.Shallow || top.Generic || !failed(r.Run.Result) {
		return sql.NullInt64{}
	}
	return sql.NullInt64{Int64: symptomID(r, top.Fingerprint), Valid: true}
}

// relate stores what a newly recorded failure led to, and settles the runs that this bears on.
func relate(ctx context.Context, tx *sql.Tx, r *report.Report, id, finished int64) error {
	var symptoms []int64
	if own := symptomOf(r); own.Valid {
		symptoms = append(symptoms, own.Int64)
	}
	b, summary := batch{tx: tx}, summarize(r)
	if top := r.Top(); summary.explained {
		for _, fingerprint := range top.LedTo[:min(len(top.LedTo), maxEffects)] {
			if effect := symptomID(r, fingerprint); fingerprint != top.Fingerprint && !slices.Contains(symptoms, effect) {
				symptoms = append(symptoms, effect)
				b.exec(ctx, `INSERT INTO history_effects (run, effect, finished) VALUES ($1, $2, $3)`, id, effect, finished)
			}
		}
	}
	if b.err != nil || len(symptoms) == 0 {
		return b.err
	}

	var (
		c       cohort
		cohorts []cohort
	)
	from, to := around(finished)
	day := strconv.Itoa(int(Day.Seconds()))
	err := each(ctx, tx, `SELECT DISTINCT symptom, release, finished - finished % `+day+` FROM history_runs
		WHERE symptom IN `+idList(symptoms)+` AND symptom IS NOT NULL AND finished >= $1 AND finished < $2 ORDER BY 1, 2, 3`, params{from, to},
		[]any{&c.symptom, &c.release, &c.day}, func() error {
			if c.release == release(r.Run) || summary.category == report.Infra {
				cohorts = append(cohorts, c)
			}
			return nil
		})
	// A run that moves takes its weight along, which can settle the symptom of its symptom.
	for pass, moved := 0, true; pass < 3 && moved; pass++ {
		moved = false
		for _, c := range cohorts {
			var n int64
			if err == nil {
				n, err = c.settle(ctx, tx)
			}
			moved = moved || n > 0
		}
	}
	return err
}

// around returns the bounds of the days that are near a time.
func around(t int64) (from, to int64) {
	day := unix(t).Truncate(Day)
	return day.Add(-nearby).Unix(), day.Add(Day + nearby).Unix()
}

// A cohort is the runs of one release and day that show only one symptom.
type cohort struct {
	symptom, day int64
	release      string
}

// settle puts the runs in their group, and returns how many moved.
func (co cohort) settle(ctx context.Context, tx *sql.Tx) (int64, error) {
	type candidate struct {
		group, variant string
		runs           int
	}
	var (
		c, best       candidate
		total, guests int
	)
	from, to := around(co.day)
	err := each(ctx, tx, `SELECT r.grp, MIN(COALESCE(r.host, r.variant)), COUNT(*) FROM history_effects e JOIN history_runs r ON r.id = e.run
		WHERE effect = $1 AND e.finished >= $2 AND e.finished < $3 AND (r.release = $4 OR r.category = $5) GROUP BY r.grp`,
		params{co.symptom, from, to, co.release, report.Infra},
		[]any{&c.group, &c.variant, &c.runs}, func() error {
			if total += c.runs; c.runs > best.runs {
				best = c
			}
			return nil
		})
	const those = ` WHERE symptom = $1 AND finished >= $2 AND finished < $3 AND release = $4`
	if err == nil {
		err = tx.QueryRowContext(ctx, `SELECT COUNT(*) FROM history_runs`+those, co.symptom, from, to, co.release).Scan(&guests)
	}
	if err != nil {
		return 0, err
	}
	p := params{co.symptom, co.day, unix(co.day).Add(Day).Unix(), co.release}
	query := sendHome + those + ` AND host IS NOT NULL`
	if float64(best.runs) >= dominance*float64(total) && best.runs*maxGuests >= guests {
		query = `UPDATE history_runs SET grp = ` + p.add(best.group) + `, host = ` + p.add(best.variant) + those + ` AND grp <> $5`
	}
	result, err := tx.ExecContext(ctx, query, p...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// sendHome puts runs back in the group of their own variant.
const sendHome = `UPDATE history_runs SET host = NULL, grp = (SELECT v.grp FROM history_variants v WHERE v.id = variant)`
