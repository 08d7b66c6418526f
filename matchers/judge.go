package matchers

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/matchers/internal/cluster"
	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/matchers/internal/joblog"
	"github.com/prow-lookout/lookout/matchers/internal/lead"
	"github.com/prow-lookout/lookout/matchers/internal/testcase"
	"github.com/prow-lookout/lookout/report"
	"github.com/prow-lookout/lookout/signatures"
)

// Judge returns the report for what has been collected. It can be called again
// after more. What most of the passing runs also print is discounted.
func (f *Facts) Judge(passing ...*Baseline) *report.Report {
	f.mu.Lock()
	defer f.mu.Unlock()
	r := &report.Report{Schema: report.Schema, Verdict: report.Inconclusive, Read: f.read, Unread: slices.Clone(f.unread)}
	if f.unnamed > 0 {
		r.Unread = append(r.Unread, report.Unread{What: fmt.Sprintf("%d more files", f.unnamed), Why: "too many to list"})
	}
	var first step
	if steps := failedSteps(f.files); len(steps) > 0 {
		first = steps[0]
	}
	tests := gatherTests(f.files, first)
	r.FlakyTests = tests.flaky
	if f.run != nil {
		run := *f.run
		r.Run = &run
		defer setVersions(r.Run, f.files)
	}
	if f.passed(first) {
		r.Verdict = report.Healthy
		return r
	}

	state := f.cluster.Judge(failure(first, tests))
	r.Timeline, r.Remarks, r.Notes = state.Timeline, state.Remarks, state.Notes
	leads := slices.Concat(f.clusterLeads(state), tests.leads())
	// Where a cluster's state is all there is to judge, the files beside it are only the gatherer's chatter.
	if f.run != nil || !state.Gathered || len(tests.failed) > 0 {
		leads = slices.Concat(leads, f.prowLeads(), f.logLeads(first, tests, passing), f.pasteLeads(state, r))
	}

	ranking := lead.Rank(f.catalogue, leads)
	r.Causes, r.Symptoms, r.Chain, r.FailedTests = ranking.Causes, ranking.Symptoms, ranking.Chain, tests.list(ranking.Tests)
	if ranking.Judged {
		r.Symptoms = distinct(r.Causes, slices.Concat(state.Symptoms, r.Symptoms))
		if len(state.Chain) > 0 && r.Causes[0].Fingerprint == state.Causes[0].Fingerprint {
			r.Chain = state.Chain
		}
	}
	r.Notes = distinct(slices.Concat(r.Causes, r.Symptoms), r.Notes)
	if top := r.Top(); top != nil && (top.Signature != "" || ranking.Judged || len(ranking.Tests) > 1) {
		r.Chain = endChain(r.Chain, state.Chain, ranking.Tests, tests)
	}
	r.Verdict = f.verdict(r, state, first)
	if r.Run != nil {
		describeRun(r, first, tests, ranking.Tests)
	}
	return r
}

func (f *Facts) passed(first step) bool {
	if f.run != nil && f.run.Result != "" {
		return f.run.Result == report.Success
	}
	return first.name == "" && slices.ContainsFunc(f.files, func(file *file) bool { return len(file.logs) > 0 && file.logs[0].Steps.Succeeded })
}

func (f *Facts) verdict(r *report.Report, state *cluster.Judgement, first step) report.Verdict {
	top := r.Top()
	switch {
	case f.run != nil && f.run.Result == report.Aborted && (top == nil || top.Shallow):
		return report.Inconclusive // it was stopped, not failed
	case f.run != nil && f.run.Result != report.Pending && f.run.Result != "", first.name != "", len(r.FailedTests) > 0:
		return report.Failed
	case top != nil && (top.Confidence != report.Low || top.Signature != ""):
		return report.Failed
	case top != nil && state.Verdict != report.Failed:
		return report.Inconclusive
	}
	return state.Verdict
}

// failure tells the cluster's judge what failed and when.
func failure(first step, tests *outcomes) cluster.Failure {
	var f cluster.Failure
	if f.From, f.To = tests.window(); f.From.IsZero() {
		f.From, f.To = first.start, first.end
	}
	if len(tests.failed) > 0 {
		f.What = testsFailed(len(tests.failed), tests.failed[0].Name)
	} else if first.name != "" {
		f.What = "step " + first.name + " failed"
	}
	return f
}

func testsFailed(n int, first string) string {
	if n > 1 {
		return fmt.Sprintf("%d tests failed", n)
	}
	return fmt.Sprintf("test %q failed", finding.Shorten(testcase.Short(first), 90))
}

// endChain ends a chain at the tests that its cause failed, unless it is the cluster's, which is whole.
func endChain(chain, whole, names []string, tests *outcomes) []string {
	failed := slices.DeleteFunc(slices.Clone(tests.failed), func(t testcase.Result) bool { return t.Tally != nil || !slices.Contains(names, t.Name) })
	if len(failed) == 0 || len(whole) > 0 && slices.Equal(chain, whole) {
		return chain
	}
	return append(chain, testsFailed(len(failed), failed[0].Name))
}

