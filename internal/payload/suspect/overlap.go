package suspect

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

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
	why := "its title shares " + joinWords(shared) + " with the failure"
	best := evidence{points: titleWords * saturate(sum), why: why}
	for raw, weight := range clues.names {
		name := stems(raw)
		isForeign := func(s string) bool { return isTelling(s) && !c.names[s] }
		if len(name) > 1 && slices.ContainsFunc(name, isForeign) && hasInARow(c.title, name) {
			why := fmt.Sprintf("its title has the failure's %q", raw)
			best = stronger(best, evidence{points: titleName * weight, why: why})
		}
	}
	return best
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
