package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/matchers/internal/object"
	"github.com/prow-lookout/lookout/matchers/internal/timeline"
	"github.com/prow-lookout/lookout/report"
	"github.com/prow-lookout/lookout/signatures"
)

// A Failure is what went wrong outside the cluster, and when. The zero Failure
// asks only about the cluster's present state.
type Failure struct {
	// What ends the chain, as in "step upgrade failed".
	What string
	// From and To bound the failed step; either may be zero.
	From, To time.Time
}

// A Judgement is what the cluster's own records say. Lists are best first.
type Judgement struct {
	// Verdict is Inconclusive when no state was read, or only a part of it.
	Verdict report.Verdict
	// Gathered says that files of a gather were read, and not only pastes and tests.
	Gathered bool
	// A cause of Low confidence only happened at the time of the failure.
	Causes, Symptoms, Notes []report.Cause
	// Chain lists what the first cause led to.
	Chain    []string
	Timeline []report.Event
	Remarks  []string

	pastes map[string]standing
}

const (
	maxCauses   = 4
	maxSymptoms = 8
	maxNotes    = 5
	// aftermath is how long after a step failed a fault may be first reported and still be its cause.
	aftermath = 10 * time.Minute
)

// A judge holds the work of one judgement. It changes nothing that was collected.
type judge struct {
	catalogue *signatures.Catalogue
	states    func() []stateRule
	failure   Failure

	objects, operators []*object.Object
	byName             map[identity]*object.Object
	masters            map[string]bool
	warnings           []*object.Event
	signals            []signal
	logs               []*log
	tests              []string
	failures           []timeline.Span
	// now is the latest time that the cluster recorded; anchor gives times their year.
	now, anchor, installed time.Time
	category               report.Category
	gathered, hasOperators bool

	faults    []*fault
	podFaults int
	absences  []*timeline.Absence
	outages   []*timeline.Outage
	// windows are the outages that failed tests and that nothing explains.
	windows []timeline.Span
	// claimed holds the absences that are part of a cause.
	claimed []*timeline.Absence
	// overcome holds the failed revisions that later ones have made history.
	overcome []*fault

	causes          []candidate
	symptoms, notes []report.Cause
}

// A candidate is a cause with what it led to.
type candidate struct {
	cause report.Cause
	chain []string
	span  timeline.Span
	// tree is nil for a cause that is over.
	tree *tree
	// alike counts the other nodes, pods or operators that have the same fault.
	alike int
}

// Judge judges what has been collected. It can be called again after more.
func (c *Collector) Judge(f Failure) *Judgement {
	c.mu.Lock()
	defer c.mu.Unlock()
	j := c.newJudge(f)
	marks, changes := slices.Clone(c.marks.all()), slices.Clone(c.changes.all())
	j.buildTimeline(marks, changes)
	j.findFaults()
	j.blame()
	// What holds up an install or an upgrade comes first, then what a test gave as its failure.
	trees := j.trees()
	blocking := len(slices.DeleteFunc(slices.Clone(trees), func(t *tree) bool { return !t.blocks }))
	j.judgeFaults(trees[:blocking])
	j.judgeOutages()
	j.judgeFaults(trees[blocking:])
	j.judgeWindows()
	j.noteOvercome()
	slices.SortStableFunc(j.causes, func(a, b candidate) int {
		return compareBools(a.cause.Confidence == report.Low, b.cause.Confidence == report.Low)
	})

	out := &Judgement{Gathered: c.gathered, Timeline: j.chart(), pastes: map[string]standing{}}
	for _, candidate := range j.causes {
		if candidate.alike > 0 {
			candidate.cause.Title += fmt.Sprintf(" (and %d more like it)", candidate.alike)
		}
		out.Causes = append(out.Causes, candidate.cause)
	}
	out.Causes = distinct(out.Causes, nil, maxCauses)
	out.Symptoms = distinct(j.symptoms, out.Causes, maxSymptoms)
	out.Notes = distinct(j.notes, out.Causes, maxNotes)
	if len(j.causes) > 0 {
		out.Chain = briefChain(j.causes[0].chain)
	}
	out.Verdict, out.Remarks = c.verdict(j)
	if c.dropped {
		out.Remarks = append(out.Remarks, fmt.Sprintf(
			"The cluster's logs hold more suspect lines than the %d MiB that are kept, so the logs that ended first were left out.", maxLogBytes>>20))
	}
	for _, p := range c.pastes {
		out.pastes[p.text.File] = p.standing(j)
	}
	return out
}