func (f *Facts) clusterLeads(state *cluster.Judgement) []lead.Lead {
	var leads []lead.Lead
	for i, c := range state.Causes {
		l := lead.Lead{Cause: c, Signature: f.catalogue.Get(c.Signature), Count: 1, Judged: true, About: c.Component, Standing: lead.Fault}
		if c.Confidence == report.Low {
			l.Standing = lead.Condition // it only happened at the time
		} else if c.Shallow {
			l.Standing = lead.Assertion
		}
		if i == 0 {
			l.Effects = state.Symptoms
		}
		l.Standing -= lead.Standing(i) // it has ranked them
		leads = append(leads, l)
	}
	return leads
}

// prowLeads returns what Prow itself says of a job that never ran to its end.
func (f *Facts) prowLeads() []lead.Lead {
	if f.run == nil || f.run.Description == "" {
		return nil
	}
	p := finding.Passage{File: "prowjob.json", Line: f.run.DescriptionLine, Text: f.run.Description}
	l, known := lead.FromHits(f.catalogue, finding.Applying(f.catalogue.Match(p.Text), f.scope(p.File)), p, nil)
	if !known {
		if f.run.Result != report.Errored {
			return nil
		}
		l = lead.FromMessage(p)
		l.Category, l.Next = report.Infra, "Prow could not run the job. Read podinfo.json."
	}
	l.Standing = lead.Reason
	return []lead.Lead{l}
}

// massFailure is how many failed tests point at something that they all met.
const massFailure = 10

// logLeads returns what the log of the first failed step offers.
func (f *Facts) logLeads(first step, tests *outcomes, passing []*Baseline) []lead.Lead {
	var own, copies, summary, unclaimed []*joblog.Stretch
	for _, file := range slices.Backward(f.files) {
		for _, log := range file.logs {
			for _, s := range log.Stretches {
				switch {
				case first.owns(s.Step) && f.scope(file.path).Step != "":
					own = append(own, s)
				case first.owns(s.Step):
					copies = append(copies, s)
				case s.Step == "" && s.Summary:
					summary = append(summary, s)
				case s.Step == "", first.name == "":
					unclaimed = append(unclaimed, s)
				}
			}
		}
	}
	var printed []*joblog.Printed
	for _, b := range passing {
		printed = append(printed, &b.printed)
	}
	// ci-operator's account of a step may say what the step's own log cannot: that it never ran, or was killed.
	reasons := slices.DeleteFunc(joblog.Leads(slices.Concat(summary, slices.DeleteFunc(slices.Clone(copies), func(s *joblog.Stretch) bool { return !s.Summary })), nil),
		func(l lead.Lead) bool { return !givenByCI(l.Signature) })
	for i := range reasons {
		reasons[i].Standing = lead.Reason
	}
	stretches := own
	if len(own) == 0 {
		stretches = copies
		if first.end.IsZero() && first.pod != "" && len(unclaimed) > 0 {
			stretches = slices.Concat(unclaimed[:1], copies) // the log lost the line that names it
		}
	}
	if len(stretches) == 0 || first.pod == "" {
		stretches = slices.Concat(stretches, unclaimed, summary)
	}
	leads := joblog.Leads(stretches, printed)
	for i := range leads {
		switch l := &leads[i]; {
		case l.Cause.Signature == "step-timeout" || l.Cause.Signature == "job-interrupted":
			l.Standing, l.Evidence = lead.Stopped, l.Evidence[:1]
		case !tests.noisy || f.run == nil:
		case l.Cause.Signature == "monitor-test-failed" && len(tests.failed) == 0:
			l.Evidence = l.Evidence[:1]
		case len(tests.failed) >= massFailure && l.Count >= len(tests.failed) && !l.Shallow && !l.Generic && !l.Guess &&
			!strings.Contains(l.Evidence[0].Text, "e2e-test-"): // tests provoke errors in their own namespaces
			l.Standing = lead.Condition
		default:
			l.Standing = lead.Background
		}
	}
	return append(reasons, leads...)
}

func givenByCI(s *signatures.Signature) bool {
	return s != nil && s.Component == "test-platform" && !s.Transient
}

// distinct returns the findings whose fingerprint is neither among those of others nor repeated.
func distinct(others, findings []report.Cause) []report.Cause {
	var kept []report.Cause
	for _, c := range findings {
		same := func(have report.Cause) bool { return have.Fingerprint == c.Fingerprint }
		if !slices.ContainsFunc(others, same) && !slices.ContainsFunc(kept, same) {
			kept = append(kept, c)
		}
	}
	return kept
}

func describeRun(r *report.Report, first step, tests *outcomes, led []string) {
	run := r.Run
	run.FailedStep = finding.Brief(first.name, report.MaxQuote)
	run.Phase = phase(run.Job, first, tests, r.Top())
	run.Stage = stage(run.Phase, tests, r)
	run.Children = tests.childRuns(cmp.Or(led...))
	for i := range r.Causes {
		if c := &r.Causes[i]; c.Category == report.Unknown || c.Category == report.Cluster || c.Category == report.Tests {
			c.Category = cmp.Or(categoryOf[run.Phase], c.Category)
		}
	}
}

// categoryOf is the category of a cause that does not bring a firmer one of its own.
var categoryOf = map[report.Phase]report.Category{
	report.Installing: report.Install, report.DuringUpgrade: report.Upgrade,
	report.Testing: report.Tests, report.AfterUpgrade: report.Tests, report.BeforeUpgrade: report.Tests,
}
