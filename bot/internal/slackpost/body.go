// Package slackpost connects the outbox to Slack. It builds the body of a post
// and the buttons under an answer, and has the Destination that writes them.
package slackpost

import (
	"encoding/json"
	"slices"

	"github.com/slack-go/slack"

	"github.com/prow-lookout/lookout/bot/internal/outbox"
	"github.com/prow-lookout/lookout/fetchers/ref"
	"github.com/prow-lookout/lookout/internal/base/bugid"
	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/report"
)

// To returns the outbox's name for a channel, which is also its name as an audience.
func To(channel string) string { return "slack:" + channel }

// An Action is the id of a button. Buttons stay in channels for years, so the values never change.
type Action string

// The buttons.
const (
	Right          Action = "right"
	Wrong          Action = "wrong"
	Details        Action = "details"
	LinkBug        Action = "link"
	Mute           Action = "mute"
	FileBug        Action = "file"
	MakeSignature  Action = "signature"
	UndoLink       Action = "undo-link"
	Unmute         Action = "unmute"
	UndoCorrection Action = "undo-correction"
	// Correct is not a button, but the form that Wrong opens.
	Correct Action = "correct"
	// OpenLink is a button that only opens a URL. Slack still reports each press of it.
	OpenLink Action = "open"
)

// Button returns a button.
func Button(action Action, label, value string) *slack.ButtonBlockElement {
	text := slack.NewTextBlockObject(slack.PlainTextType, label, false, false)
	return slack.NewButtonBlockElement(string(action), value, text)
}

// A Card holds the data that a post's buttons act on. It is stored inside the
// post's body in the outbox, so it is wiped with the post. Slack never gets it.
type Card struct {
	// Subject is the run or the bug that was triaged. A paste has none.
	Subject     string             `json:"subject,omitempty"`
	About       []outbox.Subject   `json:"about,omitempty"`
	Restriction report.Restriction `json:"restriction,omitempty"`
	Cause       *report.Cause      `json:"cause,omitempty"`
	Run         *report.Run        `json:"run,omitempty"`
	Bugs        []report.Bug       `json:"bugs,omitempty"`
	// Detail is the body of the post that the Details button makes.
	Detail json.RawMessage `json:"detail,omitempty"`
	// Report and Frame are what an answer was made from, so that it can be made again. A note has neither.
	Report *report.Report `json:"report,omitempty"`
	Frame  Frame          `json:"frame,omitzero"`
	// Pending marks the placeholder of an answer.
	Pending bool `json:"pending,omitempty"`
}

// Body returns the outbox's body for a message.
func Body(m render.SlackMessage) string { return WithCard(m, nil) }

// Text returns the body for one sentence.
func Text(spans ...render.Span) string {
	return Body(render.Doc{{Kind: render.Sentence, Spans: spans}}.Slack())
}

func newCard(r *report.Report) *Card {
	card := &Card{About: outbox.About(r), Restriction: r.Restriction, Run: r.Run}
	if r.Run != nil {
		card.Subject = history.RunAnswerID(r.Run.Job, r.Run.BuildID)
	} else if b, err := ref.ParseBug(r.Input); err == nil {
		card.Subject = bugid.FromLocal(b.Tracker, b.ID)
	}
	if !showsSeveralCauses(r) { // with several, a button could not say which cause it means
		card.Cause = r.Top()
		card.Bugs = r.Bugs
	}
	if _, detail := render.Slack(r); detail != nil {
		card.Detail = json.RawMessage(Body(*detail))
	}
	return card
}

// buttons returns the buttons that c has the data for.
func (c *Card) buttons() []slack.BlockElement {
	var buttons []slack.BlockElement
	if c.Detail != nil {
		buttons = append(buttons, Button(Details, "Details", ""))
	}
	if c.Cause == nil {
		return buttons
	}
	corrected := c.Cause.Correction != nil
	if corrected { // votes are on what Lookout found
		buttons = append(buttons, Button(UndoCorrection, "Undo correction", ""))
	} else {
		buttons = append(buttons, Button(Right, "Right", ""))
	}
	buttons = append(buttons, Button(Wrong, "Wrong", ""))
	// Unrelated failures share a generic cause. It is not one bug, and muting it would silence them all.
	if !c.Cause.Generic {
		buttons = append(buttons, Button(LinkBug, "It is this bug…", ""), Button(Mute, "Known, mute until…", ""))
	}
	buttons = append(buttons, Button(FileBug, "File a bug", ""))
	if c.Cause.Signature == "" && !corrected {
		buttons = append(buttons, Button(MakeSignature, "Make a signature", ""))
	}
	return buttons
}

// showsSeveralCauses reports whether the summary of r and its linked reports names more than one cause.
func showsSeveralCauses(r *report.Report) bool {
	if r.Payload != nil { // its causes are corrected in the answers for their runs
		return true
	}
	if len(r.Linked) == 0 {
		return false
	}
	causes := min(1, len(render.Own(r).Causes))
	for _, o := range render.Outcomes(r) {
		if o.Cause != nil {
			causes++
		}
	}
	return causes > 1
}

// WithCard returns the body for a message with buttons that act on card.
func WithCard(m render.SlackMessage, card *Card, buttons ...slack.BlockElement) string {
	if len(buttons) > 0 {
		m.Blocks = append(slices.Clip(m.Blocks), slack.NewActionBlock("", buttons...))
	}
	data, err := json.Marshal(struct {
		render.SlackMessage
		Card *Card `json:"card,omitempty"`
	}{m, card})
	if err != nil {
		panic(err) // blocks and reports always encode
	}
	return string(data)
}

// CardOf returns the card in a body, or nil.
func CardOf(body string) *Card {
	var b struct {
		Card *Card `json:"card"`
	}
	if json.Unmarshal([]byte(body), &b) != nil {
		return nil
	}
	return b.Card
}
