package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/matchers/internal/object"
	"github.com/prow-lookout/lookout/matchers/internal/timeline"
)

// A layer is the kind of thing that has a fault. Blame mostly runs towards the first.
type layer int

const (
	bootstrapFault layer = iota
	machineFault
	nodeFault
	etcdFault
	revisionFault
	podFault
	poolFault
	otherFault
	operatorFault
	alertFault
	versionFault
)

// A fault is something that is wrong with the cluster now.
type fault struct {
	layer layer
	// name is that of the node, pod, pool or operator; it may be empty in a paste.
	name string
	// state says what is wrong in a few words, as in "etcd is Degraded".
	state                                 string
	component, namespace, node, container string
	// object and condition are where the fault is recorded, if it is in a condition.
	object    *object.Object
	condition string
	since     time.Time
	// firm says that this alone makes the cluster unhealthy. Other faults count
	// only where they explain one that is.
	firm bool
	// down says that others cannot use it: a node is away, an operator unavailable.
	down bool

	// says holds its own messages, and summary the line that tells most.
	says    []object.Text
	summary object.Text
	// clues holds the hits in what it says, and best the one that says most.
	clues []*clue
	best  *clue
	// next names the artifact that would tell more.
	next string

	upstream *fault
}

func (f *fault) said() string {
	var all []string
	for _, t := range f.says {
		all = append(all, t.S)
	}
	return strings.Join(all, "\n")
}

func (j *judge) add(f *fault) *fault {
	for _, t := range f.says {
		f.clues = append(f.clues, j.clues(t)...)
	}
	if f.summary.S == "" {
		f.summary = tellingLine(firstText(f.says...), "")
	}
	j.faults = append(j.faults, f)
	return f
}

// conditionFault returns the fault that a condition of o records.
func conditionFault(l layer, o *object.Object, c object.Condition) *fault {
	state := c.Type
	if c.Status != "True" {
		state = "not " + c.Type
	}
	return &fault{
		layer: l, name: o.Name, namespace: o.Namespace, component: cmp.Or(o.Namespace, o.Name), object: o, condition: c.Type,
		state: fmt.Sprintf("%s %s is %s", o.Kind, o.Name, state), since: c.Since, firm: true,
		says: []object.Text{c.Message}, summary: tellingLine(c.Message, c.Reason),
		next: fmt.Sprintf("Read the status and the events of %s %s.", o.Kind, o.Name),
	}
}

// findFaults applies the state rules to each object.
func (j *judge) findFaults() {
	for _, o := range j.objects {
		switch o.Kind {
		case "ClusterOperator":
			j.findOperatorFault(o)
		case "ClusterVersion":
			j.findVersionFault(o)
		case "Node":
			j.findNodeFaults(o)
		case "MachineConfigPool":
			j.findPoolFault(o)
		case "Pod":
			j.findPodFault(o)
		case "Machine":
			j.findMachineFault(o)
		}
		j.findRevisionFaults(o)
	}
	j.findRelayedNodes()
	j.findSignalFaults()
	j.applyStates()
	for _, f := range j.faults {
		f.best = j.best(f.clues)
	}
}

// stuckProgress is how long an operator may be Progressing when a step fails before it is a suspect.
const stuckProgress = 30 * time.Minute

func (j *judge) findOperatorFault(o *object.Object) {
	var bad []object.Condition
	for _, kind := range []string{"Degraded", "Available"} {
		if c := o.Condition(kind); timeline.IsBad(kind, c.Status) {
			bad = append(bad, c)
		}
	}
	progress := o.Condition("Progressing")
	stuck := progress.Status == "True" && j.lasted(progress.Since) > stuckProgress
	if len(bad) == 0 && !stuck {
		return
	}
	f := conditionFault(operatorFault, o, append(bad, progress)[0])
	name := cmp.Or(o.Name, "An operator")
	f.state, f.firm = name+" is Degraded", len(bad) > 0
	switch f.down = o.Condition("Available").Status == "False"; {
	case len(bad) == 0:
		f.state = fmt.Sprintf("%s has been Progressing for %s", name, rough(j.lasted(progress.Since)))
		f.firm = j.failure.What != "" && j.awaits(o.Name)
	case len(bad) == 2:
		f.state, f.since = name+" is Degraded and not Available", earlier(bad[0].Since, bad[1].Since)
		if bad[1].Message.S != bad[0].Message.S {
			f.says = append(f.says, bad[1].Message)
		}
	case f.down:
		f.state = name + " is not Available"
	}
	f.next = "Read the log of the operator's pod" + inNamespace(j.namespaces(o.Name)) + from(f.since) + "."
	j.add(f)
}

// awaits reports whether the cluster version operator says that it is waiting for an operator.
func (j *judge) awaits(operator string) bool {
	return slices.ContainsFunc(j.objects, func(o *object.Object) bool {
		c := o.Condition("Progressing")
		return o.Kind == "ClusterVersion" && c.Status == "True" && namesOperator(c.Message.S, operator)
	})
}

