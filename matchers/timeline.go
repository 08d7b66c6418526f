package matchers

import (
	"cmp"
	"slices"

	"github.com/prow-lookout/lookout/matchers/internal/descend"
	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/matchers/internal/message"
	"github.com/prow-lookout/lookout/matchers/internal/timeline"
	"github.com/prow-lookout/lookout/report"
)

const (
	// maxTestEvents bounds the events of failed tests on a timeline.
	maxTestEvents = 5
	testLabel     = 80
)

// addTimeline sets the cluster's events around the first cause, and among them when the tests failed.
func (a *analysis) addTimeline(r *report.Report) {
	cluster := a.state.Timeline(*cmp.Or(r.Top(), new(report.Cause)))
	if len(cluster.Events) == 0 {
		return
	}
	r.Timeline = slices.Concat(cluster.Events, a.testEvents(r.FailedTests, cluster.TestFailures))
	slices.SortStableFunc(r.Timeline, func(a, b report.Event) int { return a.From.Compare(b.From) })
	r.NodesLeftOut = cluster.NodesLeftOut
}

// testEvents returns when the failed tests ran. If they do not say, it returns when the cluster's
// monitor saw tests fail, or else when their step ended.
func (a *analysis) testEvents(failed []report.Test, monitored []timeline.Span) []report.Event {
	var events []report.Event
	for _, listed := range failed {
		at, isKnown := a.tests.index[listed.Name]
		if !isKnown || at == excused {
			continue
		}
		if test := a.tests.failed[at]; timeline.Dated(test.Start) && len(events) < maxTestEvents {
			events = append(events, testEvent(test))
		}
	}
	if len(events) > 0 || len(failed) == 0 {
		return events
	}
	for _, span := range monitored[:min(len(monitored), maxTestEvents)] {
		events = append(events, faultEvent("monitor/failing tests", span, "a test was failing"))
	}
	if len(events) == 0 && timeline.Dated(a.first.end) {
		subject := "step/" + finding.Redacted(a.first.name, testLabel)
		events = append(events, faultEvent(subject, timeline.Span{From: a.first.end}, a.failure().What))
	}
	return events
}

func testEvent(test descend.Test) report.Event {
	subject := "test/" + message.ShortTestName(test.Name, testLabel)
	e := faultEvent(subject, timeline.Span{From: test.Start, To: test.End}, "failed")
	e.File, e.Line = test.File, test.Line
	return e
}

func faultEvent(subject string, span timeline.Span, text string) report.Event {
	e := report.Event{Kind: report.Fault, Subject: subject, From: span.From, Text: text}
	if span.To.After(span.From) {
		e.To = span.To
	}
	return e
}
