package slackapp

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slack-go/slack"

	"github.com/prow-lookout/lookout/bot/internal/queue"
	"github.com/prow-lookout/lookout/bot/internal/slackpost"
	"github.com/prow-lookout/lookout/fetchers/ref"
	"github.com/prow-lookout/lookout/internal/base/redact"
	"github.com/prow-lookout/lookout/internal/input"
	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/matchers"
)

// answerKey names the nth answer to a message. An edit of the message edits its answers.
func (m message) answerKey(n int) string { return fmt.Sprintf("%s/%d", m.Key, n) }

// handleMessage works out what a message asks for, and answers it or queues its triage.
func (a *App) handleMessage(ctx context.Context, req queue.Request[message]) (err error) {
	m := req.Args
	if m.Watched {
		return a.handleWatched(ctx, m)
	}
	if m.Thread == "" { // a slash command
		m.Channel, err = a.commandChannel(ctx, m.replyTarget)
		if err != nil {
			return queueError(err)
		}
	}
	if !m.RefusedUntil.IsZero() {
		return a.refuse(ctx, m)
	}
	m.Files, err = a.describeFiles(ctx, m.Files)
	if err != nil {
		return queueError(err)
	}
	if m.FromBot && m.InThread && len(m.namedTargets(nil)) == 0 {
		// A bot may reply to each of our answers, so it gets one answer in a thread, which is edited.
		m.Key = "bot/" + m.Thread
	}
	return a.handleCommand(ctx, m)
}

// handleCommand answers a follow-up or a command. Any other message asks for a triage.
func (a *App) handleCommand(ctx context.Context, m message) error {
	word, rest := m.command()
	switch {
	case a.isFollowUp(m):
		return a.handleFollowUp(ctx, m)
	case word == "search":
		return a.search(ctx, m, rest)
	case a.isSeenCommand(m):
		return a.seen(ctx, m, rest)
	case word == "digest":
		return a.digest(ctx, m, rest)
	case word == "help" && rest == "" && len(m.Files) == 0:
		return a.offerHelp(ctx, m, "")
	}
	return a.handleTriageRequest(ctx, m)
}

// handleTriageRequest queues the triage of a message's targets. If it has none, it tries the
// first message of the thread, and then takes a text of three lines or more for a paste.
func (a *App) handleTriageRequest(ctx context.Context, m message) error {
	targets := a.targets(m.content)
	if len(targets) == 0 && m.InThread {
		first, err := a.firstInThread(ctx, m.replyTarget)
		if code := slackpost.Refusal(err); code != "" {
			reason := "Slack would not show me this thread's first message (" + code + "), so give me its link."
			return a.offerHelp(ctx, m, reason)
		}
		if err != nil {
			return queueError(err)
		}
		targets = a.targets(first)
	}
	if len(targets) == 0 && strings.Count(m.Text, "\n") >= 2 {
		targets = []target{{Paste: m.Text}}
	}
	if len(targets) == 0 {
		return a.offerHelp(ctx, m, explainBadLink(m.Links))
	}
	return a.queueTriage(ctx, m, targets)
}

// targets returns what there is to triage in c.
func (a *App) targets(c content) []target {
	targets := c.namedTargets(a.Config.Jira.Projects)
	if slices.ContainsFunc(targets, func(t target) bool { return t.Bug == nil && t.File == nil }) {
		return targets // the text is about those runs
	}
	quotesFailure := len(matchers.Findings(a.Signatures.Catalogue(), c.Text)) > 0
	fenced := strings.Contains(c.Text, "```")
	isPaste := fenced || quotesFailure
	if payloads := input.Payloads(c.Links, c.Text); len(payloads) > 0 && len(targets) == 0 && !c.isLog(quotesFailure) {
		return payloadsIn(payloads)
	}
	if len(targets) > 0 {
		// Beside a file or a bug's key both are needed, or "why did KEY-1 fail?" would be a paste.
		isPaste = fenced && quotesFailure
	}
	if isPaste {
		// A fence may share a line with the first and the last line of what it holds.
		targets = append(targets, target{Paste: strings.ReplaceAll(c.Text, "```", "\n") + "\n"})
	}
	return targets
}

// explainBadLink explains why the first of the links cannot be triaged.
func explainBadLink(links []string) string {
	if len(links) == 0 {
		return ""
	}
	_, err := ref.ParseRun(links[0])
	return fmt.Sprintf("That is %v.", err)
}

