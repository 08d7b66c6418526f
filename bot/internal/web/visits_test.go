package web

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/prow-lookout/lookout/fetchers/tracker"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/internal/testing/gcstest"
	"github.com/prow-lookout/lookout/internal/testing/historytest"
	"github.com/prow-lookout/lookout/matchers"
	"github.com/prow-lookout/lookout/report"
)

// visits are what people do with the pages. Each has a site of its own, and all share one browser.
var visits = map[string]func(visitor){
	"share a paste":      sharePaste,
	"paste a large log":  pasteLargeLog,
	"paste in vain":      pasteWhatHasNoAnswer,
	"a group's title":    followGroupTitle,
	"noisy signature":    findNoisySignature,
	"long lists":         readLongLists,
	"aggregated job":     countAggregatedJob,
	"fixed bugs":         seeFixedBugs,
	"the digest's form":  useDigestForm,
	"a payload":          readPayload,
	"first page":         openFirstPage,
	"quote and timeline": readQuoteAndTimeline,
}

// A visitor is a browser on a site whose history starts empty.
type visitor struct {
	browser
	site *testSite
	root string
}

func newVisitor(t *testing.T, b browser) visitor {
	s := newTestSite(t, sqlite(t), nil)
	serve := func(w http.ResponseWriter, r *http.Request) { s.handler.ServeHTTP(w, r) }
	server := httptest.NewServer(http.StripPrefix("/ci", http.HandlerFunc(serve)))
	t.Cleanup(server.Close)
	return visitor{browser{t, b.ctx}, s, server.URL + "/ci"}
}

func (v visitor) open(path string) { v.t.Helper(); v.do(chromedp.Navigate(v.root + path)) }

// click follows the first link or button in the page's content whose text starts with text.
func (v visitor) click(text string) {
	v.t.Helper()
	find := fmt.Sprintf(`[...document.querySelectorAll("main a, main button")].find(e => e.textContent.startsWith(%q))`, text)
	if v.eval(find+"?.tagName") == "undefined" {
		v.t.Fatalf("nothing to click on says %q", text)
	}
	v.follow(chromedp.Evaluate[chromedp.Void](find + ".click()"))
}

// unfold opens the first fold whose summary starts with text.
func (v visitor) unfold(text string) {
	v.t.Helper()
	v.eval(fmt.Sprintf(`[...document.querySelectorAll("summary")].find(e => e.textContent.startsWith(%q)).click()`, text))
}

// text returns what can be seen of the page's content, on one line.
func (v visitor) text() string {
	v.t.Helper()
	return strings.Join(strings.Fields(v.eval(`document.querySelector("main").innerText`)), " ")
}

func (v visitor) sees(texts ...string) {
	v.t.Helper()
	shown := v.text()
	for _, text := range texts {
		if !strings.Contains(shown, text) {
			v.t.Errorf("%q is not shown in: %.1500s", text, shown)
		}
	}
}

func (v visitor) doesNotSee(text string) {
	v.t.Helper()
	if strings.Contains(v.text(), text) {
		v.t.Errorf("%q is shown", text)
	}
}

// fail records n runs of a job that failed of Drain.
func (v visitor) fail(n int, variant string, ago time.Duration, changes ...historytest.Change) (runs []*report.Report) {
	changes = slices.Insert(changes, 0, v.site.Failing(report.Upgrade, historytest.Drain))
	for i := range n {
		runs = append(runs, v.site.Add(v.site.Pass("4.22", "5.0", variant, ago+time.Duration(i)*time.Minute, changes...)))
	}
	return runs
}

func sharePaste(v visitor) {
	v.open("/triage")
	v.do(chromedp.SetValue(chromedp.CSS("textarea"), bugReport))
	v.click("Triage")
	v.sees("could not parse its settings", "Log in with password=[redacted]", "It does so every time.")
	answer, address := v.text(), v.eval("location.href")

	restarted := newTestSite(v.t, v.site.DB, nil)
	v.site.handler = restarted.handler
	v.open("/triage")
	v.do(chromedp.Navigate(address))
	if again := v.text(); again != answer {
		v.t.Errorf("the link shows\n%s\nand not\n%s", again, answer)
	}
	v.inspect("kept")

	restarted.Time = restarted.Time.Add(pasteLifetime + time.Hour)
	v.do(chromedp.Navigate(address))
	v.sees("It may have expired")
}

