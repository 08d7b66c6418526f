package cluster

import (
	"cmp"
	"slices"
	"time"

	"github.com/prow-lookout/lookout/matchers/internal/cluster/health"
	"github.com/prow-lookout/lookout/matchers/internal/cluster/text"
	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/matchers/internal/message"
	"github.com/prow-lookout/lookout/matchers/internal/object"
	"github.com/prow-lookout/lookout/matchers/internal/rank"
	"github.com/prow-lookout/lookout/matchers/internal/timeline"
	"github.com/prow-lookout/lookout/report"
)

// A report's timeline has to be read at a glance and drawn with a row for each subject.
const (
	maxNodes       = 6
	maxConditions  = 8
	timelineMargin = 10 * time.Minute
)

// A Timeline is what happened in a cluster around a failure.
type Timeline struct {
	Events []report.Event
	// NodesLeftOut names the nodes that were disrupted meanwhile, and have no event.
	NodesLeftOut []string
	// TestFailures are the times at which the cluster's monitor saw tests fail.
	TestFailures []timeline.Span
}

// Timeline returns the events around a report's first cause, or else around the failure.
func (d *Diagnosis) Timeline(cause report.Cause) Timeline {
	isCause := func(p problem) bool { return p.Fingerprint == cause.Fingerprint }
	for _, c := range d.clusters {
		if i := slices.IndexFunc(c.problems, isCause); i >= 0 {
			return c.timeline(i, cause)
		}
	}
	// The report's first cause may come from a test or a log. The cluster's first problem is still worth showing.
	return d.clusters[0].timeline(0, cause)
}

// timeline returns the events around problem i, or around the failure if there is no such problem.
func (d *diagnoser) timeline(i int, cause report.Cause) Timeline {
	windows := d.unexplained
	var shownTree *tree
	if i < len(d.problems) && d.problems[i].Tie != rank.Coincidence {
		windows = []timeline.Span{d.problems[i].span}
		shownTree = d.problems[i].tree
	}
	if len(windows) == 0 {
		windows = d.Failures
	}
	shown := func(s timeline.Span) bool {
		overlaps := func(w timeline.Span) bool { return w.Widen(timelineMargin, 0).Overlaps(s) }
		return timeline.Dated(s.From) && slices.ContainsFunc(windows, overlaps)
	}
	t := Timeline{Events: d.conditionEvents(shownTree, shown)}
	t.addDisruptions(d.rankedDisruptions(shown, failingNodes(cause, shownTree)))
	t.Events = append(t.Events, d.namedNodeEvents(cause, d.rootNode(cause), t.Events)...)
	slices.SortStableFunc(t.Events, func(a, b report.Event) int { return a.From.Compare(b.From) })
	for _, span := range d.Failures {
		if timeline.Dated(span.From) {
			t.TestFailures = append(t.TestFailures, span)
		}
	}
	return t
}

// failingNodes returns the test of whether a node is named by a cause, or has the root fault of t, which may be nil.
func failingNodes(cause report.Cause, t *tree) func(node string) bool {
	names := cause.Title
	if len(cause.Evidence) > 0 {
		names += " " + cause.Evidence[0].Text
	}
	if t != nil {
		names += " " + t.root.Node
	}
	if t != nil && t.root.Kind == health.Node {
		names += " " + t.root.Name
	}
	return func(node string) bool { return text.Mentions(names, node) }
}

// rankedDisruptions returns the disruptions to show: those of failing nodes, then unplanned ones, then those of
// masters. A failing node that had none at the time gets its last one.
func (d *diagnoser) rankedDisruptions(
	shown func(timeline.Span) bool, isFailing func(node string) bool,
) []*timeline.NodeDisruption {
	var found []*timeline.NodeDisruption
	hasOne := map[string]bool{}
	for _, n := range d.disruptions {
		if shown(n.Span) {
			found = append(found, n)
			hasOne[n.Node] = true
		}
	}
	for _, n := range slices.Backward(d.disruptions) {
		if !hasOne[n.Node] && timeline.Dated(n.From) && isFailing(n.Node) {
			found = append(found, n)
			hasOne[n.Node] = true
		}
	}
	slices.SortStableFunc(found, func(a, b *timeline.NodeDisruption) int {
		return cmp.Or(
			compareBools(isFailing(b.Node), isFailing(a.Node)),
			compareBools(a.Planned, b.Planned),
			compareBools(d.IsMaster(b.Node), d.IsMaster(a.Node)),
		)
	})
	return found
}

// addDisruptions adds the events of the first maxNodes disruptions, and names the nodes that are left without any.
func (t *Timeline) addDisruptions(ranked []*timeline.NodeDisruption) {
	isRepeat := func(e report.Event) bool { return isListed(t.Events, e) }
	for i, n := range ranked {
		name := finding.Redacted(cmp.Or(n.Node, "unnamed"), maxLabel)
		if i < maxNodes {
			t.Events = append(t.Events, slices.DeleteFunc(disruptionEvents(n), isRepeat)...)
		} else if !hasSubject(t.Events, "node/"+name) {
			t.NodesLeftOut = append(t.NodesLeftOut, name)
		}
	}
	slices.Sort(t.NodesLeftOut)
	t.NodesLeftOut = slices.Compact(t.NodesLeftOut)
}

func hasSubject(events []report.Event, subject string) bool {
	return slices.ContainsFunc(events, func(e report.Event) bool { return e.Subject == subject })
}

// rootNode returns the name of the node whose own fault is the cause, or "".
func (d *diagnoser) rootNode(cause report.Cause) string {
	for _, p := range d.problems {
		if p.Fingerprint == cause.Fingerprint && p.tree != nil && p.tree.root.Kind == health.Node {
			return p.tree.root.Name
		}
	}
	return ""
}

