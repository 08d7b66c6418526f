// Package historytest makes up recorded runs, for tests, benchmarks and the demo.
package historytest

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/matchers"
	"github.com/prow-lookout/lookout/report"
	"github.com/prow-lookout/lookout/signatures"
)

// T is what a Fixture needs of a test. Fatal does not return.
type T interface {
	Helper()
	Context() context.Context
	Fatal(args ...any)
}

// A Fixture is a history with a clock that stands still.
type Fixture struct {
	*history.History
	DB      *store.DB
	Library *signatures.Library
	// Time is what the history's clock shows.
	Time time.Time

	t      T
	builds atomic.Int64
}

// New returns a fixture on db whose clock shows 14 July 2026, 00:00 UTC.
func New(t T, db *store.DB) *Fixture {
	t.Helper()
	library, err := signatures.Open("")
	if err != nil {
		t.Fatal(err)
	}
	f := &Fixture{
		History: history.New(db, library),
		DB:      db,
		Library: library,
		Time:    time.Date(2026, 7, 14, 0, 0, 0, 0, time.UTC),
		t:       t,
	}
	f.Now = func() time.Time { return f.Time }
	return f
}

// Job returns the name of an upgrade job.
func Job(from, to, variant string) string {
	if from == to {
		return fmt.Sprintf("periodic-ci-openshift-release-main-nightly-%s-e2e-%s-upgrade", to, variant)
	}
	return fmt.Sprintf("periodic-ci-openshift-release-main-nightly-%s-upgrade-from-stable-%s-e2e-%s-upgrade",
		to, from, variant)
}

// A Change alters a report before it is recorded.
type Change func(*report.Report)

// Pass returns the report of an upgrade that passed some time ago, on the
// nightly payload of six hours before that.
func (f *Fixture) Pass(from, to, variant string, ago time.Duration, changes ...Change) *report.Report {
	job := Job(from, to, variant)
	build := fmt.Sprint(1000 + f.builds.Add(1))
	end := f.Time.Add(-ago)
	payloadBuilt := end.Add(-6 * time.Hour).Truncate(6 * time.Hour)
	r := &report.Report{Verdict: report.Healthy, Read: report.Read{Files: 3}, Run: &report.Run{
		Job: job, BuildID: build, URL: "https://prow.example.com/view/gs/results/logs/" + job + "/" + build,
		Result: report.Success, Type: "periodic", Started: end.Add(-3 * time.Hour), Finished: end,
		FromVersion: from + ".9", ToVersion: to + ".0-0.nightly-" + payloadBuilt.Format("2006-01-02-150405"),
	}}
	for _, change := range changes {
		change(r)
	}
	return r
}

// Failing makes a run fail during the upgrade, of a cause whose title and evidence are message.
func (f *Fixture) Failing(category report.Category, message string) Change {
	cause := report.Cause{
		Title: message, Basis: message, Fingerprint: matchers.Fingerprint(f.Library.Catalogue(), message),
		Category: category, Confidence: report.High,
		Evidence: []report.Evidence{{File: "build-log.txt", Line: 7, Text: "error: " + message}},
	}
	return func(r *report.Report) {
		r.Verdict = report.Failed
		r.Causes = []report.Cause{cause}
		r.Run.Result = report.Failure
		r.Run.Phase = report.DuringUpgrade
		r.Run.FailedStep = "openshift-e2e-test"
	}
}

// Restricted makes a run one of a private bucket.
func Restricted(r *report.Report) { r.Restriction = "bucket:private" }

// Add records reports, and returns the first.
func (f *Fixture) Add(reports ...*report.Report) *report.Report {
	f.t.Helper()
	for _, r := range reports {
		if err := f.Keep(f.t.Context(), r); err != nil {
			f.t.Fatal(err)
		}
	}
	return reports[0]
}

// GroupOf returns the id of a recorded failure's group.
func (f *Fixture) GroupOf(r *report.Report) string {
	f.t.Helper()
	stored, err := f.Report(f.t.Context(), r.Run.Job, r.Run.BuildID, report.Clearance{r.Restriction})
	if err == nil {
		err = f.FillSeen(f.t.Context(), stored, report.Clearance{r.Restriction})
	}
	if err != nil || stored.Seen == nil {
		f.t.Fatal(fmt.Sprintf("run %s has no group: %v", r.Run.BuildID, err))
	}
	return stored.Seen.Group
}
