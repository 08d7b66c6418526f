package lead

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/report"
	"github.com/prow-lookout/lookout/signatures"
)

// The depths: how much of an answer a lead is by itself.
const (
	knownCause     = 20
	transientCause = 14 // healthy clusters print it too
	genericCause   = 10
	ownWords       = 6 // no signature knows it, and it is specific
	knownSymptom   = 4
	vagueSymptom   = 2 // it always means failure, but of any kind
	commonplace    = -4
)

const (
	// perDoubling is what a lead gains each time the tests or lines that show it double.
	perDoubling, maxSupport = 3, 12
	// perEffect is what it gains for each other lead that it explains.
	perEffect, maxReach = 2, 8
	// hearsay is what it loses by owing its standing to one of those.
	hearsay = 3
	// clearMargin is how far ahead a lead must be to be trusted, and nearMargin how
	// close behind another must be to be shown.
	clearMargin, nearMargin = 6, 20
	maxCauses, maxSymptoms  = 4, 8
	maxChain                = 4
)

func (l *Lead) depth() float64 {
	cause := l.Signature != nil && l.Signature.Role == signatures.Cause
	switch {
	case l.Judged && !l.Shallow && l.Confidence == report.High:
		return knownCause
	case l.Judged && !l.Shallow:
		return transientCause
	case cause && l.Generic:
		return genericCause
	case cause && l.Signature.Transient:
		return transientCause
	case cause:
		return knownCause
	case l.Generic && l.Signature != nil && !l.Signature.Transient:
		return vagueSymptom
	case l.Generic:
		return commonplace
	case l.Signature == nil && !l.Shallow:
		return ownWords
	}
	return knownSymptom
}

// controlPlane lists the operators that all others depend on, the furthest upstream first.
var controlPlane = []string{"network", "etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "machine-config", "openshift-apiserver"}

// upstream is a little weight that decides between operators which fail together.
func (l *Lead) upstream() float64 {
	if i := slices.Index(controlPlane, l.About); i >= 0 {
		return float64(len(controlPlane)-i) / 2
	}
	return 0
}

// demoteDependants sets aside what other operators say while bootstrap has not
// completed: with no control plane and no workers, none of them can be well.
func demoteDependants(nodes []*node) {
	if !slices.ContainsFunc(nodes, func(n *node) bool { return n.Cause.Signature == "bootstrap-failed" }) {
		return
	}
	for _, n := range nodes {
		if n.About != "" && !slices.Contains(controlPlane, n.About) && !n.Judged {
			n.Standing = Background
		}
	}
}

// explains reports whether effect follows from l.
func (l *Lead) explains(c *signatures.Catalogue, effect *Lead) bool {
	if l == effect || l.Guess || l.Judged && l.Confidence == report.Low {
		return false
	}
	own := cmp.Or(l.About, l.Component)
	named := slices.Contains(effect.Blames, own) || own != "" && own == effect.About
	if l.Standing <= Background && (!named || l.Signature == nil || l.Signature.Transient) {
		return false
	}
	if c.Explains(effect.Cause.Signature, l.Cause.Signature) {
		return false
	}
	known := c.Explains(l.Cause.Signature, effect.Cause.Signature)
	if named {
		// An operator's own message is deeper than any that only names the operator.
		return known || effect.Shallow && (l.depth() > effect.depth() || l.About != "" && effect.About == "" && len(l.Blames) == 0)
	}
	// What one operator says does not explain another, unless it is a cause.
	return known && (!l.Shallow || l.About == "" || len(effect.Blames) == 0 && effect.About == "")
}

// A Ranking is the leads in order.
type Ranking struct {
	Causes, Symptoms []report.Cause
	// Chain lists the titles of what the first cause led to.
	Chain []string
	// Tests are those that the first cause failed.
	Tests []string
	// Judged says that the first cause is the cluster judge's.
	Judged bool
}

// A node is a lead among the others.
type node struct {
	*Lead
	effects []*node
	caused  bool
	weight  float64
}

// Rank orders leads. Those of equal weight stay in the order given.
func Rank(c *signatures.Catalogue, leads []Lead) Ranking {
	nodes := merge(leads)
	demoteDependants(nodes)
	link(c, nodes)
	for _, n := range nodes {
		// A lead stands nearly as high as anything that it explains.
		standing, count, reach := n.Standing, n.Count, 0
		for _, e := range n.effects {
			if e.Standing > Background {
				inherited := e.Standing - hearsay
				if e.Generic {
					inherited -= hearsay
				}
				standing, reach = max(standing, inherited), reach+1
				count += len(e.Tests)
			}
		}
		n.weight = float64(standing) + n.depth() + n.upstream() + min(perDoubling*math.Log2(float64(max(count, 1))), maxSupport) + float64(min(perEffect*reach, maxReach))
	}
	slices.SortStableFunc(nodes, func(a, b *node) int { return cmp.Compare(b.weight, a.weight) })
	roots := slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return n.caused })
	if len(roots) == 0 {
		return Ranking{}
	}

	top, r := roots[0], Ranking{Judged: roots[0].Judged}
	// The operator's own condition goes right after the cause that was found in it.
	if i := slices.IndexFunc(top.effects, func(e *node) bool { return e.About != "" && e.About == top.About }); i >= 0 && !top.Judged {
		rest := top.Evidence[1:]
		top.Evidence = top.Evidence[:1]
		top.Cite(append(top.effects[i].Evidence[:1:1], rest...)...)
	}
	for i, n := range roots {
		if i > 0 && (len(r.Causes) == maxCauses || top.weight-n.weight > nearMargin || n.Standing <= Background) {
			continue
		}
		if i > 0 && n.Shallow && n.Generic || n.Guess && !top.Guess && !top.Shallow && !top.Generic {
			if !n.Guess {
				r.Symptoms = append(r.Symptoms, n.Cause)
			}
			continue
		}
		n.Confidence = n.confidence(roots)
		r.Causes = append(r.Causes, n.Cause)
	}
	r.describe(c, top)
	return r
}

