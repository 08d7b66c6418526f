// Package cluster says what is wrong with a cluster now, or was when something
// failed, as candidates for the ranker. Its subpackages collect a snapshot and check its health.
package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/prow-lookout/lookout/matchers/internal/cluster/health"
	"github.com/prow-lookout/lookout/matchers/internal/cluster/pasted"
	"github.com/prow-lookout/lookout/matchers/internal/cluster/snapshot"
	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/matchers/internal/object"
	"github.com/prow-lookout/lookout/matchers/internal/rank"
	"github.com/prow-lookout/lookout/matchers/internal/timeline"
	"github.com/prow-lookout/lookout/report"
)

// A Failure is what went wrong outside the cluster, and when. The zero Failure
// asks only about the cluster's present state.
type Failure struct {
	// What ends the chain, as in "step upgrade failed".
	What string
	// From and To bound the failed step; either may be zero.
	From, To time.Time
}

// A Diagnosis is what the cluster's own records say.
type Diagnosis struct {
	// Candidates are the separate problems, each with what follows from it.
	Candidates []rank.Candidate
	// Notes look bad and are over, or expected.
	Notes []report.Cause
	// Verdict is Inconclusive when no state was read, or only a part of it.
	Verdict report.Verdict
	// Gathered says that a gather or whole objects were read, and not only pastes and tests.
	Gathered bool
	Remarks  []string

	diagnoser *diagnoser
}

const (
	maxNotes = 5
	// postFailureGrace is how long after a step failed a fault may be first reported and still be its cause.
	postFailureGrace = 10 * time.Minute
)

// A diagnoser holds the work of one diagnosis.
type diagnoser struct {
	*health.Cluster
	failure  Failure
	category report.Category
	// anchor gives times their year.
	anchor time.Time

	absences []*timeline.Absence
	outages  []*timeline.Outage
	// claimed holds, for each absence that is part of a problem, the index of that problem.
	claimed map[*timeline.Absence]int
	// unexplained holds the outages that failed tests and that nothing explains.
	unexplained []timeline.Span

	problems []problem
	notes    []report.Cause
}

// A problem is a candidate, with when it held.
type problem struct {
	rank.Candidate
	span timeline.Span
	// tree is nil for a problem that is over.
	tree *tree
}

// Diagnose diagnoses a snapshot.
func Diagnose(s *snapshot.Snapshot, failure Failure) *Diagnosis {
	d := &diagnoser{Cluster: health.Check(s, failure.What != ""), failure: failure, category: categoryOf(s.Version())}
	d.claimed = map[*timeline.Absence]int{}
	d.anchor = cmp.Or(timeline.IfDated(s.Now), failure.To, failure.From)
	d.buildTimeline()

	// One absence of a node is part of one problem: first of what holds up a rollout, then of what a test gave as its failure.
	trees := d.trees()
	d.addTrees(slices.DeleteFunc(slices.Clone(trees), func(t *tree) bool { return !t.blocks }))
	d.addOutages()
	d.addTrees(slices.DeleteFunc(trees, func(t *tree) bool { return t.blocks }))
	d.addCoincidences()
	d.noteSuperseded()

	out := &Diagnosis{Gathered: s.Gathered || s.Whole, diagnoser: d}
	var causes []report.Cause
	for _, p := range d.problems {
		out.Candidates, causes = append(out.Candidates, p.Candidate), append(causes, p.Cause)
	}
	out.Notes = finding.Distinct(d.notes, causes...)
	out.Notes = out.Notes[:min(len(out.Notes), maxNotes)]
	out.Verdict, out.Remarks = d.verdict()
	if s.Dropped {
		out.Remarks = append(out.Remarks, fmt.Sprintf(
			"The cluster's logs hold more suspect lines than the %d MiB that are kept, so the logs that ended first were left out.",
			snapshot.MaxLogBytes>>20))
	}
	if d.UncheckedPods > 0 {
		out.Remarks = append(out.Remarks, fmt.Sprintf("%d more failing pods were not looked into.", d.UncheckedPods))
	}
	return out
}

func categoryOf(version *object.Object) report.Category {
	switch {
	case version.Condition("Progressing").Status != "True":
		return report.Cluster
	case version.Installing:
		return report.Install
	}
	return report.Upgrade
}

func (d *diagnoser) resolve(t time.Time) time.Time { return timeline.Resolve(t, d.anchor) }

// note keeps a finding that is no cause. why, if not empty, opens its title.
func (d *diagnoser) note(cause report.Cause, why string) {
	if why != "" {
		cause.Title = finding.Title(why + ": " + cause.Title)
	}
	d.notes = append(d.notes, cause)
}

func (d *diagnoser) verdict() (report.Verdict, []string) {
	stated := slices.ContainsFunc(d.Objects, func(o *object.Object) bool {
		return (o.Kind == "ClusterOperator" || o.Kind == "ClusterVersion") && len(o.Conditions) > 0
	})
	// A paste with more in it than the cluster's state may well be about the rest.
	stateOnly := !slices.ContainsFunc(d.Pastes, func(p *pasted.Text) bool { return !p.StateOnly })
	switch {
	case slices.ContainsFunc(d.problems, func(p problem) bool { return p.Tie != rank.Coincidence }):
		return report.Failed, nil
	case len(d.problems) > 0:
		return report.Inconclusive, nil
	case d.Cut && (d.Gathered || d.Whole):
		return report.Inconclusive, []string{"Nothing is failing in what was read of the cluster's state, but not all of it could be read."}
	case d.category == report.Install:
		return report.Inconclusive, []string{"Nothing is failing, but the cluster has not finished installing."}
	case stated && (d.Gathered || stateOnly), len(d.Superseded) > 0 && !d.Gathered:
		return report.Healthy, nil
	case d.Gathered:
		return report.Inconclusive, []string{"No ClusterOperator or ClusterVersion was gathered, so the cluster's health is unknown."}
	}
	return report.Inconclusive, nil
}

// Live returns which parts of the paste in a file still hold. Of a file that was not read as one, all do.
func (d *Diagnosis) Live(file string) pasted.Live {
	problems := d.diagnoser.problems
	// The earliest specific cause dates the incident.
	var began time.Time
	for _, p := range problems {
		if p.tree != nil && p.tree.root.Best.IsSpecific() {
			began = timeline.Earlier(began, p.tree.since)
		}
	}
	for _, p := range d.diagnoser.Pastes {
		if p.File() == file {
			return p.Live(len(problems) > 0, began)
		}
	}
	return pasted.Live{}
}
