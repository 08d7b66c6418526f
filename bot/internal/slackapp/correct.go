package slackapp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/slack-go/slack"

	"github.com/prow-lookout/lookout/bot/internal/outbox"
	"github.com/prow-lookout/lookout/bot/internal/slackpost"
	"github.com/prow-lookout/lookout/internal/base/redact"
	"github.com/prow-lookout/lookout/internal/bugs"
	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/report"
)

const (
	// The inputs of the form that Wrong opens.
	candidateInput = "candidate"
	wordsInput     = "words"
	// noCandidate is the value of the last radio button. Slack has no other way to take a choice back.
	noCandidate = "none"

	maxWords = 200 // characters
	// Block Kit's limits, less the last radio button.
	maxCandidates = 9
	optionWidth   = 75
)

// A correction is the answers to the form that Wrong opens. With neither Chosen nor Words,
// the person does not know the cause.
type correction struct {
	// Of is the fingerprint of the cause that the form showed.
	Of string `json:"of"`
	// Chosen is the fingerprint of one of the candidates.
	Chosen string `json:"chosen,omitempty"`
	// Words are redacted.
	Words string `json:"words,omitempty"`
}

// candidates returns the findings of r that a person may choose instead of its first cause, best first.
func candidates(r *report.Report) []report.Cause {
	r = render.WithoutChosen(r)
	offered := map[string]bool{"": true, r.Top().Fingerprint: true}
	var list []report.Cause
	for _, c := range slices.Concat(r.Causes[1:], r.Symptoms, r.Notes) {
		if !offered[c.Fingerprint] && len(list) < maxCandidates {
			offered[c.Fingerprint] = true
			list = append(list, c)
		}
	}
	return list
}

func correctionInputs(card *slackpost.Card) []slack.Block {
	shownTo := "in every channel, on the pages, and in comments on Jira and GitHub"
	if card.Restriction != "" {
		shownTo = fmt.Sprintf("but only to those who may see %s", card.Restriction)
	}
	hint := "I will show this with your name whenever this failure is found, " + shownTo +
		". If you do not know the cause, save the form empty."
	field := slack.NewPlainTextInputBlockElement(label("A few words"), wordsInput).WithMaxLength(maxWords)
	words := slack.NewInputBlock(wordsInput, label("In your own words"), label(hint), field).WithOptional(true)

	var options []*slack.OptionBlockObject
	for _, c := range candidates(card.Source()) {
		options = append(options, candidateOption(c))
	}
	if len(options) == 0 {
		return []slack.Block{words}
	}
	options = append(options, slack.NewOptionBlockObject(noCandidate, label("None of these"), nil))
	radio := slack.NewRadioButtonsBlockElement(candidateInput, options...)
	return []slack.Block{slack.NewInputBlock(candidateInput, label("The cause is"), nil, radio).WithOptional(true), words}
}

// candidateOption returns a radio button with a finding's title, and below it the start of its quote.
func candidateOption(c report.Cause) *slack.OptionBlockObject {
	fit := func(text string) string { return render.Clip(render.Clean(text), optionWidth) }
	option := slack.NewOptionBlockObject(c.Fingerprint, label(cmp.Or(fit(c.Title), "Untitled")), nil)
	if len(c.Evidence) > 0 && fit(c.Evidence[0].Text) != "" {
		option.Description = label(fit(c.Evidence[0].Text))
	}
	return option
}

// read copies the form's answers into c, and returns what is wrong with the words, if anything.
func (c *correction) read(chosen, words string) (problem string) {
	if chosen != noCandidate {
		c.Chosen = chosen
	}
	c.Words = redact.String(render.Clean(words))
	switch {
	case utf8.RuneCountInString(words) > maxWords:
		return fmt.Sprintf("Use at most %d characters.", maxWords)
	case c.Chosen != "" && c.Words != "":
		return "Choose a finding or write your own words. To keep the words, choose “None of these”."
	}
	return ""
}

// correct stores a person's correction, and edits the answer.
func (a *App) correct(ctx context.Context, action buttonAction, card *slackpost.Card) error {
	source := *card.Source()
	source.Restriction = card.Restriction // the person has read all of the answer
	form := action.Correction
	cause := report.Cause{Title: form.Words}
	if form.Chosen != "" {
		all := slices.Concat(source.Causes[1:], source.Symptoms, source.Notes)
		if i := slices.IndexFunc(all, func(c report.Cause) bool { return c.Fingerprint == form.Chosen }); i >= 0 {
			cause = all[i]
		}
	}
	if form.Of != card.Cause.Fingerprint || form.Chosen != cause.Fingerprint {
		return a.tellUser(ctx, action, "The answer changed while the form was open. Press Wrong again to correct it.")
	}
	err := a.History.AddCorrection(ctx, &source, history.Correction{
		Post:     action.Channel + "/" + action.Post,
		AnswerID: card.Subject,
		By:       cmp.Or(action.Name, action.User),
		Cause:    cause,
	})
	if err != nil {
		return err
	}
	if err := a.refreshAnswer(ctx, action.Channel, action.Post); err != nil {
		return err
	}
	return a.tellUser(ctx, action, "Thank you: I have edited the answer. Your correction holds for later runs too.")
}

// undoCorrection deletes the correction that an answer shows. It edits that answer, and the one
// on which the correction was made.
func (a *App) undoCorrection(ctx context.Context, action buttonAction, card *slackpost.Card) error {
	shown := card.Cause.Correction
	if shown == nil {
		return nil // pressed twice
	}
	origin, err := a.History.UndoCorrection(ctx, shown)
	if errors.Is(err, history.ErrNotFound) { // it was undone or replaced on another answer
		return a.refreshAnswer(ctx, action.Channel, action.Post)
	}
	if err != nil {
		return err
	}
	channel, post, _ := strings.Cut(origin, "/")
	key := fmt.Sprintf("uncorrect/%d", shown.At.UnixNano())
	// The note does not repeat the words, which may have been undone for what they said.
	note := sentence(render.Plainf("Undone: the correction by %s.", shown.By))
	return errors.Join(
		a.refreshAnswer(ctx, channel, post),
		a.refreshAnswer(ctx, action.Channel, action.Post),
		a.postNote(ctx, action, key, note, &slackpost.Card{About: card.About}),
	)
}

// refreshAnswer edits an answer so that it shows the correction that is now in force, with that cause's bugs.
func (a *App) refreshAnswer(ctx context.Context, channel, post string) error {
	to := replyTarget{Channel: channel}
	card, err := a.card(ctx, buttonAction{replyTarget: to, Post: post})
	if card == nil || card.Cause == nil {
		return err
	}
	r := card.Whole()
	if err := a.History.Recorrect(ctx, r, a.clearance(to)); err != nil {
		return err
	}
	isAskedAbout := func(b report.Bug) bool { return b.ID == r.Input || slices.Contains(b.Clones, r.Input) }
	for _, part := range append([]*report.Report{r}, r.Linked...) {
		if err := a.Bugs.Annotate(ctx, part, bugs.Subject{}, a.clearance(to)); err != nil {
			return err
		}
		part.Bugs = slices.DeleteFunc(part.Bugs, isAskedAbout)
	}
	return a.Outbox.Edit(ctx, slackpost.To(channel), post, slackpost.Answer(r, card.Frame), outbox.About(r))
}
