package slackapp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout"
	"github.com/prow-lookout/lookout/bot/internal/outbox"
	"github.com/prow-lookout/lookout/bot/internal/queue"
	"github.com/prow-lookout/lookout/bot/internal/slackpost"
	"github.com/prow-lookout/lookout/fetchers/prow"
	"github.com/prow-lookout/lookout/fetchers/ref"
	"github.com/prow-lookout/lookout/internal/base/redact"
	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/internal/pipeline"
	"github.com/prow-lookout/lookout/report"
)

const (
	// maxRunTime is how long after its start an unfinished run is still waited for.
	maxRunTime = 24 * time.Hour
	// An unfinishedRuns run is checked less and less often, within these bounds.
	minRunCheck = 2 * time.Second
	maxRunCheck = time.Minute
)

// A task is the triage of one target, and the post that answers it.
type task struct {
	replyTarget
	target
	Key string `json:"key"`
	// LeftOut, if set, ends the post. It says which targets were over the limit for one message.
	LeftOut string `json:"left_out,omitempty"`
}

func (t task) lane() queue.Lane {
	if t.FromBot {
		return queue.Background
	}
	return queue.Asked
}

// about returns the runs and bugs that t links to.
func (t target) about() []outbox.Subject {
	var subjects []outbox.Subject
	for _, link := range t.links() {
		if run, err := ref.ParseRun(link); err == nil {
			subjects = append(subjects, outbox.Run(run.Job, run.BuildID))
		} else if bug, err := ref.ParseBug(link); err == nil {
			subjects = append(subjects, outbox.Bug(target{Bug: &bug}.name()))
		}
	}
	return subjects
}

// withLeftOut appends t.LeftOut to d.
func (t task) withLeftOut(d render.Doc) render.Doc {
	if t.LeftOut != "" {
		d.Add(render.Sentence, render.Plain(t.LeftOut))
	}
	return d
}

func (t task) finalPost(d render.Doc) outbox.Post {
	post := t.docPost(t.Key, t.withLeftOut(d))
	post.About = t.about()
	return post
}

// interimPost returns a placeholder, which never replaces a final post.
func (t task) interimPost(d render.Doc) outbox.Post {
	post := t.post(t.Key, slackpost.WithCard(t.message(t.withLeftOut(d)), &slackpost.Card{Pending: true}))
	post.About = t.about()
	post.Interim = true
	return post
}

// partialPost returns an answer that a better one will replace. It has no buttons.
func (t task) partialPost(r *report.Report, more ...render.Line) outbox.Post {
	post := t.interimPost(append(render.Summary(r), more...))
	post.About = append(post.About, outbox.About(r)...)
	return post
}

// waitingPost returns the post for a task with a run that is still going.
func (t task) waitingPost(r *report.Report) outbox.Post {
	if t.Run == nil {
		return t.partialPost(r, sentence(render.Plain("I will update this answer as the runs end."))...)
	}
	return t.interimPost(sentence(render.Plainf("%s is still running. I will answer here when it ends.", t.name())))
}

// answer triages what a person asked about. They get a reply whatever the outcome.
func (a *App) answer(ctx context.Context, req queue.Request[task]) error {
	t := req.Args
	r, err := a.triage(ctx, req, func(early *report.Report) {
		if req.Failures == 0 { // or each retry would edit the post twice
			_ = a.Outbox.Put(ctx, t.partialPost(early)) // the full answer follows either way
		}
	})
	snooze := a.snoozeIfRunning(req, r, err)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case snooze != nil:
		if err := a.Outbox.Put(ctx, t.waitingPost(r)); err != nil {
			return err
		}
		return snooze
	case errors.Is(err, pipeline.ErrCrashed):
		return queue.Permanent(err)
	case pipeline.Temporary(err), errors.Is(err, errDownload):
		if req.Failures >= 1 { // a single failure is not worth a post
			text := render.Plainf("I cannot read %s yet, and keep trying: %s", t.name(), redact.String(err.Error()))
			_ = a.Outbox.Put(ctx, t.interimPost(sentence(text))) // the task is retried either way
		}
		return a.retry(req, err)
	case err != nil:
		return a.Outbox.Put(ctx, t.finalPost(explainFailure(t.name(), err)))
	case a.worthRereading(req, r):
		post := t.partialPost(r, willUpdate()...)
		if quickRetriesSpent(req) { // people should not wait any longer for the buttons
			post = a.answerPost(t, r, willUpdate()...)
		}
		return cmp.Or(a.Outbox.Put(ctx, post), a.retry(req, errIncomplete))
	}
	return a.Outbox.Put(ctx, a.answerPost(t, r))
}

