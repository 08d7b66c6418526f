package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/matchers/internal/object"
)

const (
	// slowStart is how long a pod may take to be scheduled and ready.
	slowStart = 10 * time.Minute
	// loopRestarts is how many restarts make a crash loop.
	loopRestarts = 3
	// longestBackOff is a little more than the kubelet waits between restarts.
	longestBackOff = 7 * time.Minute
	// maxPodFaults bounds the failing pods that are looked into.
	maxPodFaults = 300
)

func (j *judge) findPodFault(o *object.Object) {
	// The pods of tests and users fail for reasons of their own, and one that has
	// ended is reported by whatever ran it.
	if j.hasOperators && !isPlatform(o.Namespace) || o.Deleting || o.Phase == "Succeeded" || o.Phase == "Failed" || j.podFaults == maxPodFaults {
		return
	}
	f := &fault{layer: podFault, name: o.Name, namespace: o.Namespace, node: o.Pod.Node, object: o}
	ready, scheduled := o.Condition("Ready"), o.Condition("PodScheduled")
	crashing := slices.IndexFunc(o.Pod.Containers, j.isCrashing)
	waiting := slices.IndexFunc(o.Pod.Containers, func(c object.Container) bool {
		return c.Waiting != "" && c.Waiting != "PodInitializing" && c.Waiting != "ContainerCreating"
	})
	pod := cmp.Or(o.Name, "a pod")
	container := func(c object.Container) string {
		if c.Name == "" {
			return "A container of " + pod
		}
		return "Container " + c.Name + " of " + pod
	}
	switch {
	case crashing >= 0:
		c := o.Pod.Containers[crashing]
		f.container, f.firm = c.Name, c.Restarts >= loopRestarts && !c.Ready && j.isCore(o)
		f.state = container(c) + " keeps restarting"
		f.says = []object.Text{c.Exit.Message, c.Exit.Reason, c.Why}
		f.summary = firstText(lastWords(c.Exit.Message.Lines()), j.lastLogged(f), c.Why, c.Exit.Reason, o.Place)
		f.next = "Read the container's previous log (oc logs --previous)."
	case waiting >= 0:
		c := o.Pod.Containers[waiting]
		f.container, f.firm, f.says = c.Name, !j.hasOperators, []object.Text{c.Why}
		f.state, f.next = container(c)+" cannot start", "Read the pod's events."
	case scheduled.Status == "False" && (j.lasted(scheduled.Since) > slowStart || !j.gathered):
		f.state, f.since, f.says, f.firm = "No node takes "+pod, scheduled.Since, []object.Text{scheduled.Message}, !j.gathered
		f.next = "Compare the pod's affinity, tolerations and requests with the nodes."
	case ready.Status == "False" && j.lasted(ready.Since) > slowStart:
		f.state, f.since, f.says = fmt.Sprintf("Pod %s has not been ready for %s", o.Name, rough(j.lasted(ready.Since))), ready.Since, []object.Text{ready.Message}
		f.next = "Read the pod's events and its log."
	default:
		return
	}
	f.component = j.operatorOf(o.Namespace)
	if crashing < 0 {
		f.says = append(f.says, j.recentWarnings(o)...)
	}
	j.podFaults++
	j.add(f)
}

func (j *judge) isCrashing(c object.Container) bool {
	return c.Waiting == "CrashLoopBackOff" || c.Restarts >= loopRestarts && c.Exit.Reason.S != "" && j.lasted(c.Exit.At) < longestBackOff && (!c.Ready || !j.gathered)
}

func isPlatform(namespace string) bool {
	scratch := []string{"openshift-must-gather", "openshift-debug", "openshift-e2e"}
	return (strings.HasPrefix(namespace, "openshift-") || namespace == "kube-system") &&
		!slices.ContainsFunc(scratch, func(prefix string) bool { return strings.HasPrefix(namespace, prefix) })
}

// isCore reports whether the cluster is broken while the pod is. Catalogue
// pods and add-ons are not the cluster, unless they are all that was gathered.
func (j *judge) isCore(pod *object.Object) bool {
	return !j.hasOperators || pod.Namespace != "openshift-marketplace" && j.object("ClusterOperator", "", j.operatorOf(pod.Namespace)) != nil
}

// lastLogged returns the last words of a container's previous run.
func (j *judge) lastLogged(f *fault) object.Text {
	for _, l := range j.logs {
		if l.previous && l.pod == f.name && l.container == f.container && l.tail.S != "" {
			return lastWords(l.tail.Lines())
		}
	}
	return object.Text{}
}

// recentWarnings returns the last few warnings about an object that are still being repeated.
func (j *judge) recentWarnings(o *object.Object) []object.Text {
	const most = 3
	var found []object.Text
	for _, e := range slices.Backward(j.warnings) {
		if j.lasted(e.Last) > recent || len(found) == most {
			break
		}
		if e.Name == o.Name && e.Namespace == o.Namespace {
			found = append(found, e.Message)
		}
	}
	return found
}

// shared are namespaces that many operators list and none runs in.
var shared = []string{"openshift-config", "openshift-config-managed", "kube-system", "default", "openshift"}

// namespaces returns those that an operator and its operands run in, its own first.
func (j *judge) namespaces(operator string) []string {
	var listed []string
	if o := j.object("ClusterOperator", "", operator); o != nil {
		listed = slices.DeleteFunc(slices.Clone(o.Namespaces), func(n string) bool {
			return slices.Contains(shared, n) || !namedAfter(n, operator) && j.namesake(n) != ""
		})
	}
	if base := "openshift-" + strings.TrimPrefix(operator, "openshift-"); len(listed) == 0 && operator != "" {
		return []string{base, base + "-operator"}
	}
	return listed
}

func namedAfter(namespace, operator string) bool {
	bare := strings.TrimSuffix(strings.TrimPrefix(namespace, "openshift-"), "-operator")
	return bare == strings.TrimPrefix(operator, "openshift-") || strings.TrimPrefix(bare, "cluster-") == operator
}

// namesake returns the operator that a namespace is named after, or "".
func (j *judge) namesake(namespace string) string {
	if i := slices.IndexFunc(j.operators, func(o *object.Object) bool { return namedAfter(namespace, o.Name) }); i >= 0 {
		return j.operators[i].Name
	}
	return ""
}

// operatorOf returns the operator that a namespace belongs to, or else the namespace.
func (j *judge) operatorOf(namespace string) string {
	name := j.namesake(namespace)
	for _, o := range j.operators {
		if name == "" && slices.Contains(o.Namespaces, namespace) && !slices.Contains(shared, namespace) {
			name = o.Name
		}
	}
	return cmp.Or(name, namespace)
}
