package payload

import (
	"cmp"
	"slices"

	"github.com/prow-lookout/lookout/internal/payload/source"
	"github.com/prow-lookout/lookout/internal/payload/suspect"
	"github.com/prow-lookout/lookout/report"
)

// A failure is an attempt whose report has a cause.
type failure struct {
	attempt
	report *report.Report
}

// An incident is a set of failures that are taken to have one origin.
type incident struct {
	// failures starts with the one whose cause stands for all.
	failures []failure
	// since is the first payload that is known to have the incident, and lastGood the newest without it, or "".
	since, lastGood string
	isNew           bool
	// earlierRuns counts the runs of earlier payloads that show the incident.
	earlierRuns int
	// pulls counts the pull requests between lastGood and since.
	pulls    int
	suspects []suspect.Suspect
	// remedies holds, by a suspect's link, the later pull request that reverts or fixes it.
	remedies map[string]remedy
}

func (in *incident) cause() *report.Cause { return in.failures[0].report.Top() }

func (in *incident) isInfra() bool {
	return in.cause().Category == report.Infra && in.cause().Confidence != report.Low
}

func (in *incident) blocks() bool { return slices.ContainsFunc(in.failures, failure.blocks) }

// jobs returns the incident's jobs, each once, the blocking ones first.
func (in *incident) jobs() []source.Job {
	var jobs []source.Job
	for _, f := range in.failures {
		if !slices.ContainsFunc(jobs, func(j source.Job) bool { return j.Name == f.job.Name }) {
			jobs = append(jobs, f.job)
		}
	}
	slices.SortStableFunc(jobs, func(a, b source.Job) int { return trueFirst(a.Blocking, b.Blocking) })
	return jobs
}

// mainJobs returns the blocking jobs, or all if there are none.
// An informing job's results vary too much to date an incident by.
func (in *incident) mainJobs() []source.Job {
	jobs := in.jobs()
	return slices.DeleteFunc(jobs, func(j source.Job) bool { return in.blocks() && !j.Blocking })
}

// incidents folds the failures that have been read.
func (tr *triage) incidents(attempts []attempt) []*incident {
	var all []*incident
	for _, a := range attempts {
		if r, _ := tr.runs.get(a.link); r != nil && r.Top() != nil {
			all = append(all, &incident{failures: []failure{{a, r}}})
		}
	}
	all = fold(all, func(a, b *incident) bool {
		return slices.ContainsFunc(a.failures, func(f failure) bool { return sameCause(f.report, b.failures[0].report) })
	})
	for _, in := range all {
		tr.date(in)
	}
	all = fold(all, func(a, b *incident) bool {
		// CI itself is one component, with many faults that have nothing to do with each other.
		isProduct := a.cause().Component != "" && !a.isInfra() && !b.isInfra()
		return isProduct && a.cause().Component == b.cause().Component && a.since == b.since
	})
	for _, in := range all {
		slices.SortStableFunc(in.failures, compareFailures)
		tr.date(in)
	}
	slices.SortStableFunc(all, compareIncidents)
	return all
}

// compareIncidents puts first what blocks the payload, then what has a suspect or needs a person, and then the larger.
func compareIncidents(a, b *incident) int {
	return cmp.Or(
		trueFirst(a.blocks(), b.blocks()),
		cmp.Compare(b.suspicion(), a.suspicion()),
		trueFirst(!a.isInfra(), !b.isInfra()),
		cmp.Compare(len(b.mainJobs()), len(a.mainJobs())),
	)
}

// fold adds each incident to the first earlier one that it belongs with.
func fold(all []*incident, belong func(a, b *incident) bool) []*incident {
	var folded []*incident
	for _, in := range all {
		if i := slices.IndexFunc(folded, func(other *incident) bool { return belong(other, in) }); i >= 0 {
			folded[i].failures = append(folded[i].failures, in.failures...)
		} else {
			folded = append(folded, in)
		}
	}
	return folded
}

// sameCause reports whether two runs' first causes are the same, or one led to the other.
func sameCause(a, b *report.Report) bool {
	x, y := a.Top(), b.Top()
	ledTo := func(cause, effect *report.Cause) bool {
		return !effect.Generic && slices.Contains(cause.LedTo, effect.Fingerprint)
	}
	sameGroup := a.Seen != nil && b.Seen != nil && a.Seen.Group == b.Seen.Group
	return x.Fingerprint == y.Fingerprint || ledTo(x, y) || ledTo(y, x) || sameGroup
}

// compareFailures puts first the failure that explains the most.
func compareFailures(a, b failure) int {
	x, y := a.report.Top(), b.report.Top()
	return cmp.Or(
		trueFirst(a.blocks(), b.blocks()),
		trueFirst(!x.Shallow, !y.Shallow),
		cmp.Compare(rank(y.Confidence), rank(x.Confidence)),
		cmp.Compare(len(y.Title), len(x.Title)),
	)
}

// date finds since when the incident's jobs have failed in this way.
func (tr *triage) date(in *incident) {
	in.since = tr.Tag.Name
	in.earlierRuns = 0
	in.isNew = false
	oldest := -1
	for _, job := range in.mainJobs() {
		streak := tr.timeline.streak(job)
		in.isNew = in.isNew || (len(streak) == 0 && len(tr.timeline.earlier) > 0)
		for age, earlier := range streak {
			r, _ := tr.runs.get(earlier.Job(job.Name).URL)
			switch {
			case r == nil || r.Top() == nil:
			case in.isShownBy(r):
				in.earlierRuns++
				oldest = max(oldest, age)
			case age == 0 && in.wouldBeShownBy(r):
				in.isNew = true
			}
		}
	}
	if oldest >= 0 {
		in.since = tr.timeline.earlier[oldest].Tag.Name
		in.isNew = false
	}
	in.lastGood = tr.timeline.lastGood(in.since, in.mainJobs())
}

// isShownBy reports whether a run of another payload has the incident. A generic cause does not prove that.
func (in *incident) isShownBy(r *report.Report) bool {
	return slices.ContainsFunc(in.failures, func(f failure) bool {
		top := f.report.Top()
		hasIt := func(c report.Cause) bool { return c.Fingerprint == top.Fingerprint }
		return !top.Generic && (sameCause(f.report, r) || slices.ContainsFunc(r.Causes, hasIt))
	})
}

// wouldBeShownBy reports whether a run that failed in another way got far enough to have met the incident.
func (in *incident) wouldBeShownBy(r *report.Report) bool {
	own := in.failures[0].report
	ranTheTests := len(r.FailedTests) > 0 && r.Run.Phase == own.Run.Phase
	return ranTheTests && !in.cause().Generic && r.Top().Category != report.Infra
}

// rank orders confidences: the higher, the more certain.
func rank(c report.Confidence) int {
	return slices.Index([]report.Confidence{report.Low, report.Medium, report.High}, c)
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
