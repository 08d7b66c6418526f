package releasewatch

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/prow-lookout/lookout/bot/internal/outbox"
	"github.com/prow-lookout/lookout/bot/internal/queue"
	"github.com/prow-lookout/lookout/bot/internal/slackpost"
	"github.com/prow-lookout/lookout/internal/base/config"
	"github.com/prow-lookout/lookout/internal/base/payloadtag"
	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/internal/payload/source"
	"github.com/prow-lookout/lookout/internal/pipeline"
	"github.com/prow-lookout/lookout/report"
)

const (
	// heldAttempts is how often an answer with a transient gap is made again before it is
	// shown. That takes two minutes, in which the controller can make a changelog.
	heldAttempts = 8
	// minRereadPause is the shortest pause between the attempts after those.
	minRereadPause = time.Minute
)

// An update triages a payload, and makes its message in a channel agree.
type update struct {
	Channel string         `json:"channel"`
	Tag     payloadtag.Tag `json:"tag"`
	// Phase is what the poll saw.
	Phase string `json:"phase"`
	// Opened is when the payload was found to need a message.
	Opened time.Time `json:"opened"`
}

// key names the update's post in its channel.
func (u update) key() string { return "payload:" + u.Tag.Stream + "/" + u.Tag.Name }

func (w *watcher) update(ctx context.Context, req queue.Request[update]) error {
	u := req.Args
	to := slackpost.To(u.Channel)
	shown, isPosted, err := w.Outbox.Stored(ctx, to, u.key())
	if err != nil || !w.isWanted(u, shown, isPosted) {
		return err
	}
	r, err := w.Pipeline.Payload(ctx, u.Tag, pipeline.Options{Clearance: w.Config.Audiences.Clearance(to)})
	if err != nil {
		return err
	}
	gap, hasGap := pipeline.Interrupted(r)
	// An answer with a gap is shown once, or the wording of each attempt's errors would be an edit.
	if !hasGap || req.Failures == heldAttempts {
		if err := w.show(ctx, u, r, shown); err != nil {
			return err
		}
	}
	waited := w.Queue.Now().Sub(req.Created)
	switch {
	case !hasGap:
		return nil
	case req.Failures <= heldAttempts:
		return fmt.Errorf("%s was not read: %s", gap.What, gap.Why)
	case waited < pipeline.RereadFor:
		return queue.Snooze(max(pipeline.RereadPause(waited), minRereadPause))
	}
	w.Logger.Warn("a payload's answer stays incomplete", "payload", u.Tag.Name, "what", gap.What, "why", gap.Why)
	return nil
}

// isWanted reports whether an update may still have something to say. shown is the body of its post.
func (w *watcher) isWanted(u update, shown string, isPosted bool) bool {
	if !slices.Contains(w.Config.Releases.Watch, config.StreamRoute{Stream: u.Tag.Stream, Channel: u.Channel}) {
		return false
	}
	if !isPosted {
		return w.Queue.Now().Sub(u.Opened) <= maxNewsAge
	}
	card := slackpost.CardOf(shown)
	if card == nil { // the message was deleted, or a run in it was forgotten and must not be read again
		return false
	}
	return !isSettled(card.Report, u.Phase)
}

// isSettled reports whether an answer has the payload's verdict, and says that nothing is left to do.
func isSettled(r *report.Report, phase string) bool {
	p := r.Payload
	_, hasGap := pipeline.Interrupted(r)
	hasVerdict := p.Phase == phase && phase != source.PhaseReady && p.PendingJobs == 0
	return hasVerdict && p.Advice == report.NoAction && !hasGap
}

// show posts an answer, or edits the post whose body is shown.
func (w *watcher) show(ctx context.Context, u update, r *report.Report, shown string) error {
	hasFailed := r.Verdict == report.Failed && r.Payload.Phase != source.PhaseAccepted
	if shown == "" && !hasFailed {
		return nil
	}
	var frame slackpost.Frame
	if page := w.Config.Web.PayloadURL(u.Tag); page != "" {
		frame.Below.Add(render.Aside, render.FullReportLink(page))
	}
	body := slackpost.Answer(r, frame)
	if slackpost.LookAlike(body, shown) {
		return nil
	}
	return w.Outbox.Put(ctx, outbox.Post{To: slackpost.To(u.Channel), Key: u.key(), Body: body, About: outbox.About(r)})
}
