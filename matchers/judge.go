package matchers

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/prow-lookout/lookout/matchers/internal/account"
	"github.com/prow-lookout/lookout/matchers/internal/cluster"
	"github.com/prow-lookout/lookout/matchers/internal/descend"
	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/matchers/internal/message"
	"github.com/prow-lookout/lookout/matchers/internal/rank"
	"github.com/prow-lookout/lookout/report"
)

// An analysis holds the state of one call of Judge.
type analysis struct {
	*Facts
	// first is the step that failed first, if any did.
	first   step
	tests   *testResults
	state   *cluster.Diagnosis
	passing []*descend.LineCounts
}

// Judge returns the report for what has been collected. It can be called again
// after more files are added. Lines that most of the passing runs also print are discounted.
func (f *Facts) Judge(passing ...*Baseline) *report.Report {
	r := f.Explain(passing...)
	r.Ranking = nil
	return r
}

// Explain is Judge, with the report's Ranking.
func (f *Facts) Explain(passing ...*Baseline) *report.Report {
	f.mu.Lock()
	defer f.mu.Unlock()
	a := &analysis{Facts: f}
	for _, b := range passing {
		a.passing = append(a.passing, &b.counts)
	}
	if steps := f.failedSteps(); len(steps) > 0 {
		a.first = steps[0]
	}
	a.tests = collectTests(f.files, a.first)
	a.tests.compare(passing)

	r := f.emptyReport()
	r.FlakyTests = a.tests.flaky
	if f.run != nil && f.run.Result == report.Success {
		r.Verdict = report.Healthy
		r.Hits = a.hits()
	} else {
		a.findCauses(r)
	}
	if r.Run != nil {
		setVersions(r.Run, f.files)
	}
	return r
}

func (f *Facts) emptyReport() *report.Report {
	r := &report.Report{Schema: report.Schema, Verdict: report.Inconclusive, Read: f.read, Unread: slices.Clone(f.unread)}
	if f.moreUnread > 0 {
		r.Unread = append(r.Unread, report.Unread{What: fmt.Sprintf("%d more files", f.moreUnread), Why: "too many to list"})
	}
	for _, file := range f.files {
		if file.dropped > 0 {
			r.Remarks = append(r.Remarks, fmt.Sprintf("%s holds too many failures, so %d of them were left out.",
				finding.Redacted(file.path, report.MaxQuote), file.dropped))
		}
		if file.links.dropped > 0 {
			r.Unread = append(r.Unread, report.Unread{
				What: fmt.Sprintf("%d more links in %s", file.links.dropped, finding.Redacted(file.path, report.MaxQuote)),
				Why:  "too many to list",
			})
		}
	}
	if f.run != nil {
		r.Run = new(*f.run)
	}
	return r
}

func (a *analysis) findCauses(r *report.Report) {
	a.state = cluster.Diagnose(a.clusters.Snapshots(), a.failure())
	candidates := slices.Concat(a.state.Candidates, a.tests.candidates(), a.prowCandidates(), a.logCandidates())
	ranking := rank.Rank(a.catalogue, candidates)
	r.Causes = ranking.Causes
	r.Symptoms = ranking.Symptoms
	r.Ranking = ranking.Explanation
	r.Chain = a.chain(ranking)
	r.FailedTests = a.tests.list(ranking.Tests)
	r.Notes = finding.Distinct(slices.Concat(a.state.Notes, ranking.Notes), slices.Concat(r.Causes, r.Symptoms)...)
	r.Remarks = append(r.Remarks, a.state.Remarks...)
	if a.skipped > 0 && !a.state.HasObjects {
		r.Unread = append(r.Unread, a.skippedFiles())
	}
	a.addTimeline(r)
	r.Verdict = a.verdict(r)
	if r.Verdict == report.Healthy {
		r.Causes, r.Symptoms, r.Chain = nil, nil, nil
	}
	if r.Run != nil && r.Verdict != report.Healthy {
		a.describeRun(r, ranking.Tests)
	}
}

// skippedFiles lists the files that were skipped as part of a cluster dump. It is for a dump that
// turned out to hold no objects.
func (a *analysis) skippedFiles() report.Unread {
	what := finding.Redacted(a.firstSkipped, report.MaxQuote)
	if a.skipped > 1 {
		what = fmt.Sprintf("%s and %d more files", what, a.skipped-1)
	}
	return report.Unread{What: what, Why: "its folder is named as a part of a gather; triage the file by itself"}
}

// hasFailed reports whether the run's result, or a tool's output, says that something failed.
func (a *analysis) hasFailed() bool {
	if a.run != nil && a.run.Result != "" && a.run.Result != report.Pending {
		return true
	}
	return a.first.name != "" || len(a.tests.failed) > 0 || a.anySection((*descend.Section).HasFailed)
}

