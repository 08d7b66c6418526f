package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/matchers/internal/object"
	"github.com/prow-lookout/lookout/matchers/internal/timeline"
	"github.com/prow-lookout/lookout/report"
)

const (
	// leadUp is how long before a fault is reported its cause may have been logged.
	leadUp = 15 * time.Minute
	// recent is how long before the gather something was logged if it is still going on.
	recent = 15 * time.Minute
	// lasting is how long what healthy clusters also print has to go on to count.
	lasting = 5 * time.Minute

	maxEvidence = 5
	maxTitle    = 160
)

// name returns the finding for a fault from its own words: through the
// catalogue if a signature matches them, so that it has the fingerprint that
// those words have anywhere, and otherwise by its state.
func (j *judge) name(f *fault) report.Cause {
	var cause report.Cause
	switch {
	case f.best.isCause() || f.best != nil && (f.upstream != nil || !f.best.Signature.Generic && !j.addsNothing(f)):
		cause = finding.FromHit(j.catalogue, f.best.Hit, f.best.passage)
		if !f.best.isCause() {
			cause.Title = title(f.state + ": " + cause.Title)
		}
	default:
		line := f.summary
		line = line.Slice(len(controllerPrefix.FindString(line.S)), len(line.S))
		cause = finding.FromMessage(passage(firstText(line, f.summary)))
		cause.Title, cause.Shallow = title(f.state+": "+cause.Title), true
		cause.Evidence = []report.Evidence{j.quoteSummary(f)}
	}
	// An annotation has no time: its node's fault is dated by the cordon, long before.
	annotation := f.layer == nodeFault && f.condition == ""
	if e := &cause.Evidence[0]; e.Time.IsZero() && !annotation {
		e.Time = dated(f.since)
	}
	if cause.Shallow || cause.Next == "" {
		cause.Next = finding.Brief(cmp.Or(f.next, cause.Next), report.MaxQuote)
	}
	j.place(&cause, f.component, f.namespace)
	return cause
}

// addsNothing reports whether f's best hit is only the frame around a message
// that no signature knows, as "nodes are failing on revision 7:" is.
func (j *judge) addsNothing(f *fault) bool {
	return (f.layer == revisionFault || f.container != "") && !slices.ContainsFunc(j.clues(f.summary), func(c *clue) bool { return c.Signature == f.best.Signature })
}

// place fills in what a signature left open from where the finding was made.
func (j *judge) place(cause *report.Cause, component, namespace string) {
	cause.Component = cmp.Or(cause.Component, title(component))
	cause.Owner = cmp.Or(cause.Owner, j.catalogue.Owner(component), j.catalogue.Owner(namespace))
	if cause.Category == report.Unknown {
		cause.Category = j.category
	}
}

// explain returns the cause that a tree has: its root's own words, or what the
// root's logs say if that goes deeper.
func (j *judge) explain(t *tree) report.Cause {
	f := t.root
	cause, deepest := j.name(f), f.best
	if logged := j.deeperClue(f); logged != nil {
		own := cause.Evidence
		cause, deepest = finding.FromHit(j.catalogue, logged.Hit, logged.passage), logged
		cause.Evidence = append(cause.Evidence, own...)
		cause.Next = cmp.Or(cause.Next, finding.Brief(f.next, report.MaxQuote))
		j.place(&cause, f.component, f.namespace)
	}
	if f.container != "" || f.layer == revisionFault {
		addEvidence(&cause, j.quoteSummary(f))
	}
	if budget := j.blockingBudget(deepest, f); budget != nil {
		addEvidence(&cause, quote(budget.Blocking, time.Time{}))
		cause.Next = finding.Brief(describeBudget(budget)+" "+cause.Next, report.MaxQuote)
	}
	// A title that has two parts already leaves it to the chain to say where.
	if f.isPlace() && !cause.Shallow && !mentions(cause.Title, f.name) && !strings.Contains(cause.Title, ": ") {
		cause.Title = title(f.state + ": " + cause.Title)
	}
	if cause.Shallow || f.layer == operatorFault {
		addOwnWords(&cause, f)
	}
	for _, effect := range t.effects {
		if effect.firm {
			addEvidence(&cause, j.name(effect).Evidence[0])
		}
	}
	cause.Confidence = j.confidence(t, deepest)
	return cause
}

