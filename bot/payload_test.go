package bot_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/prow-lookout/lookout/internal/base/config"
	"github.com/prow-lookout/lookout/internal/testing/gcstest"
	"github.com/prow-lookout/lookout/internal/testing/releasetest"
	"github.com/prow-lookout/lookout/internal/testing/storetest"
)

const nightly = "4.22.0-0.nightly"

var flangePull = releasetest.Pull{
	Repo: "example/widgets", Number: 7, Title: "Check flanges", Image: "widgets",
	Files: map[string]string{
		"pkg/flange.go": releasetest.Adds("check", 10, `return errors.New("the sprocket registry rejected the flange")`),
	},
}

// rejectPayload sets up a release controller whose newest payload was broken by flangePull, and returns its tag.
// The payload is dated a minute ahead, so that a bot which starts now takes it for new.
func (w *world) rejectPayload() (tag string) {
	built := time.Now().UTC().Add(time.Minute)
	tag = nightly + built.Format("-2006-01-02-150405")
	files := gcstest.Finished("FAILURE", time.Now().Add(-time.Minute), novel+"\n")
	files["prowjob.json"] = fmt.Sprintf(`{"metadata": {"annotations": {"release.openshift.io/tag": %q}}}`, tag)
	failed := releasetest.Failed(w.gcs.PutRun(job, w.nextBuild(), files))
	releasetest.New(w.t,
		releasetest.Payload{
			Tag: nightly + built.Add(-6*time.Hour).Format("-2006-01-02-150405"), Phase: "Accepted",
			Blocking: map[string]releasetest.Job{"aws": releasetest.Passed()},
		},
		releasetest.Payload{
			Tag: tag, Phase: "Rejected",
			Blocking: map[string]releasetest.Job{"aws": failed}, Pulls: []releasetest.Pull{flangePull},
		},
	).Configure(w.opts.Config)
	w.slack.LiftRateLimits()
	return tag
}

func TestAMentionOfAPayload(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		tag := w.rejectPayload()
		w.opts.Config.Web.PublicURL = "https://lookout.example.com"
		w.start()
		link := "https://amd64.ocp.releases.example.com/releasestream/" + nightly + "/release/" + tag
		for _, text := range []string{tag, "why was " + tag + " rejected?", "<" + link + ">"} {
			w.reply(w.ask(text), "was rejected", "1 of 1 blocking job failed", "rejected the flange", flangePull.URL(),
				"https://lookout.example.com/payloads/"+tag)
		}
		status, page := get(w.pages + "/payloads/" + tag)
		if status != http.StatusOK || !strings.Contains(page, flangePull.URL()) {
			t.Errorf("the page has status %d, or lacks the suspect", status)
		}
		question := w.ask("digest")
		w.idle()
		contains(t, shown(w.slack.Replies(question)), "blocks payloads", flangePull.URL())
	})
}

func TestReplicasPostARejectedPayloadOnce(t *testing.T) {
	t.Parallel()
	address := storetest.Postgres(t)
	w := newWorld(t, storetest.Open(t, address))
	w.useEventsAPI()
	tag := w.rejectPayload()
	w.opts.Config.Releases.Watch = []config.StreamRoute{{Stream: nightly, Channel: watched}}
	replica := &world{t: t, slack: w.slack, opts: w.opts}
	replica.opts.DB = storetest.Open(t, address)
	w.start()
	replica.start()
	w.slack.Await("the payload's message", func() bool { return len(w.slack.Posts()) > 0 })
	if posts := w.postsIn(watched); len(posts) != 1 || !strings.Contains(posts[0].Shown(), tag) {
		t.Errorf("the channel has:\n%s", shown(posts))
	}
}

func TestADryRunOnlyLogsARejectedPayload(t *testing.T) {
	t.Parallel()
	w := newWorld(t, storetest.Open(t, storetest.SQLite(t)))
	w.rejectPayload()
	w.opts.Config.Releases.Watch = []config.StreamRoute{{Stream: nightly, Channel: watched}}
	w.opts.DryRun = true
	w.start()
	w.slack.Await("the log", func() bool { return strings.Contains(w.log.String(), "dry run: not posted") })
	contains(t, w.log.String(), "was rejected", flangePull.URL())
	if posts := w.postsIn(watched); len(posts) > 0 {
		t.Errorf("the channel has:\n%s", shown(posts))
	}
}
