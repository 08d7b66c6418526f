package cluster

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/matchers/internal/object"
)

// dependsOn lists what an operator needs besides the foundations, nearest first.
var dependsOn = map[string][]string{
	"authentication":            {"ingress", "openshift-apiserver", "dns"},
	"console":                   {"authentication", "ingress", "openshift-apiserver", "dns"},
	"monitoring":                {"ingress", "openshift-apiserver", "storage", "dns", "machine-api"},
	"image-registry":            {"openshift-apiserver", "cloud-credential", "storage", "machine-api"},
	"ingress":                   {"machine-api", "cloud-controller-manager", "cloud-credential", "dns"},
	"storage":                   {"cloud-credential"},
	"machine-api":               {"cloud-credential"},
	"control-plane-machine-set": {"machine-api"},
	"openshift-samples":         {"openshift-apiserver", "image-registry"},
	"kube-controller-manager":   {"monitoring"}, // its garbage collector check asks Thanos
}

// foundations are the operators that all others need. Each needs those after it.
var foundations = []string{"kube-apiserver", "etcd", "network"}

func dependencies(operator string) []string {
	return append(slices.Clone(dependsOn[operator]), foundations[slices.Index(foundations, operator)+1:]...)
}

// onsetSlack is how much later than its effect a cause may seem to start:
// conditions flap, and operators wait before they report.
const onsetSlack = 10 * time.Minute

// blame gives each fault the one that it follows from, if there is one.
func (j *judge) blame() {
	slices.SortStableFunc(j.faults, func(a, b *fault) int { return cmp.Compare(a.layer, b.layer) })
	for _, f := range j.faults {
		for _, rule := range j.rulesFor(f) {
			candidates := slices.DeleteFunc(slices.Clone(j.faults), func(up *fault) bool { return !rule(f, up) || up.descendsFrom(f) })
			if len(candidates) > 0 {
				// Of several, the one that says most; the order of faults settles the rest.
				f.upstream = slices.MaxFunc(candidates, func(a, b *fault) int { return cmp.Compare(a.depth(), b.depth()) })
				break
			}
		}
	}
}

func (f *fault) depth() int {
	if f.best == nil {
		return 0
	}
	return finding.Depth(f.best.Signature)
}

func (f *fault) descendsFrom(ancestor *fault) bool {
	for ; f != nil; f = f.upstream {
		if f == ancestor {
			return true
		}
	}
	return false
}

func (f *fault) root() *fault {
	for f.upstream != nil {
		f = f.upstream
	}
	return f
}

// A rule reports whether f follows from up.
type rule func(f, up *fault) bool

// rulesFor returns the ways in which f may follow from another fault, surest first.
func (j *judge) rulesFor(f *fault) []rule {
	switch f.layer {
	case nodeFault:
		return []rule{nodeIsDown, j.networkPodOnNode, duringBootstrap}
	case etcdFault:
		return []rule{j.masterIsDown, j.ownPod}
	case revisionFault:
		return []rule{nodeIsDown}
	case podFault:
		return []rule{nodeIsDown, j.noRoom, j.ownOperator, j.foundationIsDown, duringBootstrap}
	case poolFault:
		return []rule{namedNode, j.nodeInPool}
	case operatorFault:
		return []rule{namedNode, ownPool, ownRevision, j.ownPod, j.ownPart, j.missingNode, j.dependency, duringBootstrap}
	case alertFault:
		return []rule{namedNode, sameComponent}
	case versionFault:
		return []rule{namedOperator, duringBootstrap}
	default:
		return nil
	}
}

func duringBootstrap(f, up *fault) bool { return up.layer == bootstrapFault && !f.best.isSpecific() }

func nodeIsDown(f, up *fault) bool {
	return up.layer == nodeFault && up.condition == "Ready" && f.node != "" && up.node == f.node
}

// networkPodOnNode: a node has no pod network for as long as its network pod fails.
func (j *judge) networkPodOnNode(f, up *fault) bool {
	return f.condition == "Ready" && strings.Contains(f.said(), "NetworkPluginNotReady") &&
		up.layer == podFault && up.node == f.node && up.container != "" && isNetwork(up)
}

func isNetwork(f *fault) bool {
	return f.component == "network" || slices.Contains([]string{"openshift-ovn-kubernetes", "openshift-sdn", "openshift-multus"}, f.namespace)
}

// namedNode: the message names a node that is away, or passes on what a node reports.
func namedNode(f, up *fault) bool {
	passesOn := f.component == up.component
	return up.layer == nodeFault && (up.down || passesOn || up.condition != "") && mentions(f.said(), up.name)
}

func (j *judge) nodeInPool(f, up *fault) bool {
	return up.layer == nodeFault && up.component == f.component && f.condition != "RenderDegraded" && j.isMaster(up.name) == (f.name == "master")
}

func ownPool(f, up *fault) bool {
	return up.layer == poolFault && f.name == "machine-config" && (!f.best.isCause() || mentions(f.said(), up.name))
}

func ownRevision(f, up *fault) bool {
	return up.layer == revisionFault && (up.name == f.name || f.name == "") && strings.Contains(f.said(), "NodeInstaller")
}

// ownPod: an operator's pod is failing, and either that says more than the
// operator does or neither says much.
func (j *judge) ownPod(f, up *fault) bool {
	if up.layer != podFault || !slices.Contains(j.namespaces(f.component), up.namespace) {
		return false
	}
	if f.best.isCause() {
		return up.best != nil && up.best.Signature == f.best.Signature || j.explains(up.best, f.best)
	}
	return up.container != "" || up.best.isCause() || up.upstream != nil
}

