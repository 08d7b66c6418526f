package rank

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/report"
	"github.com/prow-lookout/lookout/signatures"
)

const maxChain = 4

// describeFirst sets the first cause, with all that it led to.
func (r *Ranking) describeFirst(c *signatures.Catalogue, n *node, confidence report.Confidence) {
	first := n.Cause
	first.Confidence = confidence
	first.LedTo = slices.Clone(first.LedTo)
	led := slices.Clone(n.Effects)
	for _, e := range n.effects {
		first.LedTo = append(first.LedTo, e.LedTo...)
		if e.Tie >= SameStep {
			led = append(append(led, e.Cause), e.Effects...)
		}
	}
	citeEffects(&first, n)
	led = finding.Distinct(led, first)
	for _, symptom := range led {
		if !symptom.Generic {
			first.LedTo = append(first.LedTo, symptom.Fingerprint)
		}
	}
	slices.Sort(first.LedTo)
	first.LedTo = slices.Compact(first.LedTo)

	r.First, r.Causes, r.Tests, r.Chain = &n.Candidate, []report.Cause{first}, n.allTests(), n.Chain
	if len(n.Chain) == 0 {
		slices.SortStableFunc(led, func(a, b report.Cause) int { return byReach(c, a, b) })
		r.Chain = chain(c, first, led)
	}
	for _, symptom := range led {
		symptom.Confidence, symptom.LedTo = report.Low, nil
		r.Symptoms = append(r.Symptoms, symptom)
	}
}

// pointToPaste keeps the next step of a state from asking for a log that has been pasted with it.
func (r *Ranking) pointToPaste(nodes []*node) {
	i := slices.IndexFunc(nodes, func(n *node) bool { return n.IsPastedError() })
	if i >= 0 && r.First.IsBareState() {
		r.Causes[0].Next = fmt.Sprintf("Compare this with the error in the pasted log, at line %d.", nodes[i].Evidence[0].Line)
	}
}

// citeEffects quotes, right after the cause itself, the nearest thing that it explains.
func citeEffects(first *report.Cause, n *node) {
	i := slices.IndexFunc(n.effects, func(e *node) bool { return e.Operator != "" && e.Operator == n.Operator })
	if i < 0 {
		i = slices.IndexFunc(n.effects, func(e *node) bool { return e.Tie == n.pathTie() || e.Tie == TimeLimit })
	}
	if i < 0 {
		return
	}
	own := min(len(first.Evidence), 2)
	rest := first.Evidence[own:]
	first.Evidence = first.Evidence[:own]
	finding.Cite(first, append(n.effects[i].Evidence[:1:1], rest...)...)
}

// chain returns the titles along one path from a cause through its symptoms.
func chain(c *signatures.Catalogue, cause report.Cause, symptoms []report.Cause) []string {
	var titles []string
	last := cause
	for _, s := range symptoms {
		opens := len(titles) == 0 && s.Shallow && s.Signature != ""
		follows := opens || c.Explains(last.Signature, s.Signature)
		if follows && len(titles) < maxChain && s.Title != cause.Title && !slices.Contains(titles, s.Title) {
			titles, last = append(titles, s.Title), s
		}
	}
	return titles
}

// byReach sorts findings so that each comes before those that it explains: a
// signature explains all that its effects do, and so reaches further than they.
func byReach(c *signatures.Catalogue, a, b report.Cause) int {
	return cmp.Or(cmp.Compare(c.Reach(b.Signature), c.Reach(a.Signature)), strings.Compare(a.Signature, b.Signature))
}