func pasteWhatHasNoAnswer(v visitor) {
	const refused = "gs://unlisted/logs/job/7"
	v.site.handler = newTestSite(v.t, v.site.DB, gcstest.New(v.t).Config()).handler
	v.open("/triage")
	v.do(chromedp.SetValue(chromedp.CSS("textarea"), refused))
	v.click("Triage")
	v.sees("not listed in gcs.buckets")
	v.expect("the box", `document.querySelector("textarea").value`, refused)

	v.do(chromedp.SetValue(chromedp.CSS("textarea"), "The button should be blue."))
	v.click("Triage")
	v.sees("No cause found", "paste the lines of its error")
}

func pasteLargeLog(v visitor) {
	v.open("/triage")
	// The box is hidden because laying out 5 MiB of text takes seconds.
	v.eval(`(box => { box.style.display = "none"
		box.value = '{"a": ["/", "/", "/"], "b": {}}\n'.repeat(5 * 2**20 / 32) + "error: the frobnicator is broken"
	})(document.querySelector("textarea"))`)
	v.click("Triage")
	v.sees("error: the frobnicator is broken")
}

func findNoisySignature(v visitor) {
	const line = "error: write /var/lib/containers/x: no space left on device"
	for i := range 8 {
		run := v.site.Pass("4.22", "5.0", "aws-ovn", time.Duration(i+1)*time.Hour).Run
		facts := matchers.NewFacts(v.site.Library.Catalogue(), run, matchers.Limits{})
		facts.Add("build-log.txt", strings.NewReader("starting\n"+line+"\n"))
		v.site.Add(facts.Judge())
	}
	v.open("/signatures")
	v.expect("passing", `document.querySelector("[data-label=Passing]").textContent`, "8")
	v.expect("tag", `document.querySelector("tbody .tag").textContent`, "noisy")
	v.unfold("With no hit")
	v.doesNotSee("{")

	v.follow(chromedp.Click(chromedp.CSS("tbody a")))
	v.sees("noisy", "Hits 8", "build-log.txt:2 "+line)
	v.inspect("signature")
	v.click("Failed runs")
	v.sees("No run that failed has a hit.")
}

func readLongLists(v visitor) {
	manyTests := func(r *report.Report) {
		for i := range 60 {
			r.FailedTests = append(r.FailedTests, report.Test{Name: fmt.Sprint("widget test ", i)})
		}
	}
	run := v.fail(history.PageSize+2, "aws-ovn", time.Hour, manyTests)[0]
	v.site.Add(v.site.Pass("4.22", "5.0", "aws-ovn", time.Minute))
	for i := range 42 {
		name := fmt.Sprintf("%c%c", 'g'+i/7, 'g'+i%7)
		cause := v.site.Failing(report.Cluster, "operator "+name+" cannot reconcile its operand")
		v.site.Add(v.site.Pass(fmt.Sprint("4.", i), "5.0", "gcp-ovn", time.Hour, cause))
		if i < 7 {
			v.fail(1, "metal-"+name, 5*time.Hour)
		}
	}
	v.open("/digest")
	for fold, hidden := range map[string]string{"and 3 more": "operator lm cannot", "and 26 more": "4.0 → 5.0"} {
		v.doesNotSee(hidden)
		v.unfold(fold)
		v.sees(hidden)
	}

	v.open(runPath(run))
	v.unfold("Failed tests")
	v.sees("widget test 59")
	v.click("All its runs")
	v.sees("1 of 53 recorded runs", "1 to 50 of 53", "13 Jul 23:59 passed")
	v.inspect("job")
	v.click("Older")
	v.sees("51 to 53 of 53")
	v.expect("job", `document.querySelectorAll("tbody tr").length`, "3")

	v.click(historytest.Drain)
	v.sees("the last 50 of 59")
	v.unfold("and 2 more")
	v.expect("variants", `[...document.querySelectorAll(".bars a")].filter(a => a.checkVisibility()).length`, "8")
	v.click("Older runs")
	v.sees("51 to 59 of 59", "metal-gm")
}

