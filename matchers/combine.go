package matchers

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/matchers/internal/rank"
	"github.com/prow-lookout/lookout/report"
)

// Aggregate puts the cause that most of an aggregated job's children share at
// the top of its report. What the aggregator said becomes that cause's symptom.
func Aggregate(parent *report.Report, children []*report.Report) {
	failed := 0
	for _, child := range children {
		parent.Read.Files += child.Read.Files
		parent.Read.Bytes += child.Read.Bytes
		if child.Verdict == report.Failed {
			failed++
		}
	}
	if failed == 0 {
		return
	}
	shared, most := commonestCause(parent, children)
	if most < min(2, len(children)) || 2*most <= failed {
		parent.Remarks = append(parent.Remarks, fmt.Sprintf("the %d failed child runs that were read share no cause", failed))
		return
	}
	cause := *shared
	if most < failed || most == 1 {
		cause.Confidence = atMostMedium(cause.Confidence)
	}
	parent.Remarks = append(parent.Remarks,
		fmt.Sprintf("the cause is that of %d of the %d child runs that were read", most, len(children)))
	if top := parent.Top(); top != nil && top.Fingerprint != cause.Fingerprint {
		cause.LedTo = append(slices.Clip(cause.LedTo), top.Fingerprint)
		parent.Chain = []string{top.Title}
		parent.Symptoms = slices.Insert(parent.Symptoms, 0, *top)
	}
	parent.Causes = finding.Distinct(append([]report.Cause{cause}, parent.Causes[min(1, len(parent.Causes)):]...))
}

// commonestCause returns the cause that most children have, and their number.
// Among equals it prefers one that explains the parent's first cause.
func commonestCause(parent *report.Report, children []*report.Report) (commonest *report.Cause, most int) {
	runs := map[string]int{} // by fingerprint
	for _, child := range children {
		for _, c := range finding.Distinct(child.Causes) {
			runs[c.Fingerprint]++
		}
	}
	for _, child := range children {
		for i, c := range child.Causes {
			n := runs[c.Fingerprint]
			winsTie := n == most && explainsTop(c, parent) && !explainsTop(*commonest, parent)
			if n > most || winsTie {
				commonest, most = &child.Causes[i], n
			}
		}
	}
	return commonest, most
}

func explainsTop(c report.Cause, r *report.Report) bool {
	return r.Top() != nil && slices.Contains(c.LedTo, r.Top().Fingerprint)
}

// atMostMedium lowers a high confidence.
func atMostMedium(c report.Confidence) report.Confidence {
	if c == report.High {
		return report.Medium
	}
	return c
}

// Merge adds to a paste's or a bug's report what its links and attachments
// showed. The reports of runs are added as by Join. An attachment is taken to
// show the same failure as the text, so its first cause joins the text's causes.
func Merge(text *report.Report, linked []*report.Report) {
	var runs, attachments []*report.Report
	for _, other := range linked {
		if other.Run != nil {
			runs = append(runs, other)
		} else {
			attachments = append(attachments, other)
		}
	}
	Join(text, runs)
	for _, attachment := range attachments {
		addReadCounts(text, attachment)
		mergeCause(text, attachment)
	}
}

// Join adds to a text's report the reports of what the text links to. The text's
// own cause stays first unless a link has a more confident one. Links may be to unrelated
// failures, so each keeps its own report in Linked, and no link's cause is
// listed among another's.
func Join(text *report.Report, linked []*report.Report) {
	if len(linked) == 0 {
		return
	}
	for _, other := range linked {
		addReadCounts(text, other)
	}
	best := slices.MaxFunc(linked, func(a, b *report.Report) int {
		return rank.ConfidenceOrder(a.Top()) - rank.ConfidenceOrder(b.Top())
	})
	switch {
	case len(linked) > 1:
		text.Linked = linked
		if outranks(best, text) {
			adopt(text, best)
		} else if best.Top() == nil && text.Top() == nil {
			text.Verdict = jointVerdict(linked)
		}
	case text.Top() == nil || outranks(best, text):
		adoptWhole(text, best)
	default:
		text.Linked = linked
		mergeCause(text, best)
	}
}

// jointVerdict is Failed if any of the reports is, and Healthy if all are.
func jointVerdict(reports []*report.Report) report.Verdict {
	verdict := report.Healthy
	for _, r := range reports {
		if r.Verdict == report.Failed {
			return report.Failed
		}
		if r.Verdict != report.Healthy {
			verdict = report.Inconclusive
		}
	}
	return verdict
}

// addReadCounts adds another report's counts, unread files and restriction to the text's.
func addReadCounts(text, other *report.Report) {
	text.Read.Files += other.Read.Files
	text.Read.Bytes += other.Read.Bytes
	text.Unread = append(text.Unread, other.Unread...)
	text.Restriction = cmp.Or(text.Restriction, other.Restriction)
}

// mergeCause makes another report's first cause the text's first, or one of its others.
func mergeCause(text, other *report.Report) {
	switch theirs := other.Top(); {
	case outranks(other, text):
		adopt(text, other)
	case theirs != nil && theirs.Confidence != report.Low:
		second := *theirs
		second.Confidence = atMostMedium(second.Confidence)
		known := slices.Concat(text.Causes, text.Symptoms)
		text.Causes = append(text.Causes, finding.Distinct([]report.Cause{second}, known...)...)
	}
}

// outranks reports whether another report's first cause should come before the text's.
func outranks(other, text *report.Report) bool {
	mine, theirs := text.Top(), other.Top()
	switch {
	case theirs == nil:
		return false
	case rank.ConfidenceOrder(theirs) > rank.ConfidenceOrder(mine):
		return true
	case other.Verdict == report.Failed && text.Verdict != report.Failed:
		return true
	}
	return mine.Fingerprint == theirs.Fingerprint && text.Run == nil
}

// adopt gives the text another report's first cause, and what goes with that cause.
func adopt(text, other *report.Report) {
	own := slices.DeleteFunc(slices.Clone(text.Causes), isGuess)
	text.Causes = finding.Distinct(slices.Concat(other.Causes[:min(1, len(other.Causes))], own), other.Symptoms...)
	text.Symptoms = finding.Distinct(slices.Concat(other.Symptoms, text.Symptoms), text.Causes...)
	text.Verdict = other.Verdict
	text.Run = other.Run
	text.Chain = other.Chain
	text.Timeline = other.Timeline
	text.NodesLeftOut = other.NodesLeftOut
	text.FailedTests = other.FailedTests
	text.FlakyTests = other.FlakyTests
	text.Ranking = slices.Concat(other.Ranking, text.Ranking)
}

// adoptWhole is adopt for a text's only link. A text that shows no cause of its
// own gets all that the link would get by itself.
func adoptWhole(text, link *report.Report) {
	hasOwnCause := slices.ContainsFunc(text.Causes, func(c report.Cause) bool { return !isGuess(c) })
	adopt(text, link)
	if !hasOwnCause {
		text.Causes = slices.Clone(link.Causes)
		text.Notes = slices.Concat(link.Notes, text.Notes)
	}
	text.Suspects = link.Suspects
	text.Remarks = slices.Concat(link.Remarks, text.Remarks)
}

func isGuess(c report.Cause) bool { return c.Signature == "" && c.Confidence == report.Low }
