package web

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/prow-lookout/lookout/internal/output/page"
	"github.com/prow-lookout/lookout/internal/testing/historytest"
	"github.com/prow-lookout/lookout/report"
)

func TestSeen(t *testing.T) {
	s := newTestSite(t, sqlite(t), nil)
	expect(t, s.get("/seen"), http.StatusOK, "Seen before?")
	expect(t, s.get("/seen?q=cpu"), http.StatusOK, "No run is recorded yet")

	failing := s.Failing(report.Infra, "the pod was not scheduled")
	printing := func(r *report.Report) { r.ErrorLines = []string{"0/6 nodes are available: 3 Insufficient cpu"} }
	var oldest *report.Report
	for hours := range time.Duration(page.SeenRuns + 1) {
		oldest = s.Add(s.Pass("4.22", "5.0", "aws", hours*time.Hour, failing, printing, detailed))
	}
	s.Add(s.Pass("4.22", "5.0", "gcp", 0, failing, printing, historytest.Restricted))
	s.file(t, oldest.Causes[0], "DEMO-12", "Pods stay pending")

	expect(t, s.get("/seen?q=insufficient+cpu"), http.StatusOK,
		"In 51 runs of 1 job", "1 to 50 of 51", oldest.Run.ToVersion, "offset=50", "None found")
	expect(t, s.get("/seen?q=insufficient+cpu&offset=50"), http.StatusOK, "51 to 51 of 51", "Newer runs")
	expect(t, s.get("/seen?q=not+scheduled"), http.StatusOK, "DEMO-12")
	expect(t, s.get("/seen?q=cpu&jobs=gcp"), http.StatusOK, "No recorded job matches")
	expect(t, s.get("/seen?q=cpu&jobs=(&since=3d"), http.StatusBadRequest,
		"regular expression:", `value="("`, `value="3d"`)
	expect(t, s.get(apiPrefix+"/seen?q=cpu&since=1h"), http.StatusOK,
		`{"query":"cpu","count":2,"first":"2026-07-13T23:00:00Z","last":"2026-07-14T00:00:00Z"`, `"text":"0/6 nodes`)
	expect(t, s.get(apiPrefix+"/seen?q=gpu"), http.StatusOK, `"count":0`, `"runs":[]`, `"bugs":[]`)
	expect(t, s.get(apiPrefix+"/seen?q=cpu&offset=9223372036854775807"), http.StatusOK, `"count":51`, `"runs":[]`)
	for query, why := range map[string]string{
		"": "at least 3", "q=cpu&since=soon": "not an age", "q=cpu&offset=-1": "offset",
	} {
		expect(t, s.get(apiPrefix+"/seen?"+query), http.StatusBadRequest, why)
	}
	if body := s.get("/seen?q=password=opensesame").Body.String(); strings.Contains(body, "opensesame") {
		t.Error("the page repeats a credential")
	}

	expect(t, s.get(runPath(oldest)), http.StatusOK, "Flake or regression?", "failed in 51 of 51 runs of this job")
	expect(t, s.paste("Insufficient cpu"), http.StatusOK, "51 runs of 1 job", "seen?q=Insufficient&#43;cpu")
}

func TestSeenInBrowser(t *testing.T) {
	b := newBrowser(t)
	s := newTestSite(t, sqlite(t), nil)
	s.Week()
	run := s.Add(s.Pass("4.22", "5.0", "aws-ovn", time.Hour, s.Failing(report.Upgrade, hostile+historytest.Drain)))
	server := httptest.NewServer(http.StripPrefix("/ci", s.handler))
	defer server.Close()

	search := func(from, text string) {
		t.Helper()
		b.do(chromedp.Navigate(server.URL+"/ci"+from), chromedp.SendKeys(chromedp.CSS("[name=q]"), text))
		if status := b.follow(chromedp.KeyEvent(kb.Enter)); status != http.StatusOK {
			t.Fatalf("a search from %s has the status %d", from, status)
		}
		b.expect(from, `document.querySelector("[name=q]").value`, text)
	}
	search("/runs/no/such", hostile[:40])
	b.inspect("hostile-seen")
	b.expect("seen", `document.querySelector(".quote").textContent`, "error: "+hostile+historytest.Drain)
	search(runPath(run), "drain")
	b.inspect("seen")
	b.follow(chromedp.Click(chromedp.CSS(".bars a")))
	b.expect("one job", `document.querySelectorAll(".bars a").length`, "1")
}