func countAggregatedJob(v visitor) {
	v.fail(5, "gcp-ovn", time.Hour)
	children := v.fail(8, "aws-ovn", 2*time.Hour)
	v.fail(1, "aggregated", time.Hour, func(r *report.Report) {
		for _, child := range children {
			r.Run.Children = append(r.Run.Children, child.Run.URL)
		}
	})
	v.open("/digest")
	v.sees("of 6 runs", "leave out 8 child runs", "14 runs if child runs are counted too")
	v.click(historytest.Drain)
	v.sees("14 runs of 3 jobs", "8 of them are child runs", "which makes 6 runs")
	v.open("/digest?jobs=aws-ovn")
	v.sees("FAILED 8 of 8 runs")
}

func followGroupTitle(v visitor) {
	v.fail(2, "aws-ovn", 2*time.Hour)
	v.fail(1, "gcp-ovn", time.Hour, func(r *report.Report) {
		r.Causes[0].Title, r.Causes[0].Owner = "A rarer wording", "Monitoring"
	})
	v.open("/digest")
	v.click(historytest.Drain)
	v.expect("the title", `document.querySelector("h1").textContent`, historytest.Drain)
	v.sees("3 runs of 2 jobs", "Owner Monitoring")
}

func seeFixedBugs(v visitor) {
	fixed := func(id, release, cause string) {
		run := v.site.Add(v.site.Pass("4.21", "4.22", "aws-ovn", time.Hour, v.site.Failing(report.Upgrade, cause)))
		bug := &tracker.Bug{
			ID: id, Title: "Fixed once", Status: "Closed", Resolution: "Done", FixVersions: []string{release},
			Created: v.site.Time.AddDate(0, -2, 0), Resolved: v.site.Time.AddDate(0, -1, 0),
		}
		_, err := v.site.deps.Bugs.Import(v.t.Context(), slices.Values([]*tracker.Bug{bug}), nil)
		check(v.t, err)
		check(v.t, v.site.deps.Bugs.Confirm(v.t.Context(), run.Causes[0], id, "U1"))
	}
	fixed("DEMO-1", "4.22", historytest.Drain)
	fixed("DEMO-2", "5.0", historytest.Quorum)
	v.open("/digest")
	v.sees("DEMO-1 (Closed) regression", "DEMO-2 (Closed) missing backport",
		"NO BUG YET 2 of 2 product causes, counting 1 regression and 1 missing backport")
	v.click(historytest.Drain)
	v.sees("DEMO-1 Closed regression")
}

func useDigestForm(v visitor) {
	const fields = `[...document.querySelectorAll(".filter input")].map(i => i.value).join(" ")`
	v.site.Time = v.site.Time.Add(8*time.Hour + 30*time.Second)
	v.fail(1, "aws-ovn", time.Hour)
	v.fail(1, "aws-ovn", 25*time.Hour)
	v.open("/digest")
	before := v.eval(fields)
	v.click("Show")
	v.sees("24 hours to 14 Jul 08:00 UTC", "of 1 run")
	v.expect("after Show", fields, before)

	v.do(chromedp.SetValue(chromedp.CSS("[name=jobs]"), "gcp"))
	v.click("Show")
	v.sees("No job whose name matches gcp")
	v.back()
	v.sees("Upgrade jobs")
	v.expect("after Back", fields, before)

	v.click("day before")
	v.sees("24 hours to 13 Jul 08:00 UTC", "of 1 run")
	v.open("/digest?jobs=*aws&from=2026-07-13&to=2026-07-14")
	v.sees("Jobs (a regular expression)", "jobs: not a regular expression: missing argument")
	v.expect("after a bad pattern", fields, "*aws 2026-07-13 2026-07-14")
	v.inspect("bad-filter")
	v.do(chromedp.SetValue(chromedp.CSS("[name=jobs]"), "aws"))
	v.click("Show")
	v.sees("13 Jul 2026 to 14 Jul 2026", "of 2 runs")

	v.open("/digest?from=2025-07-01T08:00")
	v.sees("1 Jul 2025 08:00 to 14 Jul 2026 08:00 UTC")
	v.open("/digest?from=0001-01-01")
	v.sees("is before the year")
	v.open(apiPrefix + "/digest?from=2026-07-01&to=9999-12-31")
	v.expect("to the year 9999", `JSON.parse(document.querySelector("pre").textContent).failed`, "2")
}