// ownPart: something that the operator manages is failing.
func (j *judge) ownPart(f, up *fault) bool {
	switch up.layer {
	case machineFault:
		return f.name == "machine-api" || f.name == "control-plane-machine-set"
	case etcdFault, nodeFault, otherFault:
		return up.component == f.name && !f.best.isSpecific()
	default:
		return false
	}
}

// ownOperator: the operator knows why its pod is failing, and the pod does not.
func (j *judge) ownOperator(f, up *fault) bool {
	return up.layer == operatorFault && up.name == f.component && up.best.isCause() && !f.best.isCause()
}

// noRoom: a pod that has no node is waiting for one that is away.
func (j *judge) noRoom(f, up *fault) bool {
	return f.node == "" && j.gathered && (up.layer == nodeFault || up.layer == machineFault) && up.down && startsBy(up, f)
}

func (j *judge) masterIsDown(f, up *fault) bool {
	return !f.down && up.layer == nodeFault && up.condition == "Ready" && j.isMaster(up.name)
}

// onEveryNode are the operators that notice when any node is away.
var onEveryNode = []string{"dns", "network", "machine-config", "monitoring", "ingress", "image-registry", "storage", "node-tuning"}

// missingNode: an operator lacks a replica while a node that would run it is away.
func (j *judge) missingNode(f, up *fault) bool {
	if up.layer != nodeFault || !up.down {
		return false
	}
	// A cordoned node still runs its daemon sets and static pods.
	cordoned := up.condition != "Ready"
	if cordoned && (f.best == nil || slices.Contains(foundations, f.name) || f.name == "dns") {
		return false
	}
	return (j.isMaster(up.name) || slices.Contains(onEveryNode, f.name)) && j.follows(f, up)
}

func (j *judge) dependency(f, up *fault) bool {
	if up.layer == etcdFault && up.down {
		return j.follows(f, up)
	}
	return up.layer == operatorFault && up.firm && slices.Contains(dependencies(f.name), up.name) && j.follows(f, up)
}

func (j *judge) foundationIsDown(f, up *fault) bool {
	return up.layer == operatorFault && up.down && up.name != f.component && slices.Contains(dependencies(f.component), up.name) &&
		slices.Contains(foundations, up.name) && j.follows(f, up)
}

// follows reports whether f can be put down to up, which it is known to need.
func (j *judge) follows(f, up *fault) bool {
	switch {
	case !startsBy(up, f):
		return false
	case j.explains(up.root().best, f.best) || j.explains(up.best, f.best):
		return true
	case f.best.isSpecific():
		return false
	case f.best != nil:
		return !f.best.isCause() || up.down
	}
	return up.down
}

func startsBy(up, f *fault) bool {
	return up.since.IsZero() || f.since.IsZero() || up.since.Before(f.since.Add(onsetSlack))
}

func sameComponent(f, up *fault) bool {
	return up.firm && (up.namespace == f.namespace && f.namespace != "" || namedAfter(f.namespace, up.component))
}

func namedOperator(f, up *fault) bool {
	return f.condition == "Failing" && up.layer == operatorFault && namesOperator(f.said(), up.name) && blamesOperators(f)
}

// blamesOperators reports whether ClusterVersion fails only because operators do.
func blamesOperators(version *fault) bool {
	return strings.Contains(version.object.Condition(version.condition).Reason, "ClusterOperator") || !version.best.isCause()
}

// recovered reports whether f is ClusterVersion still blaming operators that
// were read and are doing well. A gather is not one instant.
func (j *judge) recovered(f *fault) bool {
	if f.layer != versionFault || f.upstream != nil || f.condition != "Failing" {
		return false
	}
	reason := f.object.Condition("Failing").Reason
	return strings.HasPrefix(reason, "ClusterOperator") && slices.ContainsFunc(j.operators, func(o *object.Object) bool { return namesOperator(f.said(), o.Name) })
}

// A tree is a fault that follows from no other, with all that follow from it.
type tree struct {
	root    *fault
	effects []*fault
	// firm says that one of them is, and blocks that ClusterVersion is held up by one.
	firm, blocks bool
	since        time.Time
}

// trees returns the separate problems of the cluster, the likeliest to matter first.
func (j *judge) trees() []*tree {
	var all []*tree
	byRoot := map[*fault]*tree{}
	for _, f := range j.faults {
		root := f.root()
		t := byRoot[root]
		if t == nil {
			t = &tree{root: root}
			byRoot[root], all = t, append(all, t)
		}
		if f != root {
			t.effects = append(t.effects, f)
		}
		t.firm, t.since = t.firm || f.firm && !j.recovered(f), earlier(t.since, f.since)
		t.blocks = t.blocks || f.layer == versionFault && f != root || f.layer == operatorFault && j.awaits(f.name)
	}
	slices.SortStableFunc(all, func(a, b *tree) int {
		return cmp.Or(compareBools(b.blocks, a.blocks), cmp.Compare(b.reach(), a.reach()), cmp.Compare(b.root.depth(), a.root.depth()))
	})
	return all
}

// reach counts the operators, pools and nodes that a tree has broken.
func (t *tree) reach() (n int) {
	for _, f := range append([]*fault{t.root}, t.effects...) {
		if f.firm && f.layer != podFault {
			n++
		}
	}
	return n
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