// hasPassed reports whether a tool's output says that everything passed.
func (a *analysis) hasPassed() bool {
	passed := func(s *descend.Section) bool {
		return s.Outcome == account.Passed || (s.Outcome == account.PassedSoFar && !s.IsPicked())
	}
	isPending := a.run != nil && a.run.Result == report.Pending
	succeeded := slices.ContainsFunc(a.files, func(f *file) bool { return len(f.logs) > 0 && f.logs[0].Steps.Succeeded })
	return !isPending && (succeeded || a.anySection(passed) || (a.tests.ran > 0 && a.run == nil))
}

// isDumpTranscript reports whether a file is the output of the tool that dumped the cluster.
func (a *analysis) isDumpTranscript(f *file) bool { return f.isTranscript && a.state.Gathered }

func (a *analysis) anySection(test func(*descend.Section) bool) bool {
	for _, f := range a.files {
		for _, log := range f.logs {
			if !f.isRequest && !a.isDumpTranscript(f) && slices.ContainsFunc(log.Sections(), test) {
				return true
			}
		}
	}
	return false
}

func (a *analysis) verdict(r *report.Report) report.Verdict {
	top := r.Top()
	wasAborted := a.run != nil && a.run.Result == report.Aborted
	looksHealthy := a.state.Verdict == report.Healthy && top == nil
	switch {
	case wasAborted && (top == nil || top.Shallow):
		return report.Inconclusive // it was stopped, not failed
	case looksHealthy && slices.ContainsFunc(a.files, func(f *file) bool { return f.besideObjects }):
		r.Remarks = append(r.Remarks,
			"The objects in it show a healthy cluster, but the text around them may be about something else.")
		return report.Inconclusive
	case looksHealthy && a.run == nil:
		return report.Healthy
	case a.hasFailed(), top != nil && top.Confidence != report.Low:
		return report.Failed
	case top != nil:
		return report.Inconclusive
	case a.hasPassed() && !a.state.Gathered:
		return report.Healthy
	}
	return a.state.Verdict
}

// failure describes what failed and when, for the cluster's checks.
func (a *analysis) failure() cluster.Failure {
	var f cluster.Failure
	f.From, f.To = a.tests.window()
	if f.From.IsZero() {
		f.From, f.To = a.first.start, a.first.end
	}
	if failed := a.tests.failed; len(failed) > 0 {
		f.What = testsFailed(len(failed), failed[0].Name)
	} else if a.first.name != "" {
		f.What = "step " + a.first.name + " failed"
	}
	return f
}

func testsFailed(n int, first string) string {
	const longest = 90
	if n > 1 {
		return fmt.Sprintf("%d tests failed", n)
	}
	return fmt.Sprintf(`test "%s" failed`, message.ShortTestName(first, longest))
}

// chain returns what the first cause led to, and ends it at the tests that the cause failed.
func (a *analysis) chain(ranking rank.Ranking) []string {
	first := ranking.First
	if first == nil || len(first.Chain) > 0 {
		return ranking.Chain
	}
	failed := slices.DeleteFunc(slices.Clone(a.tests.failed), func(t descend.Test) bool {
		return t.Runs != nil || !slices.Contains(ranking.Tests, t.Name)
	})
	isInTitle := len(failed) == 1 && first.TestInTitle
	switch all := len(a.tests.failed); {
	case len(failed) == 0, isInTitle:
		return ranking.Chain
	case len(failed) > 1 && len(failed) < all:
		return append(ranking.Chain, fmt.Sprintf("%d of the %d failed tests", len(failed), all))
	}
	return append(ranking.Chain, testsFailed(len(failed), failed[0].Name))
}

func (a *analysis) describeRun(r *report.Report, ledTests []string) {
	run := r.Run
	run.FailedStep = finding.Redacted(a.first.name, report.MaxQuote)
	run.Phase = phase(run.Job, a.first, a.tests, r.Top())
	run.Stage = stage(a.catalogue, run.Phase, a.tests, r)
	r.ErrorLines = a.errorLines()
	run.Children = a.tests.childRuns(cmp.Or(ledTests...))
	for i := range r.Causes {
		c := &r.Causes[i]
		if c.Category == report.Unknown || c.Category == report.Cluster || c.Category == report.Tests {
			c.Category = cmp.Or(categoryOf[run.Phase], c.Category)
		}
	}
}

// categoryOf gives the category of a cause, by the phase that failed, unless the cause has a more
// specific one.
var categoryOf = map[report.Phase]report.Category{
	report.Installing: report.Install, report.DuringUpgrade: report.Upgrade,
	report.Testing: report.Tests, report.AfterUpgrade: report.Tests, report.BeforeUpgrade: report.Tests,
}
