package history

import (
	"context"
	"database/sql"
	"regexp"
	"slices"
	"time"

	"github.com/prow-lookout/lookout/internal/base/redact"
	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/report"
)

// A FailedRun is a failed run, as lists show it.
type FailedRun struct {
	Job
	BuildID     string       `json:"build_id"`
	URL         string       `json:"url"`
	Finished    time.Time    `json:"finished"`
	Release     string       `json:"release,omitempty"`
	FromVersion string       `json:"from_version,omitempty"`
	ToVersion   string       `json:"to_version,omitempty"`
	Phase       report.Phase `json:"phase,omitempty"`
	// Child is set if this run is one of the runs of a recorded aggregated job.
	Child bool `json:"child,omitempty"`
	// Shallow is set if the run shows only a symptom.
	Shallow bool `json:"shallow,omitempty"`
	// Inferred is set if the run is in its group because other runs show what led to its symptom.
	Inferred bool `json:"inferred,omitempty"`
	// Incomplete is set if an outage, a refusal or limits.time kept part of the run from being read.
	Incomplete bool `json:"incomplete,omitempty"`

	// Merged is set for a Child whose aggregator is in the same Selection and Period.
	Merged bool `json:"-"`
	// Unit is equal for an aggregator and its Merged children, which count once.
	Unit     int64           `json:"-"`
	Group    string          `json:"-"`
	Title    string          `json:"-"`
	Category report.Category `json:"-"`
	// Explained is set if the cause is specific, and more than a guess.
	Explained bool `json:"-"`

	parent int64
}

// failedRuns returns the failed runs of the given jobs that an SQL condition selects.
func (h *History) failedRuns(ctx context.Context, jobs map[int64]Job, condition string, p params) ([]FailedRun, error) {
	var (
		all      []FailedRun
		f        FailedRun
		job, end int64
		redacted = map[string]string{} // by stored title, which many runs share
	)
	columns := []any{
		&f.Unit, &job, &f.BuildID, &f.URL, &end, &f.Release, &f.FromVersion, &f.ToVersion, (*string)(&f.Phase), &f.parent,
		&f.Group, &f.Title, (*string)(&f.Category), &f.Explained, &f.Shallow, &f.Inferred, &f.Incomplete,
	}
	query := `SELECT id, job, build_id, url, finished, release, from_version, to_version, phase, parent,
			grp, title, category, explained, symptom IS NOT NULL, host IS NOT NULL, incomplete <> 0
		FROM history_runs WHERE ` + condition
	scan := func(rows *sql.Rows) error {
		if err := rows.Scan(columns...); err != nil {
			return err
		}
		var visible bool
		f.Job, visible = jobs[job]
		if !visible {
			return nil
		}
		f.Finished = unix(end)
		f.Child = f.parent != 0
		if _, ok := redacted[f.Title]; !ok {
			redacted[f.Title] = redact.String(f.Title)
		}
		f.Title = redacted[f.Title]
		all = append(all, f)
		return nil
	}
	err := store.EachRow(ctx, h.db.Reader, scan, query, p...)
	return all, wrap("list failed runs", err)
}

// A Selection is a set of jobs that an audience may see.
type Selection struct {
	h    *History
	jobs map[int64]Job // all that the audience may see
	ids  string        // of the selected jobs, as the list of an IN clause
}

// Select returns the recorded jobs whose names match a pattern.
func (h *History) Select(ctx context.Context, pattern *regexp.Regexp, audience report.Clearance) (*Selection, error) {
	if err := h.Regroup(ctx); err != nil {
		return nil, err
	}
	jobs, err := h.jobs(ctx, audience)
	var ids []int64
	for id, j := range jobs {
		if pattern.MatchString(j.Name) {
			ids = append(ids, id)
		}
	}
	return &Selection{h, jobs, store.IntList(ids)}, err
}

// FailedRuns returns the runs that failed in a period, in no order.
func (s *Selection) FailedRuns(ctx context.Context, during Period) ([]FailedRun, error) {
	aggregators, err := s.aggregators(ctx, during)
	if err != nil {
		return nil, err
	}
	slices.Sort(aggregators)
	var p params
	condition := `job IN ` + s.ids + ` AND grp IS NOT NULL AND ` + p.during(during)
	runs, err := s.h.failedRuns(ctx, s.jobs, condition, p)
	for i, f := range runs {
		if _, isMerged := slices.BinarySearch(aggregators, f.parent); isMerged {
			runs[i].Merged, runs[i].Unit = true, f.parent
		}
	}
	return runs, err
}

// Results counts the runs of one job on one upgrade path.
type Results struct {
	Job Job
	// Path is as in "4.21 → 4.22", or "" for a job that does not upgrade.
	Path string
	// Runs counts every run. Passed, Failed and Aborted leave out the children of the aggregators that are counted.
	Runs, Passed, Failed, Aborted int
}

