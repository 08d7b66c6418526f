package bot_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/prow-lookout/lookout/internal/base/config"
	"github.com/prow-lookout/lookout/internal/testing/releasetest"
	"github.com/prow-lookout/lookout/internal/testing/slacktest"
)

// followUp mentions the bot in a thread, and returns what its one new post there shows.
func (w *world) followUp(parent slacktest.Message, text string) string {
	w.t.Helper()
	w.idle()
	before := len(w.slack.Replies(parent))
	w.slack.Say(slacktest.Message{Channel: parent.Channel, Thread: parent.TS, User: person, Text: mention + text})
	return w.replies(parent, before+1)[before].Shown()
}

func TestAFollowUpGetsItsPartOfTheAnswer(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.knowBugs()
		w.slack.LiftRateLimits()
		w.start()
		release := w.gcs.Hold("build-log.txt")
		question := w.ask(w.run("FAILURE", staticPod))
		w.awaitReply(question, "Looking at")
		w.slack.Say(slacktest.Message{Channel: channel, Thread: question.TS, User: person, Text: mention + "any news?"})
		w.awaitReply(question, "still working")
		release()

		contains(t, w.followUp(question, "seen before?"), "No other run", "DEMO-12")
		w.reply(w.ask(w.run("FAILURE", staticPod)))
		for text, want := range map[string]string{
			"have we seen this before": "Recorded in 2 runs of 1 job",
			"is it a flake?":           "Recorded in 2 runs of 1 job",
			"retry?":                   "Nothing suggests that a retry will help",
			"Which PR broke it?":       "no evidence against any pull request",
			"can you fix it?":          "In this thread I can only answer",
		} {
			got := w.followUp(question, text)
			contains(t, got, want)
			lacks(t, got, staticPodCause)
		}
		if got := w.followUp(question, "so,\nwhat do\nyou think"); strings.Contains(got, "\n") {
			t.Errorf("more than one line:\n%s", got)
		}
		contains(t, w.followUp(question, w.run("FAILURE", leaseFailure)), "[Wrong]")
		contains(t, w.followUp(question, "should I rerun it?"), "A retry should help")
		contains(t, w.followUp(question, "which PR?"), "a fault of CI")

		thread := w.slack.Replies(question)
		isAnswer := func(m slacktest.Message) bool { return strings.Contains(m.Shown(), "aws-quota-slice") }
		w.correct(thread[slices.IndexFunc(thread, isAnswer)], "the installer leaks leases")
		contains(t, w.followUp(question, "retry?"), "was corrected, so I cannot tell")
		contains(t, w.followUp(question, "which PR?"), "no evidence against any pull request")
	})
}

const leaseFailure = `failed to acquire lease for "aws-quota-slice": resources not found`

func TestAFollowUpUnderARoutesPost(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.opts.Config.Prow.Routes = []config.Route{{Jobs: "^" + job + "$", Channel: watched}}
		w.start()
		w.notify(w.run("FAILURE", staticPod))
		post := w.postsIn(watched)[0]
		contains(t, w.followUp(post, "is this new?"), "No other run")
		w.correct(post, "a slow disk")
		contains(t, w.postsIn(watched)[0].Shown(), "Corrected by", "a slow disk")
	})
}

func TestAFollowUpAboutAPayload(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		const good, bad = "4.22.0-0.nightly-2026-03-19-053450", "4.22.0-0.nightly-2026-03-20-053450"
		guilty := releasetest.Pull{
			Repo: "openshift/widgets", Number: 7, Title: "Check flanges", Image: "widgets",
			Files: map[string]string{
				"pkg/flange.go": releasetest.Adds("check", 10, `return errors.New("the sprocket registry rejected the flange")`),
			},
		}
		failed := releasetest.Failed(strings.Trim(w.run("FAILURE", novel), "<>"))
		passed := releasetest.Passed()
		releasetest.New(t,
			releasetest.Payload{Tag: good, Phase: "Accepted", Blocking: map[string]releasetest.Job{"aws": passed}},
			releasetest.Payload{
				Tag: bad, Phase: "Rejected", Blocking: map[string]releasetest.Job{"aws": failed},
				Pulls: []releasetest.Pull{guilty},
			},
		).Configure(w.opts.Config)
		w.slack.LiftRateLimits()
		w.start()
		question := w.ask(bad)
		w.reply(question, "was rejected")
		for text, want := range map[string]string{
			"which PR?":    guilty.URL(),
			"retry?":       "I do not advise a retry",
			"seen before?": "New in this payload",
		} {
			got := w.followUp(question, text)
			contains(t, got, want)
			lacks(t, got, "was rejected")
		}
	})
}
