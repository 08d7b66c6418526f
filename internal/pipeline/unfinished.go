package pipeline

import (
	"context"
	"fmt"

	"github.com/prow-lookout/lookout/fetchers/prow"
	"github.com/prow-lookout/lookout/report"
)

// readsUnfinished reports whether a run is read from what its steps have uploaded so far.
func (p *Pipeline) readsUnfinished(run *prow.Run) bool {
	return p.Unfinished && run.Result == report.Pending
}

// describe returns what is known of a run before its logs are read. ci-operator's own log, which
// names the step that failed, is uploaded last. Until then, the steps' results have to tell.
func (p *Pipeline) describe(ctx context.Context, run *prow.Run) (*report.Run, error) {
	known := run.Run
	if !p.readsUnfinished(run) {
		return &known, nil
	}
	var err error
	if known.FailedStep, err = run.FirstFailedStep(ctx); err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", run.Location(), err)
	}
	if known.FailedStep == "" {
		return nil, fmt.Errorf("the run %w, and no step has failed so far", ErrUnfinished)
	}
	return &known, nil
}
