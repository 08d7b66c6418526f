package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/fetchers/ref"
	"github.com/prow-lookout/lookout/report"
)

// An Outcome is the linked reports that have one cause, or that ended alike with none.
type Outcome struct {
	Title string
	// Cause is that of the first report, or nil.
	Cause   *report.Cause
	Reports []*report.Report
	// Lines has, for each report, the name of its run or bug and how that ended. names has only the names.
	Lines, names [][]Span
	// Bugs are the prior bugs of all the reports.
	Bugs []report.Bug
}

// Outcomes sorts a report's Linked by cause: first the causes, the most frequent
// at the top, and then the reports that have none.
func Outcomes(r *report.Report) []Outcome {
	var all []Outcome
	for _, linked := range r.Linked {
		i := slices.IndexFunc(all, func(o Outcome) bool { return endedAlike(o.Reports[0], linked) })
		if i < 0 {
			i = len(all)
			all = append(all, Outcome{Title: outcomeTitle(linked), Cause: linked.Top()})
		}
		o := &all[i]
		name := linkedName(linked, sharedJob(r) != "")
		o.Reports = append(o.Reports, linked)
		o.names = append(o.names, name)
		o.Lines = append(o.Lines, slices.Concat(name, ending(linked)))
		o.Bugs = addBugs(o.Bugs, linked.Bugs)
	}
	weight := func(o Outcome) int {
		if o.Cause == nil {
			return 0
		}
		return len(o.Reports)
	}
	slices.SortStableFunc(all, func(a, b Outcome) int { return weight(b) - weight(a) })
	return all
}

func endedAlike(a, b *report.Report) bool {
	x, y := a.Top(), b.Top()
	if x == nil || y == nil {
		return x == y && outcomeTitle(a) == outcomeTitle(b)
	}
	// Unrelated failures share a generic fingerprint, so their words must agree too.
	return x.Fingerprint == y.Fingerprint && (!x.Generic || x.Title == y.Title)
}

// The titles of the outcomes that have no cause.
const (
	notFinished  = "Not finished"
	nothingWrong = "Nothing is wrong"
	noCause      = "No cause found"
)

// countedTitles has the form of each of those titles that follows a number.
var countedTitles = map[string]string{
	notFinished:  "not finished",
	nothingWrong: "passed",
	noCause:      "with no cause found",
}

func outcomeTitle(r *report.Report) string {
	switch {
	case r.Top() != nil:
		return r.Top().Title
	case r.Run != nil && r.Run.Result == report.Pending:
		return notFinished
	case r.Verdict == report.Healthy:
		return nothingWrong
	}
	return noCause
}

// addBugs appends the bugs that are not in a list yet.
func addBugs(list, more []report.Bug) []report.Bug {
	for _, b := range more {
		if !slices.ContainsFunc(list, func(have report.Bug) bool { return have.ID == b.ID }) {
			list = append(list, b)
		}
	}
	return list
}

// isRun reports whether a linked report is that of a run, and not of a bug that led to one.
func isRun(r *report.Report) bool {
	_, notBug := ref.ParseBug(r.Input)
	return r.Run != nil && notBug != nil
}

// sharedJob returns the job of which all the linked reports are runs, if there are several.
func sharedJob(r *report.Report) string {
	if len(r.Linked) < 2 {
		return ""
	}
	for _, linked := range r.Linked {
		if !isRun(linked) || linked.Run.Job != r.Linked[0].Run.Job {
			return ""
		}
	}
	return r.Linked[0].Run.Job
}

// linkedName names a linked run or bug.
func linkedName(r *report.Report, omitJob bool) []Span {
	if !isRun(r) {
		return []Span{Plain(clipMiddle(r.Input, 120))}
	}
	spans := []Span{Link("Run "+r.Run.BuildID, r.Run.URL)}
	if !omitJob {
		spans = append(spans, Plain(" of "+Clip(r.Run.Job, titleWidth)))
	}
	return spans
}

