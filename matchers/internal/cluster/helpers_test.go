package cluster_test

import (
	"slices"

	"github.com/prow-lookout/lookout/matchers/internal/cluster"
	"github.com/prow-lookout/lookout/matchers/internal/cluster/health"
	"github.com/prow-lookout/lookout/matchers/internal/cluster/pasted"
	"github.com/prow-lookout/lookout/matchers/internal/cluster/snapshot"
	"github.com/prow-lookout/lookout/matchers/internal/paste"
	"github.com/prow-lookout/lookout/matchers/internal/rank"
	"github.com/prow-lookout/lookout/report"
)

// A result is a diagnosis once its candidates are ranked.
type result struct {
	report.Report
	// live says which parts of the file "paste" still hold.
	live pasted.Live
}

func newCollector() *snapshot.Collector {
	return snapshot.New(catalogue(), snapshot.Limits{}, health.CheckedKinds())
}

func addPaste(c *snapshot.Collector, text string) {
	c.AddPaste("paste", paste.Read("paste", text, false).Lines)
}

func diagnose(c *snapshot.Collector, failure cluster.Failure) *result {
	d := cluster.Diagnose([]*snapshot.Snapshot{c.Snapshot()}, failure)
	ranking := rank.Rank(catalogue(), d.Candidates)
	r := &result{live: d.Live("paste"), Report: report.Report{
		Verdict: d.Verdict, Causes: ranking.Causes, Symptoms: ranking.Symptoms, Chain: ranking.Chain,
		Notes: slices.Concat(d.Notes, ranking.Notes), Remarks: d.Remarks,
	}}
	var first report.Cause
	if top := r.Top(); top != nil {
		first = *top
	}
	shown := d.Timeline(first)
	r.Timeline, r.NodesLeftOut = shown.Events, shown.NodesLeftOut
	return r
}
