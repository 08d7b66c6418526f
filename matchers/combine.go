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
	var shared *report.Cause
	most, failed := 0, 0
	for _, child := range children {
		parent.Read.Files, parent.Read.Bytes = parent.Read.Files+child.Read.Files, parent.Read.Bytes+child.Read.Bytes
		if child.Verdict == report.Failed {
			failed++
		}
		for i, c := range child.Causes {
			n := 0
			for _, other := range children {
				if slices.ContainsFunc(other.Causes, func(o report.Cause) bool { return o.Fingerprint == c.Fingerprint }) {
					n++
				}
			}
			if n > most || n == most && explainsTop(c, parent) && !explainsTop(*shared, parent) {
				shared, most = &child.Causes[i], n
			}
		}
	}
	if failed == 0 {
		return
	}
	if most < min(2, len(children)) || 2*most <= failed {
		parent.Remarks = append(parent.Remarks, fmt.Sprintf("the %d failed child runs that were read share no cause", failed))
		return
	}
	cause := *shared
	if most < failed || most == 1 {
		cause.Confidence = atMostMedium(cause.Confidence)
	}
	parent.Remarks = append(parent.Remarks, fmt.Sprintf("the cause is that of %d of the %d child runs that were read", most, len(children)))
	if top := parent.Top(); top != nil && top.Fingerprint != cause.Fingerprint {
		cause.LedTo = append(slices.Clip(cause.LedTo), top.Fingerprint)
		parent.Chain, parent.Symptoms = []string{top.Title}, slices.Insert(parent.Symptoms, 0, *top)
	}
	parent.Causes = finding.Distinct(append([]report.Cause{cause}, parent.Causes[min(1, len(parent.Causes)):]...))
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
// showed. The text's own cause stays first unless one of theirs is firmer; their
// other causes are not mixed in, since a link may be to another incident.
func Merge(text *report.Report, linked []*report.Report) {
	for _, other := range linked {
		text.Read.Files, text.Read.Bytes = text.Read.Files+other.Read.Files, text.Read.Bytes+other.Read.Bytes
		text.Unread = append(text.Unread, other.Unread...)
		text.Restriction = cmp.Or(text.Restriction, other.Restriction)
		mine, theirs := text.Top(), other.Top()
		switch {
		case theirs == nil:
			if mine == nil && len(linked) == 1 && other.Run != nil {
				text.Run, text.Verdict = other.Run, other.Verdict
			}
		case rank.Firmness(theirs) > rank.Firmness(mine) || other.Verdict == report.Failed && text.Verdict != report.Failed ||
			mine.Fingerprint == theirs.Fingerprint && text.Run == nil:
			own := slices.DeleteFunc(slices.Clone(text.Causes), func(c report.Cause) bool { return c.Signature == "" && c.Confidence == report.Low })
			text.Causes = finding.Distinct(slices.Concat(other.Causes[:1], own), other.Symptoms...)
			text.Symptoms = finding.Distinct(slices.Concat(other.Symptoms, text.Symptoms), text.Causes...)
			text.Verdict, text.Run, text.Chain, text.Timeline = other.Verdict, other.Run, other.Chain, other.Timeline
			text.FailedTests, text.FlakyTests = other.FailedTests, other.FlakyTests
			text.Ranking = slices.Concat(other.Ranking, text.Ranking)
		case theirs.Confidence != report.Low:
			second := *theirs
			second.Confidence = atMostMedium(second.Confidence)
			text.Causes = append(text.Causes, finding.Distinct([]report.Cause{second}, slices.Concat(text.Causes, text.Symptoms)...)...)
		}
	}
}
