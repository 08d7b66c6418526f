package slackpost

import (
	"slices"

	"github.com/slack-go/slack"

	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/report"
)

// A Frame is what an answer shows around the summary of its report.
type Frame struct {
	Above render.Doc `json:"above,omitempty"`
	Below render.Doc `json:"below,omitempty"`
	// AskedBy is the id of the user who asked, for an answer that is not under their question.
	AskedBy string `json:"asked_by,omitempty"`
}

// Answer returns the body for a message that sums up r, with the buttons for r under it.
func Answer(r *report.Report, frame Frame) string {
	m := slices.Concat(frame.Above, render.Summary(r), frame.Below).Slack()
	if frame.AskedBy != "" {
		m.Blocks = append(m.Blocks, Byline("Asked by", frame.AskedBy))
	}
	card := newCard(r)
	card.Report = withoutContext(r)
	card.Frame = frame
	return WithCard(m, card, card.buttons()...)
}

// Byline names a user who has just acted. It is the only place where Lookout mentions a person.
func Byline(prefix, user string) slack.Block {
	text := prefix + " <@" + render.EscapeSlack(user) + ">"
	return slack.NewContextBlock("", slack.NewTextBlockObject(slack.MarkdownType, text, false, true))
}

// withoutContext returns a copy of r without the bulk that Slack never shows: the
// lines around quotes, and the messages of tests.
func withoutContext(r *report.Report) *report.Report {
	small := *r
	for _, list := range []*[]report.Cause{&small.Causes, &small.Symptoms, &small.Notes} {
		*list = slices.Clone(*list)
		for i := range *list {
			cause := &(*list)[i]
			cause.Evidence = slices.Clone(cause.Evidence)
			for j := range cause.Evidence {
				cause.Evidence[j].Before, cause.Evidence[j].After = nil, nil
			}
		}
	}
	for _, list := range []*[]report.Test{&small.FailedTests, &small.FlakyTests} {
		*list = slices.Clone(*list)
		for i := range *list {
			(*list)[i].Message = ""
		}
	}
	small.Linked = nil
	for _, linked := range r.Linked {
		small.Linked = append(small.Linked, withoutContext(linked))
	}
	return &small
}

// Whole returns the report of c's answer. An older release stored none, so for its answers
// Whole makes one from the cause, the run and the bugs.
func (c *Card) Whole() *report.Report {
	if c.Report != nil {
		return c.Report
	}
	r := &report.Report{Verdict: report.Failed, Run: c.Run, Bugs: c.Bugs, Restriction: c.Restriction}
	if c.Cause != nil {
		r.Causes = []report.Cause{*c.Cause}
	}
	return r
}

// Source returns the report in which c's cause was found: the whole one, or that of one of its links.
func (c *Card) Source() *report.Report {
	whole := c.Whole()
	for _, linked := range whole.Linked {
		if c.Cause != nil && linked.Top() != nil && linked.Top().Fingerprint == c.Cause.Fingerprint {
			return linked
		}
	}
	return whole
}
