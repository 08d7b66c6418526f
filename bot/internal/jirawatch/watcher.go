// Package jirawatch gives each new Jira issue one comment with its likely cause
// and prior bugs, and edits it when the issue's text or links change. It finds
// issues by polling and by webhook, and writes nothing but that comment.
package jirawatch

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout"
	"github.com/prow-lookout/lookout/bot/internal/cursor"
	"github.com/prow-lookout/lookout/bot/internal/outbox"
	"github.com/prow-lookout/lookout/bot/internal/queue"
	"github.com/prow-lookout/lookout/bot/internal/webhook"
	"github.com/prow-lookout/lookout/fetchers/ref"
	"github.com/prow-lookout/lookout/fetchers/tracker"
	"github.com/prow-lookout/lookout/internal/base/config"
	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/internal/pipeline"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/report"
)

const (
	// maxIssueAge is how long after its creation an issue can get its first comment.
	maxIssueAge = 7 * 24 * time.Hour
	// pendingPause is how often a linked run that is still going is checked.
	pendingPause = 10 * time.Minute
	// minRereadPause spares Jira's rate limit: each reread fetches the issue and its attachments.
	minRereadPause = 30 * time.Second
	// outageAttempts outlasts two hours without Jira.
	outageAttempts = 240
	// retention is how long an issue is remembered after its last change.
	retention = 365 * 24 * time.Hour
)

const issueKind = "jira-issue"

// Deps are the watcher's dependencies.
type Deps struct {
	Config   *config.Config
	DB       *store.DB
	Queue    *queue.Queue
	Outbox   *outbox.Outbox
	Trackers *tracker.Trackers
	Lookout  *lookout.Lookout
	Logger   *slog.Logger
}

type watcher struct {
	Deps
	issues *queue.Kind[string] // the id is an issue's serial, and the argument its key
}

// New defines the watcher's work on the queue and the outbox, and returns the
// handler of /jira/webhook. Unless jira.comment is on, it does nothing.
func New(deps Deps) (http.Handler, error) {
	cfg := deps.Config.Jira
	if !cfg.Comment {
		return http.NotFoundHandler(), nil
	}
	secret, err := config.Secret("JIRA_WEBHOOK_SECRET")
	if err != nil {
		return nil, err
	}
	w := &watcher{Deps: deps}
	deps.Outbox.Register("jira", destination{deps.Trackers.Jira.Client, cfg.Visibility})
	w.issues = queue.Define(deps.Queue, queue.Spec[string]{
		Name:     issueKind,
		Lane:     queue.Background,
		Timeout:  pipeline.Timeout(deps.Config.Limits),
		Attempts: outageAttempts,
		Work:     w.updateComment,
	})
	deps.Queue.Every("jira-poll", cfg.Poll, w.poll)
	deps.Queue.Every("jira-prune", 24*time.Hour, w.prune)
	return webhook.Receiver[event]{
		Secret:   secret,
		Header:   "X-Hub-Signature",
		MaxBytes: deps.Config.Server.Requests.BodyBytes,
		Now:      deps.Queue.Now,
		Logger:   deps.Logger,
		Accept:   w.handleEvent,
	}, nil
}

// began returns when a project was first watched. Issues created before then get no comment.
func (w *watcher) began(ctx context.Context, project string) (time.Time, error) {
	return cursor.Get(ctx, w.DB, "jira.began."+project, w.Queue.Now())
}

func (w *watcher) prune(ctx context.Context) error {
	cutoff := w.Queue.Now().Add(-retention)
	_, err := w.DB.Writer.ExecContext(ctx, `DELETE FROM watch_issues WHERE changed < $1`, cutoff.Unix())
	return err
}

// ForgetBug cancels the triage of an issue that is queued or under way.
func ForgetBug(ctx context.Context, db *store.DB, key string) error {
	q := queue.New(db, queue.Options{})
	return queue.Cancel(ctx, q, issueKind, func(queued string) bool { return strings.EqualFold(queued, key) })
}

func projectOf(key string) string {
	project, _, _ := strings.Cut(key, "-")
	return project
}

