package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/matchers/internal/timeline"
	"github.com/prow-lookout/lookout/report"
)

// buildTimeline resolves the records' years and nodes, and joins them into absences and outages.
func (j *judge) buildTimeline(marks []timeline.Mark, changes []timeline.Change) {
	for i, m := range marks {
		marks[i].At, marks[i].Until = j.resolve(m.At), j.resolve(m.Until)
		if pod, ok := strings.CutPrefix(m.Node, podPrefix); ok {
			marks[i].Node = j.nodeOf(machineConfigNamespace, pod)
		}
	}
	// In a gather, a step that no node can be found for would be counted twice.
	marks = slices.DeleteFunc(marks, func(m timeline.Mark) bool { return m.Node == "" && j.gathered })
	j.absences = timeline.Absences(append(marks, j.currentMarks()...))
	last := map[string]*timeline.Absence{}
	for _, a := range j.absences {
		last[a.Node] = a
	}
	for node, a := range last {
		if a.Open && j.isAway(node) {
			a.To = later(a.From, j.now)
		}
	}
	for i, c := range changes {
		changes[i].Span = c.Resolve(j.anchor)
	}
	j.outages = timeline.Outages(changes)
}

// away returns the absences that account for an operator's trouble during s,
// either all planned or all not.
func (j *judge) away(operator string, s timeline.Span, planned bool) []*timeline.Absence {
	var matter []*timeline.Absence
	for _, a := range j.absences {
		if a.Planned == planned && (j.isMaster(a.Node) || a.Node == "" || slices.Contains(onEveryNode, operator)) {
			matter = append(matter, a)
		}
	}
	return timeline.Covering(s, matter)
}

// duringAbsence returns the finding that an operator's outage began and went on
// while nodes were away. A drain is never a cause alone, only together with that.
func (j *judge) duringAbsence(o *timeline.Outage) (report.Cause, []*timeline.Absence) {
	// An operator that gives a cause of its own is believed.
	own := j.best(j.clues(o.Quote))
	for _, planned := range []bool{false, true} {
		absences := j.away(o.Operator, o.Span, planned)
		namesOne := slices.ContainsFunc(absences, func(a *timeline.Absence) bool { return mentions(o.Quote.S, a.Node) })
		if len(absences) == 0 || own.isSpecific() || own.isCause() && !namesOne {
			continue
		}
		state := outageState(o.Condition)
		cause := finding.FromMessage(finding.Passage{Text: fmt.Sprintf("clusteroperator/%s went %s while nodes %s", o.Operator, state, nodesWere(planned))})
		cause.Title = title(fmt.Sprintf("%s %s%s while %s", o.Operator, state, forLength(o), j.describe(absences)))
		cause.Evidence = []report.Evidence{quote(o.Quote, o.From)}
		for _, a := range absences {
			for _, m := range keyMarks(a) {
				addEvidence(&cause, quote(m.Quote, m.At))
			}
		}
		cause.Category, cause.Confidence, cause.Shallow = report.Upgrade, report.Medium, !planned
		cause.Next = "The operator should stay healthy while one node at a time is updated: check its tolerance for a missing replica, and its disruption budget."
		if !planned {
			cause.Category, cause.Next = j.category, readJournal(absences[0])
		} else if own != nil && !own.isCause() {
			cause.Confidence = report.High // it says itself that something is missing, and the times agree
		}
		j.place(&cause, o.Operator, "")
		return cause, absences
	}
	return report.Cause{}, nil
}

func readJournal(a *timeline.Absence) string {
	return title("Read the journal of " + cmp.Or(a.Node, "the node") + from(a.From.Add(-lasting)) + ".")
}

func outageState(condition string) string {
	if condition == "Available" {
		return "unavailable"
	}
	return "Degraded"
}

func nodesWere(planned bool) string {
	if planned {
		return "were drained and rebooted"
	}
	return "were unexpectedly NotReady"
}