// ending says, to follow its name, how a linked run ended or how many runs a bug links.
func ending(r *report.Report) []Span {
	switch {
	case isRun(r):
		return runHeadline(r.Run, r.Verdict)[1:]
	case r.Payload != nil:
		return append(PayloadHeadline(r.Payload)[1:], Plain(". "+r.Payload.Next))
	case len(r.Linked) > 1:
		return []Span{Plain(", which links " + Count(len(r.Linked), "run"))}
	}
	return nil
}

// Own returns the part of a report that is about its input's own text and
// attachments. Its Causes are empty if it only repeats what is in Linked.
func Own(r *report.Report) *report.Report {
	own := *r
	own.Linked, own.Run = nil, nil
	isLinked := func(c report.Cause) bool {
		return slices.ContainsFunc(r.Linked, func(linked *report.Report) bool {
			return linked.Top() != nil && linked.Top().Fingerprint == c.Fingerprint
		})
	}
	own.Causes = slices.DeleteFunc(slices.Clone(r.Causes), isLinked)
	if r.Top() != nil && isLinked(*r.Top()) { // then these came with that cause
		own.Symptoms, own.Chain, own.Timeline, own.FailedTests, own.FlakyTests = nil, nil, nil, nil, nil
		own.Bugs, own.Seen = nil, nil
	}
	own.Unread = slices.DeleteFunc(slices.Clone(r.Unread), func(u report.Unread) bool {
		return slices.ContainsFunc(r.Linked, func(linked *report.Report) bool { return slices.Contains(linked.Unread, u) })
	})
	return &own
}

// OtherBugs returns those of a report's prior bugs that neither its Own part nor an Outcome shows.
func OtherBugs(r *report.Report) []report.Bug {
	var shown []report.Bug
	if own := Own(r); own.Top() != nil {
		shown = slices.Clone(own.Bugs)
	}
	for _, linked := range r.Linked {
		shown = addBugs(shown, linked.Bugs)
	}
	return addBugs(shown, r.Bugs)[len(shown):]
}

// LinkedHeadline counts a report's Linked by how they ended, as in
// "3 runs of e2e-aws: 2 failed with the same cause, 1 passed".
func LinkedHeadline(r *report.Report) []Span {
	noun := "run"
	if slices.ContainsFunc(r.Linked, func(linked *report.Report) bool { return !isRun(linked) }) {
		noun = "link"
	}
	subject := Count(len(r.Linked), noun)
	if job := sharedJob(r); job != "" {
		subject += " of " + Clip(job, titleWidth)
	}
	var explained, causes int
	var others []string
	isProven := true // that the reports of one outcome have one cause
	for _, o := range Outcomes(r) {
		if o.Cause == nil {
			others = append(others, fmt.Sprintf("%d %s", len(o.Reports), countedTitles[o.Title]))
			continue
		}
		explained += len(o.Reports)
		causes++
		isProven = isProven && !o.Cause.Generic && !o.Cause.Shallow && o.Cause.Confidence != report.Low
	}
	if explained == 0 {
		return []Span{Plain(subject + ": " + strings.Join(others, ", "))}
	}
	how := howAlike(explained, causes, isProven)
	if len(others) == 0 {
		return []Span{Plain(subject + " "), {Text: "failed", Style: Bad}, Plain(how)}
	}
	failed := Span{Text: fmt.Sprintf("%d failed", explained), Style: Bad}
	return []Span{Plain(subject + ": "), failed, Plain(how + ", " + strings.Join(others, ", "))}
}

// howAlike returns the words that follow "failed" for a number of failures with a number of causes.
func howAlike(failures, causes int, isProven bool) string {
	switch {
	case causes > 1 && causes == failures:
		return " in different ways"
	case causes > 1:
		return fmt.Sprintf(" in %d different ways", causes)
	case failures > 1 && isProven:
		return " with the same cause"
	case failures > 1:
		return " in the same way"
	default:
		return ""
	}
}
