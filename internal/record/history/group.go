package history

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/prow-lookout/lookout/report"
)

// trendDays is the length of a trend.
const trendDays = 30

// A Group is the recorded runs that share a cause.
type Group struct {
	report.Seen
	// ChildRuns counts those of the Runs that a recorded aggregated run judged.
	ChildRuns int `json:"child_runs"`
	// Counted is the number of Runs if each aggregated run and its children count as one, as in a digest.
	Counted int `json:"counted"`
	// Trend counts the runs on each of 30 days. It ends today, or on the day of the
	// last run if that is too long ago to be among them.
	Trend []DayCount `json:"trend"`
	// Variants divides the runs by platform, release and so on.
	Variants []Breakdown `json:"variants"`
	// Latest lists the last runs, newest first.
	Latest []FailedRun `json:"latest"`
}

// Typical returns the latest run that shows the cause itself, and not only its symptom.
func (g *Group) Typical() FailedRun {
	return g.Latest[max(0, slices.IndexFunc(g.Latest, func(f FailedRun) bool { return !f.Inferred }))]
}

// CommonestTitle returns the title that most of the latest runs have, which is how a digest names a group.
// Runs that show only a symptom of the cause are not counted.
func (g *Group) CommonestTitle() string {
	runs := map[string]int{}
	for _, f := range g.Latest {
		if !f.Inferred {
			runs[f.Title]++
		}
	}
	return slices.MaxFunc(g.Latest, func(a, b FailedRun) int { return runs[a.Title] - runs[b.Title] }).Title
}

// A DayCount is the number of runs that finished on a UTC day.
type DayCount struct {
	Day  time.Time `json:"day"`
	Runs int       `json:"runs"`
}

// A Breakdown divides a group's runs by one thing in which they differ, largest part first.
type Breakdown struct {
	By    string `json:"by"`
	Parts []Part `json:"parts"`
}

// A Part counts a group's runs of one kind, among all recorded runs of that kind.
type Part struct {
	Name string `json:"name"`
	Runs int    `json:"runs"`
	Of   int    `json:"of"`
}

// Group returns a group, or ErrNotFound. If the group has been merged into
// another, it returns that other group.
func (h *History) Group(ctx context.Context, id string, audience report.Clearance) (*Group, error) {
	if err := h.Regroup(ctx); err != nil {
		return nil, err
	}
	err := h.db.Reader.QueryRowContext(ctx, `SELECT COALESCE(
		(SELECT grp FROM history_runs WHERE grp = $1 LIMIT 1),
		(SELECT grp FROM history_variants WHERE id = $1), '')`, storable(id)).Scan(&id)
	if err != nil {
		return nil, fmt.Errorf("look up the group: %w", err)
	}
	jobs, err := h.jobs(ctx, audience)
	if err != nil {
		return nil, err
	}
	counts, err := h.countByJob(ctx, id, jobs)
	if err != nil {
		return nil, err
	}
	p := params{id, PageSize}
	condition := `grp = $1 AND ` + p.visible("restriction", audience) + ` ORDER BY finished DESC LIMIT $2`
	latest, err := h.failedRuns(ctx, jobs, condition, p)
	if err != nil {
		return nil, err
	}
	if len(counts) == 0 || len(latest) == 0 {
		return nil, ErrNotFound
	}
	g := &Group{Seen: *counts.seen(id, jobs), Variants: counts.breakdowns(jobs), Latest: latest}
	if err := h.countChildren(ctx, g, audience); err != nil {
		return nil, err
	}
	g.Trend, err = h.trend(ctx, id, g.Last, audience)
	return g, err
}

func (h *History) trend(
	ctx context.Context, group string, last time.Time, audience report.Clearance,
) ([]DayCount, error) {
	trend := h.emptyTrend(last)
	for i := range trend {
		p := params{group, trend[i].Day.Unix(), trend[i].Day.Add(Day).Unix()}
		query := `SELECT COUNT(*) FROM history_runs
			WHERE grp = $1 AND finished >= $2 AND finished < $3 AND ` + p.visible("restriction", audience)
		if err := h.db.Reader.QueryRowContext(ctx, query, p...).Scan(&trend[i].Runs); err != nil {
			return nil, fmt.Errorf("count the group's runs by day: %w", err)
		}
	}
	return trend, nil
}

// emptyTrend returns the days of a trend whose last run finished at a time, without their counts.
func (h *History) emptyTrend(last time.Time) []DayCount {
	end := last.Truncate(Day)
	if today := h.Now().UTC().Truncate(Day); today.After(end) && today.Sub(end) < trendDays*Day {
		end = today
	}
	trend := make([]DayCount, trendDays)
	for i := range trend {
		trend[i].Day = end.AddDate(0, 0, i+1-trendDays)
	}
	return trend
}

func (counts jobCounts) breakdowns(jobs map[int64]Job) []Breakdown {
	var all []Breakdown
	byJob := dimension{name: "job", of: func(j Job) string { return j.Name }}
	for _, d := range append(dimensions(), byJob) {
		inGroup := map[string]int{}
		for _, c := range counts {
			inGroup[d.of(c.job)] += c.runs
		}
		recorded := map[string]int{}
		for _, j := range jobs {
			recorded[d.of(j)] += j.runs
		}
		b := Breakdown{By: d.name}
		for name, n := range inGroup {
			if name != "" {
				b.Parts = append(b.Parts, Part{Name: name, Runs: n, Of: recorded[name]})
			}
		}
		slices.SortFunc(b.Parts, func(a, b Part) int { return cmp.Or(b.Runs-a.Runs, cmp.Compare(a.Name, b.Name)) })
		if len(b.Parts) > 0 {
			all = append(all, b)
		}
	}
	return all
}
