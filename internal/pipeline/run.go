package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/prow-lookout/lookout/fetchers/prow"
	"github.com/prow-lookout/lookout/fetchers/ref"
	"github.com/prow-lookout/lookout/internal/bugs"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/matchers"
	"github.com/prow-lookout/lookout/report"
	"github.com/prow-lookout/lookout/signatures"
)

// Run triages and records the run that a link refers to.
func (p *Pipeline) Run(ctx context.Context, r ref.Run, opts Options) (*report.Report, error) {
	opts = p.begin(opts)
	var answer *report.Report
	run, err := p.open(ctx, r, opts)
	if err == nil {
		answer, err = p.TriageRun(ctx, run, opts)
	}
	offline := errors.Is(err, ErrOffline)
	unreachable := offline || Temporary(err)
	if !unreachable || opts.RecordOnly {
		return answer, err
	}
	if answer = p.recorded(ctx, r, err, opts); answer != nil {
		return answer, nil
	}
	if !offline {
		return nil, err
	}
	answer = unreadReport(r.String(), err)
	answer.Run = &report.Run{Job: r.Job, BuildID: r.BuildID}
	return answer, nil
}

// TriageRun is Run for a run that was already opened through Storage.
func (p *Pipeline) TriageRun(ctx context.Context, run *prow.Run, opts Options) (*report.Report, error) {
	// Whoever has a run on disk may read it. Its restriction only guards the record.
	if run.Remote() && !opts.allows(run.Restriction) {
		return nil, restricted(run.Restriction)
	}
	opts = p.begin(opts)
	var once sync.Once
	answer := func(early *report.Report) { once.Do(func() { p.answerEarly(ctx, early, bugs.Subject{}, opts) }) }
	listening := opts
	if opts.Partial != nil {
		listening.Partial = answer
	}
	r, err := p.judgeRun(ctx, run, listening)
	if err != nil {
		return nil, err
	}
	if r.Verdict != report.Healthy && len(r.Run.Children) > 0 {
		answer(r)
		matchers.Aggregate(r, p.children(ctx, r, opts))
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return p.record(ctx, run, r, opts)
}

func restricted(r report.Restriction) error { return fmt.Errorf("%s %w", r, ErrRestricted) }

// unreadReport is the answer for an input of which nothing was read.
func unreadReport(input string, why error) *report.Report {
	return &report.Report{
		Schema: report.Schema, Verdict: report.Inconclusive, Input: input,
		Unread: []report.Unread{{What: input, Why: why.Error()}},
	}
}

// open finds the run behind a link, unless the destination may not even learn that it exists.
func (p *Pipeline) open(ctx context.Context, r ref.Run, opts Options) (*prow.Run, error) {
	if p.Offline {
		return nil, ErrOffline
	}
	if restriction := p.storage.Restriction(r.Bucket); !opts.allows(restriction) {
		return nil, restricted(restriction)
	}
	return p.opened.do(ctx, r.String(), opts, func(ctx context.Context, status *progress) (*prow.Run, bool, error) {
		status.update("finding the run", nil)
		run, err := p.storage.Open(ctx, r)
		return run, err == nil && !run.Finished.IsZero(), err
	})
}

// A runResult is the outcome of one reading of a run.
type runResult struct {
	report *report.Report
	// cutAfter is how long the reading had if a deadline ended it, and otherwise zero.
	cutAfter time.Duration
}

// judgeRun returns a run's report as it is for every audience, in a copy that
// the caller may change.
func (p *Pipeline) judgeRun(ctx context.Context, run *prow.Run, opts Options) (*report.Report, error) {
	// The reading may be that of another triage, whose deadline is later or sooner.
	ctx, cancel := context.WithDeadlineCause(ctx, opts.deadline.Add(judgingTime), p.outOfTime())
	defer cancel()
	catalogue := p.Signatures.Catalogue()
	read := func(ctx context.Context, status *progress) (runResult, bool, error) {
		return p.readRun(ctx, run, catalogue, status, opts)
	}
	for {
		result, err := p.judged.do(ctx, run.Location()+" "+catalogue.Version(), opts, read)
		if err != nil {
			return nil, err
		}
		// A reading that another triage's deadline cut short is repeated if this one has more time.
		if result.cutAfter == 0 || time.Until(opts.deadline) <= result.cutAfter {
			return clone(result.report), nil
		}
	}
}

// readRun is the work of judgeRun. Its result is final if no later reading can differ.
func (p *Pipeline) readRun(
	ctx context.Context, run *prow.Run, c *signatures.Catalogue, status *progress, opts Options,
) (result runResult, final bool, err error) {
	began := time.Now()
	ctx, cancel := p.withDeadline(ctx, opts)
	defer cancel()
	known, err := p.describe(ctx, run)
	if err != nil {
		return result, false, err
	}
	reading := &runReading{
		Pipeline: p, run: run, catalogue: c, progress: status,
		source:     &meteredRun{run: run},
		collection: p.collect(c, known),
		awaited:    opts.Partial != nil || (run.Remote() && !opts.RecordOnly),
	}
	if result.report, err = reading.read(ctx); err != nil {
		return result, false, err
	}
	if opts.isLate() {
		result.cutAfter = time.Since(began)
		reading.markOutOfTime(result.report, result.cutAfter)
	}
	whole := !reading.files.Incomplete() && !history.HasTransientGap(result.report) && result.cutAfter == 0
	return result, whole && run.Remote() && run.Result != report.Pending, nil
}

// A runReading reads one run in stages, each of which tells what the next needs.
type runReading struct {
	*Pipeline
	collection
	run       *prow.Run
	source    *meteredRun
	catalogue *signatures.Catalogue
	progress  *progress
	awaited   bool // someone may want a first answer
	fetched   int
}

func (rr *runReading) read(ctx context.Context) (*report.Report, error) {
	rr.progress.update("reading the build log", nil)
	artifacts, err := rr.readOutline(ctx)
	if err != nil {
		return nil, err
	}
	rr.progress.update("reading test results and the logs of failed steps", nil)
	steps := rr.FailedSteps()
	plan := artifacts.Plan(ctx, steps)
	rr.listUnread(slices.Concat(rr.run.Unread, plan.Unread))
	rr.fetch(ctx, plan.First, rr.parallel(rr.run))
	if rr.run.Result == report.Success {
		rr.fetch(ctx, plan.Later, largeAtOnce)
		return rr.report(), nil
	}

	var early *report.Report
	if rr.awaited {
		early = rr.report()
	}
	rr.progress.update("reading what was gathered from the cluster", early)
	passing := rr.startBaselines(ctx, rr.catalogue, rr.run, baselineOf(steps, rr.FailedTestFiles()))
	gathered := artifacts.Gathered(ctx)
	rr.listUnread(gathered.Unread)
	rr.fetchGathered(ctx, slices.Concat(plan.Later, gathered.Later), len(plan.Later))
	rr.progress.update("comparing with passing runs", nil)
	baselines, outage := passing()
	r := rr.report(baselines...)
	// With nothing to compare, a line that every run prints may be taken for the cause.
	if outage != nil && len(baselines) == 0 && r.Top() != nil {
		r.Unread = append(r.Unread, unread("the job's passing runs", outage))
	}
	return r, nil
}

// largeAtOnce bounds the large files that are read together: each has buffers of
// its own, and one archive alone keeps several cores busy.
const largeAtOnce = 3

// uploadTime is how long a build log may trail finished.json, which is uploaded beside it.
const uploadTime = time.Minute

// readOutline reads the two files that tell which steps failed, and meanwhile lists the rest.
func (rr *runReading) readOutline(ctx context.Context) (*prow.Artifacts, error) {
	var (
		artifacts                  *prow.Artifacts
		listErr, logErr, resultErr error
		wg                         sync.WaitGroup
	)
	wg.Go(func() { artifacts, listErr = rr.run.Artifacts(ctx) })
	wg.Go(func() { resultErr = readFile(ctx, rr.files, rr.source, prow.StepResults) })
	logErr = readFile(ctx, rr.files, rr.source, prow.BuildLog)
	wg.Wait()

	switch missing := errors.Is(logErr, fs.ErrNotExist); {
	case missing && rr.readsUnfinished(rr.run): // the log comes when the run ends
	case missing && mayStillUpload(rr.run):
		return nil, unfinished(rr.run)
	case missing:
		rr.files.Fail(prow.BuildLog, errors.New("the run has none"))
	case Temporary(logErr) && listErr != nil: // the whole bucket is unavailable
		return nil, fmt.Errorf("cannot read %s: %w", rr.run.Location(), logErr)
	case logErr != nil:
		rr.files.Fail(prow.BuildLog, logErr)
	}
	if resultErr != nil && !errors.Is(resultErr, fs.ErrNotExist) {
		rr.files.Fail(prow.StepResults, resultErr)
	}
	if listErr != nil {
		rr.files.Fail("the list of artifacts", listErr)
	}
	return artifacts, nil
}

func mayStillUpload(run *prow.Run) bool {
	justFailed := run.Result == report.Failure && time.Since(run.Finished).Abs() < uploadTime
	return run.Result == report.Pending || justFailed
}

func unfinished(run *prow.Run) error {
	if run.Started.IsZero() {
		return fmt.Errorf("the run %w; ask again when it has", ErrUnfinished)
	}
	started := run.Started.Format("15:04 MST on 2 Jan 2006")
	return fmt.Errorf("the run started at %s and %w; ask again when it has", started, ErrUnfinished)
}

func (rr *runReading) listUnread(unread []report.Unread) {
	for _, u := range unread {
		rr.Unread(u.What, u.Why)
		if u.Transient {
			rr.gaps.add(u.What)
		}
	}
}

// fetch reads files of the run, as many as its limit leaves room for.
func (rr *runReading) fetch(ctx context.Context, names []string, parallel int) {
	if room := rr.limits.RunFiles - rr.fetched; rr.run.Remote() && len(names) > room {
		rr.Unread(fmt.Sprintf("%d files, from %s on", len(names)-room, names[room]),
			fmt.Sprintf("at most %d are fetched from one run (limits.run_files)", rr.limits.RunFiles))
		names = names[:room]
	}
	rr.fetched += len(names)
	readFiles(ctx, rr.files, rr.source, names, parallel)
}

// parallel returns how many small files of a run are read at once.
func (p *Pipeline) parallel(run *prow.Run) int {
	if run.Remote() {
		return p.Config.GCS.Parallel
	}
	return runtime.GOMAXPROCS(0)
}

func (rr *runReading) report(passing ...*matchers.Baseline) *report.Report {
	r := clone(rr.judge(passing...))
	r.Input = cmp.Or(rr.run.URL, rr.run.Location())
	r.Restriction = rr.run.Restriction
	if rr.run.Result == report.Pending {
		r.Remarks = append(r.Remarks, "the run has no finished.json, so it may not have ended")
	}
	linkEvidence(r, rr.run.FileURL)
	return r
}
