package slackapp

import (
	"context"

	"github.com/slack-go/slack"

	"github.com/prow-lookout/lookout/bot/internal/outbox"
	"github.com/prow-lookout/lookout/bot/internal/slackpost"
	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/report"
)

// A replyTarget says where an answer goes, and to whom.
type replyTarget struct {
	Channel string `json:"channel"`
	// Thread is empty for a slash command, which leaves no message to reply to.
	Thread string `json:"thread,omitempty"`
	// User is who asked.
	User string `json:"user,omitempty"`
	// FromBot says that User is a bot.
	FromBot bool `json:"from_bot,omitempty"`
}

func (a *App) clearance(to replyTarget) report.Clearance {
	return a.Config.Audiences.Clearance(slackpost.To(to.Channel))
}

func (to replyTarget) post(key, body string) outbox.Post {
	return outbox.Post{To: slackpost.To(to.Channel), Thread: to.Thread, Key: key, Body: body, Asked: !to.FromBot}
}

// message renders d for Slack. Outside a thread, it adds who asked.
func (to replyTarget) message(d render.Doc) render.SlackMessage {
	m := d.Slack()
	if to.Thread == "" {
		m.Blocks = append(m.Blocks, slackpost.Byline("Asked by", to.User))
	}
	return m
}

// docPost returns a post that shows d and has no buttons.
func (to replyTarget) docPost(key string, d render.Doc) outbox.Post {
	return to.post(key, slackpost.Body(to.message(d)))
}

func sentence(spans ...render.Span) render.Doc {
	return render.Doc{{Kind: render.Sentence, Spans: spans}}
}

// postEphemeral shows a message to to.User alone. Slack keeps no record of such a
// message, so it cannot be posted exactly once and does not go through the outbox.
func (a *App) postEphemeral(ctx context.Context, to replyTarget, m render.SlackMessage) error {
	if a.DryRun {
		a.Logger.Info("dry run: not shown", "to", slackpost.To(to.Channel), "user", to.User, "text", m.Text)
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, err := a.Client.PostEphemeralContext(ctx, to.Channel, to.User,
		slack.MsgOptionTS(to.Thread), slack.MsgOptionText(m.Text, false), slack.MsgOptionBlocks(m.Blocks...))
	return queueError(err)
}
