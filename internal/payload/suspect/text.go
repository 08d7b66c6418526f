package suspect

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

const (
	// minPhrase is the least number of words in a row that are taken for a quotation.
	minPhrase = 4
	// wholePhrase is the number of telling words from which a quotation gets all its points.
	wholePhrase = 4
)

// A phraseIndex finds where in a failure's texts some words stand in a row.
type phraseIndex map[[minPhrase]string][]position

type position struct {
	text *text
	word int
}

func indexPhrases(texts []text) phraseIndex {
	index := phraseIndex{}
	for t := range texts {
		all := stems(texts[t].raw)
		for i := 0; i+minPhrase <= len(all); i++ {
			key := [minPhrase]string(all[i:])
			index[key] = append(index[key], position{&texts[t], i})
		}
	}
	return index
}

// phraseEvidence looks for the name of a failed test, or the words of an error, in the added lines.
func phraseEvidence(c *change, index phraseIndex) evidence {
	var best evidence
	for _, f := range c.files {
		for i := range f.lines {
			if l := &f.lines[i]; l.added && l.declares {
				best = stronger(best, index.quoted(place{f, l}).times(f.weight))
			}
		}
	}
	return best
}

// quoted returns the evidence of the best quotation in one added line.
func (index phraseIndex) quoted(at place) evidence {
	var best evidence
	for rest := at.line.stems; len(rest) >= minPhrase; rest = rest[1:] {
		for _, p := range index[[minPhrase]string(rest)] {
			said := p.text.words[p.word:]
			n := minPhrase
			for n < min(len(rest), len(said)) && rest[n] == said[n].stem {
				n++
			}
			quote := p.text.raw[said[0].start:said[n-1].end]
			best = stronger(best, quotation(quote, rest[:n], p.text, at))
		}
	}
	return best
}

func quotation(quote string, quoted []string, from *text, at place) evidence {
	isTestFunction := strings.HasPrefix(quote, "Test") && at.line.stems[0] == "func"
	if strings.Count(quote, " ") < 2 && !isTestFunction { // a name, which nameEvidence weighs
		return evidence{}
	}
	telling := countTelling(quoted)
	share := from.weight * min(float64(telling)/wholePhrase, 1)
	e := evidence{points: addsError * share, at: at, isSpecific: share == 1}
	e.why = fmt.Sprintf("it adds the error's words %q at %s", quote, at)
	if from.isTest {
		e.why = fmt.Sprintf("it adds words of the failed test's name, %q, at %s", quote, at)
	}
	// A test's own part of its name is the end: its groups come before it.
	endsName := strings.HasSuffix(strings.TrimRight(from.raw, " .)"), quote)
	if from.isTest && endsName && telling >= 2 {
		e.points = addsTest * from.weight
		e.isDirect = from.weight == mainClue
		e.why = fmt.Sprintf("it adds the failed test's name, %q, at %s", quote, at)
	}
	return e
}

// A name is an identifier from a failure.
type name struct {
	raw    string
	stems  []string
	weight float64
	// found has the best place at which each pull request has it.
	found map[*change]place
}

// findNames looks for a failure's identifiers in every pull request.
func findNames(changes []*change, clues *clues) []*name {
	var names []*name
	byFirst := map[string][]*name{}
	for _, raw := range slices.Sorted(maps.Keys(clues.names)) {
		n := &name{raw: raw, stems: stems(raw), weight: clues.names[raw], found: map[*change]place{}}
		names = append(names, n)
		byFirst[n.stems[0]] = append(byFirst[n.stems[0]], n)
	}
	search := func(c *change, stems []string, at place) {
		for i, s := range stems {
			for _, n := range byFirst[s] {
				if slices.Equal(stems[i:min(len(stems), i+len(n.stems))], n.stems) && at.weight() > n.found[c].weight() {
					n.found[c] = at
				}
			}
		}
	}
	for _, c := range changes {
		for _, f := range c.files {
			for i := range f.lines {
				search(c, f.lines[i].stems, place{f, &f.lines[i]})
			}
			search(c, f.stems, place{file: f})
		}
	}
	return names
}