// namedNodeEvents marks the time of a cause on the root node and on any that its title names,
// if they have no other event.
func (d *diagnoser) namedNodeEvents(cause report.Cause, root string, others []report.Event) []report.Event {
	timed := slices.IndexFunc(cause.Evidence, func(e report.Evidence) bool { return timeline.Dated(e.Time) })
	if timed < 0 || len(others) == 0 {
		return nil
	}
	quote := cause.Evidence[timed]
	isFailing := failingNodes(cause, nil)
	var events []report.Event
	for _, o := range d.Objects {
		if o.Node == nil {
			continue
		}
		// A title gives a node's name in its short form.
		isNamed := isFailing(o.Name) && text.Mentions(cause.Title, message.Tidy(o.Name))
		subject := "node/" + o.Name
		if (isNamed || o.Name == root) && !hasSubject(others, subject) {
			source := object.Text{File: quote.File, Line: quote.Line}
			events = append(events, event(report.Fault, subject, timeline.Span{From: quote.Time}, cause.Title, source))
		}
	}
	return events
}

// isListed reports whether events already has e. A node that is still not Ready is both a fault and a disruption.
func isListed(events []report.Event, e report.Event) bool {
	return slices.ContainsFunc(events, func(other report.Event) bool {
		return other.Subject == e.Subject && other.Text == e.Text && other.From.Equal(e.From)
	})
}

// conditionEvents returns at most maxConditions events: first the root fault of t, which may be nil, then the
// outages that tests failed on, then the other faults of t, then other outages.
func (d *diagnoser) conditionEvents(t *tree, shown func(timeline.Span) bool) []report.Event {
	var events []report.Event
	for _, o := range d.outages {
		if o.IsFailure && shown(o.Span) && !d.isCurrent(o) {
			events = append(events, outageEvent(o))
		}
	}
	if t != nil {
		events = append(events, d.faultEvents(t)...)
	}
	for _, o := range d.outages {
		if !o.IsFailure && !o.Open && shown(o.Span) && !d.isCurrent(o) {
			events = append(events, outageEvent(o))
		}
	}
	slices.SortStableFunc(events, func(a, b report.Event) int {
		return compareBools(b.Kind == report.Fault, a.Kind == report.Fault)
	})
	return events[:min(len(events), maxConditions)]
}

func (d *diagnoser) faultEvents(t *tree) []report.Event {
	var events []report.Event
	for _, f := range t.all() {
		subject := subjectOf(f)
		if subject == "" || !timeline.Dated(f.Since) || (!f.Critical && f != t.root) {
			continue
		}
		kind := report.Condition
		if f.Upstream == nil {
			kind = report.Fault
		}
		span := timeline.Span{From: f.Since, To: timeline.Later(f.Since, d.Now)}
		events = append(events, event(kind, subject, span, f.Problem, f.Summary))
	}
	return events
}

// subjectOf returns a fault's row on the timeline, or "" if it has none.
// A pod that only follows from another fault has none.
func subjectOf(f *health.Fault) string {
	switch {
	case f.Kind == health.Node:
		return "node/" + f.Name
	case f.Kind == health.Operator || f.Kind == health.Revision:
		return "clusteroperator/" + cmp.Or(f.Name, "unnamed")
	case f.Kind == health.Pool:
		return "machineconfigpool/" + f.Name
	case f.Kind == health.Version:
		return "clusterversion/" + f.Name
	case f.Kind == health.Pod && f.Upstream == nil:
		return "pod/" + f.Name
	}
	return ""
}

func outageEvent(o *timeline.Outage) report.Event {
	return event(report.Condition, "clusteroperator/"+o.Operator, o.Span, outageState(o.Condition), o.Quote)
}

// disruptionEvents returns a node's steps. A drain lasts until the reboot, and a reboot until the node is ready.
func disruptionEvents(a *timeline.NodeDisruption) []report.Event {
	var events []report.Event
	subject := "node/" + cmp.Or(a.Node, "unnamed")
	add := func(kind report.EventKind, m timeline.NodeEvent, to time.Time, text string) {
		events = append(events, event(kind, subject, timeline.Span{From: m.At, To: to}, text, m.Quote))
	}
	reboot, rebooted := a.Event(timeline.Reboot)
	if m, ok := a.Event(timeline.Cordon); ok {
		add(report.Cordon, m, m.At, "cordoned")
	}
	if m, ok := a.Event(timeline.Drain); ok && rebooted {
		add(report.Drain, m, reboot.At, "draining and updating")
	} else if ok {
		add(report.Drain, m, a.To, "draining")
	}
	switch m, down := a.Event(timeline.NotReady); {
	case rebooted && a.Open:
		add(report.Reboot, reboot, a.To, "rebooting, end estimated")
	case rebooted:
		add(report.Reboot, reboot, a.To, "rebooting")
	case down:
		add(report.NotReady, m, a.To, "not Ready")
	}
	if !a.Open {
		isBack := func(m timeline.NodeEvent) bool { return m.Step >= timeline.Ready }
		m := a.Events[slices.IndexFunc(a.Events, isBack)]
		add(report.Ready, m, m.At, "back in service")
	}
	return events
}

func event(kind report.EventKind, subject string, s timeline.Span, text string, source object.Text) report.Event {
	e := report.Event{
		Kind:    kind,
		Subject: finding.Redacted(subject, maxLabel),
		From:    s.From,
		Text:    finding.Redacted(text, maxLabel),
		File:    source.File,
		Line:    source.Line,
	}
	if s.Length() > 0 {
		e.To = s.To
	}
	return e
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
