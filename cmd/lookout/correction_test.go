package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/prow-lookout/lookout/internal/testing/gcstest"
	"github.com/prow-lookout/lookout/internal/testing/jiratest"
	"github.com/prow-lookout/lookout/internal/testing/slacktest"
)

func TestACorrectionMadeInSlackShowsEverywhereUntilItIsUndone(t *testing.T) {
	t.Parallel()
	const words = "the kubelet lost its lease"
	jira, slack, gcs := jiratest.StartCloud(t, time.Now), slacktest.New(t, "C0ASK"), gcstest.New(t)
	d := configured(t, fmt.Sprintf(`
jira: {url: %q, projects: [DEMO], comment: true, poll: 1s}
slack: {api_url: %q}
gcs: {endpoint: %q}
history: {release_controller: ""}`, jira.URL, slack.APIURL(), gcs.URL),
		"JIRA_EMAIL="+jiratest.Email, "JIRA_API_TOKEN="+jiratest.Token,
		"SLACK_BOT_TOKEN="+slacktest.BotToken, "SLACK_APP_TOKEN="+slacktest.AppToken)
	d.slack, d.gcs = slack, gcs
	slack.LiftRateLimits()
	r := d.startReady()
	assistant := d.connectAssistant()

	// answersFor returns what each surface says of a new run, or of a new issue, with the same failure.
	answersFor := func(buildID string) map[string]string {
		link := gcs.PutRun(servedJob, buildID, gcstest.Finished("FAILURE", time.Now().Add(-time.Minute), servedLog))
		issue := jira.Add(jiratest.Issue{Summary: "No pod", Description: servedLog, Created: time.Now().Add(time.Hour)})
		slack.Await("the comment", func() bool { return len(jira.Comments(issue.Key)) > 0 })
		return map[string]string{
			"a comment on Jira":     jira.Comments(issue.Key)[0].Body,
			"triage":                d.run("triage", link),
			"digest":                d.run("digest"),
			"the run's page":        bodyOf(http.Get(r.pages + "/runs/" + servedJob + "/" + buildID)),
			"an assistant's triage": assistant.call("triage", map[string]string{"input": link}),
			"an assistant's digest": assistant.call("digest", map[string]string{}),
		}
	}

	d.ask(1, 0)
	slack.Send(slack.Press(d.answerIn("C0ASK"), "U0ANN", "Wrong"))
	slack.Send(slack.Submit(slack.Views()[0], "U0ANN", map[string][]string{"In your own words": {words}}))
	slack.Await("the edit", func() bool { return len(d.showing(words)) > 0 })
	for surface, text := range answersFor("1") {
		saysHigh := strings.Contains(text, "(high)") || strings.Contains(text, "high confidence")
		if !strings.Contains(text, words) || !strings.Contains(text, "orrected by u0ann") || saysHigh {
			t.Errorf("%s does not show the correction:\n%s", surface, text)
		}
	}

	slack.Send(slack.Press(d.showing(words)[0], "U0BOB", "Undo correction"))
	slack.Await("the note", func() bool { return len(d.showing("Undone")) > 0 })
	for surface, text := range answersFor("2") {
		if strings.Contains(text, words) || !strings.Contains(text, servedCause) {
			t.Errorf("%s does not show what Lookout found:\n%s", surface, text)
		}
	}
}