// isPlace reports whether f is of a named node or pod, which a signature's title may leave out.
func (f *fault) isPlace() bool {
	return (f.layer == nodeFault || f.layer == podFault) && f.name != ""
}

// quoteSummary quotes a fault's summary, with the lines around it if it is from the end of a log.
func (j *judge) quoteSummary(f *fault) report.Evidence {
	p := passage(f.summary)
	if i := slices.IndexFunc(j.logs, func(l *log) bool { return l.path == p.File }); i >= 0 {
		tail := j.logs[i].tail
		lines := finding.Lines(tail.File, tail.Line, []byte(tail.S), maxTail)
		if at := p.Line - tail.Line; at >= 0 && at < len(lines) {
			around := finding.InContext(lines, at)
			p.Before, p.After = around.Before, around.After
			j.logs[i].trimContext(&p)
		}
	}
	return p.Whole()
}

// addOwnWords adds what else a fault says: the end of a long message, where
// wrapped errors have their cause, and the lines of its other failing controllers.
func addOwnWords(cause *report.Cause, f *fault) {
	const most = 3
	addEvidence(cause, quote(f.summary, f.since))
	if p := passage(f.summary); cause.Shallow && len(p.Text) > report.MaxQuote && !strings.Contains(p.Text, "\n") {
		addEvidence(cause, p.Quote(strings.LastIndexByte(p.Text[:len(p.Text)-report.MaxQuote/2], ' ')+1, len(p.Text)))
	}
	if f.layer != operatorFault {
		return
	}
	reasons := f.object.Condition("Degraded").Reason + "::" + f.object.Condition("Available").Reason
	for _, t := range f.says {
		for _, line := range t.Lines() {
			m := controllerPrefix.FindStringSubmatch(line.S)
			if len(cause.Evidence) < most && (m == nil || strings.Contains(reasons, m[1]+"_")) {
				addEvidence(cause, quote(line, f.since))
			}
		}
	}
}

func (j *judge) confidence(t *tree, deepest *clue) report.Confidence {
	f := t.root
	switch {
	case !deepest.isCause():
		return report.Medium
	case deepest.Signature.Generic && deepest.Signature.Transient:
		return report.Medium
	case !deepest.direct && !f.best.isCause():
		return report.Medium
	case deepest.Signature.Transient && !t.since.IsZero() && j.lasted(t.since) < lasting:
		return report.Medium
	}
	return report.High
}

// deeperClue returns the best cause in the logs of what is failing, if it says
// more than the fault does itself.
func (j *judge) deeperClue(f *fault) *clue {
	var found []*clue
	for _, l := range j.logs {
		if !j.isLogOf(f, l) {
			continue
		}
		for _, s := range l.series {
			leads := f.best != nil && s.signature != f.best.Signature && j.catalogue.Explains(s.signature.ID, f.best.Signature.ID)
			if f.best.isCause() && !leads {
				continue
			}
			if c := j.sampleFor(f, l, s, leads); c != nil {
				found = append(found, c)
			}
		}
	}
	if direct := slices.DeleteFunc(slices.Clone(found), func(c *clue) bool { return !c.direct }); len(direct) > 0 {
		found = direct
	}
	return j.best(found)
}