// namesOperator reports whether the text lists the operator: "dns" is not named by "external-dns".
func namesOperator(text, operator string) bool {
	return slices.Contains(strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" ,.:\n\"", r) }), operator)
}

func (j *judge) findVersionFault(o *object.Object) {
	failing, accepted := o.Condition("Failing"), o.Condition("ReleaseAccepted")
	var f *fault
	switch {
	case accepted.Status == "False":
		f = conditionFault(versionFault, o, accepted)
		f.state = "The requested release was refused"
	case failing.Status == "True" || failing.Status == "Unknown" && failing.Reason != "":
		f = conditionFault(versionFault, o, failing)
		f.state = "ClusterVersion is Failing"
	default:
		return
	}
	if progress := o.Condition("Progressing"); progress.Status == "True" && f.condition == "Failing" {
		f.state = "The upgrade is stuck"
		if o.Installing {
			f.state = "The install is stuck"
		}
	}
	f.component, f.namespace = "cluster-version", "openshift-cluster-version"
	f.next = "Read the status of the operators that it names, in clusteroperators.yaml, and the cluster-version-operator's log."
	j.add(f)
}

func (j *judge) findPoolFault(o *object.Object) {
	for _, kind := range []string{"RenderDegraded", "NodeDegraded", "Degraded"} {
		if c := o.Condition(kind); c.Status == "True" {
			f := conditionFault(poolFault, o, c)
			f.state, f.component, f.namespace = "Pool "+o.Name+" is Degraded", "machine-config", machineConfigNamespace
			f.next = "Read the machine-config annotations of the pool's nodes, and the machine-config-controller's log."
			j.add(f)
			return
		}
	}
}

func (j *judge) findMachineFault(o *object.Object) {
	if o.Phase == "Failed" && !o.Deleting {
		j.add(&fault{
			layer: machineFault, name: o.Name, state: "Machine " + o.Name + " has failed", component: "machine-api", namespace: o.Namespace,
			object: o, down: true, says: []object.Text{firstText(o.Message, o.Place)},
			next: "Read the machine-controller's log in " + o.Namespace + ".",
		})
	}
}

func (j *judge) findSignalFaults() {
	signals := slices.SortedFunc(slices.Values(j.signals), func(a, b signal) int {
		return cmp.Or(cmp.Compare(a.name, b.name), object.Compare(a.text, b.text))
	})
	bootstrap := &fault{
		layer: bootstrapFault, state: "Bootstrap did not finish", component: "installer", firm: true, down: true,
		next: "Read bootstrap/journals/bootkube.log in the log bundle, and the control plane's kubelet journals.",
	}
	for _, s := range signals {
		f := &fault{layer: etcdFault, name: s.name, component: "etcd", namespace: "openshift-etcd", since: s.since, says: []object.Text{s.text}, firm: true}
		switch s.format {
		case etcdHealth:
			f.state, f.next = "etcd member "+s.name+" is unhealthy", "Read the log of that member's etcd container."
			f.firm = !j.hasOperators // a member restarts with each new revision
		case etcdAlarms:
			f.state, f.next, f.down = "etcd has raised the alarm "+s.name, "Read etcd_info/endpoint_status.json and etcd's log.", true
		case alertRules:
			f.layer, f.firm, f.component, f.namespace = alertFault, false, s.namespace, s.namespace
			f.state, f.next = "Critical alert "+s.name+" is firing", "Follow the alert's runbook."
		default:
			bootstrap.says = append(bootstrap.says, s.text)
			bootstrap.summary = lastWords(s.text.Lines())
			continue
		}
		j.add(f)
	}
	if i := slices.IndexFunc(j.logs, func(l *log) bool { return l.bundled && strings.HasSuffix(l.path, "/bootkube.log") }); i >= 0 {
		lines := j.logs[i].tail.Lines()
		if len(lines) == 0 || slices.ContainsFunc(lines, func(l object.Text) bool { return strings.Contains(l.S, "bootkube.service complete") }) {
			lines = nil
		}
		if bootstrap.summary.S == "" {
			bootstrap.summary = lastWords(lines)
		}
	}
	if bootstrap.summary.S != "" {
		j.add(bootstrap)
	}
}

// lasted returns how long ago t was, or 0 if that is unknown.
func (j *judge) lasted(t time.Time) time.Duration {
	if !timeline.Dated(t) || !timeline.Dated(j.now) {
		return 0
	}
	return j.now.Sub(t)
}

func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func rough(d time.Duration) string {
	switch {
	case d < 30*time.Minute:
		return fmt.Sprintf("%d s", int(d.Round(time.Second).Seconds()))
	case d < 3*time.Hour:
		return fmt.Sprintf("%d min", int(d.Minutes()))
	case d < 72*time.Hour:
		return fmt.Sprintf("%d h", int(d.Hours()))
	}
	return fmt.Sprintf("%d days", int(d.Hours()/24))
}

func from(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(" from 15:04Z")
}

func inNamespace(namespaces []string) string {
	if i := slices.IndexFunc(namespaces, func(n string) bool { return strings.HasSuffix(n, "-operator") }); i >= 0 {
		return " in " + namespaces[i]
	}
	return ""
}
