package health

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/matchers/internal/cluster/logs"
	"github.com/prow-lookout/lookout/matchers/internal/cluster/text"
	"github.com/prow-lookout/lookout/matchers/internal/message"
	"github.com/prow-lookout/lookout/matchers/internal/object"
)

const (
	// slowStart is how long a pod may take to be scheduled and ready.
	slowStart = 10 * time.Minute
	// loopRestarts is how many restarts make a crash loop.
	loopRestarts = 3
	// longestBackOff is a little more than the kubelet waits between restarts.
	longestBackOff = 7 * time.Minute
	// Recent is how long before the gather something was logged if it is still going on.
	Recent = 15 * time.Minute
	// maxPodFaults bounds the failing pods that are looked into.
	maxPodFaults = 300
)

func checkPod(c *Cluster, o *object.Object) {
	// The pods of tests and users fail for reasons of their own, and one that has
	// ended is reported by whatever ran it.
	isUsers := c.HasOperators() && !IsPlatform(o.Namespace)
	if isUsers || o.Deleting || o.Phase == "Succeeded" || o.Phase == "Failed" {
		return
	}
	f := &Fault{Kind: Pod, Name: o.Name, Namespace: o.Namespace, Node: o.Pod.Node, Object: o}
	crashing := slices.IndexFunc(o.Pod.Containers, c.isCrashing)
	waiting := slices.IndexFunc(o.Pod.Containers, cannotStart)
	switch {
	case crashing >= 0:
		c.describeCrash(f, o.Pod.Containers[crashing])
	case waiting >= 0:
		container := o.Pod.Containers[waiting]
		f.State, f.Container = containerOf(o, container)+" cannot start", container.Name
		f.Messages, f.Critical = []object.Text{container.Why}, !c.HasOperators()
		f.Next = "Read the pod's events."
	case !c.describeSlowStart(f):
		return
	}
	if c.podFaults++; c.podFaults > maxPodFaults {
		c.UncheckedPods++
		return
	}
	f.Component = c.OperatorOf(o.Namespace)
	if crashing < 0 {
		f.Messages = append(f.Messages, c.recentWarnings(o)...)
	}
	c.add(f)
}

func cannotStart(c object.Container) bool {
	return c.Waiting != "" && c.Waiting != "PodInitializing" && c.Waiting != "ContainerCreating"
}

func containerOf(pod *object.Object, c object.Container) string {
	if c.Name == "" {
		return "A container of " + cmp.Or(pod.Name, "a pod")
	}
	return "Container " + c.Name + " of " + cmp.Or(pod.Name, "a pod")
}

func (c *Cluster) describeCrash(f *Fault, container object.Container) {
	f.State, f.Container = containerOf(f.Object, container)+" keeps restarting", container.Name
	f.Critical = container.Restarts >= loopRestarts && !container.Ready && c.isCore(f.Object)
	exit := container.Exit
	f.Messages = []object.Text{exit.Message, exit.Reason, container.Why}
	f.Summary = text.First(text.LastError(exit.Message.Lines()), c.lastLogged(f), container.Why, exit.Reason, f.Object.Place)
	f.Next = "Read the container's previous log (oc logs --previous)."
}

// describeSlowStart describes a pod that is long in being scheduled or ready, and reports whether it is one.
func (c *Cluster) describeSlowStart(f *Fault) bool {
	ready, scheduled := f.Object.Condition("Ready"), f.Object.Condition("PodScheduled")
	switch {
	case scheduled.Status == "False" && (c.Lasted(scheduled.Since) > slowStart || !c.Gathered):
		f.State, f.Critical = "No node takes "+cmp.Or(f.Name, "a pod"), !c.Gathered
		f.Since, f.Messages = scheduled.Since, []object.Text{scheduled.Message}
		f.Next = "Compare the pod's affinity, tolerations and requests with the nodes."
	case ready.Status == "False" && c.Lasted(ready.Since) > slowStart:
		f.set("Pod "+f.Name, "not ready after "+message.Duration(c.Lasted(ready.Since)))
		f.Since, f.Messages = ready.Since, []object.Text{ready.Message}
		f.Next = "Read the pod's events and its log."
	default:
		return false
	}
	return true
}

func (c *Cluster) isCrashing(container object.Container) bool {
	exitedLately := container.Exit.Reason.S != "" && c.Lasted(container.Exit.At) < longestBackOff
	isLooping := container.Restarts >= loopRestarts && exitedLately && (!container.Ready || !c.Gathered)
	return container.Waiting == "CrashLoopBackOff" || isLooping
}

// IsPlatform reports whether a namespace is the cluster's own, and not a user's or a test's.
func IsPlatform(namespace string) bool {
	scratch := []string{"openshift-must-gather", "openshift-debug", "openshift-e2e"}
	return (strings.HasPrefix(namespace, "openshift-") || namespace == "kube-system") &&
		!slices.ContainsFunc(scratch, func(prefix string) bool { return strings.HasPrefix(namespace, prefix) })
}

// isCore reports whether the cluster is broken while the pod is. Add-ons are
// not the cluster, unless they are all that was gathered.
func (c *Cluster) isCore(pod *object.Object) bool {
	operator := c.OperatorOf(pod.Namespace)
	return !c.HasOperators() || c.Object("ClusterOperator", "", operator) != nil && !c.Catalogue.Operator(operator).AddOnPods
}

// lastLogged returns the last words of a container's previous run.
func (c *Cluster) lastLogged(f *Fault) object.Text {
	for _, l := range c.Logs {
		if l.Previous && f.OwnsLog(l) && l.Tail.S != "" {
			return text.LastError(l.Tail.Lines())
		}
	}
	return object.Text{}
}

// recentWarnings returns the last few warnings about an object that are still being repeated.
func (c *Cluster) recentWarnings(o *object.Object) []object.Text {
	const most = 3
	var found []object.Text
	for _, e := range slices.Backward(c.Warnings) {
		if c.Lasted(e.Last) > Recent || len(found) == most {
			break
		}
		if e.Name == o.Name && e.Namespace == o.Namespace {
			found = append(found, e.Message)
		}
	}
	return found
}

// OwnsLog reports whether l is a log of the pod, or of the container, that has the fault.
func (f *Fault) OwnsLog(l *logs.Log) bool {
	isOfContainer := l.Container == f.Container || l.Container == "" || f.Container == ""
	return l.Pod == f.Name && l.Namespace == f.Namespace && isOfContainer
}
