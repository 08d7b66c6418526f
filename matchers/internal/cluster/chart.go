package cluster

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/matchers/internal/object"
	"github.com/prow-lookout/lookout/matchers/internal/timeline"
	"github.com/prow-lookout/lookout/report"
)

// A report's timeline has to be read at a glance and drawn with a row for each subject.
const (
	chartNodes      = 6
	chartConditions = 8
	chartMargin     = 10 * time.Minute
)

// chart returns the events around the first cause, or around the failure if there is none.
func (j *judge) chart() []report.Event {
	windows := j.windows
	if len(j.causes) > 0 && j.causes[0].cause.Confidence != report.Low {
		windows = []timeline.Span{j.causes[0].span}
	}
	if len(windows) == 0 {
		windows = j.failures
	}
	shown := func(s timeline.Span) bool {
		return timeline.Dated(s.From) && slices.ContainsFunc(windows, func(w timeline.Span) bool { return w.Widen(chartMargin, 0).Overlaps(s) })
	}
	events := j.chartConditions(shown)
	absences := slices.DeleteFunc(slices.Clone(j.absences), func(a *timeline.Absence) bool { return !shown(a.Span) })
	slices.SortStableFunc(absences, func(a, b *timeline.Absence) int {
		return cmp.Or(compareBools(a.Planned, b.Planned), compareBools(j.isMaster(b.Node), j.isMaster(a.Node)))
	})
	for _, a := range absences[:min(len(absences), chartNodes)] {
		events = append(events, absenceEvents(a)...)
	}
	slices.SortStableFunc(events, func(a, b report.Event) int { return a.From.Compare(b.From) })
	return events
}

func (j *judge) chartConditions(shown func(timeline.Span) bool) []report.Event {
	var events []report.Event
	for _, o := range j.outages {
		if o.Blamed && shown(o.Span) && !j.stillHolds(o) {
			events = append(events, outageEvent(o))
		}
	}
	if len(j.causes) > 0 && j.causes[0].tree != nil {
		t := j.causes[0].tree
		for _, f := range append([]*fault{t.root}, t.effects...) {
			if kind, subject := f.subject(); timeline.Dated(f.since) && subject != "" && (f.firm || f == t.root) {
				events = append(events, event(kind, subject, timeline.Span{From: f.since, To: later(f.since, j.now)}, f.predicate(), f.summary))
			}
		}
	}
	for _, o := range j.outages {
		if !o.Blamed && !o.Open && shown(o.Span) && !j.stillHolds(o) {
			events = append(events, outageEvent(o))
		}
	}
	return events[:min(len(events), chartConditions)]
}

// subject returns how a fault is shown on the timeline. Pods that only follow from another fault are not.
func (f *fault) subject() (report.EventKind, string) {
	kind := report.Condition
	if f.upstream == nil {
		kind = report.Fault
	}
	switch {
	case f.layer == nodeFault:
		return kind, "node/" + f.name
	case f.layer == operatorFault || f.layer == revisionFault:
		return kind, "clusteroperator/" + cmp.Or(f.name, "unnamed")
	case f.layer == poolFault:
		return kind, "machineconfigpool/" + f.name
	case f.layer == versionFault:
		return kind, "clusterversion/" + f.name
	case f.layer == podFault && f.upstream == nil:
		return kind, "pod/" + f.name
	}
	return kind, ""
}

// predicate returns the fault's state without its name, which the subject gives.
func (f *fault) predicate() string {
	if f.layer == versionFault && f.condition == "Failing" {
		return f.condition
	}
	if _, rest, ok := strings.Cut(f.state, f.name+" "); ok && f.name != "" && f.container == "" {
		return strings.TrimPrefix(rest, "is ")
	}
	return f.state
}

func outageEvent(o *timeline.Outage) report.Event {
	return event(report.Condition, "clusteroperator/"+o.Operator, o.Span, outageState(o.Condition), o.Quote)
}

// absenceEvents returns a node's steps. A drain lasts until the reboot, and that until the node is ready.
func absenceEvents(a *timeline.Absence) []report.Event {
	var events []report.Event
	add := func(kind report.EventKind, m timeline.Mark, to time.Time, text string) {
		events = append(events, event(kind, "node/"+cmp.Or(a.Node, "unnamed"), timeline.Span{From: m.At, To: to}, text, m.Quote))
	}
	reboot, rebooted := a.Mark(timeline.Reboot)
	if m, ok := a.Mark(timeline.Cordon); ok {
		add(report.Cordon, m, m.At, "cordoned")
	}
	if m, ok := a.Mark(timeline.Drain); ok && rebooted {
		add(report.Drain, m, reboot.At, "draining and updating")
	} else if ok {
		add(report.Drain, m, a.To, "draining")
	}
	switch m, down := a.Mark(timeline.NotReady); {
	case rebooted && a.Open:
		add(report.Reboot, reboot, a.To, "rebooting, end estimated")
	case rebooted:
		add(report.Reboot, reboot, a.To, "rebooting")
	case down:
		add(report.NotReady, m, a.To, "not Ready")
	}
	if !a.Open {
		m := a.Marks[slices.IndexFunc(a.Marks, func(m timeline.Mark) bool { return m.Step >= timeline.Ready })]
		add(report.Ready, m, m.At, "back in service")
	}
	return events
}

func event(kind report.EventKind, subject string, s timeline.Span, text string, source object.Text) report.Event {
	e := report.Event{Kind: kind, Subject: title(subject), From: s.From, Text: finding.Brief(text, maxTitle), File: source.File, Line: source.Line}
	if s.Length() > 0 {
		e.To = s.To
	}
	return e
}
