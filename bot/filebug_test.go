package bot_test

import (
	"encoding/json"
	"net/url"
	"regexp"
	"testing"
	"time"

	"github.com/prow-lookout/lookout/internal/base/config"
	"github.com/prow-lookout/lookout/internal/testing/gcstest"
	"github.com/prow-lookout/lookout/internal/testing/historytest"
	"github.com/prow-lookout/lookout/report"
)

// bugForm returns the address behind the button that File a bug showed last.
func (w *world) bugForm() *url.URL {
	w.t.Helper()
	w.idle()
	var address string
	for _, m := range w.slack.Ephemerals() {
		if quoted := regexp.MustCompile(`"url":("[^"]+")`).FindSubmatch(m.Blocks); quoted != nil {
			w.must(json.Unmarshal(quoted[1], &address))
		}
	}
	form, err := url.Parse(address)
	w.must(err)
	if address == "" {
		w.t.Fatalf("no form in:\n%s", shown(w.slack.Ephemerals()))
	}
	return form
}

func TestANewBugHasTheTestAndTheHistoryThatTheTrackerMaySee(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		const test = "[sig-node] static pods should start after being created [Serial] [Suite:openshift/conformance/serial]"
		w.opts.Config.GitHub.Issues = []string{"demo/demo"}
		w.opts.Config.Audiences = config.Audiences{
			{At: []string{"slack:" + channel}, Sees: []report.Restriction{"bucket:private"}},
		}
		w.start()
		files := gcstest.Finished("FAILURE", time.Now().Add(-time.Minute), staticPod+"\n")
		files["artifacts/junit_e2e.xml"] = `<testsuite><testcase name="` + test + `"><failure>` + staticPod +
			`</failure></testcase></testsuite>`
		question := w.ask("<" + w.gcs.PutRun(job, "1", files) + ">")
		answer := w.reply(question, staticPodCause)

		f := historytest.New(t, w.db)
		asked, err := f.Report(t.Context(), job, "1", nil)
		w.must(err)
		alike := func(r *report.Report) { r.Run.Result, r.Causes = report.Failure, asked.Causes }
		earliest := f.Add(f.Pass("4.21", "4.22", "aws", 48*time.Hour, alike))
		private := f.Add(f.Pass("4.21", "4.22", "gcp", 72*time.Hour, alike, historytest.Restricted))

		w.slack.Send(w.slack.Press(answer, person, "File a bug"))
		body := w.bugForm().Query().Get("body")
		contains(t, body, test, "2 runs of 2 jobs", "first on 12 Jul 2026", "2026-07-11-180000", earliest.Run.URL)
		lacks(t, body, private.Run.URL)
	})
}

func TestTheDigestOfADay(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.slack.LiftRateLimits()
		w.start()
		f := historytest.New(t, w.db)
		f.Time = time.Now().UTC().Truncate(24 * time.Hour)
		f.Add(f.Pass("4.21", "4.22", "aws", 23*time.Hour), f.Pass("4.21", "4.22", "gcp", time.Minute),
			f.Pass("4.21", "4.22", "aws", 25*time.Hour))
		yesterday := f.Time.AddDate(0, 0, -1)
		w.reply(w.ask("digest yesterday"), yesterday.Format("2 Jan 2006"), "2 runs passed")
		w.reply(w.ask("digest gcp for Yesterday?"), "matching gcp", "1 run passed")
		w.reply(w.ask("digest "+yesterday.AddDate(0, 0, -1).Format(time.DateOnly)+" aws"), "1 run passed")
		w.reply(w.ask("digest today"), "no data")
		w.reply(w.ask("digest last week"), "neither a pattern of job names nor a day")
	})
}
