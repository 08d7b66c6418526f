package pipeline

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/prow-lookout/lookout/fetchers/ref"
	"github.com/prow-lookout/lookout/internal/base/payloadtag"
	"github.com/prow-lookout/lookout/internal/payload"
	"github.com/prow-lookout/lookout/internal/payload/source"
	"github.com/prow-lookout/lookout/report"
)

func newPayloads(deps Deps) *payload.Triager {
	t := &payload.Triager{Config: deps.Config, Signatures: deps.Signatures, History: deps.History}
	if deps.Trackers != nil {
		t.Source = source.New(deps.Config.History, deps.Trackers.GitHub.Client, deps.DB)
	} else {
		t.Source = source.New(deps.Config.History, nil, deps.DB)
	}
	if deps.Offline {
		return t.StoredOnly()
	}
	return t
}

// Payloads returns the part that knows release streams, for work other than a triage.
func (p *Pipeline) Payloads() *payload.Triager { return p.payloads }

// Payload triages a release payload. A run of it that is recorded in whole is not read again.
func (p *Pipeline) Payload(ctx context.Context, tag payloadtag.Tag, opts Options) (*report.Report, error) {
	return p.triagePayload(ctx, p.payloads, tag, opts, p.runOrRecord)
}

var errNotRecorded = errors.New("it is not recorded")

// StoredPayload is Payload from the database alone: it contacts no service.
// The report's phase is "" and it has no failures if nothing is stored of the payload.
func (p *Pipeline) StoredPayload(ctx context.Context, tag payloadtag.Tag, opts Options) (*report.Report, error) {
	record := func(ctx context.Context, run ref.Run, opts Options) (*report.Report, error) {
		if r := p.stored(ctx, run, nil, opts); r != nil {
			return r, nil
		}
		return nil, errNotRecorded
	}
	return p.triagePayload(ctx, p.payloads.StoredOnly(), tag, opts, record)
}

type runReader func(context.Context, ref.Run, Options) (*report.Report, error)

func (p *Pipeline) triagePayload(
	ctx context.Context, t *payload.Triager, tag payloadtag.Tag, opts Options, read runReader,
) (*report.Report, error) {
	opts = p.begin(opts)
	runs := &payloadRuns{pipeline: p, read: read, opts: opts}
	req := payload.Request{
		Tag: tag, Clearance: opts.Clearance, Unread: unread, Progress: opts.reportProgress,
		ReadRun: func(link string, early func(*report.Report)) (*report.Report, error) {
			return recovering(link, func(string) (*report.Report, error) { return runs.report(ctx, link, early) })
		},
	}
	if opts.Partial != nil {
		req.Partial = func(r *report.Report) { opts.Partial(runs.restricted(r)) }
	}
	// The services get some time after the deadline, so that runs that used all of it still get suspects.
	bounded, cancel := context.WithDeadline(ctx, opts.deadline.Add(judgingTime))
	defer cancel()
	r := runs.restricted(t.Triage(bounded, req))
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return r, nil
}

// payloadRuns reads the runs of one payload's triage.
type payloadRuns struct {
	pipeline *Pipeline
	read     runReader
	opts     Options

	mu sync.Mutex
	// material has the restriction of all that was read.
	material report.Report
}

func (rs *payloadRuns) report(ctx context.Context, link string, early func(*report.Report)) (*report.Report, error) {
	run, err := ref.ParseRun(link)
	if err != nil {
		return nil, fmt.Errorf("the release controller's link is %w", err)
	}
	if rs.opts.isLate() {
		return nil, rs.pipeline.outOfTime()
	}
	opts := Options{
		Clearance: rs.opts.Clearance, ReuseSince: time.Unix(0, 0),
		deadline: rs.opts.deadline, isLinked: true,
	}
	if rs.opts.Partial != nil {
		opts.Partial = func(r *report.Report) {
			if rs.admit(r) == nil {
				early(r)
			}
		}
	}
	r, err := rs.read(ctx, run, opts)
	if err == nil && rs.pipeline.Offline && r.Read.Files == 0 { // the database does not have it either
		err = ErrOffline
	}
	if err == nil {
		err = rs.admit(r)
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

// admit notes the restriction of a run that is about to go into the payload's report.
func (rs *payloadRuns) admit(r *report.Report) error {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return restrict(&rs.material, r.Restriction)
}

func (rs *payloadRuns) restricted(r *report.Report) *report.Report {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	r.Restriction = rs.material.Restriction
	return r
}

// suspectsTime bounds how long a run's answer waits for its suspects.
const suspectsTime = 25 * time.Second

// FillSuspects gives a run's report the pull requests that may have brought its cause, if that is new.
// The report needs its Seen.
func (p *Pipeline) FillSuspects(ctx context.Context, r *report.Report, audience report.Clearance) {
	if !payload.HasNewCause(r) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, suspectsTime)
	defer cancel()
	p.payloads.FillSuspects(ctx, r, audience)
}
