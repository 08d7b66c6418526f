package rank

import (
	"cmp"
	"math"
	"slices"

	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/report"
	"github.com/prow-lookout/lookout/signatures"
)

// A Ranking is the candidates in order.
type Ranking struct {
	Causes, Symptoms []report.Cause
	// Notes are known causes that were seen and have no part in the failure.
	Notes []report.Cause
	// First is the candidate of the first cause, or nil.
	First *Candidate
	// Chain lists what the first cause led to, and Tests the tests that it failed.
	Chain, Tests []string
	// Explanation says where each candidate stands, and why.
	Explanation []report.Ranked
}

const (
	maxCauses   = 4
	maxSymptoms = 8
	maxNotes    = 3
	// maxCompared bounds the candidates that are compared with each other.
	maxCompared = 200
)

// Rank orders candidates. Those of equal score stay in the order given.
func Rank(c *signatures.Catalogue, candidates []Candidate) Ranking {
	all := merge(candidates)
	excuseBystanders(c, all)
	sortByScore(all)
	live := slices.DeleteFunc(slices.Clone(all), func(n *node) bool { return n.Excuse != "" })
	live = live[:min(len(live), maxCompared)]
	link(c, live)
	sortByScore(live)
	sortByScore(all)

	roots := slices.DeleteFunc(slices.Clone(live), func(n *node) bool { return n.cause != nil || n.pathTie() == Untied })
	var r Ranking
	if len(roots) > 0 {
		r.describeFirst(c, roots[0], confidence(roots[0], roots, live))
		r.pointToPaste(live)
		r.addRivals(roots, live)
	}
	r.addNotes(all)
	r.Explanation = explain(all, &r)
	return r
}

func sortByScore(nodes []*node) {
	for _, n := range nodes {
		n.score = sum(n.terms())
	}
	slices.SortStableFunc(nodes, func(a, b *node) int { return cmp.Compare(b.score, a.score) })
}

// merge makes one node of the candidates that share a fingerprint. The one that is tied most closely speaks for it.
func merge(candidates []Candidate) []*node {
	var nodes, sorted []*node
	for _, c := range candidates {
		sorted = append(sorted, &node{Candidate: c})
	}
	closeness := func(n *node) float64 {
		if n.Excuse != "" {
			return math.Inf(-1)
		}
		return sum(n.terms())
	}
	for _, n := range sorted {
		n.score = closeness(n)
	}
	slices.SortStableFunc(sorted, func(a, b *node) int { return cmp.Compare(b.score, a.score) })
	first := map[string]*node{}
	for _, n := range sorted {
		switch kept := first[n.Fingerprint]; {
		case kept == nil:
			first[n.Fingerprint] = n
			nodes = append(nodes, n)
		case n.Excuse == "":
			kept.absorb(&n.Candidate)
		}
	}
	return nodes
}

// maxMerged is how many of the candidates that share a fingerprint add their effects and quotes.
const maxMerged = 5

func (n *node) absorb(other *Candidate) {
	for _, test := range other.Tests {
		if len(n.Tests) > maxCompared || !slices.Contains(n.Tests, test) {
			n.Tests = append(slices.Clip(n.Tests), test)
		}
	}
	n.New = n.New || other.New
	if n.Tie == Guess {
		n.Tie = max(n.Tie, other.Tie)
	}
	if other.Tie < EndState || len(n.Tests) > maxMerged {
		return
	}
	n.Operator = cmp.Or(n.Operator, other.Operator)
	n.Affects = slices.Concat(n.Affects, other.Affects)
	if other.Operator != "" && other.Operator != n.Operator && !slices.Contains(n.Affects, other.Operator) {
		n.Affects = append(n.Affects, other.Operator)
	}
	n.WaitsFor = slices.Concat(n.WaitsFor, other.WaitsFor)
	n.Effects = finding.Distinct(slices.Concat(n.Effects, other.Effects))
	n.LedTo = slices.Concat(n.LedTo, other.LedTo)
	finding.Cite(&n.Cause, other.Evidence...)
}