// sampleFor returns the latest hit of a series, provided that its timing ties it to the fault.
func (j *judge) sampleFor(f *fault, l *log, s *series, leads bool) *clue {
	first, last := j.resolve(s.samples[0].at), j.resolve(s.samples[len(s.samples)-1].at)
	crashed := l.previous && f.container != ""
	untimed := last.IsZero() || !timeline.Dated(j.now) && timeline.Dated(last)
	end := j.now
	if crashed || l.bundled {
		end = j.resolve(l.end)
	}
	goesOn := untimed || end.Sub(last) < recent
	// What was being printed long before the fault is not why it began.
	onset := f.since.IsZero() || first.After(f.since.Add(-leadUp))
	var counts bool
	switch {
	case crashed, l.bundled && !s.signature.Transient:
		counts = goesOn
	case s.signature.Transient:
		counts = goesOn && (leads && f.best.isCause() || (leads || onset) && !untimed && last.Sub(first) >= lasting)
	default:
		counts = goesOn && (onset || leads) || first.Sub(f.since).Abs() < lasting
	}
	for _, sample := range slices.Backward(s.samples) {
		if !counts {
			break
		}
		at := j.resolve(sample.at)
		if !crashed && !at.IsZero() && !f.since.IsZero() && at.Before(f.since.Add(-leadUp)) {
			continue
		}
		c := l.clue(j.catalogue, s.signature, sample)
		if c != nil && (f.layer != nodeFault || l.namespace != "" || l.node != "" || mentions(c.passage.Text, f.name)) {
			c.passage.Time, c.direct = dated(at), crashed && (!s.signature.Transient || end.Sub(at) < lasting)
			return c
		}
	}
	return nil
}

// isLogOf reports whether l is a log of the component that has the fault.
func (j *judge) isLogOf(f *fault, l *log) bool {
	switch f.layer {
	case bootstrapFault:
		return l.bundled
	case podFault:
		return l.pod == f.name && l.namespace == f.namespace && (l.container == f.container || f.container == "")
	case revisionFault:
		return l.namespace == "openshift-"+f.name && strings.HasPrefix(l.pod, "installer-") && mentions(l.pod, f.node)
	case nodeFault:
		if f.component == "machine-config" {
			return l.namespace == machineConfigNamespace && (l.container == "machine-config-controller" || j.nodeOf(l.namespace, l.pod) == f.name)
		}
		// The journals of all masters share a file; their lines name the host.
		return l.node == f.name || l.node == "" && strings.Contains(l.path, "host_service_logs/")
	case operatorFault:
		return slices.Contains(j.namespaces(f.name), l.namespace) && !strings.HasPrefix(l.pod, "installer-")
	case alertFault:
		return false
	default:
		return l.namespace != "" && l.namespace == f.namespace
	}
}

func (j *judge) nodeOf(namespace, pod string) string {
	if o := j.object("Pod", namespace, pod); o != nil {
		return o.Pod.Node
	}
	return ""
}

// blockingBudget returns the disruption budget that keeps a node from being
// drained: the one in the namespace of the pod that will not go.
func (j *judge) blockingBudget(c *clue, f *fault) *object.Object {
	if c == nil || f.component != "machine-config" || c.Captures["pod"] == "" {
		return nil
	}
	var found *object.Object
	for _, o := range j.objects {
		if o.Blocking.S != "" && o.Namespace == c.Captures["namespace"] && (found == nil || strings.HasPrefix(c.Captures["pod"], o.Name)) {
			found = o
		}
	}
	return found
}

func describeBudget(o *object.Object) string {
	name := "Budget " + o.Namespace + "/" + o.Name
	if o.DesiredHealthy == 0 {
		return name + " covers that pod."
	}
	return fmt.Sprintf("%s needs %d of its pods healthy and has %d.", name, o.DesiredHealthy, o.CurrentHealthy)
}

func addEvidence(cause *report.Cause, e report.Evidence) {
	repeats := slices.ContainsFunc(cause.Evidence, func(have report.Evidence) bool {
		return have.Text == e.Text || have.File == e.File && have.Line == e.Line && (strings.Contains(have.Text, strings.Trim(e.Text, "…")) || strings.Contains(e.Text, strings.Trim(have.Text, "…")))
	})
	if e.Text != "" && !repeats && len(cause.Evidence) < maxEvidence {
		cause.Evidence = append(cause.Evidence, e)
	}
}

func quote(t object.Text, at time.Time) report.Evidence {
	e := passage(t).Whole() // given no time, it keeps a journal's header, which names the node
	if e.Time.IsZero() {
		e.Time = dated(at)
	}
	return e
}

// dated returns t if it has a year, and otherwise no time at all.
func dated(t time.Time) time.Time {
	if !timeline.Dated(t) {
		return time.Time{}
	}
	return t
}

func title(s string) string { return finding.Brief(s, maxTitle) }
