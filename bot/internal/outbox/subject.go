package outbox

import (
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/fetchers/ref"
	"github.com/prow-lookout/lookout/internal/base/bugid"
	"github.com/prow-lookout/lookout/report"
)

// A Subject is a run or a bug that a post draws on.
type Subject string

// Run names a run.
func Run(job, buildID string) Subject { return Subject("run:" + job + "/" + buildID) }

// Bug names a bug by its id in the index.
func Bug(id string) Subject { return Subject("bug:" + strings.ToLower(id)) }

// About returns the runs and bugs that the reports show.
func About(reports ...*report.Report) []Subject {
	var all []Subject
	for _, r := range reports {
		all = append(all, About(r.Linked...)...)
		if r.Run != nil {
			all = append(all, Run(r.Run.Job, r.Run.BuildID))
		}
		// A quote may be from a run that a bug links to, or from a child run of an aggregated job.
		for _, cause := range slices.Concat(r.Causes, r.Symptoms, r.Notes) {
			all = append(all, runsBehind(cause)...)
		}
		all = append(all, aboutPayload(r.Payload)...)
		if b, err := ref.ParseBug(r.Input); err == nil {
			all = append(all, Bug(bugid.FromLocal(b.Tracker, b.ID)))
		}
		for _, b := range r.Bugs {
			all = append(all, Bug(b.ID))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// runsBehind returns the runs that a cause quotes, and the run on which it was corrected.
func runsBehind(cause report.Cause) (runs []Subject) {
	var links []string
	for _, e := range cause.Evidence {
		links = append(links, e.URL)
	}
	if c := cause.Correction; c != nil {
		links = append(links, c.URL)
		runs = runsBehind(c.Replaces)
	}
	for _, link := range links {
		if run, err := ref.ParseRun(link); err == nil {
			runs = append(runs, Run(run.Job, run.BuildID))
		}
	}
	return runs
}

// aboutPayload returns the runs and bugs that a payload's failures and incidents show.
func aboutPayload(p *report.Payload) []Subject {
	if p == nil {
		return nil
	}
	var all []Subject
	for _, f := range p.Failures {
		if run, err := ref.ParseRun(f.URL); err == nil {
			all = append(all, Run(run.Job, run.BuildID))
		}
	}
	for _, in := range p.Incidents {
		all = append(all, About(&report.Report{Causes: []report.Cause{in.Cause}, Bugs: in.Bugs})...)
	}
	return all
}
