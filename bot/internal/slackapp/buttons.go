package slackapp

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"github.com/prow-lookout/lookout/bot/internal/slackpost"
	"github.com/prow-lookout/lookout/fetchers/ref"
	"github.com/prow-lookout/lookout/internal/input"
	"github.com/prow-lookout/lookout/internal/output/render"
)

const (
	// formTimeout leaves time to acknowledge within Slack's three seconds.
	formTimeout = 2500 * time.Millisecond
	defaultMute = 7 * 24 * time.Hour
	maxMute     = 366 * 24 * time.Hour

	// The inputs of the forms. Each is both a block's id and its element's.
	isInput    = "is"
	isNotInput = "is-not"
	untilInput = "until"
)

// A buttonAction is a button that was pressed, with the answers to its form if it has one.
type buttonAction struct {
	replyTarget
	Kind slackpost.Action `json:"action"`
	// Post is the ts of the post that has the button.
	Post string `json:"post"`
	// Name is the user's name, which is recorded beside their id.
	Name string `json:"name,omitempty"`
	// Is and IsNot are the bugs that the user confirmed and ruled out. Until is the end of a mute.
	Is    string    `json:"is,omitempty"`
	IsNot []string  `json:"is_not,omitempty"`
	Until time.Time `json:"until,omitzero"`
	// Correction is what the user says of a wrong answer.
	Correction correction `json:"correction,omitzero"`
	// Note is the key of the post that an Undo button rewrites.
	Note string `json:"note,omitempty"`
}

// who names the person in the records.
func (action buttonAction) who() string {
	return strings.TrimSpace(action.Name + " (slack:" + action.User + ")")
}

// ephemeralTarget returns where the user will see an ephemeral message. For a button on a
// top-level post that is the channel: Slack hides the message in a thread that has no
// reply, and the user does not have the thread open anyway.
func (action buttonAction) ephemeralTarget() replyTarget {
	to := action.replyTarget
	if to.Thread == action.Post {
		to.Thread = ""
	}
	return to
}

// An interaction is the part of a "block_actions" or "view_submission" that matters here.
type interaction struct {
	Type    string `json:"type"`
	Trigger string `json:"trigger_id"`
	User    struct {
		ID   string `json:"id"`
		Name string `json:"username"`
	} `json:"user"`
	Container struct {
		Channel string `json:"channel_id"`
		Post    string `json:"message_ts"`
	} `json:"container"`
	Message struct {
		Thread string `json:"thread_ts"`
	} `json:"message"`
	Actions []struct {
		ID    slackpost.Action `json:"action_id"`
		Value string           `json:"value"`
	} `json:"actions"`
	View struct {
		Action string          `json:"private_metadata"`
		State  slack.ViewState `json:"state"`
	} `json:"view"`
}

// isButtonPress reports whether in is a press of a post's button that the bot must act on.
func (in interaction) isButtonPress() bool {
	if in.Type != "block_actions" || in.Container.Post == "" || len(in.Actions) == 0 {
		return false
	}
	return in.Actions[0].ID != slackpost.OpenLink
}

func (in interaction) buttonAction() buttonAction {
	return buttonAction{
		replyTarget: replyTarget{
			Channel: in.Container.Channel,
			Thread:  cmp.Or(in.Message.Thread, in.Container.Post),
			User:    in.User.ID,
		},
		Kind: in.Actions[0].ID,
		Post: in.Container.Post,
		Name: in.User.Name,
		Note: in.Actions[0].Value,
	}
}

// receiveInteraction queues a button's action. A button with a form opens the
// form instead, and its action is queued when the form is submitted.
func (a *App) receiveInteraction(ctx context.Context, payload []byte) (any, error) {
	var in interaction
	if err := decode(payload, &in); err != nil {
		return nil, err
	}
	var action buttonAction
	switch {
	case in.Type == "view_submission":
		if err := decode([]byte(in.View.Action), &action); err != nil {
			return nil, err
		}
		if field, problem := action.readForm(in.View.State, a.Queue.Now()); problem != "" {
			return slack.NewErrorsViewSubmissionResponse(map[string]string{field: problem}), nil
		}
	case in.isButtonPress():
		action = in.buttonAction()
		opened, err := a.openForm(ctx, action, in.Trigger)
		switch {
		case action.Kind == slackpost.Wrong && err != nil:
			a.Logger.Warn("the form for a correction did not open", "error", err)
		case action.Kind == slackpost.Wrong: // the vote counts even if the form is never submitted
		case opened || err != nil:
			return nil, err
		}
	default:
		return nil, nil
	}
	return nil, a.Intake.Update(ctx, func(tx *sql.Tx) error {
		_, err := a.actions.AddTx(ctx, tx, action.Channel+"/"+in.Trigger, action)
		return err
	})
}