// An issueState is what was last done about an issue. It is a row of watch_issues.
type issueState struct {
	project string // where the comment is, or "" if there is none
	hash    string // the contentHash that needs no more triage, or ""
}

// updateComment makes an issue's comment agree with the issue as it is now.
func (w *watcher) updateComment(ctx context.Context, req queue.Request[string]) error {
	bug, err := w.fetchIssue(ctx, req.Args)
	if err != nil || bug == nil {
		return err
	}
	last, err := w.loadState(ctx, bug.Serial)
	if err != nil {
		return err
	}
	began, err := w.began(ctx, projectOf(bug.ID))
	if err != nil {
		return err
	}
	isOld := bug.Created.Before(began) || w.Queue.Now().Sub(bug.Created) > maxIssueAge
	switch {
	case isOld && last.project == "":
		return nil
	case bug.CloneOf != "" || w.optedOut(bug):
		return w.setComment(ctx, bug, last, nil, "")
	case contentHash(bug) == last.hash:
		return nil
	}
	return w.triage(ctx, bug, last, req.Created)
}

func (w *watcher) clearance(bug *tracker.Bug) report.Clearance {
	return w.Config.Audiences.Clearance("jira:" + projectOf(bug.ID))
}

// fetchIssue returns the parts of an issue that its comment may draw on. It returns nil
// if the issue is gone, is not in a watched project, or is restricted beyond the project's clearance.
func (w *watcher) fetchIssue(ctx context.Context, key string) (*tracker.Bug, error) {
	bug, err := w.Trackers.Bug(ctx, key)
	switch {
	case errors.Is(err, tracker.ErrNotFound):
		return nil, nil
	case tracker.Final(err) && !errors.Is(err, tracker.ErrCredentials): // a token may be renewed
		return nil, queue.Permanent(err)
	case err != nil:
		return nil, err
	}
	clearance := w.clearance(bug)
	if !slices.Contains(w.Config.Jira.Projects, projectOf(bug.ID)) || !clearance.Allows(bug.Restriction) {
		return nil, nil
	}
	return withoutComments(bug.Cleared(clearance)), nil
}

// triage triages an issue and sets its comment. While the report is incomplete, it
// snoozes the request, until pipeline.RereadFor has passed since that was queued.
func (w *watcher) triage(ctx context.Context, bug *tracker.Bug, last issueState, queued time.Time) error {
	hash := contentHash(bug)
	r, err := w.Lookout.Do(ctx, lookout.Request{Bug: bug, Clearance: w.clearance(bug), ReuseSince: queued})
	if err != nil {
		return err
	}
	waited := w.Queue.Now().Sub(queued)
	pending := incomplete(r) && waited < pipeline.RereadFor
	_, interrupted := pipeline.Interrupted(r)
	// A comment that was deleted because of a temporary gap would come back as a second comment.
	keepComment := pending && last.project != ""
	if !useful(r) && !keepComment {
		r = nil
	}
	if !pending {
		return w.setComment(ctx, bug, last, r, hash)
	}
	if err := w.setComment(ctx, bug, last, r, ""); err != nil {
		return err
	}
	if interrupted {
		return queue.Snooze(max(pipeline.RereadPause(waited), minRereadPause))
	}
	return queue.Snooze(pendingPause)
}

func (w *watcher) loadState(ctx context.Context, serial string) (issueState, error) {
	var last issueState
	err := w.DB.Reader.QueryRowContext(ctx,
		`SELECT project, digest FROM watch_issues WHERE serial = $1`, serial).Scan(&last.project, &last.hash)
	if errors.Is(err, sql.ErrNoRows) {
		return issueState{}, nil
	}
	return last, err
}

func (w *watcher) optedOut(bug *tracker.Bug) bool {
	isOptOut := func(label string) bool { return strings.EqualFold(label, w.Config.Jira.OptOutLabel) }
	return slices.ContainsFunc(bug.Labels, isOptOut)
}