// weight says how far a name counts at this place. It is zero for no place.
func (p place) weight() float64 {
	switch {
	case p.file == nil:
		return 0
	case p.line != nil && p.line.added:
		return p.file.weight
	}
	return 0.9 * p.file.weight
}

// nameEvidence weighs the identifiers that a pull request shares with a failure. Each further one counts half as much.
func nameEvidence(c *change, names []*name) evidence {
	var found []evidence
	for _, n := range names {
		at, ok := n.found[c]
		// Every change of a component mentions that component.
		isOwnName := !slices.ContainsFunc(n.stems, func(s string) bool { return isTelling(s) && !c.names[s] })
		if ok && !isOwnName {
			found = append(found, n.evidence(at))
		}
	}
	if len(found) == 0 {
		return evidence{}
	}
	slices.SortStableFunc(found, func(a, b evidence) int { return cmp.Compare(b.points, a.points) })
	total := found[0]
	for i, e := range found[1:] {
		total.points += e.points / math.Exp2(float64(i+1))
	}
	return total
}

func (n *name) evidence(at place) evidence {
	var others float64
	for _, other := range n.found {
		others += other.file.weight
	}
	others -= at.file.weight
	// A long name is less likely to match by chance.
	length := min(float64(len(n.stems)+countTelling(n.stems))/4, 1)
	e := evidence{points: sharesName * n.weight * length * at.weight() / math.Sqrt(1+others), at: at}
	e.isSpecific = others < ownFile && n.weight == mainClue && at.file.weight == ownFile
	switch {
	case at.line == nil:
		e.why = fmt.Sprintf("it changes %s, whose path has the failure's %q", at, n.raw)
	case at.line.added:
		e.why = fmt.Sprintf("it adds a line with the failure's %q at %s", n.raw, at)
	default:
		e.why = fmt.Sprintf("it removes a line with the failure's %q at %s", n.raw, at)
	}
	return e
}

// titleEvidence weighs the words that a title shares with a failure, but for those of the component's own name.
func (r *Ranker) titleEvidence(c *change, clues *clues) evidence {
	var shared, seen []string
	var sum float64
	for w := range words(c.Title) {
		if weight := clues.stems[w.stem]; weight > 0 && !c.names[w.stem] && !slices.Contains(seen, w.stem) {
			seen = append(seen, w.stem)
			shared = append(shared, fmt.Sprintf("%q", c.Title[w.start:w.end]))
			sum += weight / math.Sqrt(r.inTitles[w.stem])
		}
	}
	return evidence{points: titleWords * saturate(sum), why: "its title shares " + joinWords(shared) + " with the failure"}
}

// overlapEvidence weighs how much a diff speaks of what the failure speaks of. It mostly breaks ties.
func (r *Ranker) overlapEvidence(c *change, clues *clues) evidence {
	var sum, best float64
	var rarest string
	for _, s := range slices.Sorted(maps.Keys(clues.stems)) {
		if c.mentions[s] == 0 || c.names[s] {
			continue
		}
		// In a long diff, a word needs more mentions to stand out.
		often := c.mentions[s] / (c.mentions[s] + 1 + c.size/200)
		points := clues.stems[s] * often / math.Sqrt(max(r.inDiffs[s], 1))
		sum += points
		if points > best {
			best, rarest = points, s
		}
	}
	why := fmt.Sprintf("its diff and the failure both speak of %q", rarest)
	return evidence{points: diffWords * saturate(sum/2), why: why}
}

// saturate maps a sum to below 1, so that the first matches count most.
func saturate(sum float64) float64 { return 1 - math.Exp(-0.7*sum) }

// joinWords returns "a", "a and b" or "a, b and c".
func joinWords(items []string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}
