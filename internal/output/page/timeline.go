package page

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/report"
)

const (
	maxTicks  = 6
	maxOnsets = 2
	// namedTests is how many of the failed tests that have no lane are named.
	namedTests   = 3
	minMarkWidth = 0.004 // of the width, so that a short span can be seen
)

var legendOrder = []report.EventKind{
	report.Cordon, report.Drain, report.Reboot, report.NotReady, report.Ready, report.Condition, report.Fault,
}

// A timeline draws events in one lane for each subject: nodes, operators, then what failed.
type timeline struct {
	Lanes []lane
	Ticks []tick
	// Faults are where a line crosses all lanes.
	Faults []string
	Legend []report.EventKind
	Events []report.Event
	// Start and End are the times of the first and the last event.
	Start, End time.Time

	// NodesLeftOut names the nodes that have no lane, and OthersLeftOut counts the other such subjects.
	NodesLeftOut  []string
	OthersLeftOut int
	// OtherTests are the failed tests that have no lane of their own.
	OtherTests list[report.Test]
}

// A mark is a span, or an instant if it has no Width.
type mark struct {
	Kind           report.EventKind
	X, Width, Text string
}

type tick struct{ X, Label string }

// draw lays out a report's events that have a time. It returns nil if there are fewer than two.
func draw(r *report.Report) *timeline {
	events := slices.DeleteFunc(slices.Clone(r.Timeline), func(e report.Event) bool { return e.From.IsZero() })
	if len(events) < 2 {
		return nil
	}
	slices.SortStableFunc(events, func(a, b report.Event) int { return a.From.Compare(b.From) })
	start := events[0].From
	end := start.Add(time.Minute)
	for _, e := range events {
		end = slices.MaxFunc([]time.Time{end, e.From, e.To}, time.Time.Compare)
	}
	t := &timeline{Events: events, Start: start, End: end, NodesLeftOut: slices.Clone(r.NodesLeftOut)}
	margin := end.Sub(start) / 40
	start, end = start.Add(-margin), end.Add(margin)
	at := func(when time.Time) float64 { return float64(when.Sub(start)) / float64(end.Sub(start)) }

	step, layout := tickStep(end.Sub(start))
	for when := start.Truncate(step).Add(step); when.Before(end); when = when.Add(step) {
		if x := at(when); x > 0.04 && x < 0.96 { // a label at the edge would be cut
			t.Ticks = append(t.Ticks, tick{percent(x), when.UTC().Format(layout)})
		}
	}

	// Long spans go first, so that what happened within them is drawn on top.
	byLength := slices.Clone(events)
	slices.SortStableFunc(byLength, func(a, b report.Event) int { return cmp.Compare(length(b), length(a)) })
	marks := map[string][]mark{}
	for _, e := range byLength {
		m := mark{Kind: e.Kind, X: percent(at(e.From)), Text: e.From.UTC().Format(time.TimeOnly) + " " + e.Text}
		if length(e) > 0 {
			m.Width = percent(max(at(e.To)-at(e.From), minMarkWidth))
			m.Text += " (" + render.Duration(length(e)) + ")"
		}
		if e.Kind == report.Fault && !isOfTests(e) {
			t.Faults = append(t.Faults, m.X)
		}
		marks[e.Subject] = append(marks[e.Subject], m)
	}
	t.Faults = first(t.Faults, maxOnsets)
	t.addLanes(marks, causeText(r.Top()))
	t.OtherTests = listOf("", testsWithoutEvent(r.FailedTests, events), namedTests)
	for _, kind := range legendOrder {
		if slices.ContainsFunc(events, func(e report.Event) bool { return e.Kind == kind }) {
			t.Legend = append(t.Legend, kind)
		}
	}
	return t
}

// isOfTests reports whether an event is the time for which a test ran, whose start is no onset of a failure.
func isOfTests(e report.Event) bool {
	return strings.HasPrefix(e.Subject, "test/") || strings.HasPrefix(e.Subject, "monitor/")
}

// testsWithoutEvent returns the tests that no event cites.
func testsWithoutEvent(tests []report.Test, events []report.Event) []report.Test {
	citesNoTest := func(e report.Event) bool { return !isOfTests(e) || e.File == "" }
	unclaimed := slices.DeleteFunc(slices.Clone(events), citesNoTest)
	return slices.DeleteFunc(slices.Clone(tests), func(test report.Test) bool {
		// A file may have all its tests on one line, so an event stands for only one of them.
		i := slices.IndexFunc(unclaimed, func(e report.Event) bool { return e.File == test.File && e.Line == test.Line })
		if i >= 0 {
			unclaimed = slices.Delete(unclaimed, i, i+1)
		}
		return i >= 0
	})
}

// causeText returns the title and the first quote of a cause, which may be nil.
func causeText(c *report.Cause) string {
	switch {
	case c == nil:
		return ""
	case len(c.Evidence) == 0:
		return c.Title
	}
	return c.Title + " " + c.Evidence[0].Text
}

func length(e report.Event) time.Duration { return max(e.To.Sub(e.From), 0) }

// tickStep returns a round interval that divides span into a few, and the layout of its labels.
func tickStep(span time.Duration) (step time.Duration, layout string) {
	for _, minutes := range []time.Duration{1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720} {
		step = minutes * time.Minute
		if span/step < maxTicks {
			return step, "15:04"
		}
	}
	const day = 24 * time.Hour
	layout = "2 Jan"
	if span > 180*day {
		layout = "Jan 2006"
	}
	return (span/day/maxTicks + 1) * day, layout
}