// card returns what the buttons of a post act on, or nil if the post was forgotten.
func (a *App) card(ctx context.Context, action buttonAction) (*slackpost.Card, error) {
	body, err := a.Outbox.Body(ctx, slackpost.To(action.Channel), action.Post)
	card := slackpost.CardOf(body)
	// The channel may have lost its clearance since the post was made.
	if card == nil || !a.clearance(action.replyTarget).Allows(card.Restriction) {
		return nil, err
	}
	return card, nil
}

// openForm shows the form of a button that has one. This cannot be queued, because the trigger expires.
func (a *App) openForm(ctx context.Context, action buttonAction, trigger string) (opened bool, err error) {
	hasForm := slices.Contains([]slackpost.Action{slackpost.LinkBug, slackpost.Mute, slackpost.Wrong}, action.Kind)
	if !hasForm || a.DryRun {
		return false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, formTimeout)
	defer cancel()
	card, err := a.card(ctx, action)
	if card == nil || card.Cause == nil {
		return false, err
	}
	var title string
	var inputs []slack.Block
	switch action.Kind {
	case slackpost.Mute:
		title, inputs = "Mute this cause", muteInputs(a.Queue.Now())
	case slackpost.Wrong:
		title, inputs = "Correct this cause", correctionInputs(card)
		action.Kind = slackpost.Correct
		action.Correction.Of = card.Cause.Fingerprint
	default:
		title, inputs = "Which bug is it?", linkInputs(card)
	}
	encoded, err := json.Marshal(action)
	if err != nil {
		return false, err
	}
	heading := sentence(render.Bold(card.Cause.Title)).Slack().Blocks
	_, err = a.Client.OpenViewContext(ctx, trigger, slack.ModalViewRequest{
		Type:            slack.VTModal,
		CallbackID:      string(action.Kind),
		PrivateMetadata: string(encoded),
		Title:           label(title),
		Submit:          label("Save"),
		Blocks:          slack.Blocks{BlockSet: append(heading, inputs...)},
	})
	return true, err
}

func label(text string) *slack.TextBlockObject {
	return slack.NewTextBlockObject(slack.PlainTextType, text, false, false)
}

func linkInputs(card *slackpost.Card) []slack.Block {
	is := slack.NewInputBlock(isInput, label("It is this bug"), label("It will be shown whenever this cause is found."),
		slack.NewPlainTextInputBlockElement(label("A key or a link"), isInput))
	var options []*slack.OptionBlockObject
	for _, b := range first(card.Bugs, 10) {
		text := render.Clip(render.Clean(b.ID+" "+b.Title), optionWidth)
		options = append(options, slack.NewOptionBlockObject(b.ID, label(text), nil))
	}
	if len(options) == 0 {
		return []slack.Block{is}
	}
	isNot := slack.NewInputBlock(isNotInput, label("It is not"), label("These will no longer be shown for this cause."),
		slack.NewCheckboxGroupsBlockElement(isNotInput, options...))
	is.Optional, isNot.Optional = true, true
	return []slack.Block{is, isNot}
}

func muteInputs(now time.Time) []slack.Block {
	date := slack.NewDatePickerBlockElement(untilInput)
	date.InitialDate = now.Add(defaultMute).UTC().Format(time.DateOnly)
	return []slack.Block{slack.NewInputBlock(untilInput, label("Mute until"),
		label("To the end of that day in UTC, in every channel. I will still answer when asked."), date)}
}

// readForm copies a form's answers into action. If one is invalid, it returns that field's id and the problem.
func (action *buttonAction) readForm(state slack.ViewState, now time.Time) (field, problem string) {
	answer := func(field string) slack.BlockAction { return state.Values[field][field] }
	if action.Kind == slackpost.Correct {
		return wordsInput, action.Correction.read(answer(candidateInput).SelectedOption.Value, answer(wordsInput).Value)
	}
	if action.Kind == slackpost.Mute {
		day, err := time.Parse(time.DateOnly, answer(untilInput).SelectedDate)
		action.Until = day.AddDate(0, 0, 1)
		if err != nil || !action.Until.After(now) || action.Until.Sub(now) > maxMute {
			return untilInput, "Pick a day within the next year."
		}
		return "", ""
	}
	for _, option := range answer(isNotInput).SelectedOptions {
		action.IsNot = append(action.IsNot, option.Value)
	}
	action.Is = input.BugID(answer(isInput).Value)
	onlyRulesOut := action.Is == "" && len(action.IsNot) > 0
	if _, err := ref.ParseBug(action.Is); err != nil && !onlyRulesOut {
		return isInput, "Give a bug's link, or a key such as OCPBUGS-123, rhbz#123 or org/repo#123."
	}
	if slices.Contains(action.IsNot, action.Is) {
		return isInput, fmt.Sprintf("%s is also ticked below.", action.Is)
	}
	return "", ""
}
