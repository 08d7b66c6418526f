package prowwatch

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/prow-lookout/lookout/bot/internal/queue"
	"github.com/prow-lookout/lookout/fetchers/ref"
	"github.com/prow-lookout/lookout/internal/pipeline"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/report"
)

const (
	sweepEvery = 10 * time.Minute
	// maxSwept bounds the runs that one sweep queues. A backfill during an outage
	// leaves many incomplete records, and they must not hold up new runs.
	maxSwept = 200
	// minRereadPause is the shortest pause between two readings of a run. Nobody is waiting for them.
	minRereadPause = 30 * time.Second
)

// An incompleteRun is a run whose record is incomplete.
type incompleteRun struct {
	Run ref.Run `json:"run"`
	// Followed says that the OnRecorded functions saw the incomplete record, and must see the complete one.
	Followed bool `json:"followed,omitempty"`
}

// sweep queues the runs with incomplete records to be read again, including
// those that a command or another part of the bot recorded.
func (w *Watcher) sweep(ctx context.Context) error {
	since := w.deps.Queue.Now().Add(-pipeline.RereadFor)
	links, err := w.deps.History.IncompleteSince(ctx, since, maxSwept)
	if err != nil {
		return err
	}
	for _, link := range links {
		run, err := ref.ParseRun(link)
		if err != nil {
			continue // the run was read from a local folder
		}
		if _, err := w.rereads.Add(ctx, run.Key(), incompleteRun{Run: run}); err != nil {
			return err
		}
	}
	return nil
}

// reread reads a run until its record is complete, and then corrects what was posted about it.
func (w *Watcher) reread(ctx context.Context, req queue.Request[incompleteRun]) error {
	r, err := w.completeRecord(ctx, req.Args.Run)
	waited := w.deps.Queue.Now().Sub(req.Created)
	hasGap := pipeline.Temporary(err) || (err == nil && history.HasTransientGap(r))
	switch {
	case hasGap && waited < pipeline.RereadFor:
		return queue.Snooze(max(pipeline.RereadPause(waited), minRereadPause))
	case errors.Is(err, history.ErrNotFound): // the run was forgotten
		return nil
	case hasGap, isUnavailable(err):
		w.deps.Logger.Warn("a run's record stays incomplete", "run", req.ID, "error", err)
		return nil
	case err != nil:
		return err
	}
	if err := w.correctAlerts(ctx, r.Run); err != nil || !req.Args.Followed {
		return err
	}
	return w.notifyRecorded(ctx, r.Run)
}

// completeRecord returns a recorded run's report. If the record is incomplete, it reads the run again.
func (w *Watcher) completeRecord(ctx context.Context, run ref.Run) (*report.Report, error) {
	clearance := report.Clearance{w.deps.Pipeline.Storage().Restriction(run.Bucket)}
	r, err := w.deps.History.Report(ctx, run.Job, run.BuildID, clearance)
	if err != nil || !history.HasTransientGap(r) {
		return r, err
	}
	return w.deps.Pipeline.Run(ctx, run, pipeline.Options{RecordOnly: true})
}

// correctAlerts makes the threads that show a run agree with its record.
func (w *Watcher) correctAlerts(ctx context.Context, run *report.Run) error {
	alerts, err := w.selectAlerts(ctx, `job = $1 AND build_id = $2`, run.Job, run.BuildID)
	if err != nil {
		return err
	}
	for _, a := range alerts {
		if err := w.regroup(ctx, a); err != nil {
			return err
		}
		if err := w.rewriteThread(ctx, a.group.Channel, a.thread); err != nil {
			return err
		}
	}
	return nil
}

// regroup gives an alert the cause that its run has now. The alert moves to the thread of
// the new cause, unless it opened a thread, which it keeps, or its notice got a reply.
func (w *Watcher) regroup(ctx context.Context, a alert) error {
	r, err := w.reportFor(ctx, a.group.Channel, a.job, a.buildID)
	if err != nil || r == nil {
		return err
	}
	g := groupOf(a.group.Channel, r)
	if g == a.group {
		return nil
	}
	if a.thread != a.key() && a.thread != repliedTo {
		a.thread = ""
		a.shownAt = 0
	}
	return w.deps.DB.Update(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `
			UPDATE watch_alerts SET cause = $1, thread = $2, shown = $3
			WHERE channel = $4 AND job = $5 AND build_id = $6`,
			g.Cause, a.thread, a.shownAt, a.group.Channel, a.job, a.buildID)
		if err != nil {
			return err
		}
		return w.threads.RequeueTx(ctx, tx, g.id(), g)
	})
}

// rewriteThread edits a thread's posts to show its first run as it is recorded now,
// with the runs that still share that run's cause.
func (w *Watcher) rewriteThread(ctx context.Context, channel, thread string) error {
	members, err := w.selectAlerts(ctx, `channel = $1 AND thread = $2`, channel, thread)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(members, func(a alert) bool { return a.key() == thread })
	if i < 0 {
		return nil
	}
	first := members[i]
	r, err := w.headReport(ctx, channel, first.job, first.buildID)
	if err != nil || r == nil {
		return err
	}
	others := slices.DeleteFunc(members, func(a alert) bool { return a == first || a.group != first.group })
	for _, p := range w.threadPosts(first.group, r, append([]alert{first}, others...)) {
		if err := w.deps.Outbox.Put(ctx, p); err != nil {
			return err
		}
	}
	return nil
}
