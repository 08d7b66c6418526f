package slackapp

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/slack-go/slack"

	"github.com/prow-lookout/lookout/bot/internal/slackpost"
	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/report"
)

// maxButtonURL is Block Kit's limit.
const maxButtonURL = 3000

// A bugForm is a tracker's own page for a new bug, which takes its fields from
// the address. So the person files it under their name, and Lookout never does.
type bugForm struct {
	tracker    string // its name, for the button
	audience   string // who can read the bug, such as "jira:PROJECT"
	page       string // the address without a query
	fields     url.Values
	titleField string
	bodyField  string
	markup     func(render.Doc) string
}

// offerBugForm shows the user a button that opens the tracker's form, filled in with the cause.
func (a *App) offerBugForm(ctx context.Context, action buttonAction, card *slackpost.Card) error {
	form, err := a.bugForm(ctx, card.Cause.Owner)
	if err != nil {
		return err
	}
	audience := a.clearance(action.replyTarget)
	if form != nil { // the address is shown in the channel, and its text goes to the tracker
		inTracker := a.Config.Audiences.Clearance(form.audience)
		audience = slices.DeleteFunc(slices.Clone(audience), func(r report.Restriction) bool { return !inTracker.Allows(r) })
	}
	bug, err := a.prepareBug(ctx, card.Source(), audience)
	if err != nil {
		return err
	}
	if form == nil {
		d := sentence(
			render.Plain("No Jira project or GitHub repository is configured, so here is the text: "),
			render.Bold(card.Cause.Title))
		return a.postEphemeral(ctx, action.ephemeralTarget(), append(d, bug.text(bugSizes()[0])...).Slack())
	}
	text := "The form is filled in with the evidence. Check it, and submit it yourself."
	address := form.filled(bug)
	if !audience.Allows(card.Restriction) {
		text = fmt.Sprintf("This evidence is restricted to %s, and %s is not cleared for it, so the form is empty.",
			card.Restriction, form.audience)
		address = form.address()
	}
	if len(card.Bugs) > 0 {
		text += " See first whether it is " + card.Bugs[0].ID + "."
	}
	m := sentence(render.Plain(text)).Slack()
	button := slackpost.Button(slackpost.OpenLink, "Open the form in "+form.tracker, "").WithURL(address)
	m.Blocks = append(m.Blocks, slack.NewActionBlock("", button))
	return a.postEphemeral(ctx, action.ephemeralTarget(), m)
}

// bugForm returns the form of the first Jira project or else GitHub repository, or nil.
func (a *App) bugForm(ctx context.Context, component string) (*bugForm, error) {
	if projects := a.Config.Jira.Projects; len(projects) > 0 {
		return a.jiraForm(ctx, projects[0], component)
	}
	if repositories := a.Config.GitHub.Issues; len(repositories) > 0 {
		firstIssue := a.Trackers.Link(repositories[0] + "#1") // ends in /issues/1
		return &bugForm{
			tracker:    "GitHub",
			audience:   "github:" + repositories[0],
			page:       strings.TrimSuffix(firstIssue, "1") + "new",
			fields:     url.Values{},
			titleField: "title",
			bodyField:  "body",
			markup:     render.Doc.Markdown,
		}, nil
	}
	return nil, nil
}

// jiraForm looks up the ids of the project, the issue type and the component, which the form needs.
func (a *App) jiraForm(ctx context.Context, key, component string) (*bugForm, error) {
	project, _, err := a.Trackers.Jira.Client.Project.GetWithContext(ctx, key)
	if err != nil {
		return nil, fmt.Errorf("look up the Jira project %s: %w", key, err)
	}
	fields := url.Values{"pid": {project.ID}}
	for _, kind := range project.IssueTypes {
		// Without a type called Bug, the first that is not a subtask is used.
		isFallback := !fields.Has("issuetype") && !kind.Subtask
		if strings.EqualFold(kind.Name, "Bug") || isFallback {
			fields.Set("issuetype", kind.ID)
		}
	}
	for _, c := range project.Components {
		if strings.EqualFold(c.Name, component) {
			fields.Set("components", c.ID)
		}
	}
	site, err := a.Trackers.Jira.Site(ctx)
	if err != nil {
		return nil, fmt.Errorf("look up the Jira site: %w", err)
	}
	return &bugForm{
		tracker:    "Jira",
		audience:   "jira:" + key,
		page:       site + "/secure/CreateIssueDetails!init.jspa",
		fields:     fields,
		titleField: "summary",
		bodyField:  "description",
		markup:     render.Doc.Jira,
	}, nil
}

func (f *bugForm) address() string { return f.page + "?" + f.fields.Encode() }

// filled returns the form's address with as much evidence as a button holds.
func (f bugForm) filled(bug newBug) string {
	f.fields = maps.Clone(f.fields)
	f.fields.Set(f.titleField, render.Clip(render.Clean(bug.Top().Title), 200))
	for _, size := range bugSizes() {
		f.fields.Set(f.bodyField, f.markup(bug.text(size)))
		if len(f.address()) <= maxButtonURL {
			return f.address()
		}
	}
	f.fields.Del(f.bodyField)
	return f.address()
}