// confidence is high for a specific candidate on the failure's path that has no
// rival, low for one that only its looks or its time speak for, and else medium.
func confidence(n *node, roots, all []*node) report.Confidence {
	tie := n.pathTie()
	switch {
	case tie <= SameStep && !(tie == SameStep && n.IsKnownCause()), n.Has(InfoLevel) && tie != Pasted:
		return report.Low
	case n.depth() == commonplace && n.Signature == nil && n.Tie != Account && !n.Has(Labelled):
		return report.Low
	case n.Shallow, slices.ContainsFunc(doubts, n.Has), !n.failsMostTests(all):
		return report.Medium
	case tie == SameStep, tie == EarlierCrash, tie == EndState, tie == ClusterState:
		return report.Medium
	case n.IsKnownCause() && n.isSure() && n.margin(roots) >= clearMargin:
		return report.High
	case n.Has(Corroborated) && n.margin(roots) >= clearMargin:
		return report.High
	case n.Has(Conclusive) && !n.explainsOtherOperators() && n.margin(roots) >= wideMargin:
		return report.High
	}
	return report.Medium
}

// isSure reports whether a known cause is tied closely enough for its kind. What
// healthy systems also print has to be given as the reason, or be the last error.
func (n *node) isSure() bool {
	if n.depth() == knownCause {
		return true
	}
	switch n.Tie {
	case SameStep:
		return false
	case Output:
		return n.Has(NearestError) || n.Has(TopLine) && n.Has(Labelled)
	case ClusterFault, Pasted:
		return !n.Signature.Generic || !n.Signature.Transient
	}
	return true
}

// explainsOtherOperators reports whether the node was chosen among several operators' reports, by what they need.
func (n *node) explainsOtherOperators() bool {
	return slices.ContainsFunc(n.effects, func(e *node) bool { return e.Operator != "" && e.Operator != n.Operator })
}

// margin returns how far the node is ahead of its nearest rival.
func (n *node) margin(roots []*node) float64 {
	margin := math.Inf(1)
	for _, rival := range roots {
		if rival != n && rival.Tie != Guess {
			margin = min(margin, n.score-rival.score)
		}
	}
	return margin
}

// failsMostTests reports whether the node accounts for many, or at least half, of the
// tests that failed by an assertion of their own.
func (n *node) failsMostTests(all []*node) bool {
	var own, total int
	for _, other := range all {
		if other.Tie != Account {
			continue
		}
		total += len(other.Tests)
		if other == n || slices.Contains(n.effects, other) {
			own += len(other.Tests)
		}
	}
	return 2*own >= total || own >= manyTests || n.Tie == CIReason
}

// addRivals adds the other roots that are near enough to be worth a look.
func (r *Ranking) addRivals(roots, all []*node) {
	first := roots[0]
	isGuessWanted := first.Signature == nil && first.Tie <= Account && first.Operator == ""
	for _, n := range roots[1:] {
		switch {
		case n.Has(NoReason):
			if n.Has(Deciding) && n.Tie == Output && first.Tie <= Output {
				finding.Cite(&r.Causes[0], n.Evidence[0]) // it shows what the first cause failed
			}
			continue
		case n.Tie == Pasted && n.Signature == nil && n.depth() == commonplace:
			continue
		case n.pathTie() == Output && n.Signature == nil && !n.Has(TopLine) && !n.Has(RankedLine):
			continue // of the errors near the end, the line ranker picks those to show
		case n.pathTie() == Guess && isGuessWanted && len(r.Causes) <= maxCauses:
		case n.pathTie() == Guess, first.score-n.score > shownMargin:
			continue
		case n.Shallow && n.Generic && n.Signature != nil:
			r.Symptoms = append(r.Symptoms, n.Cause)
			continue
		case len(r.Causes) >= maxCauses:
			continue
		}
		n.Confidence = confidence(n, roots, all)
		r.Causes = append(r.Causes, n.Cause)
	}
	r.Symptoms = finding.Distinct(r.Symptoms, r.Causes...)
	r.Symptoms = r.Symptoms[:min(len(r.Symptoms), maxSymptoms)]
}

func (r *Ranking) addNotes(all []*node) {
	for _, n := range all {
		isAside := n.Excuse != "" || n.cause == nil && n.pathTie() == Untied
		if isAside && n.depth() == knownCause && !n.Has(InfoLevel) && !n.InProse && len(r.Notes) < maxNotes {
			r.Notes = append(r.Notes, n.Cause)
		}
	}
}
