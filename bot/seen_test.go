package bot_test

import (
	"testing"
	"time"

	"github.com/prow-lookout/lookout/bot"
	"github.com/prow-lookout/lookout/internal/testing/historytest"
	"github.com/prow-lookout/lookout/report"
)

func TestSeenInSlack(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.slack.LiftRateLimits()
		w.opts.Config.Web.PublicURL = "https://lookout.example.com"
		w.knowBugs()
		f := historytest.New(t, w.db)
		f.Time = time.Now()
		failing := f.Failing(report.Upgrade, staticPod)
		oldest := f.Add(f.Pass("4.21", "4.22", "gcp", 72*time.Hour, failing))
		private := f.Add(f.Pass("4.21", "4.22", "azure", time.Hour, failing, historytest.Restricted))
		for hours := range time.Duration(3) {
			f.Add(f.Pass("4.21", "4.22", "aws", hours*time.Hour, failing))
		}
		w.start()

		question := w.ask("seen `didn’t show up`")
		answer := w.reply(question, "4 runs of 2 jobs", oldest.Run.ToVersion, "DEMO-12", "All public runs")
		lacks(t, answer.Shown(), private.Run.Job)
		w.reply(w.ask("Seen this before? “static pod lifecycle” --jobs gcp"), "1 run of 1 job matching gcp")
		w.reply(w.ask("seen static pod —since 2d"), "3 runs of 1 job since")
		w.reply(w.ask("seen the sprocket"), "is in no recorded run")
		w.reply(w.ask("seen pod --jobs ("), "jobs must be a regular expression")
		w.reply(w.ask("seen before?"), "give a piece of an error")
		w.reply(w.ask("seen this before? "+w.run("FAILURE", novel)), "Likely cause", "sprocket")

		// An answer that names a run goes when the run is forgotten.
		_, err := bot.ForgetRun(t.Context(), w.db, oldest.Run.Job, oldest.Run.BuildID)
		w.must(err)
		w.slack.Await("the answer to be deleted", func() bool { return len(w.slack.Replies(question)) == 0 })
	})
}
