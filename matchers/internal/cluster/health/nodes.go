package health

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/matchers/internal/cluster/text"
	"github.com/prow-lookout/lookout/matchers/internal/object"
)

const (
	// longReboot is how long a node that is being updated may be NotReady. Bare metal takes a while.
	longReboot = 30 * time.Minute
	// LongJoin is how long a new node may take to become ready.
	LongJoin = 15 * time.Minute
)

func checkNode(c *Cluster, o *object.Object) {
	if ready := o.Condition("Ready"); ready.Status != "True" && ready.Status != "" {
		rebooting := o.Node.Updating() && c.Lasted(ready.Since) < longReboot
		joining := !o.Created.IsZero() && c.Lasted(o.Created) < LongJoin && c.HasOperators()
		if !rebooting && !o.Node.Leaving && !o.Deleting {
			f := conditionFault(Node, o, ready)
			f.Critical = !joining
			c.add(notReady(f))
		}
	}
	for _, kind := range []string{"DiskPressure", "MemoryPressure", "PIDPressure", "NetworkUnavailable"} {
		if pressure := o.Condition(kind); pressure.Status == "True" && !c.HasNodeFault(o.Name) {
			f := conditionFault(Node, o, pressure)
			f.State, f.Problem = "Node "+o.Name+" has "+kind, kind
			f.Node, f.Component = o.Name, "node"
			f.Critical = o.Node.Master || !c.HasOperators()
			f.Next = "Read the kubelet journal of " + o.Name + From(pressure.Since) + "."
			c.add(f)
		}
	}
	if o.Node.State == "Degraded" || o.Node.State == "Unreconcilable" {
		f := &Fault{Name: o.Name, Object: o, Since: o.Node.CordonedAt, Messages: []object.Text{text.First(o.Node.Reason, o.Place)}}
		f.Down = o.Node.Cordon.S != ""
		c.add(c.notUpdated(f))
	}
}

func notReady(f *Fault) *Fault {
	f.Kind, f.Node, f.Component, f.Down, f.Condition = Node, f.Name, "node", true, "Ready"
	f.set("Node "+cmp.Or(f.Name, "(unnamed)"), "not Ready")
	f.Next = "Read the kubelet and CRI-O journals of " + cmp.Or(f.Name, "the node") + From(f.Since) + ", and its serial console."
	return f
}

func (c *Cluster) notUpdated(f *Fault) *Fault {
	c.ofUpdate(f)
	f.Kind, f.Node, f.Critical = Node, f.Name, true
	f.State, f.Problem = "Node "+f.Name+" cannot be updated", "cannot be updated"
	f.Next = "Read the log of the machine-config-daemon on " + f.Name + "."
	return f
}

// HasNodeFault reports whether a fault of the node has been found.
func (c *Cluster) HasNodeFault(name string) bool {
	return slices.ContainsFunc(c.Faults, func(f *Fault) bool { return f.Kind == Node && f.Name == name })
}

// Operators and pools pass on what nodes report, in these forms.
var (
	relayedNotReady = regexp.MustCompile(`node \\*"([^"\\]+)\\*" not ready since (\S+ \S+ \S+) \w+ because [^\n]*`)
	relayedReport   = regexp.MustCompile(`Node (\S+) is reporting: `)
)

// checkRelayedNodes finds the faults of nodes whose own objects were not read.
func (c *Cluster) checkRelayedNodes() {
	for _, f := range slices.Clone(c.Faults) {
		for _, t := range f.Messages {
			for _, part := range split(t, `, node "`) {
				m := relayedNotReady.FindStringSubmatchIndex(part.S)
				if m == nil || c.knowsNode(part.S[m[2]:m[3]]) {
					continue
				}
				since, _ := time.Parse("2006-01-02 15:04:05 -0700", part.S[m[4]:m[5]]) // zero if it is in another form
				line := part.Slice(strings.LastIndexByte(part.S[:m[0]], '\n')+1, m[1])
				node := c.add(notReady(&Fault{Name: part.S[m[2]:m[3]], Since: since.UTC(), Messages: []object.Text{line}, Critical: true}))
				c.SetMaster(node.Name)
			}
			reports := relayedReport.FindAllStringSubmatchIndex(t.S, -1)
			for i, m := range reports {
				end := len(t.S)
				if i+1 < len(reports) {
					end = reports[i+1][0]
				}
				if name := t.S[m[2]:m[3]]; !c.knowsNode(name) {
					c.add(c.notUpdated(&Fault{Name: name, Messages: []object.Text{t.Slice(m[0], end)}, Down: true}))
				}
			}
		}
	}
}

func (c *Cluster) knowsNode(name string) bool {
	return c.Object("Node", "", name) != nil || c.HasNodeFault(name)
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