// maxLeads bounds the leads that are compared with each other.
const maxLeads = 200

// merge makes one node of the leads that share a fingerprint, and keeps the best.
func merge(leads []Lead) []*node {
	leads = slices.Clone(leads)
	slices.SortStableFunc(leads, func(a, b Lead) int { return cmp.Compare(b.Standing, a.Standing) })
	var nodes []*node
	seen := map[string]*node{}
	for i := range leads {
		l := &leads[i]
		first := seen[l.Fingerprint]
		if first == nil {
			seen[l.Fingerprint] = &node{Lead: l}
			nodes = append(nodes, seen[l.Fingerprint])
			continue
		}
		first.Tests = slices.Concat(first.Tests, l.Tests)
		// A test's message is also in its step's log: tests are counted, or else lines.
		if first.Count = max(first.Count, l.Count); len(first.Tests) > 0 {
			first.Count = len(first.Tests)
		}
		first.Blames, first.About = slices.Concat(first.Blames, l.Blames), cmp.Or(first.About, l.About)
		first.Guess, first.New = first.Guess && l.Guess, first.New || l.New
		if len(first.Tests) <= maxEvidence {
			first.Effects, first.LedTo = slices.Concat(first.Effects, l.Effects), slices.Concat(first.LedTo, l.LedTo)
			if l.Standing > Background {
				first.Cite(l.Evidence...)
			}
		}
	}
	own := func(n *node) float64 { return float64(n.Standing) + n.depth() + float64(min(n.Count, maxSupport)) }
	if len(nodes) > maxLeads {
		slices.SortStableFunc(nodes, func(a, b *node) int { return cmp.Compare(own(b), own(a)) })
		nodes = nodes[:maxLeads]
	}
	return nodes
}

