package suspect

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
)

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
		// Every change of a component mentions that component, so only the rest of a name counts.
		rest := slices.DeleteFunc(slices.Clone(n.stems), func(s string) bool { return c.names[s] })
		if at, ok := n.found[c]; ok && countTelling(rest) > 0 {
			found = append(found, n.evidence(at, rest))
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

func (n *name) evidence(at place, counted []string) evidence {
	var others float64
	for _, other := range n.found {
		others += other.file.weight
	}
	others -= at.file.weight
	// A long name is less likely to match by chance.
	length := min(float64(len(counted)+countTelling(counted))/4, 1)
	e := evidence{points: sharesName * n.weight * length * at.weight() / math.Sqrt(1+others), at: at}
	e.isSpecific = others < ownFile && n.weight == mainClue && at.file.weight == ownFile && len(counted) > 1
	switch {
	case at.line == nil:
		if len(counted) == 1 { // many folders are named after what the component runs
			e = e.times(sideClue)
		}
		e.why = fmt.Sprintf("it changes %s, whose path has the failure's %q", at, n.raw)
	case at.line.added:
		e.why = fmt.Sprintf("it adds a line with the failure's %q at %s", n.raw, at)
	default:
		e.why = fmt.Sprintf("it removes a line with the failure's %q at %s", n.raw, at)
	}
	return e
}
