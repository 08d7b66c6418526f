package digest_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prow-lookout/lookout/fetchers/tracker"
	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/internal/pipeline"
	"github.com/prow-lookout/lookout/internal/record/digest"
	"github.com/prow-lookout/lookout/internal/testing/historytest"
	"github.com/prow-lookout/lookout/internal/testing/releasetest"
	"github.com/prow-lookout/lookout/report"
)

const flange = "the sprocket registry rejected the flange"

var culprit = releasetest.Pull{
	Repo: "example/widgets", Number: 7, Title: "Check flanges", Image: "widgets",
	Files: map[string]string{"pkg/flange.go": releasetest.Adds("check", 10, `return errors.New("`+flange+`")`)},
}

// breakPayload records a payload in which culprit broke the blocking job "aws", while "gcp" failed twice of an old cause.
func (f fixture) breakPayload() *releasetest.Server {
	f.add(1, "gcp", 96*time.Hour, historytest.Quorum)
	good := f.add(1, "aws", 12*time.Hour, "").Run
	bad := f.add(1, "aws", 2*time.Hour, flange).Run
	informing := f.add(2, "gcp", 2*time.Hour, historytest.Quorum).Run
	type jobs = map[string]releasetest.Job
	controller := releasetest.New(f.t,
		releasetest.Payload{Tag: good.ToVersion, Phase: "Accepted", Blocking: jobs{"aws": releasetest.Passed()}},
		releasetest.Payload{
			Tag: bad.ToVersion, Phase: "Rejected", Pulls: []releasetest.Pull{culprit},
			Blocking: jobs{"aws": releasetest.Failed(bad.URL)}, Informing: jobs{"gcp": releasetest.Failed(informing.URL)},
		})
	controller.Configure(f.cfg)
	return controller
}

// withPayloads returns the last day's digest, with what the controller and GitHub add to it.
func (f fixture) withPayloads(offline bool) *digest.Digest {
	f.t.Helper()
	trackers, err := tracker.Open(f.cfg)
	if err != nil {
		f.t.Fatal(err)
	}
	p := pipeline.New(pipeline.Deps{
		Config: f.cfg, Signatures: f.Library, DB: f.DB, History: f.History, Trackers: trackers, Offline: offline,
	})
	maker := digest.NewMaker(f.History, filed{}, f.cfg).WithPayloads(p.Payloads())
	d, err := maker.Make(f.t.Context(), digest.Query{}, nil)
	if err != nil {
		f.t.Fatal(err)
	}
	return d
}

// outline lists each group's title, whether it blocks, and how many suspects it has.
func outline(d *digest.Digest) (lines []string) {
	for _, g := range d.Groups {
		lines = append(lines, fmt.Sprintf("%s %t %d", g.Title, g.Blocking, len(g.Suspects)))
	}
	return lines
}

func TestBlockingJobsAndSuspects(t *testing.T) {
	f := newFixture(t)
	controller := f.breakPayload()
	equal(t, outline(f.withPayloads(true)), []string{historytest.Quorum + " false 0", flange + " false 0"})
	equal(t, len(controller.Requests("")), 0)

	d := f.withPayloads(false)
	known := []string{flange + " true 1", historytest.Quorum + " false 0"}
	equal(t, outline(d), known)
	for _, format := range []render.Format{
		render.FormatText, render.FormatMarkdown, render.FormatJira, render.FormatSlack, render.FormatJSON,
	} {
		var b strings.Builder
		if err := d.Write(&b, format, render.Options{}); err != nil || !strings.Contains(b.String(), culprit.URL()) {
			t.Errorf("%s has no suspect (%v):\n%s", format, err, &b)
		}
	}
	if summary := d.Messages()[0].Text(render.Options{}); !strings.Contains(summary, culprit.URL()) {
		t.Errorf("the short message has no suspect:\n%s", summary)
	}
	equal(t, outline(f.withPayloads(true)), known)

	f.cfg.History.Blocking = []string{"gcp"}
	equal(t, outline(f.withPayloads(false)), []string{historytest.Quorum + " true 0", flange + " false 1"})
}

func TestAControllerThatHangs(t *testing.T) {
	f := newFixture(t)
	controller := f.breakPayload()
	known := outline(f.withPayloads(false))
	before := len(controller.Requests(""))
	controller.SetFault(func(_ http.ResponseWriter, r *http.Request) bool {
		<-r.Context().Done()
		return true
	})
	d := f.withPayloads(false)
	equal(t, outline(d), known)
	equal(t, len(controller.Requests(""))-before, 1)
	if caveats := d.Caveats(); len(caveats) != 1 || !strings.Contains(caveats[0], "controller did not answer") {
		t.Errorf("the caveats are %q", caveats)
	}
}

func TestFewGroupsAreComparedWithPullRequests(t *testing.T) {
	f := newFixture(t)
	f.breakPayload()
	for _, part := range strings.Fields("axle bolt cog dial gear lever") {
		f.Add(f.Pass("4.22", "5.0", "aws", 2*time.Hour, f.Failing(report.Upgrade, flange+" of the "+part)))
	}
	unsuspected := func(g digest.Group) bool { return len(g.Suspects) == 0 }
	equal(t, len(slices.DeleteFunc(f.withPayloads(false).Groups, unsuspected)), 5)
}
