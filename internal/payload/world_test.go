package payload_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prow-lookout/lookout"
	"github.com/prow-lookout/lookout/internal/base/payloadtag"
	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/internal/pipeline"
	"github.com/prow-lookout/lookout/internal/testing/gcstest"
	"github.com/prow-lookout/lookout/internal/testing/releasetest"
	"github.com/prow-lookout/lookout/internal/testing/storetest"
	"github.com/prow-lookout/lookout/report"
	"github.com/prow-lookout/lookout/signatures"
)

type jobs = map[string]releasetest.Job

// The build logs of failed runs.
const (
	// crash is what the pull request culprit brings.
	crash = "panic: runtime error: index out of range [0] with length 0\n\ngoroutine 1 [running]:\n" +
		"panic({0x51b1d40?, 0x84c3eb0?})\n\t/usr/lib/golang/src/runtime/panic.go:802 +0x168\n" +
		"runtime.goPanicIndex(0x0, 0x0)\n\t/usr/lib/golang/src/runtime/panic.go:115 +0x74\n" +
		"sort.Slice({0x0, 0x0})\n\t/usr/lib/golang/src/sort/slice.go:29 +0x76\n" +
		"github.com/example/oc/pkg/mirror.(*Plan).firstLayer(0xc000112000)\n" +
		"\t/go/src/github.com/example/oc/pkg/mirror/plan.go:42 +0x1d\n"
	outage = "error: failed to acquire lease for aws-quota-slice: resources not found\n"
	// mystery resembles no pull request.
	mystery = "--- FAIL: TestLedgerBalances (1.20s)\n    ledger_test.go:7: the balance is 41, not 42\nFAIL\n"
)

var (
	culprit = releasetest.Pull{
		Repo: "example/oc", Number: 7, Image: "cli", Title: "Mirror the first layer first", Issue: "DEMO-5",
		Files: map[string]string{"pkg/mirror/plan.go": releasetest.Adds("firstLayer", 42, "return p.layers[0]")},
	}
	library = sync.OnceValues(func() (*signatures.Library, error) { return signatures.Open("") })
)

// bystanders returns pull requests that break nothing, numbered from first.
func bystanders(first, count int) (pulls []releasetest.Pull) {
	for n := first; n < first+count; n++ {
		pulls = append(pulls, releasetest.Pull{
			Repo: "example/console", Number: n, Image: "console", Title: "Translate more of the menus",
			Files: map[string]string{"locales/menu.json": releasetest.Adds("menu", 1, fmt.Sprintf(`"item%d": "x"`, n))},
		})
	}
	return pulls
}

// tag returns the name of the payload of a day.
func tag(day int) string { return fmt.Sprintf("4.22.0-0.nightly-2026-03-%02d-010000", day) }

// ended returns when the jobs of a day's payload end.
func ended(day int) time.Time { return payloadtag.Tag{Name: tag(day)}.Built().Add(3 * time.Hour) }

// A world is a bucket, a release controller, GitHub and a database. The payload of day 1 is accepted.
type world struct {
	*releasetest.Server
	t      *testing.T
	bucket *gcstest.Server
	// deps may be changed between triages.
	deps pipeline.Deps
	runs int
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	return newWorldOn(t, storetest.Open(t, storetest.SQLite(t)))
}

func newWorldOn(t *testing.T, db *store.DB) *world {
	lib, err := library()
	if err != nil {
		t.Fatal(err)
	}
	w := &world{Server: releasetest.New(t), t: t, bucket: gcstest.New(t)}
	cfg := w.bucket.Config()
	cfg.Jira.URL, cfg.Bugzilla.URL = w.URL, w.URL
	cfg.History.RetentionDays = 0
	w.Configure(cfg)
	w.deps = pipeline.Deps{Config: cfg, Signatures: lib, DB: db}
	w.accept(1)
	return w
}

// run stores a failed run of a job on the payload of a day, and returns its link.
func (w *world) run(day int, job, log string) string {
	w.runs++
	files := gcstest.Finished("FAILURE", ended(day).Add(time.Duration(w.runs)*time.Minute), log)
	files["prowjob.json"] = fmt.Sprintf(`{"metadata": {"annotations": {"release.openshift.io/tag": %q}},
		"spec": {"type": "periodic", "job": "periodic-%s"}, "status": {"state": "failure"}}`, tag(day), job)
	return w.bucket.PutRun("periodic-"+job, fmt.Sprint(1000+w.runs), files)
}

// fail is a job whose only attempt failed.
func (w *world) fail(day int, job, log string) releasetest.Job {
	return releasetest.Failed(w.run(day, job, log))
}

func (w *world) accept(day int, pulls ...releasetest.Pull) {
	w.put(releasetest.Payload{Tag: tag(day), Phase: "Accepted", Pulls: pulls})
}

func (w *world) reject(day int, blocking jobs, pulls ...releasetest.Pull) {
	w.put(releasetest.Payload{Tag: tag(day), Phase: "Rejected", Blocking: blocking, Pulls: pulls})
}

// put stores a payload, with three bystanders. The blocking jobs aws, gcp and metal pass unless it lists them.
func (w *world) put(p releasetest.Payload) {
	all := jobs{"aws": releasetest.Passed(), "gcp": releasetest.Passed(), "metal": releasetest.Passed()}
	for name, job := range p.Blocking {
		all[name] = job
	}
	p.Blocking = all
	p.Pulls = slices.Concat(p.Pulls, bystanders(100*payloadtag.Tag{Name: p.Tag}.Built().Day(), 3))
	w.Put(p)
}

// do triages as a new process would: only the database is kept from earlier triages.
func (w *world) do(req lookout.Request) *report.Report {
	w.t.Helper()
	l, err := lookout.New(w.deps)
	if err != nil {
		w.t.Fatal(err)
	}
	r, err := l.Do(w.t.Context(), req)
	if err != nil {
		w.t.Fatal(err)
	}
	return r
}

func (w *world) triage(day int) *report.Report {
	w.t.Helper()
	return w.do(lookout.Request{Input: tag(day)})
}

// says checks that the answer's text has each of the pieces.
func says(t *testing.T, r *report.Report, pieces ...string) {
	t.Helper()
	var text strings.Builder
	if err := lookout.Render(&text, r, "text"); err != nil {
		t.Fatal(err)
	}
	for _, piece := range pieces {
		if !strings.Contains(text.String(), piece) {
			t.Errorf("the answer lacks %q:\n%s", piece, &text)
		}
	}
}

// advises checks the advice, and that the answer has each of the pieces.
func advises(t *testing.T, r *report.Report, want report.Advice, pieces ...string) {
	t.Helper()
	if r.Payload.Advice != want {
		t.Errorf("the advice is %q (%s), want %q", r.Payload.Advice, r.Payload.Next, want)
	}
	says(t, r, pieces...)
}

// blames checks that the culprit is the only suspect.
func blames(t *testing.T, suspects []report.Suspect, want report.Confidence) report.Suspect {
	t.Helper()
	if len(suspects) != 1 || suspects[0].URL != culprit.URL() || suspects[0].Confidence != want {
		t.Fatalf("want the culprit with confidence %s, got %+v", want, suspects)
	}
	return suspects[0]
}
