package slackapp

import (
	"context"
	"regexp"
	"strings"

	"github.com/prow-lookout/lookout/bot/internal/outbox"
	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/internal/record/seen"
	"github.com/prow-lookout/lookout/report"
)

// seenRuns is how many runs the answer to "seen" lists. Its page has the rest.
const seenRuns = 3

var (
	// seenOption matches --jobs and --since with their values. A phone turns the two hyphens into a dash.
	seenOption = regexp.MustCompile(`(?:^|\s)(?:--|—)(jobs|since)[= ]+(\S+)`)
	// seenQuestion matches the rest of "seen this before?", with the colon that may lead on to a text.
	seenQuestion = regexp.MustCompile(`(?i)^(?:(?:this|it|that)(?: one| error| failure)? ?)?` +
		`(?:before|elsewhere|already)?(?: ?[?:!.]+(?:\s+|$)|$)`)
)

// isSeenCommand reports whether a message asks for a search. "Seen this before?" beside a link,
// a file or several lines of a log asks for their triage.
func (a *App) isSeenCommand(m message) bool {
	word, rest := m.command()
	if word != "seen" || len(m.namedTargets(a.Config.Jira.Projects)) > 0 {
		return false
	}
	text, _, _ := parseSeen(rest)
	return !strings.Contains(text, "\n") && (text != "" || !m.InThread)
}

// parseSeen returns the parts of what follows the word "seen".
func parseSeen(args string) (text, jobs, since string) {
	for _, option := range seenOption.FindAllStringSubmatch(args, -1) {
		if option[1] == "jobs" {
			jobs = unquote(option[2])
		} else {
			since = unquote(option[2])
		}
	}
	text = strings.TrimSpace(seenOption.ReplaceAllString(args, ""))
	return unquote(seenQuestion.ReplaceAllString(text, "")), jobs, since
}

// unquote removes the backticks or quotation marks that enclose all of a text.
func unquote(text string) string {
	for _, marks := range [][2]string{{"```", "```"}, {"`", "`"}, {`"`, `"`}, {"“", "”"}, {"'", "'"}, {"‘", "’"}} {
		inner, opens := strings.CutPrefix(text, marks[0])
		if inner, closes := strings.CutSuffix(inner, marks[1]); opens && closes {
			return strings.TrimSpace(inner)
		}
	}
	return text
}

// seen answers with the recorded runs that hold a text.
func (a *App) seen(ctx context.Context, m message, args string) error {
	text, jobs, since := parseSeen(args)
	query, err := seen.ParseQuery(text, jobs, since, a.History.Now())
	if err != nil {
		return a.offerHelp(ctx, m, "I cannot look for that: "+err.Error()+".")
	}
	result, err := seen.Find(ctx, a.History, a.Bugs, query, a.clearance(m.replyTarget))
	if err != nil {
		return err
	}
	d := result.Doc(seenRuns)
	if site := a.Config.Web.PublicURL; site != "" && result.Count > seenRuns {
		d.Add(render.Aside, render.Link("All public runs", strings.TrimRight(site, "/")+"/"+query.Path()))
	}
	post := m.docPost(m.answerKey(0), d)
	post.About = outbox.About(&report.Report{Bugs: result.Bugs})
	for _, run := range result.Shown(seenRuns) {
		post.About = append(post.About, outbox.Run(run.Job, run.BuildID))
	}
	return a.Outbox.Put(ctx, post)
}
