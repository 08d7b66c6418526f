// Package suspect ranks the pull requests of a changelog by the evidence that they caused a failure.
// It is pure: changes and reports go in, and suspects come out. weights.go has the weights.
package suspect

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/internal/payload/source"
	"github.com/prow-lookout/lookout/report"
	"github.com/prow-lookout/lookout/signatures"
)

// A Ranker holds the pull requests of one changelog. It is not safe for concurrent use.
type Ranker struct {
	changes   []*change
	catalogue *signatures.Catalogue
	// inTitles and inDiffs count the pull requests that have each stem.
	inTitles, inDiffs map[string]float64
	// owners caches ownerOf.
	owners map[string]string
}

// NewRanker reads the pull requests. diffs is by their links, and may lack any of them.
func NewRanker(pulls []source.Pull, diffs map[string]*source.Diff, catalogue *signatures.Catalogue) *Ranker {
	r := &Ranker{
		catalogue: catalogue,
		inTitles:  map[string]float64{}, inDiffs: map[string]float64{}, owners: map[string]string{},
	}
	interned := map[string]string{}
	for _, pull := range pulls {
		c := newChange(pull, diffs[pull.URL], interned)
		r.changes = append(r.changes, c)
		for _, s := range slices.Compact(slices.Sorted(slices.Values(c.title))) {
			r.inTitles[s]++
		}
		for s, mentions := range c.mentions {
			r.inDiffs[s] += min(mentions, 1)
		}
	}
	return r
}

// A Suspect is a pull request with the evidence against it.
type Suspect struct {
	source.Pull
	Points float64
	// Confidence is "" if the evidence is too weak to name the pull request at all.
	Confidence report.Confidence
	// Why is one sentence, and LineURL links the place in the diff that it names first.
	Why, LineURL string
	// InDiff says that the diff has a place from the failure's stack, its words or one of its rare names.
	InDiff bool
}

// An evidence is one reason to suspect a pull request.
type evidence struct {
	points float64
	// why is a clause that starts with "it" or "its".
	why string
	at  place
	// isDirect says that the pull request wrote what failed: the test, or the code that crashed.
	isDirect bool
	// isSpecific says that no other pull request is likely to match in this way.
	isSpecific bool
}

func (e evidence) times(factor float64) evidence {
	e.points *= factor
	if factor < 1 {
		e.isDirect = false
		e.isSpecific = false
	}
	return e
}

// stronger chooses between equals by their text, since clues come from maps in no order.
func stronger(a, b evidence) evidence {
	if b.points > a.points || (b.points == a.points && b.why < a.why) {
		return b
	}
	return a
}

// A candidate holds the best evidence of each kind against one pull request.
type candidate struct {
	change                                                  *change
	component, variant, stack, phrase, name, title, overlap evidence
	points                                                  float64
}

func (d *candidate) all() []evidence {
	return []evidence{d.component, d.variant, d.stack, d.phrase, d.name, d.title, d.overlap}
}

// Rank returns every pull request, best first, for the failed runs of one incident.
// isRepeated says that the failure happened more than once, which a flake seldom does.
func (r *Ranker) Rank(runs []*report.Report, isRepeated bool) []Suspect {
	clues := cluesOf(runs)
	phrases := indexPhrases(clues.texts)
	names := findNames(r.changes, clues)
	var candidates []*candidate
	for _, c := range r.changes {
		bySize := math.Sqrt(hugeChange / max(c.size, hugeChange))
		d := &candidate{
			change:    c,
			component: r.componentEvidence(c, clues),
			variant:   variantEvidence(c, clues),
			stack:     stackEvidence(c, clues),
			phrase:    phraseEvidence(c, phrases),
			name:      nameEvidence(c, names).times(bySize),
			title:     r.titleEvidence(c, clues),
			overlap:   r.overlapEvidence(c, clues),
		}
		if isNamedForVariant(c) { // its component and its variant are one fact
			d.component, d.variant = stronger(d.component, d.variant), evidence{}
		}
		for _, e := range d.all() {
			d.points += e.points
		}
		if d.component.points+d.variant.points > 0 {
			d.points += largeChange * c.substance()
		}
		if c.isInert {
			d.points *= inertChange
		}
		if countReverts(c.Title) == 1 {
			d.points *= revertingChange
		}
		if isForOtherPlatform(c, clues) {
			d.points *= otherPlatform
		}
		candidates = append(candidates, d)
	}
	slices.SortStableFunc(candidates, func(a, b *candidate) int { return cmp.Compare(b.points, a.points) })

	suspects := make([]Suspect, len(candidates))
	for i, d := range candidates {
		suspects[i] = d.suspect(d.confidence(lead(candidates, i), isRepeated))
	}
	return suspects
}

// lead returns how far one of the sorted candidates is ahead of the best of the others. It is negative for one behind.
func lead(sorted []*candidate, i int) float64 {
	switch {
	case i > 0:
		return sorted[i].points - sorted[0].points
	case len(sorted) > 1:
		return sorted[0].points - sorted[1].points
	}
	return sorted[0].points
}

// confidence is high only for a clear leader whose diff shows the tie to the failure.
// Being in the component that failed is never enough: most of its changes are harmless.
func (d *candidate) confidence(lead float64, isRepeated bool) report.Confidence {
	isDirect := d.stack.isDirect || d.phrase.isDirect
	isSpecific := d.phrase.isSpecific || (d.name.isSpecific && d.title.points >= titleWords/3)
	isProven := isDirect || (isRepeated && isSpecific && max(d.component.points, d.variant.points) >= sameFamily)
	switch {
	case d.points >= highPoints && lead >= highLead && isProven:
		return report.High
	case d.points >= mediumPoints && lead >= mediumLead, d.points >= contestedPoints && lead > -highLead:
		return report.Medium
	case d.points >= lowPoints:
		return report.Low
	}
	return ""
}

// maxReasons bounds the clauses of a Why.
const maxReasons = 3

func (d *candidate) suspect(confidence report.Confidence) Suspect {
	s := Suspect{Pull: d.change.Pull, Points: d.points, Confidence: confidence}
	s.InDiff = d.stack.points >= sameFile || d.phrase.isDirect || d.phrase.isSpecific || d.name.isSpecific
	reasons := d.all()
	slices.SortStableFunc(reasons, func(a, b evidence) int { return cmp.Compare(b.points, a.points) })
	var clauses []string
	for i, e := range reasons[:maxReasons] {
		if i > 0 && e.points < max(reasons[0].points/4, 0.5) {
			break
		}
		clauses = append(clauses, e.why)
		if s.LineURL == "" && e.at.file != nil {
			s.LineURL = e.at.link(s.URL)
		}
	}
	if confidence != "" {
		s.Why = "I" + strings.TrimPrefix(strings.Join(clauses, "; "), "i") + "."
	}
	return s
}
