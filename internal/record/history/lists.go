package history

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/prow-lookout/lookout/internal/base/redact"
	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/report"
)

// PageSize is how many runs one page of a list holds.
const PageSize = 50

// A ListedRun is a run of any result, as lists show it.
type ListedRun struct {
	Job       string        `json:"job"`
	BuildID   string        `json:"build_id"`
	URL       string        `json:"url"`
	Result    report.Result `json:"result"`
	Finished  time.Time     `json:"finished"`
	ToVersion string        `json:"to_version,omitempty"`
	// Group and Title are those of its first cause, if it failed.
	Group string `json:"group,omitempty"`
	Title string `json:"title,omitempty"`
	// Child and Inferred are as in a FailedRun.
	Child    bool `json:"child,omitempty"`
	Inferred bool `json:"inferred,omitempty"`
	// Hit is the line that matched, in a list of a signature's runs.
	Hit *report.Evidence `json:"hit,omitempty"`
}

// Outcomes counts runs by their result.
type Outcomes struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Aborted int `json:"aborted"`
}

// Count returns the number of runs.
func (o Outcomes) Count() int { return o.Passed + o.Failed + o.Aborted }

// isOfJob returns the SQL condition that a run is of the named job, and one that the audience may see.
func isOfJob(name string, audience report.Clearance) string {
	ids := []int64{hash("", name)}
	for _, restriction := range audience {
		ids = append(ids, hash(string(restriction), name))
	}
	return `job IN ` + store.IntList(ids)
}

// JobOutcomes counts a job's recorded runs.
func (h *History) JobOutcomes(ctx context.Context, job string, audience report.Clearance) (Outcomes, error) {
	var o Outcomes
	err := h.db.Reader.QueryRowContext(ctx, `SELECT COUNT(*) FILTER (WHERE result = 'success'),
			COUNT(*) FILTER (WHERE result IN ('failure', 'error')), COUNT(*) FILTER (WHERE result = 'aborted')
		FROM history_runs WHERE `+isOfJob(job, audience)).Scan(&o.Passed, &o.Failed, &o.Aborted)
	return o, wrap("count the job's runs", err)
}

// JobRuns returns a page of a job's runs. In this and the other lists the newest run is first, and pages count from 1.
func (h *History) JobRuns(ctx context.Context, job string, page int, audience report.Clearance) ([]ListedRun, error) {
	return h.listRuns(ctx, `history_runs WHERE `+isOfJob(job, audience), nil, page, audience)
}

// GroupRuns returns a page of a group's runs.
func (h *History) GroupRuns(
	ctx context.Context, group string, page int, audience report.Clearance,
) ([]ListedRun, error) {
	return h.listRuns(ctx, `history_runs WHERE grp = $1`, params{storable(group)}, page, audience)
}

// An Outcome selects runs by their result.
type Outcome string

// The outcomes.
const (
	PassedOrFailed Outcome = ""
	Passed         Outcome = "passed"
	Failed         Outcome = "failed"
)

func (o Outcome) condition() string {
	switch o {
	case Passed:
		return `result = 'success'`
	case Failed:
		return `result IN ('failure', 'error')`
	default:
		return `result <> 'aborted'`
	}
}

// SignatureRuns returns a page of the runs that Usage counts for a signature, each with its Hit.
func (h *History) SignatureRuns(
	ctx context.Context, signature string, outcome Outcome, page int, audience report.Clearance,
) ([]ListedRun, error) {
	source := `history_signature_runs WHERE signature = $1 AND ` + outcome.condition()
	runs, err := h.listRuns(ctx, source, params{storable(signature)}, page, audience)
	if err != nil {
		return nil, err
	}
	for i, run := range runs {
		r, err := h.Report(ctx, run.Job, run.BuildID, audience)
		if errors.Is(err, ErrNotFound) { // forgotten a moment ago
			continue
		}
		if err != nil {
			return nil, err
		}
		runs[i].Hit = hitOf(r, signature)
	}
	return runs, nil
}

// hitOf returns the line of a report that a signature matched, without the lines around it, or nil.
func hitOf(r *report.Report, signature string) *report.Evidence {
	for _, c := range findings(r) {
		if c.Signature == signature && len(c.Evidence) > 0 {
			quote := c.Evidence[0]
			quote.Before, quote.After = nil, nil
			return &quote
		}
	}
	if i := slices.IndexFunc(r.Hits, func(h report.Hit) bool { return h.Signature == signature }); i >= 0 {
		return &report.Evidence{File: r.Hits[i].File, Line: r.Hits[i].Line, Text: r.Hits[i].Text}
	}
	return nil
}

// listRuns returns a page of runs. source is the table and the WHERE clause that select them.
func (h *History) listRuns(
	ctx context.Context, source string, p params, page int, audience report.Clearance,
) ([]ListedRun, error) {
	scan := func(rows *sql.Rows, r *ListedRun) error {
		var end int64
		err := rows.Scan(&r.Job, &r.BuildID, &r.URL, &r.Result, &end, &r.ToVersion, &r.Group, &r.Title, &r.Child, &r.Inferred)
		r.Finished = unix(end)
		r.Title = redact.String(r.Title)
		return err
	}
	onPage := `SELECT id FROM ` + source + ` AND ` + p.visible("restriction", audience) +
		` ORDER BY finished DESC, id LIMIT ` + p.add(PageSize) + ` OFFSET ` + p.add((page-1)*PageSize)
	// The restriction in source may be a copy, which a replica of an older version does not keep up.
	isVisible := p.visible("r.restriction", audience)
	runs, err := store.Collect(ctx, h.db.Reader, scan, `SELECT name, build_id, url, result, finished, to_version,
			COALESCE(grp, ''), title, parent <> 0, host IS NOT NULL
		FROM history_runs r JOIN history_jobs j ON j.id = r.job
		WHERE r.id IN (`+onPage+`) AND `+isVisible+` ORDER BY finished DESC, r.id`, p...)
	if err != nil {
		return nil, wrap("list runs", err)
	}
	if len(runs) == 0 {
		return []ListedRun{}, nil
	}
	return runs, h.correctTitles(ctx, runs, audience)
}

// correctTitles gives the runs whose cause a person has corrected the title of the correction.
func (h *History) correctTitles(ctx context.Context, runs []ListedRun, audience report.Clearance) error {
	var failures []FailedRun
	for _, r := range runs {
		failures = append(failures,
			FailedRun{Job: Job{Name: r.Job}, BuildID: r.BuildID, Finished: r.Finished, Group: r.Group, Inferred: r.Inferred})
	}
	corrected, err := h.CorrectedCauses(ctx, failures, audience)
	for i, r := range runs {
		if cause := corrected[r.Group]; cause != nil && !r.Inferred {
			runs[i].Title = cause.Title
		}
	}
	return err
}

// LastFinished returns when the last run of the selected jobs passed or failed, or the zero time if none has.
func (s *Selection) LastFinished(ctx context.Context) (time.Time, error) {
	var end sql.NullInt64
	err := s.h.db.Reader.QueryRowContext(ctx, `SELECT MAX((SELECT finished FROM history_runs
			WHERE job = j.id AND result <> 'aborted' ORDER BY finished DESC LIMIT 1))
		FROM history_jobs j WHERE id IN `+s.ids).Scan(&end)
	if err != nil || !end.Valid {
		return time.Time{}, wrap("find the last run", err)
	}
	return unix(end.Int64), nil
}
