package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/internal/output/page"
	"github.com/prow-lookout/lookout/internal/testing/gcstest"
	"github.com/prow-lookout/lookout/internal/testing/releasetest"
	"github.com/prow-lookout/lookout/internal/testing/storetest"
	"github.com/prow-lookout/lookout/report"
)

const (
	rejected    = "4.22.0-0.nightly-2026-07-12-060000"
	rejectedRun = "/runs/periodic-aws-upgrade/1001"
	flange      = "the sprocket registry rejected the flange"
)

type results = map[string]releasetest.Job

// payloadSite returns a site whose controller has a stream of sixteen payloads. A pull request broke the fifteenth.
func payloadSite(t *testing.T, db *store.DB) (*testSite, *releasetest.Server, *gcstest.Server) {
	gcs, controller := gcstest.New(t), releasetest.New(t)
	built := time.Date(2026, 7, 12, 6, 0, 0, 0, time.UTC)
	fail := func(job, id, log string) string {
		files := gcstest.Finished("FAILURE", built.Add(5*time.Hour), log+"\n")
		files["prowjob.json"] = fmt.Sprintf(`{"metadata": {"annotations": {"release.openshift.io/tag": %q}}}`, rejected)
		return gcs.PutRun("periodic-"+job, id, files)
	}
	const noLease = `error: failed to acquire lease for "aws-quota-slice": resources not found`
	passed := releasetest.Passed()
	for age := -1; age < 15; age++ {
		p := releasetest.Payload{
			Tag:      "4.22.0-0.nightly-" + built.Add(-time.Duration(age)*6*time.Hour).Format("2006-01-02-150405"),
			Phase:    "Accepted",
			Blocking: results{"aws-upgrade": passed, "gcp-serial": passed, "hypershift-ovn-conformance-4.22": passed},
		}
		switch age {
		case -1:
			p.Phase = "Ready"
			p.Blocking["aws-upgrade"] = releasetest.Job{State: "Pending"}
		case 0:
			p.Phase = "Rejected"
			broken := fail("aws-upgrade", "1001", `error: cannot sync widget "blue": `+flange)
			retried := fail("gcp-serial", "1002", noLease)
			p.Blocking["aws-upgrade"] = releasetest.Failed(broken)
			p.Blocking["gcp-serial"] = releasetest.Job{State: "Succeeded", Attempts: []string{retried}}
			p.Informing = results{hostile: releasetest.Failed("javascript:document.title='taken'")}
			p.Pulls = []releasetest.Pull{{
				Repo: "example/widgets", Number: 7, Image: "widgets", Title: "Check flanges " + hostile,
				Files: map[string]string{"pkg/flange.go": releasetest.Adds("check", 10, `return errors.New("`+flange+`")`)},
			}}
		case 5:
			p.Phase = "Rejected"
			p.Blocking["gcp-serial"] = releasetest.Failed(fail("gcp-serial", "1003", noLease))
		}
		controller.Put(p)
	}
	cfg := gcs.Config()
	controller.Configure(cfg)
	return newTestSite(t, db, cfg), controller, gcs
}

