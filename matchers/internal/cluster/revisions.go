package cluster

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/matchers/internal/object"
	"github.com/prow-lookout/lookout/report"
)

// staticPodOperators maps the kinds that hold node statuses to their ClusterOperators.
var staticPodOperators = map[string]string{
	"KubeAPIServer": "kube-apiserver", "Etcd": "etcd", "KubeControllerManager": "kube-controller-manager", "KubeScheduler": "kube-scheduler",
}

// findRevisionFaults reads lastFailedRevisionErrors, which is never cleared: it
// is history once the node has reached the revision that failed.
func (j *judge) findRevisionFaults(o *object.Object) {
	for _, r := range o.Revisions {
		if r.Failed == 0 || len(r.Errors) == 0 {
			continue
		}
		operator := cmp.Or(staticPodOperators[o.Kind], operandIn(r.Errors[0].S))
		f := &fault{
			layer: revisionFault, name: operator, component: operator, node: r.Node, since: r.FailedAt,
			state: strings.TrimSpace(fmt.Sprintf("%s revision %d failed to install on %s", operator, r.Failed, cmp.Or(r.Node, "a node"))),
			says:  r.Errors, summary: lastWords(r.Errors[len(r.Errors)-1].Lines()),
			next: fmt.Sprintf("Read the log of that node's installer-%d pod.", r.Failed),
			// The operator retries, and says itself when that does not help.
			firm: !j.hasOperators && r.Target <= r.Failed,
		}
		if r.Current < r.Failed {
			j.add(f)
			continue
		}
		f.state += fmt.Sprintf(", which is now at revision %d", r.Current)
		f.says = []object.Text{r.Errors[len(r.Errors)-1], r.Place}
		j.overcome = append(j.overcome, f)
	}
}

// noteOvercome makes a note of the latest failed revision of each kind.
func (j *judge) noteOvercome() {
	slices.SortStableFunc(j.overcome, func(a, b *fault) int { return b.since.Compare(a.since) })
	for _, f := range j.overcome[:min(len(j.overcome), 4*maxNotes)] {
		f.best = j.best(j.clues(f.says[0]))
		note := j.name(f)
		if slices.ContainsFunc(j.notes, func(n report.Cause) bool { return n.Fingerprint == note.Fingerprint }) {
			continue
		}
		note.Title, note.Component = f.state, cmp.Or(f.component, note.Component)
		note.Next = "Nothing: the record of a failed revision is kept after a later one succeeds."
		addEvidence(&note, quote(f.summary, time.Time{}))
		addEvidence(&note, quote(f.says[1], time.Time{}))
		j.note(note, "")
	}
}

var operandNamespace = regexp.MustCompile(`openshift-(kube-apiserver|etcd|kube-controller-manager|kube-scheduler)\b`)

func operandIn(text string) string {
	if m := operandNamespace.FindStringSubmatch(text); m != nil {
		return m[1]
	}
	return ""
}