func (c *Collector) newJudge(f Failure) *judge {
	j := &judge{
		catalogue: c.catalogue, states: c.states, failure: f, gathered: c.gathered, category: report.Cluster,
		byName: map[identity]*object.Object{}, masters: map[string]bool{},
		warnings: c.warnings.all(), signals: c.signals, tests: c.tests.all(),
		now: c.now, anchor: cmp.Or(dated(c.now), f.To, f.From),
		logs: slices.SortedFunc(slices.Values(c.logs), func(a, b *log) int { return strings.Compare(a.path, b.path) }),
	}
	j.objects = slices.SortedFunc(maps.Values(c.objects), func(a, b *object.Object) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.UID, b.UID))
	})
	for _, o := range j.objects {
		j.byName[identity{kind: o.Kind, namespace: o.Namespace, name: o.Name}] = o
		switch o.Kind {
		case "ClusterOperator":
			j.operators = append(j.operators, o)
		case "Node":
			j.masters[timeline.Host(o.Name)] = o.Node.Master
		case "ClusterVersion":
			if j.installed = o.Installed; o.Condition("Progressing").Status == "True" {
				j.category = report.Upgrade
				if o.Installing {
					j.category = report.Install
				}
			}
		}
	}
	j.hasOperators = len(j.operators) > 0 && c.gathered
	for _, span := range c.failures.all() {
		j.failures = append(j.failures, span.Resolve(j.anchor))
	}
	return j
}

func (j *judge) object(kind, namespace, name string) *object.Object {
	return j.byName[identity{kind: kind, namespace: namespace, name: name}]
}

func (j *judge) resolve(t time.Time) time.Time { return timeline.Resolve(t, j.anchor) }

func (j *judge) addCause(cause report.Cause, chain []string, span timeline.Span) {
	j.causes = append(j.causes, candidate{cause: cause, chain: chain, span: span})
}

// judgeFaults turns each separate problem of the cluster into a cause or a note.
func (j *judge) judgeFaults(trees []*tree) {
	for _, t := range trees {
		late := timeline.Dated(t.since) && !j.failure.To.IsZero() && t.since.After(j.failure.To.Add(aftermath))
		switch {
		case t.firm && !late:
			j.judgeTree(t)
		case len(j.notes) >= 4*maxNotes:
		case t.firm:
			j.note(j.name(t.root), "After the failure: ")
		case j.recovered(t.root):
			j.note(j.name(t.root), "Since recovered: ")
		case t.root.layer != operatorFault && (t.root.layer != podFault || t.root.container != ""):
			j.note(j.name(t.root), "")
		}
	}
}

func (j *judge) note(cause report.Cause, prefix string) {
	cause.Title, cause.Confidence = title(prefix+cause.Title), report.Low
	j.notes = append(j.notes, cause)
}

func (j *judge) judgeTree(t *tree) {
	c := candidate{tree: t, span: timeline.Span{From: cmp.Or(t.since, j.now), To: later(t.since, j.now)}, chain: append(t.chain(), j.failure.What)}
	// Only the state of its operator shows that a pod waits for a node that is being updated.
	f := t.root
	if f.layer == podFault && f.node == "" && j.gathered {
		if i := slices.IndexFunc(t.effects, func(e *fault) bool { return e.layer == operatorFault }); i >= 0 {
			f = t.effects[i]
		}
	}
	var absences []*timeline.Absence
	if f.layer == operatorFault && f.firm && !f.since.IsZero() {
		change := timeline.Change{Operator: cmp.Or(f.name, "An operator"), Condition: f.condition, Span: timeline.Span{From: f.since, To: later(f.since, j.now)}, Quote: f.says[0]}
		c.cause, absences = j.duringAbsence(&timeline.Outage{Change: change, Open: true})
	}
	if absences == nil {
		c.cause = j.explain(t)
	} else if j.symptoms = append(j.symptoms, j.name(f)); !j.claim(absences) {
		return
	}
	if strings.HasPrefix(c.cause.Title, t.root.state) || t.root.isPlace() && mentions(c.cause.Title, t.root.name) || absences != nil && f == t.root {
		c.chain = c.chain[1:] // the title has said it
	}
	if i := slices.IndexFunc(j.causes, func(o candidate) bool { return o.cause.Fingerprint == c.cause.Fingerprint }); i >= 0 {
		j.causes[i].alike++
	}
	// Of several problems at most one can be the answer; and in a run, a
	// problem that nothing ties to the failure may be beside the point.
	if c.cause.Confidence == report.High && (len(j.causes) > 0 || j.failure.What != "" && !t.blocks && !j.testsName(t)) {
		c.cause.Confidence = report.Medium
	}
	j.causes = append(j.causes, c)
	for _, effect := range t.effects {
		if effect.firm && len(j.symptoms) < 4*maxSymptoms {
			j.symptoms = append(j.symptoms, j.symptom(effect))
		}
	}
}

