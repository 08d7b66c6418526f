package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/matchers/internal/cluster/health"
	"github.com/prow-lookout/lookout/matchers/internal/cluster/logs"
	"github.com/prow-lookout/lookout/matchers/internal/cluster/text"
	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/matchers/internal/message"
	"github.com/prow-lookout/lookout/matchers/internal/rank"
	"github.com/prow-lookout/lookout/matchers/internal/timeline"
	"github.com/prow-lookout/lookout/report"
)

// buildTimeline resolves the records' years and nodes, and joins them into absences and outages.
func (d *diagnoser) buildTimeline() {
	marks := d.Marks
	for i, m := range marks {
		marks[i].At, marks[i].Until = d.resolve(m.At), d.resolve(m.Until)
		if pod, ok := strings.CutPrefix(m.Node, logs.PodPrefix); ok {
			marks[i].Node = d.NodeOf(d.UpdateNamespace(), pod)
		}
	}
	// In a gather, a step that no node can be found for would be counted twice.
	marks = slices.DeleteFunc(marks, func(m timeline.Mark) bool { return m.Node == "" && d.Gathered })
	d.absences = timeline.Absences(append(marks, d.currentMarks()...))
	last := map[string]*timeline.Absence{}
	for _, a := range d.absences {
		last[a.Node] = a
	}
	for node, a := range last {
		if a.Open && d.isAway(node) {
			a.To = timeline.Later(a.From, d.Now)
		}
	}
	for i, c := range d.Changes {
		d.Changes[i].Span = c.Resolve(d.anchor)
	}
	for i, span := range d.Failures {
		d.Failures[i] = span.Resolve(d.anchor)
	}
	d.outages = timeline.Outages(d.Changes)
}

// currentMarks returns the steps that the nodes' own state records.
func (d *diagnoser) currentMarks() []timeline.Mark {
	var marks []timeline.Mark
	for _, o := range d.Objects {
		if o.Node == nil {
			continue
		}
		if o.Node.Updating() && o.Node.Cordon.S != "" && !o.Node.CordonedAt.IsZero() {
			marks = append(marks, timeline.Mark{Step: timeline.Cordon, Node: o.Name, At: o.Node.CordonedAt, Quote: o.Node.Cordon})
		}
		if ready := o.Condition("Ready"); ready.Status != "True" && !ready.Since.IsZero() {
			if o.Node.Updating() && o.Node.CordonedAt.IsZero() {
				marks = append(marks, timeline.Mark{Step: timeline.Reboot, Node: o.Name, At: ready.Since, Quote: ready.Message})
			}
			marks = append(marks, timeline.Mark{Step: timeline.NotReady, Node: o.Name, At: ready.Since, Quote: ready.Message})
		}
	}
	return marks
}

// isAway reports whether a node's own state says that it is still out of service.
func (d *diagnoser) isAway(node string) bool {
	o := d.Object("Node", "", node)
	return o != nil && (o.Node.Cordon.S != "" || o.Condition("Ready").Status != "True")
}

// covering returns the absences that account for an operator's outage, either all planned or all not.
func (d *diagnoser) covering(o *timeline.Outage, planned bool) []*timeline.Absence {
	var noticed []*timeline.Absence
	for _, a := range d.absences {
		if a.Planned == planned && (d.IsMaster(a.Node) || a.Node == "" || d.Catalogue.Operator(o.Operator).OnEveryNode) {
			noticed = append(noticed, a)
		}
	}
	return timeline.Covering(o.Span, noticed)
}

// These sentences are the bases of stored fingerprints, and are never shown. Rewording one regroups the history.
const (
	plannedOutageBasis   = "clusteroperator/%s went %s while nodes were drained and rebooted"
	unplannedOutageBasis = "clusteroperator/%s went %s while nodes were unexpectedly NotReady"
	nodeLostBasis        = "a node went NotReady outside any planned update"
)

// duringAbsence returns the candidate that an operator's outage began and went on while
// nodes were away, and those absences. A drain is never a cause alone, only together with that.
func (d *diagnoser) duringAbsence(o *timeline.Outage) (rank.Candidate, []*timeline.Absence) {
	// An operator that gives a cause of its own is believed.
	own := d.ownMatch(o)
	for _, planned := range []bool{false, true} {
		absences := d.covering(o, planned)
		namesOne := slices.ContainsFunc(absences, func(a *timeline.Absence) bool { return text.Mentions(o.Quote.S, a.Node) })
		if len(absences) == 0 || own.IsSpecific() || own.IsCause() && !namesOne {
			continue
		}
		c := d.absenceCandidate(o, absences)
		c.With(rank.Corroborated, planned && own != nil && !own.IsCause()) // it says itself that something is missing
		return c, absences
	}
	return rank.Candidate{}, nil
}

