package slackapp

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"github.com/prow-lookout/lookout/bot/internal/outbox"
	"github.com/prow-lookout/lookout/bot/internal/queue"
	"github.com/prow-lookout/lookout/bot/internal/slackpost"
	"github.com/prow-lookout/lookout/internal/base/redact"
	"github.com/prow-lookout/lookout/internal/bugs"
	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/matchers"
	"github.com/prow-lookout/lookout/report"
)

// handleAction carries out the action of a button.
func (a *App) handleAction(ctx context.Context, req queue.Request[buttonAction]) error {
	action := req.Args
	card, err := a.card(ctx, action)
	switch {
	case err != nil:
		return err
	case card == nil || card.Pending || (card.Cause == nil && action.Kind != slackpost.Details):
		action.Thread = "" // the answer may have been its thread's only reply
		return a.tellUser(ctx, action, "I no longer have that answer. Ask me again for a new one.")
	}
	return a.carryOut(ctx, req, card)
}

// carryOut does what a button says with the card of its post.
func (a *App) carryOut(ctx context.Context, req queue.Request[buttonAction], card *slackpost.Card) error {
	action := req.Args
	switch action.Kind {
	case slackpost.Details:
		return a.Outbox.Put(ctx, action.followUp("details/"+action.Post, string(card.Detail), card))
	case slackpost.Right, slackpost.Wrong:
		return a.vote(ctx, action, card)
	case slackpost.Correct:
		return a.correct(ctx, action, card)
	case slackpost.UndoCorrection:
		return a.undoCorrection(ctx, action, card)
	case slackpost.LinkBug:
		return a.link(ctx, action, card, "link/"+req.ID)
	case slackpost.UndoLink:
		return a.undoLink(ctx, action, card)
	case slackpost.Mute:
		return a.mute(ctx, action, card, "mute/"+req.ID)
	case slackpost.Unmute:
		if err := a.History.Unmute(ctx, card.Cause.Fingerprint); err != nil {
			return err
		}
		return a.postNote(ctx, action, action.Note, sentence(render.Plain("No longer muted: "+card.Cause.Title)), card)
	case slackpost.FileBug:
		return a.offerBugForm(ctx, action, card)
	case slackpost.MakeSignature:
		return a.draftSignature(ctx, action, card)
	}
	return nil
}

func (a *App) giveUpAction(ctx context.Context, req queue.Request[buttonAction], cause error) error {
	// This may fail too, since the cause may be that Slack is down.
	_ = a.tellUser(ctx, req.Args, "That did not work: "+redact.String(cause.Error()))
	return nil
}

// tellUser shows text only to the user who pressed the button.
func (a *App) tellUser(ctx context.Context, action buttonAction, text string) error {
	return a.postEphemeral(ctx, action.ephemeralTarget(), sentence(render.Plain(text)).Slack())
}

// followUp returns a post that is retracted together with the one that card belongs to.
func (action buttonAction) followUp(key, body string, card *slackpost.Card) outbox.Post {
	post := action.post(key, body)
	post.About = card.About
	return post
}

// postNote tells the thread what someone changed, with the button that undoes it, if any.
func (a *App) postNote(
	ctx context.Context, action buttonAction, key string, d render.Doc, card *slackpost.Card, undo ...slack.BlockElement,
) error {
	m := d.Slack()
	m.Blocks = append(m.Blocks, slackpost.Byline("By", action.User))
	card.Detail, card.Report, card.Frame = nil, nil, slackpost.Frame{}
	return a.Outbox.Put(ctx, action.followUp(key, slackpost.WithCard(m, card, undo...), card))
}

func (a *App) vote(ctx context.Context, action buttonAction, card *slackpost.Card) error {
	if card.Cause.Correction != nil {
		return nil // it is the correction that is called wrong, and not what Lookout found
	}
	v := history.Vote{
		AnswerID:    card.Subject,
		Voter:       action.who(),
		Cause:       *card.Cause,
		Right:       action.Kind == slackpost.Right,
		Restriction: card.Restriction,
	}
	if v.AnswerID == "" {
		v.AnswerID = slackpost.To(action.Channel) + "/" + action.Post
	}
	if err := a.History.Vote(ctx, v); err != nil {
		return err
	}
	if v.Right {
		return a.tellUser(ctx, action, "Thank you: counted as right.")
	}
	return a.tellUser(ctx, action,
		"Thank you: counted as wrong. If it is a prior bug that is wrong, rule it out with “It is this bug…”.")
}