// link gives each node all that it explains, directly or through others, and never itself.
func link(c *signatures.Catalogue, nodes []*node) {
	for _, n := range nodes {
		for _, e := range nodes {
			inMessage := n.Standing > Background && slices.ContainsFunc(n.Effects, func(x report.Cause) bool { return x.Fingerprint == e.Fingerprint })
			if n == e || slices.Contains(n.effects, e) || slices.Contains(e.effects, n) || !inMessage && !n.explains(c, e.Lead) {
				continue
			}
			e.caused = true
			for _, up := range nodes {
				if up != n && !slices.Contains(up.effects, n) {
					continue
				}
				for _, down := range append([]*node{e}, e.effects...) {
					if !slices.Contains(up.effects, down) {
						up.effects = append(up.effects, down)
					}
				}
			}
		}
	}
}

// confidence is High only for a lead that names a cause, is tied to the failure
// and has no rival nearby.
func (n *node) confidence(roots []*node) report.Confidence {
	margin := math.Inf(1)
	for _, rival := range roots {
		if rival != n && (!rival.Guess || n.Signature == nil) {
			margin = min(margin, n.weight-rival.weight)
		}
	}
	switch {
	case n.Guess || n.Standing <= Background && len(n.effects) == 0 || n.depth() == commonplace && n.Shallow:
		return report.Low
	case n.Judged && (margin >= 0 || n.Confidence != report.High):
		return n.Confidence
	case n.Shallow || margin < clearMargin || n.Generic && n.Signature != nil:
		return report.Medium
	case n.Signature == nil && (n.Standing < Monitor || margin < 2*clearMargin):
		return report.Medium
	case n.Signature != nil && n.Signature.Transient && len(n.Tests) == 0 && margin < 2*clearMargin:
		return report.Medium
	}
	return report.High
}

// describe fills in what the first cause led to.
func (r *Ranking) describe(c *signatures.Catalogue, top *node) {
	led, first := slices.Clone(top.Effects), &r.Causes[0]
	r.Tests = top.Tests
	for _, e := range top.effects {
		first.LedTo = slices.Concat(first.LedTo, e.LedTo)
		if e.Standing > Background {
			led, r.Tests = slices.Concat(led, []report.Cause{e.Cause}, e.Effects), slices.Concat(r.Tests, e.Tests)
		}
	}
	slices.SortStableFunc(led, func(a, b report.Cause) int { return order(c, a, b) })
	var symptoms []report.Cause
	for _, s := range slices.Concat(led, r.Symptoms) {
		if s.Fingerprint == first.Fingerprint || slices.ContainsFunc(symptoms, func(x report.Cause) bool { return x.Fingerprint == s.Fingerprint }) {
			continue
		}
		s.Confidence, s.LedTo = report.Low, nil
		symptoms = append(symptoms, s)
		if !slices.ContainsFunc(led, func(x report.Cause) bool { return x.Fingerprint == s.Fingerprint }) {
			continue
		}
		if !s.Generic {
			first.LedTo = append(first.LedTo, s.Fingerprint)
		}
		// The chain is one path, each link of which the catalogue knows.
		last := first.Signature
		if n := len(r.Chain); n > 0 {
			last = symptoms[slices.IndexFunc(symptoms, func(x report.Cause) bool { return x.Title == r.Chain[n-1] })].Signature
		}
		if len(r.Chain) < maxChain && (c.Explains(last, s.Signature) || len(r.Chain) == 0 && s.Shallow && !s.Generic) && !slices.Contains(r.Chain, s.Title) {
			r.Chain = append(r.Chain, s.Title)
		}
	}
	r.Symptoms = symptoms[:min(len(symptoms), maxSymptoms)]
	slices.Sort(first.LedTo)
	first.LedTo = slices.Compact(first.LedTo)
}

// order sorts findings so that each comes before those that it explains: a
// signature explains all that its effects do, and so reaches further than they.
func order(c *signatures.Catalogue, a, b report.Cause) int {
	return cmp.Or(cmp.Compare(c.Reach(b.Signature), c.Reach(a.Signature)), strings.Compare(a.Signature, b.Signature))
}