func (d *diagnoser) ownMatch(o *timeline.Outage) *text.Match {
	return text.Best(d.Catalogue, text.Matches(d.Catalogue, o.Quote))
}

func (d *diagnoser) absenceCandidate(o *timeline.Outage, absences []*timeline.Absence) rank.Candidate {
	state, basis := outageState(o.Condition), unplannedOutageBasis
	if absences[0].Planned {
		basis = plannedOutageBasis
	}
	c := rank.Candidate{Cause: finding.Named(fmt.Sprintf(basis, o.Operator, state), text.Quote(o.Quote, o.From)), Operator: o.Operator}
	c.Title = finding.Title(fmt.Sprintf("%s %s%s while %s", o.Operator, state, forLength(o), d.describe(absences)))
	c.Next = readJournal(absences[0])
	if absences[0].Planned {
		c.Category, c.Shallow = report.Upgrade, false
		c.Next = "The operator should stay healthy while one node at a time is updated: " +
			"check its tolerance for a missing replica, and its disruption budget. The first node was " +
			finding.Brief(absences[0].Node, linkLength) + "."
	}
	for _, a := range absences {
		for _, m := range keyMarks(a) {
			finding.Cite(&c.Cause, text.Quote(m.Quote, m.At))
		}
	}
	d.place(&c.Cause, o.Operator, "")
	return c
}

func readJournal(a *timeline.Absence) string {
	return finding.Brief("Read the journal of "+cmp.Or(a.Node, "the node")+health.From(a.From.Add(-minDuration))+".", report.MaxQuote)
}

func outageState(condition string) string {
	if condition == "Available" {
		return "unavailable"
	}
	return "Degraded"
}

func forLength(o *timeline.Outage) string {
	if o.Length() < time.Second {
		return ""
	}
	return " for " + message.Duration(o.Length())
}

// keyMarks returns the two records that best show an absence.
func keyMarks(a *timeline.Absence) []timeline.Mark {
	var marks []timeline.Mark
	for _, step := range []timeline.Step{timeline.Drain, timeline.Reboot, timeline.Cordon, timeline.NotReady} {
		if m, ok := a.Mark(step); ok && len(marks) < 2 {
			marks = append(marks, m)
		}
	}
	return marks
}

// describe says what happened to the nodes, claiming no step that was not recorded.
func (d *diagnoser) describe(absences []*timeline.Absence) string {
	what := stepsOf(absences)
	if !slices.ContainsFunc(absences, func(a *timeline.Absence) bool { return a.Node != absences[0].Node }) {
		return cmp.Or(message.Tidy(absences[0].Node), "a node") + " was " + what
	}
	who := "masters"
	if slices.ContainsFunc(absences, func(a *timeline.Absence) bool { return !d.IsMaster(a.Node) }) {
		who = "nodes"
	}
	for i, a := range absences[1:] {
		if a.From.Before(absences[i].To.Add(-time.Minute)) {
			return who + " were " + what
		}
	}
	return who + " were " + what + " in turn"
}

func stepsOf(absences []*timeline.Absence) string {
	did := func(step timeline.Step) bool {
		return slices.ContainsFunc(absences, func(a *timeline.Absence) bool {
			_, ok := a.Mark(step)
			return ok
		})
	}
	switch {
	case !absences[0].Planned:
		return "unexpectedly NotReady"
	case did(timeline.Drain) && did(timeline.Reboot):
		return "drained and rebooted"
	case did(timeline.Drain):
		return "drained"
	case did(timeline.Reboot):
		return "rebooted"
	}
	return "cordoned for an update"
}

// claim reports whether none of the absences is part of a problem yet. One reboot that
// upsets three operators is one problem, so otherwise c becomes an effect of that one.
func (d *diagnoser) claim(absences []*timeline.Absence, c rank.Candidate) bool {
	for _, a := range absences {
		if i, taken := d.claimed[a]; taken {
			first := &d.problems[i]
			first.Effects, first.Affects = append(first.Effects, c.Cause), append(first.Affects, c.Operator)
			return false
		}
	}
	for _, a := range absences {
		d.claimed[a] = len(d.problems) // the caller adds it next
	}
	return true
}
