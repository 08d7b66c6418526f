package slackapp

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/bot/internal/outbox"
	"github.com/prow-lookout/lookout/bot/internal/slackpost"
	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/report"
)

// maxQuestionWords is the length beyond which a word such as "retry" no longer shows what a message asks.
const maxQuestionWords = 15

var (
	asksWhichPR = regexp.MustCompile(
		`(?i)\b(prs?|pull requests?|revert|suspects?|culprit|(which|what) (change|commit)[ds]?|(who|what) broke)\b`)
	asksRetry = regexp.MustCompile(`(?i)\b(re-?try|re-?run(ning)?|re-?test|retrying|(run|try) (\w+ )?again)\b`)
	asksSeen  = regexp.MustCompile(
		`(?i)\b(seen|happen(ed)? before|how often|since when|(this|it|that) (new|known)|known (issue|bug)` +
			`|flak[ey]|regression)\b`)
)

// isFollowUp reports whether m is a person's remark in a thread, and neither a command nor something to triage.
func (a *App) isFollowUp(m message) bool {
	word, rest := m.command()
	isBareMention := strings.Trim(m.Text, ":, ") == ""
	switch {
	case !m.InThread || m.FromBot || isBareMention:
		return false
	case word == "search" || word == "digest" || (word == "help" && rest == ""):
		return false
	case a.isSeenCommand(m):
		return false
	}
	return len(a.targets(m.content)) == 0
}

// handleFollowUp answers a follow-up from the latest answer in its thread. If the thread has none,
// the message asks for one.
func (a *App) handleFollowUp(ctx context.Context, m message) error {
	card, err := a.latestAnswer(ctx, m.replyTarget)
	if err != nil {
		return err
	}
	if card == nil {
		return a.handleTriageRequest(ctx, m)
	}
	if card.Pending {
		d := sentence(render.Plain("I am still working on that, and will edit my answer above."))
		return a.Outbox.Put(ctx, m.followUpPost(d, nil))
	}
	d, err := a.answerFollowUp(ctx, m, card.Report)
	if err != nil {
		return err
	}
	return a.Outbox.Put(ctx, m.followUpPost(d, outbox.About(card.Report)))
}

func (m message) followUpPost(d render.Doc, about []outbox.Subject) outbox.Post {
	post := m.docPost(m.answerKey(0), d)
	post.About = about
	post.Interim = true // so that an edit of the message never replaces a whole answer by a part
	return post
}

// latestAnswer returns the card of the last answer or placeholder in a thread, or nil.
func (a *App) latestAnswer(ctx context.Context, to replyTarget) (*slackpost.Card, error) {
	bodies, err := a.Outbox.ThreadBodies(ctx, slackpost.To(to.Channel), to.Thread)
	for _, body := range bodies {
		card := slackpost.CardOf(body)
		isAnswer := card != nil && (card.Pending || card.Report != nil)
		if isAnswer && a.clearance(to).Allows(card.Restriction) {
			return card, nil
		}
	}
	return nil, err
}

// answerFollowUp returns the parts of r that m asks for, or else a line on what can be asked.
func (a *App) answerFollowUp(ctx context.Context, m message, r *report.Report) (render.Doc, error) {
	asks := func(topic *regexp.Regexp) bool {
		return len(strings.Fields(m.Text)) <= maxQuestionWords && topic.MatchString(m.Text)
	}
	if !slices.ContainsFunc([]*regexp.Regexp{asksWhichPR, asksRetry, asksSeen}, asks) {
		return sentence(render.Plain(strings.TrimSpace(explainBadLink(m.Links) + " " + whatCanFollow))), nil
	}
	audience := a.clearance(m.replyTarget)
	if err := a.History.Recorrect(ctx, r, audience); err != nil {
		return nil, err
	}
	var d render.Doc
	parts := partsByCause(r)
	for _, part := range parts {
		if len(parts) > 1 {
			d.Add(render.Heading, render.Plain(render.Clip(part.Top().Title, 150)))
		}
		past, err := a.lookUpPast(ctx, part, audience)
		if err != nil {
			return nil, err
		}
		if asks(asksWhichPR) {
			if len(part.Suspects) == 0 { // a route's post, or an answer since corrected, was made without them
				a.Lookout.Pipeline().FillSuspects(ctx, part, audience)
			}
			d = append(d, whichPR(part, past.change)...)
		}
		if asks(asksRetry) {
			d = append(d, shouldRetry(part)...)
		}
		if asks(asksSeen) {
			d = append(d, seenBefore(part, past)...)
		}
	}
	return d, nil
}

const whatCanFollow = "In this thread I can only answer “which PR?”, “retry?” and “seen before?”, " +
	"or read another link or error."

// partsByCause returns a report for each cause that the answer for r shows, or r itself if it has no links.
func partsByCause(r *report.Report) []*report.Report {
	const most = 4
	if len(r.Linked) == 0 || r.Payload != nil {
		return []*report.Report{r}
	}
	var parts []*report.Report
	if own := render.Own(r); own.Top() != nil {
		parts = append(parts, own)
	}
	for _, o := range render.Outcomes(r) {
		if o.Cause != nil {
			parts = append(parts, o.Reports[0])
		}
	}
	if len(parts) == 0 {
		return []*report.Report{r}
	}
	return first(parts, most)
}