// Results counts the runs that finished in a period.
func (s *Selection) Results(ctx context.Context, during Period) ([]Results, error) {
	aggregators, err := s.aggregators(ctx, during)
	if err != nil {
		return nil, err
	}
	// Grouping by job alone needs no sorting, and few jobs take more than one path.
	all, mixed, err := s.countResults(ctx, during, aggregators, s.ids, "job")
	if err != nil || len(mixed) == 0 {
		return all, err
	}
	byPath, _, err := s.countResults(ctx, during, aggregators, store.IntList(mixed), "job, path")
	return append(all, byPath...), err
}

// countResults counts the runs of the listed jobs, grouped by the given columns.
// A job whose count would mix several upgrade paths is left out, and its id is returned in mixed.
func (s *Selection) countResults(
	ctx context.Context, during Period, aggregators []int64, jobIDs, groupBy string,
) (all []Results, mixed []int64, err error) {
	var (
		r        Results
		job      int64
		lastPath string
	)
	scan := func(rows *sql.Rows) error {
		if err := rows.Scan(&job, &r.Path, &lastPath, &r.Runs, &r.Passed, &r.Failed, &r.Aborted); err != nil {
			return err
		}
		if r.Path != lastPath {
			mixed = append(mixed, job)
			return nil
		}
		r.Job = s.jobs[job]
		all = append(all, r)
		return nil
	}
	var p params
	counts := isNotMerged(aggregators)
	query := `SELECT job, MIN(path), MAX(path), COUNT(*),
			COUNT(*) FILTER (WHERE result = 'success' AND ` + counts + `),
			COUNT(*) FILTER (WHERE result IN ('failure', 'error') AND ` + counts + `),
			COUNT(*) FILTER (WHERE result = 'aborted' AND ` + counts + `)
		FROM history_runs WHERE job IN ` + jobIDs + ` AND ` + p.during(during) + ` GROUP BY ` + groupBy
	err = store.EachRow(ctx, s.h.db.Reader, scan, query, p...)
	return all, mixed, wrap("count results", err)
}

// Groups counts the runs that failed in a period, by group and then by the name of their job.
func (s *Selection) Groups(ctx context.Context, during Period) (map[string]map[string]int, error) {
	var (
		groups = map[string]map[string]int{}
		group  string
		job    int64
		p      params
	)
	query := `SELECT job, grp FROM history_runs WHERE job IN ` + s.ids + ` AND grp IS NOT NULL AND ` + p.during(during)
	scan := func(rows *sql.Rows) error {
		if err := rows.Scan(&job, &group); err != nil {
			return err
		}
		if groups[group] == nil {
			groups[group] = map[string]int{}
		}
		groups[group][s.jobs[job].Name]++
		return nil
	}
	err := store.EachRow(ctx, s.h.db.Reader, scan, query, p...)
	return groups, wrap("count failed runs by group", err)
}

// Last returns the selected jobs' last run of a group before a time, or ErrNotFound.
func (s *Selection) Last(ctx context.Context, group string, before time.Time) (FailedRun, error) {
	// "job + 0" keeps the planner off the index by job, so that it uses the one that is in order of time.
	condition := `grp = $1 AND finished < $2 AND job + 0 IN ` + s.ids + ` ORDER BY finished DESC LIMIT 1`
	found, err := s.h.failedRuns(ctx, s.jobs, condition, params{group, before.Unix()})
	if err != nil {
		return FailedRun{}, err
	}
	if len(found) == 0 {
		return FailedRun{}, ErrNotFound
	}
	return found[0], nil
}

// Causes returns the first cause of each failed run that has one, with its current fingerprint, keyed by group.
func (s *Selection) Causes(ctx context.Context, failures []FailedRun) (map[string]*report.Cause, error) {
	var ids []int64
	for _, f := range failures {
		ids = append(ids, hash(f.Name, f.BuildID))
	}
	causes := map[string]*report.Cause{}
	scan := func(rows *sql.Rows) error {
		var group, fingerprint string
		var body []byte
		if err := rows.Scan(&group, &fingerprint, &body); err != nil {
			return err
		}
		var first struct{ Causes [1]*report.Cause } // decoding into an array drops the other causes
		err := unpack(body, &first)
		if cause := first.Causes[0]; cause != nil {
			new(redactor).cause(cause)
			cause.Fingerprint = fingerprint
			causes[group] = cause
		}
		return err
	}
	err := store.EachRow(ctx, s.h.db.Reader, scan, `SELECT r.grp, fingerprint, body FROM history_runs r
		JOIN history_reports ON run = r.id JOIN history_variants v ON v.id = r.variant WHERE r.id IN `+store.IntList(ids))
	return causes, wrap("read causes", err)
}