// queueTriage posts "Looking at…" and queues the triage, in one transaction. All the
// links among the targets share one task, and each file or paste has its own.
func (a *App) queueTriage(ctx context.Context, m message, targets []target) error {
	var leftOut string
	if limit := a.Config.Server.Requests.Links; len(targets) > limit {
		leftOut = fmt.Sprintf(
			"I take %d links or files from one message, and this one has %d. Ask again for the rest, from %s on.",
			limit, len(targets), targets[limit].name())
		targets = targets[:limit]
	}
	targets = joinLinks(targets)
	return a.DB.Update(ctx, func(tx *sql.Tx) error {
		for i, what := range targets {
			t := task{replyTarget: m.replyTarget, target: what, Key: m.answerKey(i)}
			if i == len(targets)-1 {
				t.LeftOut = leftOut
			}
			placeholder := t.interimPost(sentence(render.Plainf("Looking at %s…", t.name())))
			if err := a.Outbox.PutTx(ctx, tx, placeholder); err != nil {
				return err
			}
			if err := a.answers.RequeueTx(ctx, tx, m.Channel+"/"+t.Key, t); err != nil {
				return err
			}
		}
		return nil
	})
}

// refuse tells the author of a message that they have reached requests.per_user.
func (a *App) refuse(ctx context.Context, m message) error {
	if m.FromBot {
		a.Logger.Warn("a bot is past requests.per_user, and is ignored", "bot", m.User, "until", m.RefusedUntil)
		return nil
	}
	if !m.InThread {
		m.Thread = "" // Slack hides an ephemeral message in a thread that has no reply
	}
	text := render.Plainf("You have made %d requests this hour, which is my limit. Ask again after %s.",
		a.Config.Server.Requests.PerUser, m.RefusedUntil.UTC().Format("15:04 MST"))
	return a.postEphemeral(ctx, m.replyTarget, sentence(text).Slack())
}

func (a *App) giveUpMessage(ctx context.Context, r queue.Request[message], cause error) error {
	if m := r.Args; !m.Watched && m.RefusedUntil.IsZero() {
		post := m.docPost(m.answerKey(0), explainFailure("your message", cause))
		post.Interim = true // so that a retry's "looking…" replaces it
		return a.Outbox.Put(ctx, post)
	}
	return nil
}

// commandChannel returns where to answer a slash command: in its channel if the bot is
// known to be a member, and otherwise in the asker's direct messages.
func (a *App) commandChannel(ctx context.Context, to replyTarget) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	channel, err := a.Client.GetConversationInfoContext(ctx, &slack.GetConversationInfoInput{ChannelID: to.Channel})
	switch code := slackpost.Refusal(err); {
	case err == nil && (channel.IsMember || channel.IsIM), a.DryRun:
		return to.Channel, nil
	case err != nil && code == "":
		return "", err
	}
	direct := &slack.OpenConversationParameters{Users: []string{to.User}}
	channel, _, _, err = a.Client.OpenConversationContext(ctx, direct)
	switch {
	case slackpost.Refusal(err) == "missing_scope": // the channel is all that is left to try
		return to.Channel, nil
	case err != nil:
		return "", err
	case channel == nil:
		return "", errors.New("conversations.open named no channel")
	}
	return channel.ID, nil
}

// firstInThread returns the content of the message that starts a thread.
func (a *App) firstInThread(ctx context.Context, to replyTarget) (content, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	messages, _, _, err := a.Client.GetConversationRepliesContext(ctx,
		&slack.GetConversationRepliesParameters{ChannelID: to.Channel, Timestamp: to.Thread, Limit: 1})
	if err != nil || len(messages) == 0 {
		return content{}, err
	}
	// A round trip through JSON turns the library's message into our own type.
	var event messageEvent
	encoded, err := json.Marshal(messages[0])
	if err == nil {
		err = json.Unmarshal(encoded, &event)
	}
	if err != nil {
		return content{}, err
	}
	c := event.content()
	c.Text = redact.String(c.Text)
	c.Files, err = a.describeFiles(ctx, c.Files)
	return c, err
}

// describeFiles looks up the files that came as stubs, and drops those that turn
// out to be media. A file that Slack refuses to describe is kept, so that the asker is told why.
func (a *App) describeFiles(ctx context.Context, files []file) ([]file, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	for i, f := range files {
		if !f.isStub() {
			continue
		}
		info, _, _, err := a.Client.GetFileInfoContext(ctx, f.ID, 1, 1)
		if err == nil {
			files[i].Name, files[i].Type = info.Name, info.Mimetype
		} else if slackpost.Refusal(err) == "" {
			return nil, err
		}
	}
	return withoutMedia(files), nil
}
