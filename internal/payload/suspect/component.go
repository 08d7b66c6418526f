package suspect

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/signatures"
)

// componentEvidence compares what failed with what the pull request's repository builds.
func (r *Ranker) componentEvidence(c *change, clues *clues) evidence {
	if path.Base(c.Repo) == "api" {
		return stronger(gateEvidence(c, clues), resourceEvidence(c, clues))
	}
	built := append([]string{path.Base(c.Repo)}, c.Images...)
	best := mentionEvidence(built, clues)
	for name, weight := range clues.components {
		best = stronger(best, r.namedEvidence(built, name).times(weight))
	}
	for _, test := range clues.owned {
		best = stronger(best, r.ownerEvidence(built, r.ownerOfTag(test.team), test.String()).times(test.weight))
	}
	for _, f := range clues.frames {
		if f.inCrash && f.repo == c.Repo {
			best = stronger(best, evidence{points: sameComponent * f.weight, why: "it is in the program that crashed"})
		}
	}
	if clues.inInstall && slices.Contains(built, "installer") {
		best = stronger(best, evidence{points: sameStage, why: "it is in the installer, and the install failed"})
	}
	return best
}

// namedEvidence compares a component that the failure names with what a repository builds.
func (r *Ranker) namedEvidence(built []string, name string) evidence {
	builds := func(component string) bool {
		return slices.ContainsFunc(built, func(b string) bool { return bareName(b) == bareName(component) })
	}
	isOperator := func(b string) bool { return strings.HasSuffix(b, "-operator") }
	if builds(name) && isOperator(name) && !slices.ContainsFunc(built, isOperator) {
		return evidence{points: sameOwner, why: "it is in what " + name + " deploys"}
	}
	if builds(name) {
		return evidence{points: sameComponent, why: "it is in " + name + ", which the failure names"}
	}
	manager := r.catalogue.FindOperator(func(o signatures.Operator) bool { return slices.Contains(o.Namespaces, name) })
	if manager != "" && builds(manager) {
		return evidence{points: sameOwner, why: "it is in the operator that deploys " + name}
	}
	return r.ownerEvidence(built, r.ownerOf(name), name)
}

// mentionEvidence is for a component whose name is among the words of a failure, where it may mean something else.
func mentionEvidence(built []string, clues *clues) evidence {
	var best evidence
	for _, name := range built {
		wanted := stems(bareName(name))
		for _, t := range clues.texts {
			if countTelling(wanted) > 0 && hasInARow(t.stems, wanted) {
				why := "it is in " + bareName(name) + ", which the failure mentions"
				best = stronger(best, evidence{points: mentionedComponent * t.weight, why: why})
			}
		}
	}
	return best
}

// otherNames has the components that go by a name which is not that of their image or repository.
var otherNames = map[string]string{
	"olmv0":                 "operator-lifecycle-manager",
	"olmv1":                 "olm-operator-controller",
	"operator-controller":   "olm-operator-controller",
	"catalogd":              "olm-catalogd",
	"marketplace":           "operator-marketplace",
	"kubelet":               "hyperkube",
	"router":                "haproxy-router",
	"machine-config-daemon": "machine-config",
	"ovnkube":               "ovn-kubernetes",
}

// bareName returns the part of a name that an operator shares with its namespaces, its image and its repository.
func bareName(name string) string {
	name = strings.TrimPrefix(strings.TrimPrefix(name, "cluster-"), "openshift-")
	name = strings.TrimSuffix(strings.TrimPrefix(name, "cluster-"), "-operator")
	return cmp.Or(otherNames[name], name)
}

// ownerEvidence compares the owner of something that failed with the owners of what a repository builds.
func (r *Ranker) ownerEvidence(built []string, owner, failed string) evidence {
	var best evidence
	for _, name := range built {
		switch builder := r.ownerOf(name); {
		case owner == "" || builder == "":
		case strings.EqualFold(builder, owner):
			return evidence{points: sameOwner, why: fmt.Sprintf("it is in %s, which owns %s", builder, failed)}
		case strings.EqualFold(family(builder), family(owner)):
			best = evidence{points: sameFamily, why: fmt.Sprintf("it is in %s, like %s", family(builder), failed)}
		}
	}
	return best
}

// family returns the first part of a Jira component such as "Networking / router".
func family(owner string) string {
	first, _, _ := strings.Cut(owner, " / ")
	return first
}

// ownerOf returns the owner of a name, or else that of its longest known part: aws-ebs-csi-driver is a csi-driver.
func (r *Ranker) ownerOf(name string) string {
	owner, known := r.owners[name]
	parts := strings.Split(name, "-")
	for size := len(parts); size > 0 && !known && owner == ""; size-- {
		for start := 0; start+size <= len(parts) && owner == ""; start++ {
			owner = r.catalogue.Owner(strings.Join(parts[start:start+size], "-"))
		}
	}
	r.owners[name] = owner
	return owner
}

// ownerOfTag returns the Jira component for a test's tag, which names a team or is a component itself.
func (r *Ranker) ownerOfTag(tag string) string {
	if team, ok := strings.CutPrefix(tag, "sig-"); ok {
		return r.ownerOf(team)
	}
	if owner := r.catalogue.Owner(tag); owner != "" {
		return owner
	}
	return tag
}