// symptom returns the finding for a fault that follows from another. One that
// passes on its cause's message is named by its state alone.
func (j *judge) symptom(f *fault) report.Cause {
	passed := *f
	passed.best = j.best(slices.DeleteFunc(slices.Clone(f.clues), (*clue).isCause))
	cause := j.name(&passed)
	cause.Confidence, cause.Shallow = report.Low, true
	return cause
}

// testsName reports whether a failed test names a part of the tree.
func (j *judge) testsName(t *tree) bool {
	return slices.ContainsFunc(append([]*fault{t.root}, t.effects...), func(f *fault) bool {
		return f.layer == bootstrapFault || slices.ContainsFunc(j.tests, func(test string) bool { return mentions(test, f.name) })
	})
}

// chain lists what the root led to, a layer at a time.
func (t *tree) chain() []string {
	var chain []string
	all := append([]*fault{t.root}, t.effects...)
	for i := 0; i < len(all); {
		var names []string
		first := all[i]
		for ; i < len(all) && all[i].layer == first.layer && (first != t.root || i == 0); i++ {
			if all[i].firm || all[i] == t.root {
				names = append(names, all[i].name)
			}
		}
		switch {
		case first.layer == operatorFault && len(names) > 1:
			chain = append(chain, operatorsDown(names))
		case len(names) > 1:
			chain = append(chain, fmt.Sprintf("%s (and %d more)", first.state, len(names)-1))
		case len(names) == 1:
			chain = append(chain, all[slices.IndexFunc(all, func(f *fault) bool { return f.layer == first.layer && f.name == names[0] })].state)
		}
	}
	return chain
}

// operatorsDown names a few operators, the foundations first, and counts the rest.
func operatorsDown(names []string) string {
	const most = 4
	if len(names) > most {
		slices.SortStableFunc(names, func(a, b string) int { return slices.Index(foundations, b) - slices.Index(foundations, a) })
		return fmt.Sprintf("%s and %d more operators are Degraded or not Available", strings.Join(names[:2], ", "), len(names)-2)
	}
	return "operators " + strings.Join(names, ", ") + " are Degraded or not Available"
}

func briefChain(chain []string) []string {
	var out []string
	for _, link := range chain {
		if link != "" {
			out = append(out, title(link))
		}
	}
	return out
}

// distinct returns at most n findings, with those of one fingerprint joined
// into the first and those in known left out.
func distinct(findings, known []report.Cause, n int) []report.Cause {
	var out []report.Cause
	for _, f := range findings {
		same := func(c report.Cause) bool { return c.Fingerprint == f.Fingerprint }
		switch i := slices.IndexFunc(out, same); {
		case i >= 0:
			addEvidence(&out[i], f.Evidence[0])
		case len(out) < n && !slices.ContainsFunc(known, same):
			out = append(out, f)
		}
	}
	return out
}

func (c *Collector) verdict(j *judge) (report.Verdict, []string) {
	stated := slices.ContainsFunc(j.objects, func(o *object.Object) bool {
		return (o.Kind == "ClusterOperator" || o.Kind == "ClusterVersion") && len(o.Conditions) > 0
	})
	// A paste with more in it than the cluster's state may well be about the rest.
	stateOnly := !slices.ContainsFunc(c.pastes, func(p *pasted) bool { return !p.stateOnly })
	switch {
	case len(j.causes) > 0 && j.causes[0].cause.Confidence != report.Low:
		return report.Failed, nil
	case len(j.causes) > 0:
		return report.Inconclusive, nil
	case c.cut && c.gathered:
		return report.Inconclusive, []string{"Nothing is failing in what was read of the cluster's state, but not all of it could be read."}
	case j.category == report.Install:
		return report.Inconclusive, []string{"Nothing is failing, but the cluster has not finished installing."}
	case stated && (c.gathered || stateOnly), len(j.overcome) > 0 && !c.gathered:
		return report.Healthy, nil
	case c.gathered:
		return report.Inconclusive, []string{"No ClusterOperator or ClusterVersion was gathered, so the cluster's health is unknown."}
	}
	return report.Inconclusive, nil
}
