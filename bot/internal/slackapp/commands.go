package slackapp

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/bot/internal/digests"
	"github.com/prow-lookout/lookout/bot/internal/outbox"
	"github.com/prow-lookout/lookout/internal/base/config"
	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/internal/record/digest"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/report"
)

const searchResults = 8

func help() render.Doc {
	d := sentence(render.Plain("I name the likely cause of a CI failure, and its prior bugs. " +
		"Mention me, message me or use /lookout with:"))
	d.Add(render.Item, render.Plain("links to Prow runs, or to Jira, Bugzilla or GitHub issues"))
	d.Add(render.Item, render.Plain("a pasted error, or an uploaded log or must-gather"))
	d.Add(render.Item, render.Plain("nothing, in a thread: I read its first message"))
	d.Add(render.Item, render.Plain("“which PR?”, “retry?” or “seen before?”, in a thread where I have answered"))
	d.Add(render.Item, render.Bold("seen"),
		render.Plain(" and a piece of an error or of a test's name, to find the runs that have it"))
	d.Add(render.Item, render.Bold("search"), render.Plain(" and some words, to find bugs"))
	d.Add(render.Item, render.Bold("digest"),
		render.Plain(" for the last day's upgrade failures, or with a pattern of job names, or with yesterday"))
	return d
}

// offerHelp answers with the help text, after the reason if there is one.
func (a *App) offerHelp(ctx context.Context, m message, reason string) error {
	if m.FromBot { // the other bot may reply, and the two would loop until a budget is spent
		return nil
	}
	d := help()
	if reason != "" {
		d = append(sentence(render.Plain(reason)), d...)
	}
	post := m.docPost(m.answerKey(0), d)
	post.Interim = true // so that it is replaced if the message is edited into a request
	return a.Outbox.Put(ctx, post)
}

func (a *App) search(ctx context.Context, m message, words string) error {
	if words == "" {
		return a.offerHelp(ctx, m, "Say what to search for.")
	}
	found, err := a.Bugs.GoodMatches(ctx, words, searchResults, a.clearance(m.replyTarget))
	if err != nil {
		return err
	}
	status, err := a.Bugs.Status(ctx)
	if err != nil {
		return err
	}
	words = render.Clip(words, 100)
	d := sentence(render.Plainf("Bugs that match “%s”:", words))
	if status.Bugs == 0 {
		d = sentence(render.Plain("My bug index is empty. " +
			"An operator fills it by configuring a tracker, or with lookout bugs import."))
	} else if len(found) == 0 {
		d = sentence(render.Plainf("No bug matches “%s” well. Try fewer words, or the error's own.", words))
	}
	for _, b := range found {
		d.Add(render.Item, describeBug(b)...)
	}
	post := m.docPost(m.answerKey(0), d)
	post.About = outbox.About(&report.Report{Bugs: found})
	return a.Outbox.Put(ctx, post)
}

func describeBug(b report.Bug) []render.Span {
	spans := []render.Span{render.Link(b.ID, b.URL)}
	if b.Title != "" {
		spans = append(spans, render.Plain(" "+render.Clip(b.Title, 150)))
	}
	if b.Status != "" {
		spans = append(spans, render.Plainf(" (%s)", b.Status))
	}
	return spans
}

// digestQuery reads the argument of "digest": a configured digest's name or a pattern of job names,
// and a day. Without a name or a pattern, the jobs are those of the channel's digest, if it has one.
func (a *App) digestQuery(channel, arg string) (digest.Query, error) {
	selected := func(d config.Digest) bool { return d.Name == arg || (arg == "" && d.Channel == channel) }
	var day time.Time
	if !slices.ContainsFunc(a.Config.Digests, selected) { // a digest may be named "today"
		day, arg = cutDay(arg, a.Queue.Now())
	}
	query, err := digest.ParseQuery(strings.Trim(arg, "`"), "", "")
	if i := slices.IndexFunc(a.Config.Digests, selected); i >= 0 {
		query, err = digest.Query{Name: a.Config.Digests[i].Name, Jobs: a.Config.Digests[i].Jobs}, nil
	} else if strings.Contains(arg, " ") { // no job's name has a space
		err = fmt.Errorf("“%s” is neither a pattern of job names nor a day. Say today, yesterday or a date like 2026-07-13",
			render.Clip(arg, 100))
	}
	if !day.IsZero() {
		query.From, query.To = day, day.Add(history.Day)
	}
	return query, err
}

func (a *App) digest(ctx context.Context, m message, arg string) error {
	query, err := a.digestQuery(m.Channel, arg)
	if err != nil {
		return a.offerHelp(ctx, m, "I cannot make that digest: "+err.Error())
	}
	maker := digest.NewMaker(a.History, a.Bugs, a.Config).WithPayloads(a.Lookout.Pipeline().Payloads())
	d, err := maker.Make(ctx, query, a.clearance(m.replyTarget))
	if err != nil {
		return err
	}
	posts := digests.Posts(d, m.Channel, m.answerKey(0))
	posts[0].Thread = m.Thread // the other posts join the first one's thread
	return a.DB.Update(ctx, func(tx *sql.Tx) error {
		for _, post := range posts {
			post.Asked = !m.FromBot
			if err := a.Outbox.PutTx(ctx, tx, post); err != nil {
				return err
			}
		}
		return nil
	})
}
