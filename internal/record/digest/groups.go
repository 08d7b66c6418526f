package digest

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/report"
)

// What it takes to call a group rising or gone. Both are set so that chance
// alone seldom does it.
const (
	minRisingRuns = 3    // runs
	risingFactor  = 2    // times what the week before leads one to expect
	risingChance  = 0.01 // of so many runs at the old rate
	minMissedRuns = 3    // expected runs; the chance of seeing none of so many is one in twenty
)

// groups returns the period's groups in their order.
func (p *period) groups(blocks func(history.FailedRun) bool) []Group {
	runs := map[string][]history.FailedRun{}
	for _, f := range p.failures {
		runs[f.Group] = append(runs[f.Group], f)
	}
	groups := make([]Group, 0, len(runs))
	for id, failures := range runs {
		g := newGroup(failures)
		g.WeekBefore = p.weekBefore(id)
		g.Concentration = history.Concentration(failures, p.now)
		g.Blocking = slices.ContainsFunc(failures, blocks)
		groups = append(groups, g)
	}
	slices.SortFunc(groups, func(a, b Group) int {
		return cmp.Or(
			slices.Index(Sections(), a.Section)-slices.Index(Sections(), b.Section),
			trueFirst(a.Blocking, b.Blocking),
			b.Count-a.Count,
			b.Jobs-a.Jobs,
			cmp.Compare(a.Title, b.Title),
			cmp.Compare(a.ID, b.ID),
		)
	})
	return groups
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}

// newGroup returns the group of some runs, which it reorders.
func newGroup(runs []history.FailedRun) Group {
	sortTypicalFirst(runs)
	// An aggregator and its children count once.
	counted, _ := splitRepeats(runs, func(f history.FailedRun) int64 { return f.Unit })
	jobName := func(f history.FailedRun) string { return f.Name }
	countedJobs, _ := splitRepeats(counted, jobName)
	firstOfJob, others := splitRepeats(runs, jobName)

	typical := runs[0]
	g := Group{
		ID:      typical.Group,
		Title:   typical.Title,
		Section: Product,
		Count:   len(counted),
		Jobs:    len(countedJobs),
		Phases:  phases(counted),
		Runs:    append(firstOfJob, others...),
	}
	switch {
	case !typical.Explained:
		g.Section = Unexplained
	case typical.Category == report.Infra:
		g.Section = Infra
	}
	return g
}

// sortTypicalFirst puts the best examples of a group first.
func sortTypicalFirst(runs []history.FailedRun) {
	titles := map[string]int{}
	for _, f := range runs {
		titles[f.Title]++
	}
	slices.SortFunc(runs, func(a, b history.FailedRun) int {
		return cmp.Or(
			trueFirst(!a.Inferred, !b.Inferred),
			trueFirst(a.Explained, b.Explained),
			titles[b.Title]-titles[a.Title],
			trueFirst(!a.Merged, !b.Merged),
			b.Finished.Compare(a.Finished),
			cmp.Compare(a.BuildID, b.BuildID),
		)
	})
}

// latest returns the group's last run, preferring those that show the cause itself.
func (g *Group) latest() history.FailedRun {
	return slices.MinFunc(g.Runs, func(a, b history.FailedRun) int {
		return cmp.Or(trueFirst(!a.Inferred, !b.Inferred), b.Finished.Compare(a.Finished))
	})
}

// splitRepeats separates the first run with each key from the later ones. Both lists keep their order.
func splitRepeats[K comparable](
	runs []history.FailedRun, key func(history.FailedRun) K,
) (firsts, repeats []history.FailedRun) {
	seen := map[K]bool{}
	for _, f := range runs {
		if seen[key(f)] {
			repeats = append(repeats, f)
		} else {
			firsts = append(firsts, f)
		}
		seen[key(f)] = true
	}
	return firsts, repeats
}

// phases counts failures by the part of the job in which they came.
func phases(failures []history.FailedRun) []Phase {
	all := []Phase{
		{Name: "in CI set-up"}, {Name: "during install"}, {Name: "before the upgrade"}, {Name: "during the upgrade"},
		{Name: "after the upgrade"}, {Name: "in tests"}, {Name: "in teardown"}, {Name: "at an unknown point"},
	}
	order := []report.Phase{
		report.Setup, report.Installing, report.BeforeUpgrade, report.DuringUpgrade,
		report.AfterUpgrade, report.Testing, report.Teardown,
	}
	for _, f := range failures {
		phase := f.Phase
		if f.FromVersion != "" && (phase == report.Setup || phase == report.Installing) {
			phase = report.BeforeUpgrade
		}
		i := slices.Index(order, phase)
		if i < 0 {
			i = len(order)
		}
		all[i].Failed++
	}
	return slices.DeleteFunc(all, func(p Phase) bool { return p.Failed == 0 })
}

// status compares a group with its past. Here child runs count too. runsBefore is the group's runs in the
// week before, and growth is the number of all runs in the period divided by the number in that week.
func status(g *Group, runsBefore int, from time.Time, growth float64) Status {
	runs := len(g.Runs)
	// A cause that was not seen in the week before is assumed to have occurred once.
	expected := float64(max(runsBefore, 1)) * growth
	for _, run := range g.Runs {
		if run.Finished.Before(from) { // it was recorded too late for the previous digest
			from = run.Finished
		}
	}
	grewEnough := growth > 0 && runs >= minRisingRuns && float64(runs) >= risingFactor*expected
	switch {
	case !g.First.Before(from):
		return New
	case grewEnough && poissonTail(runs, expected) < risingChance:
		return Rising
	default:
		return Ongoing
	}
}

// poissonTail returns the chance of n or more events where mean are expected.
func poissonTail(n int, mean float64) float64 {
	tail := 1.0
	for k := range n {
		logFactorial, _ := math.Lgamma(float64(k + 1))
		tail -= math.Exp(float64(k)*math.Log(mean) - mean - logFactorial)
	}
	return tail
}

// addGone adds the causes that are absent, although their jobs ran often enough to show them at their old rates.
func (d *Digest) addGone(ctx context.Context, p *period) error {
	now, before := byJob(p.now), byJob(p.before)
	present := map[string]bool{}
	for _, g := range d.Groups {
		present[g.ID] = true
	}
	for id, jobs := range p.groupsBefore {
		var expected float64
		for job, n := range jobs {
			expected += float64(n) * ratio(now[job], before[job])
		}
		if present[id] || expected < minMissedRuns || sum(jobs) < minMissedRuns {
			continue
		}
		last, err := p.jobs.Last(ctx, id, d.From)
		if errors.Is(err, history.ErrNotFound) { // forgotten a moment ago
			continue
		}
		if err != nil {
			return err
		}
		g := newGroup([]history.FailedRun{last})
		g.Status = Gone
		g.Count, g.Jobs = 0, 0
		g.WeekBefore = p.weekBefore(id)
		g.Phases = []Phase{}
		d.Gone = append(d.Gone, g)
	}
	slices.SortFunc(d.Gone, func(a, b Group) int { return cmp.Or(b.WeekBefore-a.WeekBefore, cmp.Compare(a.ID, b.ID)) })
	return nil
}

func byJob(results []history.Results) map[string]int {
	runs := map[string]int{}
	for _, r := range results {
		runs[r.Job.Name] += r.Runs
	}
	return runs
}

func total(results []history.Results) int { return sum(byJob(results)) }

func sum(counts map[string]int) (n int) {
	for _, c := range counts {
		n += c
	}
	return n
}

func ratio(a, b int) float64 {
	if b == 0 {
		return 0
	}
	return float64(a) / float64(b)
}