func (a *App) giveUpAnswer(ctx context.Context, req queue.Request[task], cause error) error {
	return a.Outbox.Put(ctx, req.Args.finalPost(explainFailure(req.Args.name(), cause)))
}

func explainFailure(what string, cause error) render.Doc {
	if errors.Is(cause, queue.ErrCrashed) || errors.Is(cause, pipeline.ErrCrashed) {
		return sentence(render.Plainf(
			"I crashed on %s, which is a bug in Lookout. It is set aside for my operators.", what))
	}
	return sentence(render.Plainf("I could not triage %s: %s", what, redact.String(cause.Error())))
}

// snoozeIfRunning returns a queue.Snooze if the outcome of a triage, r or err, shows a run
// that is still going. Otherwise it returns nil.
func (a *App) snoozeIfRunning(req queue.Request[task], r *report.Report, err error) error {
	now := a.Queue.Now()
	mayStillEnd := func(buildID string) bool {
		started := prow.StartOf(buildID)
		if started.IsZero() || started.After(req.Created) {
			started = req.Created
		}
		return now.Sub(started) <= maxRunTime
	}
	if !slices.ContainsFunc(req.Args.unfinishedRuns(r, err), mayStillEnd) {
		return nil
	}
	return queue.Snooze(min(max(now.Sub(req.Created)/4, minRunCheck), maxRunCheck))
}

// unfinishedRuns returns the build ids of the runs that were asked about and are still going.
func (t target) unfinishedRuns(r *report.Report, err error) (buildIDs []string) {
	if t.Run != nil && errors.Is(err, pipeline.ErrUnfinished) {
		return []string{t.Run.BuildID}
	}
	if err != nil {
		return nil
	}
	asked := t.about()
	for _, answer := range append([]*report.Report{r}, r.Linked...) {
		run := answer.Run
		if run == nil || run.Result != report.Pending {
			continue
		}
		if t.Run != nil || slices.Contains(asked, outbox.Run(run.Job, run.BuildID)) {
			buildIDs = append(buildIDs, run.BuildID)
		}
	}
	return buildIDs
}

// answerPost returns the final answer for r, with its buttons.
func (a *App) answerPost(t task, r *report.Report, more ...render.Line) outbox.Post {
	d := render.Doc(more)
	if pages := render.PageLinks(r, a.Config.Web); len(pages) > 0 {
		d.Add(render.Aside, pages...)
	}
	frame := slackpost.Frame{Below: t.withLeftOut(d)}
	if t.Thread == "" {
		frame.AskedBy = t.User
	}
	post := t.post(t.Key, slackpost.Answer(r, frame))
	post.About = append(t.about(), outbox.About(r)...)
	return post
}

// triage reports on a task's target. partial, if not nil, gets an early answer.
func (a *App) triage(
	ctx context.Context, req queue.Request[task], partial func(*report.Report),
) (*report.Report, error) {
	t := req.Args
	query := lookout.Request{Name: "your message", Clearance: a.clearance(t.replyTarget), Partial: partial}
	if len(t.Links) > 1 {
		query.ReuseSince = req.Created // while one run is awaited, the others are not read again
	}
	switch {
	case len(t.links()) > 0:
		query.Links = t.links()
	case t.File != nil:
		return a.triageUpload(ctx, t.File.ID, query)
	default:
		query.Content = strings.NewReader(t.Paste)
	}
	return a.Lookout.Do(ctx, query)
}

var errDownload = errors.New("the download from Slack failed")

// triageUpload streams a file from Slack through the pipeline.
func (a *App) triageUpload(ctx context.Context, id string, query lookout.Request) (*report.Report, error) {
	f, _, _, err := a.Client.GetFileInfoContext(ctx, id, 1, 1)
	switch code := slackpost.Refusal(err); {
	case code != "":
		return nil, fmt.Errorf("the download was refused (%s)", code)
	case err != nil:
		return nil, fmt.Errorf("%w: %w", errDownload, err)
	case f.IsExternal || f.URLPrivateDownload == "":
		return nil, errors.New("it is kept outside Slack, so upload the file itself")
	}
	reader, writer := io.Pipe()
	downloaded := make(chan error, 1)
	go func() {
		// The library sends the token to Slack's own hosts only.
		err := a.Client.GetFileContext(ctx, f.URLPrivateDownload, writer)
		downloaded <- err
		writer.CloseWithError(err)
	}()
	defer reader.Close() // ends the download if a limit ended the reading first
	query.Name = redact.String(f.Name)
	query.Content = reader
	r, err := a.Lookout.Do(ctx, query)
	select {
	case downloadErr := <-downloaded:
		if downloadErr != nil {
			return nil, fmt.Errorf("%w: %w", errDownload, downloadErr)
		}
	default:
	}
	return r, err
}
