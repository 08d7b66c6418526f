package bot

import (
	"context"
	"errors"

	"github.com/prow-lookout/lookout/bot/internal/githubpr"
	"github.com/prow-lookout/lookout/bot/internal/jirawatch"
	"github.com/prow-lookout/lookout/bot/internal/outbox"
	"github.com/prow-lookout/lookout/bot/internal/prowwatch"
	"github.com/prow-lookout/lookout/bot/internal/queue"
	"github.com/prow-lookout/lookout/bot/internal/slackapp"
	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/internal/record/history"
)

// forgetters has a line for each part of the bot that queues work or stores rows about a run or
// a bug. Its functions cancel that work and delete those rows. Posts need no line: the outbox
// finds them by Post.About. A part comes before those that it passes work to.
var forgetters = []struct {
	run func(ctx context.Context, db *store.DB, job, buildID string) error
	bug func(ctx context.Context, db *store.DB, id string) error
}{
	{run: slackapp.ForgetRun, bug: slackapp.ForgetBug},
	{run: prowwatch.ForgetRun},
	{run: githubpr.ForgetRun},
	{bug: jirawatch.ForgetBug},
}

// ForgetRun cancels the work on a run, wipes its record and the posts that show
// it, and returns their number. A bot on this database deletes them from their
// services, at once or when it next starts.
func ForgetRun(ctx context.Context, db *store.DB, job, buildID string) (posts int, err error) {
	for _, f := range forgetters {
		if f.run != nil {
			err = errors.Join(err, f.run(ctx, db, job, buildID))
		}
	}
	if err != nil {
		return 0, err
	}
	// Work may have recorded the run in the moments before it stopped.
	if _, err := history.Forget(ctx, db, job, buildID); err != nil {
		return 0, err
	}
	return forgetAnswers(ctx, db, outbox.Run(job, buildID))
}

// ForgetBug is ForgetRun for the work on a bug, and the posts that triage or name it.
func ForgetBug(ctx context.Context, db *store.DB, id string) (posts int, err error) {
	for _, f := range forgetters {
		if f.bug != nil {
			err = errors.Join(err, f.bug(ctx, db, id))
		}
	}
	if err != nil {
		return 0, err
	}
	return forgetAnswers(ctx, db, outbox.Bug(id))
}

// forgetAnswers wipes the posts, and the kept answers to pastes, that show a subject.
func forgetAnswers(ctx context.Context, db *store.DB, subject outbox.Subject) (posts int, err error) {
	if err := history.ForgetPastesAbout(ctx, db, string(subject)); err != nil {
		return 0, err
	}
	return outbox.New(db, queue.New(db, queue.Options{}), outbox.Options{}).Forget(ctx, subject)
}
