// Package forget purges a run or a bug from the history, the bug index, the
// bot's queue and its posts.
package forget

import (
	"context"
	"regexp"
	"strings"

	"github.com/prow-lookout/lookout/bot"
	"github.com/prow-lookout/lookout/fetchers/ref"
	"github.com/prow-lookout/lookout/internal/input"
	"github.com/prow-lookout/lookout/internal/pipeline"
)

// A Result says what was purged.
type Result struct {
	// Name says what it was, as in "run JOB/BUILD_ID" or "bug ID".
	Name string
	// Stored reports whether the history or the index had it.
	Stored bool
	// Posts is the number of posts that the bot will delete.
	Posts int
}

// pastePage matches the address of the answer to a paste.
var pastePage = regexp.MustCompile(`(?:^|/)pastes/([A-Z2-7]{26,})(?:[?#]|$)`)

// Purge purges the run, the bug or the answer to a paste that an argument names. A run is
// named by a link, by its folder or as JOB/BUILD_ID. Any other word is taken for a bug.
//
// The stored record goes before the posts, so that no new post can be made from it.
func Purge(ctx context.Context, p *pipeline.Pipeline, arg string) (Result, error) {
	if m := pastePage.FindStringSubmatch(arg); m != nil {
		stored, err := p.History.ForgetPaste(ctx, m[1])
		return Result{Name: "the answer to that paste", Stored: stored}, err
	}
	switch parsed := input.Parse(arg); parsed.Kind {
	case input.Folder:
		run, release, err := p.Storage().OpenFolder(ctx, arg)
		if err != nil {
			return Result{}, err
		}
		release()
		return forgetRun(ctx, p, run.Job, run.BuildID)
	case input.Run:
		return forgetRun(ctx, p, parsed.Run.Job, parsed.Run.BuildID)
	}
	if job, id, _ := strings.Cut(strings.Trim(arg, "/ "), "/"); ref.IsBuildID(id) {
		return forgetRun(ctx, p, job, id)
	}
	id := input.BugID(arg)
	if _, err := ref.ParseRun(arg); err != nil && strings.Contains(id, "://") {
		return Result{}, err // it says what is wrong with the link
	}
	return forgetBug(ctx, p, id)
}

func forgetRun(ctx context.Context, p *pipeline.Pipeline, job, buildID string) (Result, error) {
	stored, err := p.History.Forget(ctx, job, buildID)
	if err != nil {
		return Result{}, err
	}
	posts, err := bot.ForgetRun(ctx, p.DB, job, buildID)
	return Result{Name: "run " + job + "/" + buildID, Stored: stored, Posts: posts}, err
}

func forgetBug(ctx context.Context, p *pipeline.Pipeline, id string) (Result, error) {
	stored, err := p.Bugs.Forget(ctx, id)
	if err != nil {
		return Result{}, err
	}
	if err := p.History.ForgetVotes(ctx, id); err != nil {
		return Result{}, err
	}
	posts, err := bot.ForgetBug(ctx, p.DB, id)
	return Result{Name: "bug " + id, Stored: stored, Posts: posts}, err
}
