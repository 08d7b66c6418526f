package history

import (
	"context"
	"database/sql"
	"maps"
	"time"

	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/report"
)

// FillSeen sets a report's Seen from the recorded runs that share its first
// cause and that the audience may see. The report need not be of a run.
func (h *History) FillSeen(ctx context.Context, r *report.Report, audience report.Clearance) error {
	return h.fillSeen(ctx, r, func() (map[int64]Job, error) { return h.jobs(ctx, audience) })
}

// FillSeen is History.FillSeen for the selection's audience, without reading the jobs again.
// It counts the runs of unselected jobs too.
func (s *Selection) FillSeen(ctx context.Context, r *report.Report) error {
	return s.h.fillSeen(ctx, r, func() (map[int64]Job, error) { return s.jobs, nil })
}

func (h *History) fillSeen(ctx context.Context, r *report.Report, visibleJobs func() (map[int64]Job, error)) error {
	r.Seen = nil
	if r.Top() == nil {
		return nil
	}
	if err := h.Regroup(ctx); err != nil {
		return err
	}
	group, err := h.groupOf(ctx, r)
	if err != nil || group == "" {
		return err
	}
	jobs, err := visibleJobs()
	if err != nil {
		return err
	}
	counts, err := h.countByJob(ctx, group, jobs)
	if err == nil && len(counts) > 0 {
		r.Seen = counts.seen(group, jobs)
	}
	return err
}

// A jobCount counts a group's runs in one job.
type jobCount struct {
	job         Job
	runs        int
	first, last int64
}

// jobCounts has an entry for each job in which a group has been seen.
type jobCounts []jobCount

// countByJob counts a group's runs in each of the visible jobs.
func (h *History) countByJob(ctx context.Context, group string, visible map[int64]Job) (jobCounts, error) {
	var counts jobCounts
	scan := func(rows *sql.Rows) error {
		var id int64
		var c jobCount
		if err := rows.Scan(&id, &c.runs, &c.first, &c.last); err != nil {
			return err
		}
		if job, ok := visible[id]; ok {
			c.job = job
			counts = append(counts, c)
		}
		return nil
	}
	err := store.EachRow(ctx, h.db.Reader, scan,
		`SELECT job, COUNT(*), MIN(finished), MAX(finished) FROM history_runs WHERE grp = $1 GROUP BY job`, group)
	return counts, wrap("count the group's runs", err)
}

func (counts jobCounts) seen(group string, jobs map[int64]Job) *report.Seen {
	first, last := counts[0].first, counts[0].last
	names := map[string]bool{}
	for _, c := range counts {
		first = min(first, c.first)
		last = max(last, c.last)
		names[c.job.Name] = true
	}
	return &report.Seen{
		Group:         group,
		Runs:          counts.total(),
		Jobs:          len(names),
		First:         unix(first),
		Last:          unix(last),
		Concentration: counts.concentration(maps.Values(jobs)),
	}
}

func (counts jobCounts) total() (runs int) {
	for _, c := range counts {
		runs += c.runs
	}
	return runs
}

// Elsewhere counts where else a run's first cause was seen.
type Elsewhere struct {
	// Pulls counts pull requests other than the run's own.
	Pulls int
	// Periodics counts the runs, in Jobs jobs, that tested no pull request.
	Periodics, Jobs int
}

// Elsewhere looks for a report's first cause in the other runs that finished at or after since.
func (h *History) Elsewhere(
	ctx context.Context, r *report.Report, since time.Time, audience report.Clearance,
) (Elsewhere, error) {
	var e Elsewhere
	if r.Top() == nil || r.Run == nil {
		return e, nil
	}
	group, err := h.groupOf(ctx, r)
	if err != nil {
		return e, err
	}
	p := params{group, since.Unix(), hash(r.Run.Job, r.Run.BuildID), pullName(r.Run.Pull)}
	query := `SELECT COUNT(DISTINCT CASE WHEN pull <> '' AND pull <> $4 THEN pull END),
			COUNT(CASE WHEN pull = '' THEN 1 END), COUNT(DISTINCT CASE WHEN pull = '' THEN job END)
		FROM history_runs
		WHERE grp = $1 AND finished >= $2 AND id <> $3 AND type <> 'batch' AND ` + p.visible("restriction", audience)
	err = h.db.Reader.QueryRowContext(ctx, query, p...).Scan(&e.Pulls, &e.Periodics, &e.Jobs)
	return e, wrap("count the cause in other runs", err)
}