func TestPayloadPagesFetchNothing(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		s, controller, gcs := payloadSite(t, db)
		requests := func() int { return len(controller.Requests("")) + len(gcs.Requests()) }
		expect(t, s.get("/payloads"), http.StatusOK, "No payload has been fetched")
		expect(t, s.get("/payloads/"+rejected), http.StatusNotFound, "Triage it")
		expect(t, s.get(apiPrefix+"/payloads/"+rejected), http.StatusNotFound, `"error"`)
		expect(t, s.get("/payloads/%00nightly"), http.StatusNotFound, "not a payload")
		expect(t, s.get("/payloads/4.21.3?stream=4-stable"), http.StatusNotFound, "/releasestream/4-stable/release/4.21.3")
		if n := requests(); n > 0 {
			t.Fatalf("%d requests before the paste", n)
		}

		link := "https://amd64.ocp.releases.example.com/releasestream/4.22.0-0.nightly/release/" + rejected
		for _, input := range []string{rejected, link} {
			if to := s.do(http.MethodPost, "/triage", form(input)).Header().Get("Location"); to != "payloads/"+rejected {
				t.Errorf("%s leads to %q", input, to)
			}
		}
		before := requests()
		var run report.Report
		var payload page.Payload
		for path, into := range map[string]any{rejectedRun: &run, "/payloads/" + rejected: &payload} {
			if err := json.Unmarshal(s.get(apiPrefix+path).Body.Bytes(), into); err != nil {
				t.Fatal(err)
			}
		}
		if len(payload.Recent) != 14 || payload.Recent[1].Tag != rejected || len(payload.Recent[1].Jobs) != 3 {
			t.Errorf("recent is %+v", payload.Recent)
		}
		digest := "/digest?from=2026-07-12&to=2026-07-12"
		for _, path := range []string{"/payloads/" + rejected, rejectedRun, "/groups/" + run.Seen.Group, digest} {
			expect(t, s.get(path), http.StatusOK, "https://github.com/example/widgets/pull/7")
			expect(t, s.get(apiPrefix+path), http.StatusOK, `"suspects":[{"url":"https://github.com/example/widgets/pull/7"`)
		}
		expect(t, s.get(digest), http.StatusOK, "blocks payloads")
		passing := report.Run{Job: "periodic-aws-upgrade", BuildID: "1000", Result: report.Success}
		passing.ToVersion, passing.Finished = "4.22.0-0.nightly-2026-07-12-000000", run.Run.Finished.Add(-6*time.Hour)
		s.Add(&report.Report{Verdict: report.Healthy, Run: &passing})
		expect(t, s.get(digest), http.StatusOK, `first bad <a href="./payloads/`+rejected+`">`)
		expect(t, s.get(apiPrefix+"/payloads"), http.StatusOK, `"tag":"`+rejected+`"`)
		if n := requests() - before; n > 0 {
			t.Errorf("the pages made %d requests", n)
		}
	})
}

func TestAPastedPayloadSaysWhyItIsMissing(t *testing.T) {
	s, controller, _ := payloadSite(t, sqlite(t))
	expect(t, s.paste("4.22.0-0.nightly-2026-01-01-000000"), http.StatusOK, "it was pruned, or its name is mistyped")
	controller.SetFault(func(w http.ResponseWriter, _ *http.Request) bool {
		w.Header().Set("Retry-After", "60")
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
	expect(t, s.paste(rejected), http.StatusOK, "the release controller is not available")
}

func TestAPayloadHidesItsRestrictedRuns(t *testing.T) {
	s, _, _ := payloadSite(t, sqlite(t))
	expect(t, s.paste(rejected), http.StatusOK, flange)
	if _, err := s.DB.Writer.Exec(`UPDATE history_runs SET restriction = 'bucket:private'`); err != nil {
		t.Fatal(err)
	}
	for _, prefix := range []string{"", apiPrefix} {
		w := s.get(prefix + "/payloads/" + rejected)
		if body := w.Body.String(); w.Code != http.StatusOK || strings.Contains(body, flange) {
			t.Errorf("%s: status %d, or the cause is shown", prefix, w.Code)
		}
	}
}

func readPayload(v visitor) {
	online, _, _ := payloadSite(v.t, sqlite(v.t))
	v.site.handler = online.handler
	const marks = `[...document.querySelectorAll(".matrix td.current")].map(e => e.textContent).join("")`

	v.open("/payloads/" + rejected)
	v.inspect("payload-unknown")
	v.click("Triage it")
	v.expect("the payload", "location.pathname", "/ci/payloads/"+rejected)
	v.expect("the payload", marks, "✗✗↻✓")
	v.sees("1 of 3 blocking jobs failed", "New in this payload", "example/widgets#7", "Check flanges "+hostile)
	v.inspect("payload")

	v.follow(chromedp.Click(chromedp.CSS(".cause li a")))
	v.sees("example/widgets#7")
	v.inspect("run-with-suspect")
	v.click(rejected)
	v.click("11 Jul 00:00")
	v.sees("was rejected", "Its failed runs have not been read")
	v.inspect("payload-unread")

	v.follow(chromedp.Click(chromedp.CSS(`nav a[href$="payloads"]`)))
	v.sees(rejected + " rejected aws-upgrade")
	v.inspect("payloads")
}
