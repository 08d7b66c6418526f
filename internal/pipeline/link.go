package pipeline

import (
	"context"
	"errors"
	"fmt"

	"github.com/prow-lookout/lookout/fetchers/ref"
	"github.com/prow-lookout/lookout/internal/bugs"
	"github.com/prow-lookout/lookout/internal/input"
	"github.com/prow-lookout/lookout/internal/payload"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/report"
)

// Link triages what one link or key refers to: a run, a payload, a bug, or a group's page.
func (p *Pipeline) Link(ctx context.Context, link string, opts Options) (*report.Report, error) {
	opts = p.begin(opts)
	run, notRun := ref.ParseRun(link)
	if notRun == nil {
		return p.linkedRun(ctx, run, opts)
	}
	if tag, ok := input.Payload(link); ok {
		return p.Payload(ctx, tag, opts)
	}
	if bug, err := ref.ParseBug(link); err == nil {
		return p.Bug(ctx, bug, opts)
	}
	if id, ok := ref.ParseGroup(link); ok {
		return p.group(ctx, id, opts)
	}
	if errors.Unwrap(notRun) == nil { // the link does not resemble a run
		return nil, fmt.Errorf("%w or to a bug or a payload", notRun)
	}
	return nil, notRun
}

// linkedRun triages a run that someone asked about, and looks for the pull request behind a new cause.
func (p *Pipeline) linkedRun(ctx context.Context, run ref.Run, opts Options) (*report.Report, error) {
	r, err := p.runOrRecord(ctx, run, opts)
	if err == nil && !opts.RecordOnly && !opts.isLate() && payload.HasNewCause(r) {
		opts.reportProgress("comparing with the payload's pull requests")
		p.FillSuspects(ctx, r, opts.Clearance)
	}
	return r, err
}

var errNoBucket = errors.New("the record does not say which bucket holds it")

// runOrRecord triages a run, and falls back to its record. A link to one of Lookout's own pages
// names no bucket, so the record supplies it. That run may also be private, expired or from a
// local folder.
func (p *Pipeline) runOrRecord(ctx context.Context, run ref.Run, opts Options) (*report.Report, error) {
	if r := p.recentRecord(ctx, run, opts); r != nil {
		return r, nil
	}
	if run.Bucket != "" || p.History == nil {
		return p.Run(ctx, run, opts)
	}
	record, err := p.History.Report(ctx, run.Job, run.BuildID, opts.Clearance)
	if err != nil {
		return p.Run(ctx, run, opts)
	}
	why := errNoBucket
	if origin, err := ref.ParseRun(record.Run.URL); err == nil {
		r, err := p.Run(ctx, origin, opts)
		if err == nil || ctx.Err() != nil {
			return r, err
		}
		run, why = origin, err
	}
	if r := p.recorded(ctx, run, why, opts); r != nil {
		return r, nil
	}
	return nil, why
}

// recentRecord returns a run's report if all of it was recorded since opts.ReuseSince, or nil.
func (p *Pipeline) recentRecord(ctx context.Context, run ref.Run, opts Options) *report.Report {
	if opts.ReuseSince.IsZero() || p.History == nil {
		return nil
	}
	if fresh, _ := p.History.RecordedSince(ctx, run.Job, run.BuildID, opts.ReuseSince); !fresh {
		return nil // after an error too, since the run can be read again
	}
	r, err := p.History.Report(ctx, run.Job, run.BuildID, opts.Clearance)
	if err != nil || history.HasTransientGap(r) {
		return nil
	}
	p.annotate(ctx, r, bugs.Subject{}, opts)
	return r
}

var errNoGroup = errors.New("it is the page of a group of runs, and no run of that group is recorded here")

// group triages the latest run that shows a group's cause.
func (p *Pipeline) group(ctx context.Context, id string, opts Options) (*report.Report, error) {
	if p.History == nil {
		return nil, errNoGroup
	}
	g, err := p.History.Group(ctx, id, opts.Clearance)
	if errors.Is(err, history.ErrNotFound) {
		return nil, errNoGroup
	}
	if err != nil {
		return nil, err
	}
	latest := g.Typical()
	r, err := p.runOrRecord(ctx, ref.Run{Job: latest.Name, BuildID: latest.BuildID}, opts)
	if err != nil {
		return nil, err
	}
	r.Remarks = append(r.Remarks, "the link is to a group of runs, and this is the latest that shows its cause")
	return r, nil
}
