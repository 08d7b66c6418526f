package suspect

import (
	"fmt"
	"regexp"
	"slices"
)

// The repository of the platform's API builds no component. Its feature gates
// and its definitions of resources change how the components behave.

// gateName matches what may be a feature gate in a title.
var gateName = regexp.MustCompile(`\b[A-Z]\w*[a-z]\w*[A-Z]\w*|\b[A-Z]{2,}[a-z]{2}\w*`)

// gateEvidence is for a change of a feature gate that a failed test depends on, or whose name is in the failure.
func gateEvidence(c *change, clues *clues) evidence {
	var best evidence
	for gate, weight := range clues.gates {
		if hasInARow(c.title, stems(gate)) {
			why := "it changes the feature gate " + gate + ", on which the failed test depends"
			best = stronger(best, evidence{points: sameComponent * weight, why: why})
		}
	}
	listsGates := func(f *file) bool { return hasInARow(f.stems, []string{"feature", "gate"}) }
	if !slices.ContainsFunc(c.files, listsGates) {
		return best
	}
	for _, gate := range gateName.FindAllString(c.Title, -1) {
		wanted := stems(gate)
		for _, t := range clues.texts {
			if countTelling(wanted) > 0 && hasInARow(t.stems, wanted) {
				why := "it changes the feature gate " + gate + ", whose words are in the failure"
				best = stronger(best, evidence{points: sameOwner * t.weight, why: why})
			}
		}
	}
	return best
}

// definitionPath matches the manifest of a kind of object. Its group is the kind.
var definitionPath = regexp.MustCompile(`[/_]([a-z]+)(?:-[A-Za-z-]+)?\.crd\.yaml$`)

// resourceEvidence is for a change of the definition of a kind of object that the failure names.
func resourceEvidence(c *change, clues *clues) evidence {
	var best evidence
	for resource, weight := range clues.resources {
		for _, f := range c.files {
			if m := definitionPath.FindStringSubmatch(f.path); m != nil && stem(m[1]) == stem(resource) {
				why := fmt.Sprintf("it changes the definition of %s, which the failure names, in %s", resource, f.path)
				best = stronger(best, evidence{points: sameComponent * weight, why: why, at: place{file: f}})
			}
		}
	}
	return best
}