func forLength(o *timeline.Outage) string {
	if o.Length() < time.Second {
		return ""
	}
	return " for " + rough(o.Length())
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
func (j *judge) describe(absences []*timeline.Absence) string {
	did := func(step timeline.Step) bool {
		return slices.ContainsFunc(absences, func(a *timeline.Absence) bool { _, ok := a.Mark(step); return ok })
	}
	what := "cordoned for an update"
	switch {
	case !absences[0].Planned:
		what = "unexpectedly NotReady"
	case did(timeline.Drain) && did(timeline.Reboot):
		what = "drained and rebooted"
	case did(timeline.Drain):
		what = "drained"
	case did(timeline.Reboot):
		what = "rebooted"
	}
	if !slices.ContainsFunc(absences, func(a *timeline.Absence) bool { return a.Node != absences[0].Node }) {
		return cmp.Or(absences[0].Node, "a node") + " was " + what
	}
	who := "masters"
	if slices.ContainsFunc(absences, func(a *timeline.Absence) bool { return !j.isMaster(a.Node) }) {
		who = "nodes"
	}
	for i, a := range absences[1:] {
		if a.From.Before(absences[i].To.Add(-time.Minute)) {
			return who + " were " + what
		}
	}
	return who + " were " + what + " in turn"
}

// judgeOutages explains the outages that are over. One that a test or a paste
// gives as the failure has a cause; any other is a note.
func (j *judge) judgeOutages() {
	for _, o := range j.outages {
		if j.stillHolds(o) || !o.Blamed && (o.Length() < time.Minute || len(j.notes) >= maxNotes) {
			continue
		}
		cause, absences := j.duringAbsence(o)
		switch {
		case !o.Blamed && absences != nil:
			j.note(cause, "")
		case !o.Blamed:
		case absences != nil && !j.claim(absences):
			j.symptoms = append(j.symptoms, cause)
		case absences != nil:
			var chain []string
			if own := j.best(j.clues(o.Quote)); own != nil {
				symptom := finding.FromHit(j.catalogue, own.Hit, own.passage)
				j.symptoms, chain = append(j.symptoms, symptom), []string{symptom.Title}
			}
			j.addCause(cause, append(chain, j.failed(o)), o.Span)
		default:
			j.windows = append(j.windows, o.Span)
			j.searchLogs(o)
		}
	}
}

// claim reports whether none of the absences is part of a cause yet. One reboot
// that upsets three operators is one cause.
func (j *judge) claim(absences []*timeline.Absence) bool {
	known := slices.ContainsFunc(absences, func(a *timeline.Absence) bool { return slices.Contains(j.claimed, a) })
	j.claimed = append(j.claimed, absences...)
	return !known
}

// stillHolds reports whether an outage is the present fault of its operator, which has been judged.
func (j *judge) stillHolds(o *timeline.Outage) bool {
	return slices.ContainsFunc(j.faults, func(f *fault) bool {
		// A monitor ends all its intervals when it stops.
		unended := o.Open || f.condition == o.Condition && o.From.Before(f.since.Add(time.Minute))
		return f.layer == operatorFault && f.firm && f.name == o.Operator && unended && !o.From.Before(f.since.Add(-time.Minute))
	})
}

// failed returns the end of an outage's chain.
func (j *judge) failed(o *timeline.Outage) string {
	if o.Test != "" {
		return "test failed: " + o.Test
	}
	return j.failure.What
}

// searchLogs looks in an operator's logs for a cause that began just before its outage.
func (j *judge) searchLogs(o *timeline.Outage) {
	own := j.best(j.clues(o.Quote))
	namespaces := j.namespaces(o.Operator)
	found := j.best(j.newIn(o.Widen(lasting, 0), func(l *log, s *series) bool {
		leads := own != nil && j.catalogue.Explains(s.signature.ID, own.Signature.ID)
		return slices.Contains(namespaces, l.namespace) && (leads || !own.isCause() && !s.signature.Transient)
	}))
	if found != nil {
		cause := finding.FromHit(j.catalogue, found.Hit, found.passage)
		addEvidence(&cause, quote(o.Quote, o.From))
		j.place(&cause, o.Operator, "")
		j.addCause(cause, []string{o.Operator + " " + outageState(o.Condition) + forLength(o), j.failed(o)}, o.Span)
	}
}

// newIn returns, of each wanted series that starts within the window, its first hit.
func (j *judge) newIn(window timeline.Span, wanted func(*log, *series) bool) []*clue {
	var found []*clue
	for _, l := range j.logs {
		for _, s := range l.series {
			at := j.resolve(s.samples[0].at)
			if at.IsZero() || !window.Holds(at) || !wanted(l, s) {
				continue
			}
			if c := l.clue(j.catalogue, s.signature, s.samples[0]); c != nil {
				c.passage.Time, c.namespace = dated(at), l.namespace
				found = append(found, c)
			}
		}
	}
	return found
}

// judgeWindows looks at the times when tests, or else the step, failed for
// what no healthy cluster does. That it happened then is all that ties it to the
// failure, so it takes most of the failures to make it more than a guess.
func (j *judge) judgeWindows() {
	windows := j.failures
	if step := (timeline.Span{From: later(j.failure.From, j.installed), To: j.failure.To}); len(windows) == 0 && !j.failure.From.IsZero() && step.Length() > 0 {
		windows = []timeline.Span{step}
	}
	for _, a := range j.absences {
		hit := slices.DeleteFunc(slices.Clone(windows), func(w timeline.Span) bool { return !a.Widen(time.Minute, time.Minute).Overlaps(w) })
		if a.Planned || len(hit) == 0 || j.hasNodeFault(a.Node) || a.From.Before(j.installed) || j.isNew(a) {
			continue
		}
		cause := finding.FromMessage(finding.Passage{Text: "a node went NotReady outside any planned update"})
		cause.Title = title(fmt.Sprintf("Node %s was unexpectedly NotReady%s", a.Node, from(a.From)))
		cause.Evidence, cause.Shallow, cause.Generic, cause.Next = []report.Evidence{quote(a.Marks[0].Quote, a.From)}, true, true, readJournal(a)
		if len(j.failures) > 0 && 2*len(hit) > len(windows) {
			cause.Confidence = report.Medium
		}
		j.place(&cause, "node", "")
		j.addCause(cause, []string{j.failure.What}, a.Span)
	}
	const mostWindows = 20
	for _, w := range windows[:min(len(windows), mostWindows)] {
		for _, c := range j.newIn(w.Widen(time.Minute, 0), func(l *log, s *series) bool {
			return !s.signature.Transient && !s.signature.Generic && (l.namespace == "" || isPlatform(l.namespace))
		}) {
			cause := finding.FromHit(j.catalogue, c.Hit, c.passage)
			cause.Confidence = report.Low
			j.place(&cause, j.operatorOf(c.namespace), c.namespace)
			j.addCause(cause, []string{j.failure.What}, timeline.Span{From: c.passage.Time, To: c.passage.Time})
		}
	}
}

// isNew reports whether an absence is only a node joining the cluster.
func (j *judge) isNew(a *timeline.Absence) bool {
	o := j.object("Node", "", a.Node)
	return o != nil && a.From.Sub(o.Created) < longJoin
}