// withoutComments drops a bug's comments, but keeps the runs that they link to. Our comment is
// not edited when other comments change, so it must not quote one that may be hidden or deleted later.
func withoutComments(bug *tracker.Bug) *tracker.Bug {
	b := *bug
	b.Comments = nil
	b.Links = nil
	for _, run := range ref.Runs(bug.Text()) {
		b.Links = append(b.Links, run.String())
	}
	return &b
}

// contentHash is a hash of the parts of an issue that its comment is made from.
func contentHash(bug *tracker.Bug) string {
	h := sha256.New()
	fmt.Fprintf(h, "%q %q %q %q", bug.ID, bug.Title, bug.Body, bug.Links)
	for _, a := range bug.Attachments {
		fmt.Fprint(h, " ", a.ID)
	}
	return hex.EncodeToString(h.Sum(nil)[:16])
}

// incomplete reports whether a linked run is still going, or a service did not answer.
func incomplete(r *report.Report) bool {
	isPending := r.Run != nil && r.Run.Result == report.Pending
	return isPending || history.HasTransientGap(r) || slices.ContainsFunc(r.Linked, incomplete)
}

// useful reports whether r tells the reporter something that they did not write.
func useful(r *report.Report) bool {
	isPrior := func(b report.Bug) bool { return b.Relation != report.Similar && b.Relation != report.Clone }
	return hasUsefulCause(r) || isInRecordedRuns(r) ||
		slices.ContainsFunc(r.Bugs, isPrior) || slices.ContainsFunc(r.Linked, useful)
}

// isInRecordedRuns reports whether recorded runs hold the text of an issue, or failed a test that it names.
func isInRecordedRuns(r *report.Report) bool {
	hasHistory := len(r.FailedTests) > 0 && r.FailedTests[0].History != nil
	return hasHistory || len(r.NamedTests) > 0 || r.SeenText != nil
}

func hasUsefulCause(r *report.Report) bool {
	top := r.Top()
	switch {
	case top == nil:
		return false
	case r.Run != nil:
		return top.Confidence != report.Low
	default: // the cause is from the issue's own text or attachments
		return !top.Generic && (top.Confidence != report.Low || r.Seen != nil)
	}
}

// setComment gives an issue the comment for r, or none if r is nil, and stores the issue's new state.
func (w *watcher) setComment(
	ctx context.Context, bug *tracker.Bug, last issueState, r *report.Report, hash string,
) error {
	key := "issue:" + bug.Serial
	project := ""
	if r != nil {
		project = projectOf(bug.ID)
	}
	if last.project != "" && last.project != project { // the comment is not wanted, or the issue has moved
		if err := w.Outbox.Retract(ctx, "jira:"+last.project, key); err != nil {
			return err
		}
	}
	return w.DB.Update(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `
			INSERT INTO watch_issues (serial, project, digest, changed) VALUES ($1, $2, $3, $4)
			ON CONFLICT (serial) DO UPDATE
			SET project = excluded.project, digest = excluded.digest, changed = excluded.changed`,
			bug.Serial, project, hash, w.Queue.Now().Unix())
		if err != nil || r == nil {
			return err
		}
		return w.Outbox.PutTx(ctx, tx, outbox.Post{
			To:     "jira:" + project,
			Key:    key,
			Thread: bug.ID,
			Body:   w.comment(r).Jira(),
			About:  append(outbox.About(r), outbox.Bug(bug.ID)),
		})
	})
}

// comment returns the summary and the prior bugs in full, which is what an assignee needs.
func (w *watcher) comment(r *report.Report) render.Doc {
	d := render.Summary(r)
	namesIssue := r.Run == nil
	if len(r.Linked) > 0 {
		namesIssue = render.Own(r).Top() != nil
	}
	if namesIssue {
		d = d[1:] // the headline would only name the issue that the comment is on
	}
	d = append(d, render.PriorBugs(r)...)
	spans := render.PageLinks(r, w.Config.Web)
	if len(spans) > 0 {
		spans = append(spans, render.Plain(". "))
	}
	if label := w.Config.Jira.OptOutLabel; label != "" {
		spans = append(spans, render.Plain("The label "+label+" removes this comment."))
	}
	if len(spans) > 0 {
		d.Add(render.Aside, spans...)
	}
	return d
}