// back presses Back, and waits until the earlier page has loaded or has come out of the browser's cache.
func (v visitor) back() {
	v.t.Helper()
	left := v.eval("location.href")
	v.eval("history.back()")
	arrived := fmt.Sprintf(`location.href != %q && document.readyState == "complete"`, left)
	for v.ctx.Err() == nil {
		// A script fails while the page changes under it.
		if done, _ := chromedp.Run(v.ctx, chromedp.Evaluate[bool](arrived)); done {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	// The browser restores a form in a task of its own.
	v.eval("document.body.offsetHeight")
}

func openFirstPage(v visitor) {
	v.open("/")
	v.sees("No data", "lookout backfill")
	v.open("/signatures")
	v.sees("No hits yet", "lookout backfill")

	v.fail(1, "aws-ovn", 300*history.Day, func(r *report.Report) { r.Run.Job = "periodic-unit" })
	v.open("/")
	v.sees("All jobs 17 Sep 2025", "No run of an upgrade job is recorded", "first seen 17 Sep 2025")

	v.fail(2, "aws-ovn", 3*history.Day+time.Hour)
	v.open("/")
	v.sees("Upgrade jobs 10 Jul 2026", "This is the last day with runs", historytest.Drain)
	v.doesNotSee("backfill")
	v.click("day after")
	v.sees("No data", "Their last day with runs is 10 Jul 2026")
	v.click("10 Jul 2026")
	v.click(historytest.Drain)
	v.sees("The 30 days from 15 Jun to 14 Jul (UTC), which have 2 of the 3 runs", "10 Jul 23:00", "17 Sep 2025 00:00")
}

func readQuoteAndTimeline(v visitor) {
	const cluster = "ci-op-7xk2m9qd-3f1ab-vt8zl-"
	run := v.fail(1, "aws-ovn", time.Hour, detailed, func(r *report.Report) {
		top := &r.Causes[0]
		top.Title, top.Owner, top.Component = "Node worker-east-1a-n19 cannot be drained", "", "machine-config"
		top.Evidence[0].Text = "cannot drain: " + strings.Repeat("a pod stays, ", 29) + "…"
		top.Evidence[0].Full = "cannot drain: " + strings.Repeat("a pod stays, ", 60) + "and this is the reason"
		at := func(minutes int) time.Time { return r.Run.Started.Add(time.Duration(minutes) * time.Minute) }
		r.FailedTests = []report.Test{{Name: "pods stay up", File: "junit.xml", Line: 3}, {Name: "routes stay up"}}
		r.Timeline = []report.Event{
			{Kind: report.Fault, Subject: "test/pods stay up", From: at(9), To: at(70), File: "junit.xml", Line: 3},
		}
		for i := range 20 {
			node := fmt.Sprintf("node/%sworker-east-1a-n%d.us-east-1.compute.internal", cluster, i)
			r.Timeline = append(r.Timeline, report.Event{Kind: report.Drain, Subject: node, From: at(5 * i), To: at(5*i + 4)})
		}
		r.NodesLeftOut = []string{cluster + "worker-east-1b-n20"}
	})[0]
	for _, path := range []string{"/digest", "/groups/" + v.site.GroupOf(run), runPath(run)} {
		v.open(path)
		v.doesNotSee("and this is the reason")
		v.unfold("Expand the quote")
		v.sees("and this is the reason")
		v.doesNotSee("Owner") // as in the terminal, a component is not an owner
	}
	v.sees("node worker-east-1a-n0 node", "node worker-east-1a-n19", "test pods stay up",
		"Failed tests with no row here: routes stay up", "Left out: 9 more nodes")
	v.unfold("Left out")
	v.sees("worker-east-1b-n20", "worker-east-1a-n18")
	v.inspect("timeline")
	v.expect("cut labels", `[...document.querySelectorAll(".label")].some(l => l.scrollWidth > l.clientWidth)`, "false")
}
