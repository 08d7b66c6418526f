package cluster

import (
	"fmt"
	"slices"
	"time"

	"github.com/prow-lookout/lookout/matchers/internal/cluster/health"
	"github.com/prow-lookout/lookout/matchers/internal/cluster/logs"
	"github.com/prow-lookout/lookout/matchers/internal/cluster/text"
	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/matchers/internal/message"
	"github.com/prow-lookout/lookout/matchers/internal/rank"
	"github.com/prow-lookout/lookout/matchers/internal/timeline"
)

// addOutages explains the outages that are over. One that a test or a paste
// gives as the failure is a problem; any other is a note.
func (d *diagnoser) addOutages() {
	for _, o := range d.outages {
		isMinor := o.Length() < time.Minute || len(d.notes) >= maxNotes
		if d.stillHolds(o) || !o.Blamed && isMinor {
			continue
		}
		switch c, absences := d.duringAbsence(o); {
		case absences == nil && o.Blamed:
			d.unexplained = append(d.unexplained, o.Span)
			d.searchLogs(o)
		case absences == nil:
		case !o.Blamed:
			d.note(c.Cause, "")
		case d.claim(absences, c):
			if own := d.ownMatch(o); own != nil {
				symptom := d.fromMatch(own).Cause
				c.Effects, c.Chain = append(c.Effects, symptom), []string{symptom.Title}
			}
			d.addPast(c, rank.ClusterFault, o.Span, d.failed(o))
		}
	}
}

// addPast adds a problem that is over. end is what it led to in the end.
func (d *diagnoser) addPast(c rank.Candidate, tie rank.Tie, span timeline.Span, end string) {
	c.Tie, c.Chain = tie, briefChain(append(c.Chain, end))
	d.problems = append(d.problems, problem{Candidate: c, span: span})
}

// stillHolds reports whether an outage is the present fault of its operator.
func (d *diagnoser) stillHolds(o *timeline.Outage) bool {
	return slices.ContainsFunc(d.Faults, func(f *health.Fault) bool {
		if f.Kind != health.Operator || !f.Critical || f.Name != o.Operator {
			return false
		}
		// A monitor ends all its intervals when it stops.
		unended := o.Open || f.Condition == o.Condition && o.From.Before(f.Since.Add(time.Minute))
		return unended && !o.From.Before(f.Since.Add(-time.Minute))
	})
}

// failed returns the end of an outage's chain.
func (d *diagnoser) failed(o *timeline.Outage) string {
	if o.Test != "" {
		return "test failed: " + o.Test
	}
	return d.failure.What
}

// searchLogs looks in an operator's logs for a cause that began just before its outage.
func (d *diagnoser) searchLogs(o *timeline.Outage) {
	own, namespaces := d.ownMatch(o), d.Namespaces(o.Operator)
	found := text.Best(d.Catalogue, d.newIn(o.Widen(minDuration, 0), func(l *logs.Log, s *logs.Series) bool {
		explains := own != nil && d.Catalogue.Explains(s.Signature.ID, own.Signature.ID)
		return slices.Contains(namespaces, l.Namespace) && (explains || !own.IsCause() && !s.Signature.Transient)
	}))
	if found == nil {
		return
	}
	c := d.fromMatch(found)
	c.Operator, c.Chain = o.Operator, []string{o.Operator + " " + outageState(o.Condition) + forLength(o)}
	c.With(rank.FoundByTime, true)
	finding.Cite(&c.Cause, text.Quote(o.Quote, o.From))
	d.place(&c.Cause, o.Operator, "")
	d.addPast(c, rank.ClusterFault, o.Span, d.failed(o))
}

// maxWindows bounds the times of failure at which all logs are searched.
const maxWindows = 20

// addCoincidences looks at the times when tests, or else the step, failed for what no healthy cluster does.
func (d *diagnoser) addCoincidences() {
	windows, installed := d.Failures, d.Version().Installed
	step := timeline.Span{From: timeline.Later(d.failure.From, installed), To: d.failure.To}
	if len(windows) == 0 && !d.failure.From.IsZero() && step.Length() > 0 {
		windows = []timeline.Span{step}
	}
	for _, a := range d.absences {
		if !a.Planned && !d.HasNodeFault(a.Node) && !a.From.Before(installed) && !d.isJoining(a) {
			d.addLostNode(a, windows)
		}
	}
	isRare := func(l *logs.Log, s *logs.Series) bool {
		return !s.Signature.Transient && !s.Signature.Generic && (l.Namespace == "" || health.IsPlatform(l.Namespace))
	}
	for _, w := range windows[:min(len(windows), maxWindows)] {
		for _, m := range d.newIn(w.Widen(time.Minute, 0), isRare) {
			c := d.fromMatch(m)
			d.place(&c.Cause, d.OperatorOf(m.Namespace), m.Namespace)
			d.addPast(c, rank.Coincidence, timeline.Span{From: m.Passage.Time, To: m.Passage.Time}, d.failure.What)
		}
	}
}

// addLostNode adds a node that was away unplanned. That it happened then is all
// that ties it to the failure, so it takes most of the failures to make it more than a coincidence.
func (d *diagnoser) addLostNode(a *timeline.Absence, windows []timeline.Span) {
	overlaps := 0
	for _, w := range windows {
		if a.Widen(time.Minute, time.Minute).Overlaps(w) {
			overlaps++
		}
	}
	if overlaps == 0 {
		return
	}
	c := rank.Candidate{Cause: finding.Named(nodeLostBasis, text.Quote(a.Marks[0].Quote, a.From))}
	c.Title = finding.Title(fmt.Sprintf("Node %s was unexpectedly NotReady", message.Tidy(a.Node)))
	c.Generic, c.Next = true, readJournal(a)
	d.place(&c.Cause, "node", "")
	tie := rank.Coincidence
	if len(d.Failures) > 0 && 2*overlaps > len(windows) {
		tie = rank.ClusterFault
	}
	d.addPast(c, tie, a.Span, d.failure.What)
}

// isJoining reports whether an absence is only a node joining the cluster.
func (d *diagnoser) isJoining(a *timeline.Absence) bool {
	o := d.Object("Node", "", a.Node)
	return o != nil && a.From.Sub(o.Created) < health.LongJoin
}
