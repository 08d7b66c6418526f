package health

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/prow-lookout/lookout/matchers/internal/cluster/text"
	"github.com/prow-lookout/lookout/matchers/internal/object"
	"github.com/prow-lookout/lookout/signatures"
)

// checkRevisions reads lastFailedRevisionErrors, which is never cleared: it
// is history once the node has reached the revision that failed.
func checkRevisions(c *Cluster, o *object.Object) {
	for _, r := range o.Revisions {
		if r.Failed == 0 || len(r.Errors) == 0 {
			continue
		}
		operator := c.Catalogue.FindOperator(func(known signatures.Operator) bool { return o.Kind != "" && known.StaticPods == o.Kind })
		operator = cmp.Or(operator, text.OperandIn(c.Catalogue, r.Errors[0].S))
		f := &Fault{
			Kind: Revision, Name: operator, Component: operator, Node: r.Node, Since: r.FailedAt,
			State:    strings.TrimSpace(fmt.Sprintf("%s revision %d failed to install on %s", operator, r.Failed, cmp.Or(r.Node, "a node"))),
			Messages: r.Errors, Summary: text.LastError(r.Errors[len(r.Errors)-1].Lines()),
			Next: fmt.Sprintf("Read the log of that node's installer-%d pod.", r.Failed),
			// The operator retries, and says itself when that does not help.
			Critical: !c.HasOperators() && r.Target <= r.Failed,
		}
		if r.Current < r.Failed {
			c.add(f)
			continue
		}
		f.State += fmt.Sprintf(", which is now at revision %d", r.Current)
		f.Messages = []object.Text{r.Errors[len(r.Errors)-1], r.Place}
		c.Superseded = append(c.Superseded, f)
	}
}