// link records which bug a cause is and is not, and posts a note under key.
func (a *App) link(ctx context.Context, action buttonAction, card *slackpost.Card, key string) error {
	var d render.Doc
	card.Bugs = nil // the note's card lists what its Undo takes back
	if action.Is != "" {
		bug, err := a.Bugs.Get(ctx, action.Is, a.clearance(action.replyTarget))
		if errors.Is(err, bugs.ErrNotFound) { // it may have been filed a minute ago
			bug = report.Bug{ID: action.Is, URL: a.Trackers.Link(action.Is)}
		} else if err != nil {
			return err
		}
		if err := a.Bugs.Confirm(ctx, *card.Cause, bug.ID, action.who()); err != nil {
			return err
		}
		prefix := []render.Span{render.Plain("From now on, this cause is ")}
		d.Add(render.Sentence, append(prefix, describeBug(bug)...)...)
		card.Bugs = append(card.Bugs, bug)
	}
	for _, id := range action.IsNot {
		if err := a.Bugs.Reject(ctx, *card.Cause, id, action.who()); err != nil {
			return err
		}
		card.Bugs = append(card.Bugs, report.Bug{ID: id})
	}
	if len(action.IsNot) > 0 {
		d.Add(render.Sentence, render.Plainf("I will no longer show %s for this cause.", strings.Join(action.IsNot, ", ")))
	}
	card.About = append(card.About, outbox.About(&report.Report{Bugs: card.Bugs})...)
	return a.postNote(ctx, action, key, d, card, slackpost.Button(slackpost.UndoLink, "Undo", key))
}

func (a *App) undoLink(ctx context.Context, action buttonAction, card *slackpost.Card) error {
	var ids []string
	for _, bug := range card.Bugs {
		err := a.Bugs.Undo(ctx, *card.Cause, bug.ID, action.who())
		if err != nil && !errors.Is(err, bugs.ErrNothingToUndo) {
			return err
		}
		ids = append(ids, bug.ID)
	}
	if len(ids) == 0 {
		return nil // pressed twice
	}
	card.Bugs = nil
	d := sentence(render.Plainf("Undone: what was said of this cause and %s.", strings.Join(ids, ", ")))
	return a.postNote(ctx, action, action.Note, d, card)
}

func (a *App) mute(ctx context.Context, action buttonAction, card *slackpost.Card, key string) error {
	if err := a.History.Mute(ctx, *card.Cause, history.Mute{By: action.who(), Until: action.Until}); err != nil {
		return err
	}
	lastDay := action.Until.Add(-time.Second).UTC().Format("2 Jan 2006")
	d := sentence(render.Plainf("Muted until the end of %s (UTC): %s", lastDay, card.Cause.Title))
	return a.postNote(ctx, action, key, d, card, slackpost.Button(slackpost.Unmute, "Undo", key))
}

// draftSignature proposes a signature, and says how many recorded runs it would have matched.
func (a *App) draftSignature(ctx context.Context, action buttonAction, card *slackpost.Card) error {
	yaml, pattern := matchers.Draft(*card.Cause)
	compiled, err := regexp.Compile(pattern)
	if pattern == "" || err != nil {
		return a.tellUser(ctx, action, "This failure has too little text of its own to make a signature from.")
	}
	matches, err := a.History.WouldMatch(ctx, compiled, a.clearance(action.replyTarget))
	if err != nil {
		return err
	}
	record := fmt.Sprintf("It matches what I kept of %d of the last %s, and %d of %s.",
		matches.Failed, render.Count(matches.OfFailed, "failing run"),
		matches.Passed, render.Count(matches.OfPassed, "passing run"))
	m := sentence(render.Plain("A draft of a signature. " + record)).Slack()
	// Rich text is shown as it is, so the YAML can be copied, and nothing in it is markup.
	m.Blocks = append(m.Blocks, slack.NewRichTextBlock("", &slack.RichTextPreformatted{
		Type:     slack.RTEPreformatted,
		Elements: []slack.RichTextSectionElement{slack.NewRichTextSectionTextElement(yaml, nil)},
	}))
	var next render.Doc
	next.Add(render.Aside, render.Plain("Edit it, try it on whole logs with lookout signatures try, "+
		"and save it in the bot's signatures folder. No restart is needed."))
	m.Blocks = append(m.Blocks, next.Slack().Blocks...)
	return a.Outbox.Put(ctx, action.followUp("signature/"+action.Post, slackpost.Body(m), card))
}
