package history

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/report"
)

// Recorded reports whether a run is in the history.
func (h *History) Recorded(ctx context.Context, job, buildID string) (bool, error) {
	return h.RecordedSince(ctx, job, buildID, time.Time{})
}

// RecordedSince reports whether a run was last recorded at or after a time, to the second.
func (h *History) RecordedSince(ctx context.Context, job, buildID string, since time.Time) (bool, error) {
	var n int
	err := h.db.Reader.QueryRowContext(ctx, `SELECT COUNT(*) FROM history_runs WHERE id = $1 AND recorded >= $2`,
		hash(job, buildID), since.Unix()).Scan(&n)
	return n > 0, wrap("look up the run", err)
}

// Report returns a run's report as it was recorded, without Bugs and Seen, or ErrNotFound.
// Its Input names the run, never the folder from which it was read.
func (h *History) Report(
	ctx context.Context, job, buildID string, audience report.Clearance,
) (*report.Report, error) {
	p := params{hash(job, buildID)}
	query := `SELECT body FROM history_runs JOIN history_reports ON run = id
		WHERE id = $1 AND ` + p.visible("restriction", audience)
	var body []byte
	err := h.db.Reader.QueryRowContext(ctx, query, p...).Scan(&body)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return nil, ErrNotFound
	case err != nil:
		return nil, fmt.Errorf("read the recorded run: %w", err)
	}
	r := new(report.Report)
	if err := unpack(body, r); err != nil {
		return nil, err
	}
	r.Input = cmp.Or(r.Run.URL, job+"/"+buildID)
	err = h.refingerprint(ctx, r)
	new(redactor).report(r)
	return r, err
}

// refingerprint gives a stored report's first cause its current fingerprint.
func (h *History) refingerprint(ctx context.Context, r *report.Report) error {
	top := r.Top()
	if top == nil {
		return nil
	}
	err := h.db.Reader.QueryRowContext(ctx, `SELECT COALESCE(
		(SELECT fingerprint FROM history_variants WHERE id = $1), $2)`,
		variantOf(r).id, storable(top.Fingerprint)).Scan(&top.Fingerprint)
	return wrap("read the current fingerprint", err)
}

// FailuresInARow counts the failures of a recorded run's job since its last
// pass, up to and including that run. Aborted runs are ignored.
func (h *History) FailuresInARow(ctx context.Context, job, buildID string) (n int, err error) {
	err = h.db.Reader.QueryRowContext(ctx, `SELECT COUNT(*)
		FROM history_runs this JOIN history_runs other ON other.job = this.job
		WHERE this.id = $1 AND other.grp IS NOT NULL AND other.finished <= this.finished AND other.finished > COALESCE((
			SELECT pass.finished FROM history_runs pass
			WHERE pass.job = this.job AND pass.finished <= this.finished AND pass.result = $2
			ORDER BY pass.finished DESC LIMIT 1), -1)`, hash(job, buildID), report.Success).Scan(&n)
	return n, wrap("count failures in a row", err)
}

// Recent calls visit with the reports of the runs that were recorded last: at
// most limit that failed, and as many that passed.
func (h *History) Recent(
	ctx context.Context, limit int, audience report.Clearance, visit func(*report.Report) error,
) error {
	scan := func(rows *sql.Rows) error {
		var body []byte
		if err := rows.Scan(&body); err != nil {
			return err
		}
		r := new(report.Report)
		if err := unpack(body, r); err != nil {
			return err
		}
		new(redactor).report(r)
		return visit(r)
	}
	for _, outcome := range []string{"grp IS NOT NULL", "result = 'success'"} {
		p := params{limit}
		query := `SELECT body FROM history_runs JOIN history_reports ON run = id
			WHERE ` + outcome + ` AND ` + p.visible("restriction", audience) + ` ORDER BY recorded DESC LIMIT $1`
		if err := store.EachRow(ctx, h.db.Reader, scan, query, p...); err != nil {
			return fmt.Errorf("read recent runs: %w", err)
		}
	}
	return nil
}

// Matches counts the runs that a pattern matched: Failed of OfFailed failed runs, and Passed of OfPassed passing ones.
type Matches struct{ Failed, OfFailed, Passed, OfPassed int }

// WouldMatch tries a pattern on the last recorded runs. The history holds only
// the text that their reports quote, so the counts are lower bounds.
func (h *History) WouldMatch(ctx context.Context, pattern *regexp.Regexp, audience report.Clearance) (Matches, error) {
	const limit = 1000
	var m Matches
	err := h.Recent(ctx, limit, audience, func(r *report.Report) error {
		hit := store.Bit(slices.ContainsFunc(Quotes(r), pattern.MatchString))
		if failed(r.Run.Result) {
			m.Failed += hit
			m.OfFailed++
		} else {
			m.Passed += hit
			m.OfPassed++
		}
		return nil
	})
	return m, err
}

// Quotes returns all the text that a report kept of its input.
func Quotes(r *report.Report) []string {
	var quotes []string
	for _, c := range findings(r) {
		for _, e := range c.Evidence {
			quotes = slices.Concat(quotes, e.Before, []string{e.Text}, e.After)
		}
	}
	for _, hit := range r.Hits {
		quotes = append(quotes, hit.Text)
	}
	for _, t := range slices.Concat(r.FailedTests, r.FlakyTests) {
		quotes = append(quotes, t.Name, t.Message)
	}
	return quotes
}
