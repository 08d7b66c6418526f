package cluster

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/matchers/internal/object"
	"github.com/prow-lookout/lookout/matchers/internal/timeline"
)

const (
	machineConfigNamespace = "openshift-machine-config-operator"
	// longReboot is how long a node that is being updated may be NotReady. Bare metal takes a while.
	longReboot = 30 * time.Minute
	// longJoin is how long a new node may take to become ready.
	longJoin = 15 * time.Minute
)

func (j *judge) findNodeFaults(o *object.Object) {
	if ready := o.Condition("Ready"); ready.Status != "True" && ready.Status != "" {
		rebooting := o.Node.Updating() && j.lasted(ready.Since) < longReboot
		joining := !o.Created.IsZero() && j.lasted(o.Created) < longJoin && j.hasOperators
		if !rebooting && !o.Node.Leaving && !o.Deleting {
			f := conditionFault(nodeFault, o, ready)
			f.firm = !joining
			j.add(notReady(f))
		}
	}
	for _, kind := range []string{"DiskPressure", "MemoryPressure", "PIDPressure", "NetworkUnavailable"} {
		if c := o.Condition(kind); c.Status == "True" && !j.hasNodeFault(o.Name) {
			f := conditionFault(nodeFault, o, c)
			f.state, f.node, f.component, f.firm = "Node "+o.Name+" has "+kind, o.Name, "node", o.Node.Master || !j.hasOperators
			f.next = "Read the kubelet journal of " + o.Name + from(c.Since) + "."
			j.add(f)
		}
	}
	if o.Node.State == "Degraded" || o.Node.State == "Unreconcilable" {
		f := &fault{name: o.Name, object: o, since: o.Node.CordonedAt, says: []object.Text{firstText(o.Node.Reason, o.Place)}}
		f.down = o.Node.Cordon.S != ""
		j.add(notUpdated(f))
	}
}

func notReady(f *fault) *fault {
	f.layer, f.node, f.component, f.down, f.condition = nodeFault, f.name, "node", true, "Ready"
	f.state = "Node " + cmp.Or(f.name, "(unnamed)") + " is not Ready"
	f.next = "Read the kubelet and CRI-O journals of " + cmp.Or(f.name, "the node") + from(f.since) + ", and its serial console."
	return f
}

func notUpdated(f *fault) *fault {
	f.layer, f.node, f.component, f.namespace, f.firm = nodeFault, f.name, "machine-config", machineConfigNamespace, true
	f.state = "Node " + f.name + " cannot be updated"
	f.next = "Read the log of the machine-config-daemon on " + f.name + "."
	return f
}

func (j *judge) hasNodeFault(name string) bool {
	return slices.ContainsFunc(j.faults, func(f *fault) bool { return f.layer == nodeFault && f.name == name })
}

// Operators and pools pass on what nodes report, in these forms.
var (
	relayedNotReady = regexp.MustCompile(`node \\*"([^"\\]+)\\*" not ready since (\S+ \S+ \S+) \w+ because [^\n]*`)
	relayedReport   = regexp.MustCompile(`Node (\S+) is reporting: `)
)

// findRelayedNodes finds the faults of nodes whose own objects were not read.
func (j *judge) findRelayedNodes() {
	for _, f := range slices.Clone(j.faults) {
		for _, t := range f.says {
			for _, part := range split(t, `, node "`) {
				m := relayedNotReady.FindStringSubmatchIndex(part.S)
				if m == nil || j.knowsNode(part.S[m[2]:m[3]]) {
					continue
				}
				since, _ := time.Parse("2006-01-02 15:04:05 -0700", part.S[m[4]:m[5]]) // zero if it is in another form
				line := part.Slice(strings.LastIndexByte(part.S[:m[0]], '\n')+1, m[1])
				node := j.add(notReady(&fault{name: part.S[m[2]:m[3]], since: since.UTC(), says: []object.Text{line}, firm: true}))
				j.masters[timeline.Host(node.name)] = true
			}
			reports := relayedReport.FindAllStringSubmatchIndex(t.S, -1)
			for i, m := range reports {
				end := len(t.S)
				if i+1 < len(reports) {
					end = reports[i+1][0]
				}
				if name := t.S[m[2]:m[3]]; !j.knowsNode(name) {
					j.add(notUpdated(&fault{name: name, says: []object.Text{t.Slice(m[0], end)}, down: true}))
				}
			}
		}
	}
}

func (j *judge) knowsNode(name string) bool {
	return j.object("Node", "", name) != nil || j.hasNodeFault(name)
}

// split cuts t before each sep.
func split(t object.Text, sep string) []object.Text {
	var parts []object.Text
	for from := 0; from < len(t.S); {
		to := len(t.S)
		if i := strings.Index(t.S[from+1:], sep); i >= 0 {
			to = from + 1 + i
		}
		parts, from = append(parts, t.Slice(from, to)), to
	}
	return parts
}

// isMaster reports whether a node is of the control plane.
func (j *judge) isMaster(node string) bool {
	if master, known := j.masters[timeline.Host(node)]; known {
		return master
	}
	return timeline.IsMaster(node)
}

// currentMarks returns the steps that the nodes' own state records.
func (j *judge) currentMarks() []timeline.Mark {
	var marks []timeline.Mark
	for _, o := range j.objects {
		if o.Node == nil {
			continue
		}
		if o.Node.Updating() && o.Node.Cordon.S != "" && !o.Node.CordonedAt.IsZero() {
			marks = append(marks, timeline.Mark{Step: timeline.Cordon, Node: o.Name, At: o.Node.CordonedAt, Quote: o.Node.Cordon})
		}
		if ready := o.Condition("Ready"); ready.Status != "True" && !ready.Since.IsZero() {
			if o.Node.Updating() && o.Node.CordonedAt.IsZero() {
				marks = append(marks, timeline.Mark{Step: timeline.Reboot, Node: o.Name, At: ready.Since, Quote: ready.Message})
			}
			marks = append(marks, timeline.Mark{Step: timeline.NotReady, Node: o.Name, At: ready.Since, Quote: ready.Message})
		}
	}
	return marks
}

// isAway reports whether a node's own state says that it is still out of service.
func (j *judge) isAway(node string) bool {
	o := j.object("Node", "", node)
	return o != nil && (o.Node.Cordon.S != "" || o.Condition("Ready").Status != "True")
}
