package render

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/prow-lookout/lookout/report"
)

// headline says what was looked at and how it went.
func headline(r *report.Report) []Span {
	if r.Run != nil && (r.Run.Result != "" || r.Run.Job != "") {
		return runHeadline(r.Run, r.Verdict)
	}
	input := Link(clipMiddle(cmp.Or(r.Input, "the input"), 120), r.Input)
	if r.Input == "-" {
		input = Plain("the input")
	}
	switch {
	case r.Verdict == report.Failed:
		return []Span{{Text: "Found a failure", Style: Bad}, Plain(" in "), input}
	case r.Verdict == report.Healthy:
		return []Span{{Text: "Healthy", Style: Good}, Plain(": nothing is wrong now in "), input}
	case len(r.Causes)+len(r.Unread) == 0 && !r.Partial:
		return []Span{Bold("No failure is shown"), Plain(" in "), input}
	default:
		return []Span{Bold("Cannot tell"), Plain(" what, if anything, is wrong in "), input}
	}
}

func runHeadline(run *report.Run, verdict report.Verdict) []Span {
	spans := []Span{Link(cmp.Or(Clip(run.Job, titleWidth), "The job"), run.URL), Plain(runContext(run) + " ")}
	switch {
	case run.Result == report.Success:
		spans = append(spans, Span{Text: "passed", Style: Good})
	case run.Result == report.Pending:
		return append(spans, unfinished(run)...)
	case run.Result == report.Aborted:
		spans = append(spans, Bold("was aborted"))
	case run.Result == report.Errored:
		spans = append(spans, Span{Text: "ended in a CI error", Style: Bad})
	case run.Result == report.Failure || verdict == report.Failed:
		spans = append(spans, Span{Text: "failed", Style: Bad})
	default:
		return append(spans, Bold("left no result"))
	}

	var clauses []string
	aggregate := len(run.Children) > 0 // whose own step and time say nothing
	if run.Result != report.Success {
		if when := phase(run); when != "" {
			clauses = append(clauses, when)
		}
		if run.FailedStep != "" && !aggregate {
			clauses = append(clauses, "in step "+Clip(run.FailedStep, 100))
		}
	}
	if !aggregate && !run.Started.IsZero() && run.Finished.After(run.Started) {
		clauses = append(clauses, "after "+Duration(run.Finished.Sub(run.Started)))
	}
	if len(clauses) > 0 {
		spans = append(spans, Plain(" "+strings.Join(clauses, ", ")))
	}
	return spans
}

// unfinished says how far a run that has not ended has got.
func unfinished(run *report.Run) []Span {
	if run.FailedStep == "" {
		return []Span{Bold("has not finished")}
	}
	return []Span{{Text: "failed", Style: Bad}, Plainf(" in step %s, and has not finished", Clip(run.FailedStep, 100))}
}

// runContext returns what a job's name does not say about its run, to follow that name.
func runContext(run *report.Run) string {
	var facts []string
	if from, to := minor(run.FromVersion), minor(run.ToVersion); from != "" && to != "" && from != to {
		facts = append(facts, from+" → "+to)
	}
	if len(run.Children) > 0 {
		facts = append(facts, "aggregate of "+Count(len(run.Children), "run"))
	}
	if p := run.Pull; p != nil {
		facts = append(facts, fmt.Sprintf("%s/%s PR %d", p.Org, p.Repo, p.Number))
	}
	if len(facts) == 0 {
		return ""
	}
	return " (" + strings.Join(facts, ", ") + ")"
}

var minorVersion = regexp.MustCompile(`^v?([1-9]\d?\.\d+)\b`)

// minor returns the minor version of a payload, or "" if its name does not tell.
func minor(version string) string {
	if m := minorVersion.FindStringSubmatch(version); m != nil {
		return m[1]
	}
	return ""
}

func phase(run *report.Run) string {
	var when string
	switch run.Phase {
	case report.Setup:
		when = "during CI set-up"
	case report.Installing:
		when = "during install"
	case report.Testing:
		when = "in its tests"
	case report.Teardown:
		when = "during teardown"
	case report.BeforeUpgrade:
		when = "before the upgrade began"
	case report.DuringUpgrade:
		when = "during the upgrade"
	case report.AfterUpgrade:
		when = "after the upgrade"
	default:
		return ""
	}
	if run.Stage != "" {
		when += " (" + Clip(run.Stage, 60) + ")"
	}
	return when
}
