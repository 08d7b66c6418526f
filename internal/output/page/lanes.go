package page

import (
	"slices"
	"strings"
	"unicode"

	"github.com/prow-lookout/lookout/report"
)

// The most lanes of each sort. Failing nodes and failed tests are drawn whatever their number.
const (
	maxNodeLanes  = 12
	maxOtherLanes = 12
)

// shortKinds abbreviates the kinds of object in the lanes' labels.
var shortKinds = strings.NewReplacer(
	"clusteroperator", "operator", "clusterversion", "cluster", "machineconfigpool", "pool")

type lane struct {
	Kind, Name string
	// Label is as much of Name as tells it from the other lanes.
	Label string
	// Failing is set if the subject has a fault, or is a node that the cause names.
	Failing bool
	Marks   []mark
}

// addLanes puts the subjects' marks in lanes: nodes, then operators and the like, then what failed.
// cause is the text in which failing nodes are named.
func (t *timeline) addLanes(marks map[string][]mark, cause string) {
	var nodes, others, faults []lane
	for _, e := range t.Events {
		l := newLane(e.Subject, marks[e.Subject])
		delete(marks, e.Subject)
		switch {
		case l.Marks == nil: // an earlier event had this subject
		case l.Kind == "node":
			nodes = append(nodes, l)
		case l.Failing:
			faults = append(faults, l)
		default:
			others = append(others, l)
		}
	}
	labelNodes(nodes)
	for i, node := range nodes {
		nodes[i].Failing = node.Failing || hasName(cause, hostOf(node.Name)) || hasName(cause, node.Label)
	}
	t.Lanes = slices.Concat(t.chooseNodes(nodes), first(others, maxOtherLanes), faults)
	t.OthersLeftOut = max(0, len(others)-maxOtherLanes)
}

func newLane(subject string, marks []mark) lane {
	l := lane{Name: subject, Marks: marks}
	if kind, name, ok := strings.Cut(subject, "/"); ok {
		l.Kind = shortKinds.Replace(kind)
		l.Name = name
	}
	l.Label = l.Name
	l.Failing = slices.ContainsFunc(marks, func(m mark) bool { return m.Kind == report.Fault })
	return l
}

// chooseNodes returns the failing nodes and the earliest others, by name. It adds the rest to NodesLeftOut.
func (t *timeline) chooseNodes(nodes []lane) []lane {
	shown := slices.DeleteFunc(slices.Clone(nodes), func(l lane) bool { return !l.Failing })
	for _, node := range nodes {
		switch {
		case node.Failing:
		case len(shown) < maxNodeLanes:
			shown = append(shown, node)
		default:
			t.NodesLeftOut = append(t.NodesLeftOut, node.Name)
		}
	}
	slices.SortFunc(shown, func(a, b lane) int { return strings.Compare(a.Name, b.Name) })
	return shown
}

// labelNodes leaves out of the nodes' labels their domain, and the cluster's name with which they all start.
func labelNodes(nodes []lane) {
	hosts := make([]string, len(nodes))
	for i, node := range nodes {
		hosts[i] = hostOf(node.Name)
	}
	if len(slices.Compact(slices.Sorted(slices.Values(hosts)))) < len(hosts) {
		return // only their domains tell them apart
	}
	prefix := clusterPrefix(hosts)
	for i, host := range hosts {
		nodes[i].Label = strings.TrimPrefix(host, prefix)
	}
}

// hostOf returns a node's name without its domain. An IP address has none.
func hostOf(name string) string {
	if host, _, _ := strings.Cut(name, "."); strings.Trim(host, "0123456789") != "" {
		return host
	}
	return name
}

// roles are the words with which a node's own name starts, after that of its cluster.
var roles = []string{"master", "worker", "infra", "control-plane", "compute"}

// clusterPrefix returns what all hosts have before their role, or "".
func clusterPrefix(hosts []string) string {
	for _, host := range hosts {
		for _, role := range roles {
			prefix, _, found := strings.Cut(host, "-"+role)
			lacksPrefix := func(other string) bool { return !strings.HasPrefix(other, prefix+"-") }
			if found && !slices.ContainsFunc(hosts, lacksPrefix) {
				return prefix + "-"
			}
		}
	}
	return ""
}

// hasName reports whether a text holds a name, and not only a longer one such as worker-10 for worker-1.
func hasName(text, name string) bool {
	isSeparator := func(r rune) bool { return r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	return slices.Contains(strings.FieldsFunc(text, isSeparator), name)
}
