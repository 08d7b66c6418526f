package bot_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/prow-lookout/lookout/bot"
	"github.com/prow-lookout/lookout/internal/base/config"
	"github.com/prow-lookout/lookout/internal/testing/gcstest"
	"github.com/prow-lookout/lookout/internal/testing/redacttest"
	"github.com/prow-lookout/lookout/internal/testing/slacktest"
	"github.com/prow-lookout/lookout/report"
)

const (
	ownWords = "In your own words"
	// twoFailures is a log whose answer is staticPodCause, and which has another finding.
	twoFailures = "0/6 nodes are available: 6 Insufficient cpu.\n" + staticPod
)

// correct presses Wrong under an answer, and submits the form with some words.
func (w *world) correct(answer slacktest.Message, words string) {
	w.t.Helper()
	w.slack.Send(w.slack.Submit(w.form(answer, "Wrong"), person, map[string][]string{ownWords: {words}}))
}

func TestACorrectionHoldsEverywhereUntilItIsUndone(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		const words = "the kubelet lost its lease"
		w.knowBugs()
		w.slack.LiftRateLimits()
		w.start()
		first := w.ask(w.run("FAILURE", staticPod))
		w.correct(w.reply(first, "(high)", "DEMO-12"), words)
		edited := w.reply(first, "Corrected by u0ann", words, "not evidence", "Lookout had said: "+staticPodCause)
		lacks(t, edited.Shown(), "high", "Likely cause", "DEMO-12", "Owner", "[Right]")

		later := w.ask(w.run("FAILURE", strings.ReplaceAll(staticPod, "master-1", "master-0")))
		w.reply(later, "Corrected by u0ann", words, "in 2 runs")
		w.reply(w.ask("```"+staticPod+"```"), words)
		lacks(t, w.reply(w.ask(w.run("FAILURE", novel))).Shown(), words)
		digest := w.ask("digest")
		w.idle()
		contains(t, shown(w.slack.Replies(digest)), words, "corrected by u0ann")

		var r report.Report
		_, body := get(w.pages + "/api/v1/runs/" + job + "/1002")
		w.must(json.Unmarshal([]byte(body), &r))
		if top := r.Top(); top.Title != words || top.Confidence != report.Medium || len(top.Evidence) > 0 {
			t.Errorf("the API's first cause is %+v", top)
		}
		for _, path := range []string{"/runs/" + job + "/1002", "/groups/" + r.Seen.Group, "/digest"} {
			_, page := get(w.pages + path)
			contains(t, page, words, "orrected by u0ann")
			lacks(t, page, "high confidence", "<dd>high")
		}

		w.slack.Send(w.slack.Press(w.reply(later), "U0BOB", "Undo correction"))
		thread := w.replies(later, 2)
		contains(t, thread[1].Shown(), "Undone: the correction by u0ann", "By <@U0BOB>")
		for _, answer := range []slacktest.Message{thread[0], w.reply(first), w.reply(w.ask(w.run("FAILURE", staticPod)))} {
			contains(t, answer.Shown(), "(high)", "DEMO-12", "[Right]")
			lacks(t, answer.Shown(), words)
		}
	})
}

func TestWrongOffersTheOtherFindings(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.slack.LiftRateLimits()
		w.start()
		question := w.ask(w.run("FAILURE", twoFailures))
		form := w.form(w.reply(question, staticPodCause), "Wrong")
		submit := func(answers map[string][]string) string {
			return string(w.slack.Send(w.slack.Submit(form, person, answers)))
		}
		contains(t, submit(map[string][]string{"The cause is": {"cpu"}, ownWords: {"both"}}), "None of these")
		contains(t, submit(map[string][]string{ownWords: {strings.Repeat("x", 201)}}), "at most 200")
		w.reply(question, "Likely cause")

		submit(map[string][]string{"The cause is": {"cpu"}})
		w.reply(question, "Corrected by u0ann", "6 Insufficient cpu.", "build-log.txt:1")
		w.reply(w.ask(w.run("FAILURE", "starting\n"+twoFailures)), "Corrected by u0ann", "build-log.txt:2")
		lacks(t, w.reply(w.ask(w.run("FAILURE", staticPod)), "Corrected by u0ann", "cpu").Shown(), "build-log.txt")

		submit(nil)
		lacks(t, w.reply(question, "Marked wrong by u0ann", "not known").Shown(), "high", "cpu", "Next:")
	})
}

func TestAPersonsWordsStayTextAndKeepTheirRestriction(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		const bucket = "qe-private-deck"
		cfg := w.opts.Config
		cfg.GCS.PrivateBuckets = []string{bucket}
		cfg.Audiences = config.Audiences{{At: []string{"slack:" + channel}, Sees: []report.Restriction{"bucket:" + bucket}}}
		cfg.GitHub.Issues = []string{"demo/demo"}
		w.gcs.Put(bucket, "logs/"+job+"/1", gcstest.Finished("FAILURE", time.Now().Add(-time.Minute), staticPod+"\n"))
		w.slack.LiftRateLimits()
		w.start()
		private := w.ask("<gs://" + bucket + "/logs/" + job + "/1>")
		w.correct(w.reply(private), "the Initech cluster")
		w.reply(private, "Initech")

		link := w.run("FAILURE", staticPod)
		cleared := w.ask(link)
		w.slack.Send(w.slack.Press(w.reply(cleared, "Initech"), person, "File a bug"))
		public := w.notify(link)
		lacks(t, w.reply(public, "(high)").Shown(), "Initech")
		lacks(t, w.bugForm().String(), "Initech")
		_, page := get(w.pages + "/runs/" + job + "/1001")
		lacks(t, page, "Initech")

		plants := redacttest.Plants(1)[:1]
		w.correct(w.reply(public), "<!channel> <script>x</script> "+plants[0].Text)
		answer := w.reply(public, "&lt;!channel&gt;")
		_, page = get(w.pages + "/runs/" + job + "/1001")
		contains(t, page, "&lt;script&gt;")
		lacks(t, answer.Text+answer.Shown()+page, "<!channel>", "<script>")
		var stored string
		w.must(w.db.Reader.QueryRow(`SELECT title FROM history_corrections WHERE restriction = ''`).Scan(&stored))
		redacttest.Absent(t, plants, "the correction", stored+answer.Shown()+page)

		_, err := bot.ForgetRun(t.Context(), w.db, job, "1")
		w.must(err)
		w.replies(cleared, 0) // it quoted the correction of the forgotten run
	})
}
