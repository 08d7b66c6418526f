// Package backfill records past runs from a bucket or a folder.
package backfill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/prow-lookout/lookout/fetchers/prow"
	"github.com/prow-lookout/lookout/fetchers/ref"
	"github.com/prow-lookout/lookout/internal/base/config"
	"github.com/prow-lookout/lookout/internal/pipeline"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/report"
)

// giveUpAfter is how many runs in a row may be unreadable before the problem is assumed to be the source.
const giveUpAfter = 50

// A Backfill is one pass over past runs. The history is its only state, so
// running it again resumes it.
type Backfill struct {
	Pipeline *pipeline.Pipeline
	History  *history.History
	Source   *prow.Results
	Jobs     *regexp.Regexp
	// Since leaves out the runs that started before it, unless it is zero.
	Since time.Time
	// Again also reads the runs that are already recorded in full.
	Again    bool
	Parallel int
	// Progress is called with the counts after each run, and Problem with the error
	// for each job or run that cannot be read. Calls do not overlap.
	Progress func(Counts)
	Problem  func(error)

	mu           sync.Mutex
	counts       Counts
	errorsInARow int
}

// Counts says what became of the runs.
type Counts struct {
	Jobs, Listed int
	// Recorded counts the runs that were read now, Failed the failures among them,
	// and Known the runs that were recorded before.
	Recorded, Failed, Known int
	Unfinished, TooOld      int
	// Kept runs have a record that is more complete than what can be read now.
	Kept int
	// Incomplete runs were read only in part, because of an outage, a refusal or limits.time.
	Incomplete int
	// Unread counts the runs that could not be read, and Unlisted the jobs.
	Unread, Unlisted int
}

// Done returns how many of the listed runs have been dealt with.
func (c Counts) Done() int {
	return c.Recorded + c.Known + c.Unfinished + c.TooOld + c.Kept + c.Incomplete + c.Unread
}

// A task is a run to read.
type task struct {
	ref.Run
	// index is the run's position in its job, newest first.
	index int64
	// firstTooOld is the lowest index known to be too old. The job's tasks share it.
	firstTooOld *atomic.Int64
}

// Run records the runs, newest first. On an error it still returns the counts so far.
func (b *Backfill) Run(ctx context.Context) (Counts, error) {
	tasks, err := b.list(ctx)
	if err != nil {
		return b.counts, err
	}
	g, working := errgroup.WithContext(ctx)
	g.SetLimit(b.Parallel)
	for _, t := range tasks {
		if working.Err() != nil {
			break
		}
		g.Go(func() error {
			outcome, err := b.read(working, t)
			if working.Err() != nil && err != nil {
				return nil
			}
			return b.count(t, outcome, err)
		})
	}
	err = cmp.Or(g.Wait(), ctx.Err())
	return b.counts, err
}

func (b *Backfill) list(ctx context.Context) ([]task, error) {
	jobs, err := b.Source.Jobs(ctx, config.JobPrefix(b.Jobs.String()))
	if err != nil {
		return nil, err
	}
	jobs = slices.DeleteFunc(jobs, func(job string) bool { return !b.Jobs.MatchString(job) })
	b.counts.Jobs = len(jobs)
	var (
		tasks []task
		g     errgroup.Group
	)
	g.SetLimit(b.Parallel)
	for _, job := range jobs {
		g.Go(func() error {
			runs, err := b.Source.Runs(ctx, job, b.Since)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			b.mu.Lock()
			defer b.mu.Unlock()
			if err != nil {
				b.counts.Unlisted++
				b.Problem(fmt.Errorf("%s: %w", job, err))
			}
			firstTooOld := new(atomic.Int64)
			firstTooOld.Store(int64(len(runs)))
			for i, run := range runs {
				tasks = append(tasks, task{run, int64(i), firstTooOld})
			}
			b.counts.Listed = len(tasks)
			b.Progress(b.counts)
			return nil
		})
	}
	err = g.Wait()
	slices.SortFunc(tasks, func(a, b task) int {
		return cmp.Or(cmp.Compare(a.index, b.index), cmp.Compare(a.Job, b.Job))
	})
	return tasks, err
}

// read deals with one run, and returns how that changes the counts. An incomplete run has an error too.
func (b *Backfill) read(ctx context.Context, t task) (Counts, error) {
	if t.index >= t.firstTooOld.Load() {
		return Counts{TooOld: 1}, nil
	}
	if !b.Again {
		if known, err := b.History.Complete(ctx, t.Job, t.BuildID); err != nil || known {
			return Counts{Known: 1}, err
		}
	}
	run, err := b.Source.Open(ctx, t.Run)
	switch {
	case err != nil:
		return Counts{}, err
	case run.Result == report.Pending:
		return Counts{Unfinished: 1}, nil
	case b.tooOld(run):
		// Where build ids are plain counters, only this tells where to stop.
		t.firstTooOld.Store(min(t.index, t.firstTooOld.Load()))
		return Counts{TooOld: 1}, nil
	}
	return b.record(ctx, run)
}

// record triages a finished run, which records it, and returns how that changes the counts.
func (b *Backfill) record(ctx context.Context, run *prow.Run) (Counts, error) {
	r, err := b.Pipeline.TriageRun(ctx, run, pipeline.Options{RecordOnly: true})
	if err != nil {
		return Counts{}, err
	}
	if known, err := b.History.Recorded(ctx, r.Run.Job, r.Run.BuildID); err != nil || !known {
		return Counts{}, cmp.Or(err, errors.New("not recorded, since nothing says how it ended"))
	}
	if gap, found := history.OpenGap(r); found {
		return b.countGap(ctx, r, gap)
	}
	if slices.Contains(r.Remarks, pipeline.LessComplete) {
		return Counts{Kept: 1}, nil
	}
	if r.Run.Result == report.Failure || r.Run.Result == report.Errored {
		return Counts{Recorded: 1, Failed: 1}, nil
	}
	return Counts{Recorded: 1}, nil
}

// countGap is the outcome of a reading with a gap. A refusal or the time limit is no
// problem if the run already has a complete record, but an outage always is.
func (b *Backfill) countGap(ctx context.Context, r *report.Report, gap report.Unread) (Counts, error) {
	complete, err := b.History.Complete(ctx, r.Run.Job, r.Run.BuildID)
	switch {
	case err != nil:
		return Counts{}, err
	case complete && !gap.Transient:
		return Counts{Kept: 1}, nil
	}
	return Counts{Incomplete: 1}, fmt.Errorf("read only in part: %s: %s", gap.What, gap.Why)
}

func (b *Backfill) tooOld(run *prow.Run) bool {
	when := cmp.Or(run.Started, run.Finished)
	return !when.IsZero() && when.Before(b.Since)
}

func (b *Backfill) count(t task, outcome Counts, err error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer func() { b.Progress(b.counts) }()
	if err != nil {
		if outcome.Incomplete > 0 {
			b.counts.Incomplete++
		} else {
			b.counts.Unread++
		}
		b.Problem(fmt.Errorf("%s/%s: %w", t.Job, t.BuildID, err))
		b.errorsInARow++
		if b.errorsInARow >= giveUpAfter && pipeline.Temporary(err) {
			return fmt.Errorf("gave up after %d runs in a row could not be read", giveUpAfter)
		}
		return nil
	}
	b.errorsInARow = 0
	b.counts.Recorded += outcome.Recorded
	b.counts.Failed += outcome.Failed
	b.counts.Known += outcome.Known
	b.counts.Kept += outcome.Kept
	b.counts.Unfinished += outcome.Unfinished
	b.counts.TooOld += outcome.TooOld
	return nil
}
