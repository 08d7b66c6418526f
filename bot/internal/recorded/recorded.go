// Package recorded loads the report of a run that was triaged earlier, to be shown again.
package recorded

import (
	"context"

	"github.com/prow-lookout/lookout/internal/bugs"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/report"
)

// Report returns a recorded run's report with today's counts, correction and prior bugs. It returns
// history.ErrNotFound if the run is not recorded, or if clearance does not allow it.
//
// A fresh triage only adds a remark when it cannot look those up. Report fails instead, so
// that the caller can retry: without its counts, a run would be posted in the wrong thread.
func Report(
	ctx context.Context, runs *history.History, index *bugs.Index, job, buildID string, clearance report.Clearance,
) (*report.Report, error) {
	r, err := runs.Report(ctx, job, buildID, clearance)
	if err != nil {
		return nil, err
	}
	if err := runs.FillSeen(ctx, r, clearance); err != nil {
		return nil, err
	}
	if err := runs.FillTests(ctx, r, clearance); err != nil {
		return nil, err
	}
	if err := runs.Correct(ctx, r, clearance); err != nil {
		return nil, err
	}
	return r, index.Annotate(ctx, r, bugs.Subject{}, clearance)
}
