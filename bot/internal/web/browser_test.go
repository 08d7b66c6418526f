package web

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/prow-lookout/lookout/internal/output/page"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/internal/testing/historytest"
	"github.com/prow-lookout/lookout/report"
)

var screenshots = flag.String("screenshots", "", "save a picture of every page in this `folder`")

// hostile tries to become markup wherever it is put.
const hostile = `"'></textarea></title></svg><script>document.title='taken'</script><img id=planted src=x onerror="document.title='taken'">`

// A browser is a tab of Chromium.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) browser {
	program, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("LOOKOUT_CI") == "1" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip("chromium is not installed")
	}
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(program), chromedp.WSURLReadTimeout(2 * time.Minute),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
	}
	for name := range strings.FieldsSeq(`headless disable-gpu disable-quic no-first-run no-proxy-server hide-scrollbars
		disable-background-networking disable-component-update disable-sync disable-dev-shm-usage`) {
		options = append(options, chromedp.Flag(name, true))
	}
	options = append(options, chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stop := context.WithTimeout(context.Background(), 5*time.Minute)
	ctx, kill := chromedp.NewExecAllocator(ctx, options...)
	ctx, _ = chromedp.NewContext(ctx)
	t.Cleanup(func() {
		_ = chromedp.Cancel(ctx) // kill ends it otherwise
		kill()
		stop()
	})
	return browser{t, ctx}
}

func (b browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, actions...); err != nil {
		b.t.Fatal(err)
	}
}

// follow does something that leads to another page, and returns that page's status.
func (b browser) follow(action chromedp.Action[chromedp.Void]) int {
	b.t.Helper()
	response, err := chromedp.RunResponse(b.ctx, action)
	if err != nil {
		b.t.Fatal(err)
	}
	return int(response.Status)
}

func (b browser) eval(expression string) string {
	b.t.Helper()
	return ask(b, chromedp.Evaluate[string]("String("+expression+")"))
}

func ask[T any](b browser, action chromedp.Action[T]) T {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, action)
	if err != nil {
		b.t.Fatal(err)
	}
	return result
}

func (b browser) expect(where, expression, want string) {
	b.t.Helper()
	if got := b.eval(expression); got != want {
		b.t.Errorf("%s: %s is %q, want %q", where, expression, got, want)
	}
}

// inspect looks at the open page on a desktop, light and dark, and on a phone.
func (b browser) inspect(name string) {
	b.t.Helper()
	for _, look := range []struct {
		name, scheme, background string
		width                    int64
	}{
		{"light", "light", "rgb(246, 247, 249)", 1200},
		{"dark", "dark", "rgb(16, 19, 24)", 1200},
		{"phone", "light", "rgb(246, 247, 249)", 360},
	} {
		where := name + "-" + look.name
		b.do(chromedp.EmulateViewport(look.width, 700))
		media := emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: look.scheme}},
		}
		if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, media); err != nil {
			b.t.Fatal(err)
		}
		// The colour shows too that the policy lets the style sheet through.
		b.expect(where, "getComputedStyle(document.body).backgroundColor", look.background)
		if *screenshots != "" {
			picture := ask(b, chromedp.FullScreenshot(100))
			if err := os.WriteFile(filepath.Join(*screenshots, where+".png"), picture, 0o600); err != nil {
				b.t.Fatal(err)
			}
		}
	}
	b.eval(`document.querySelectorAll("details").forEach(d => d.open = true)`)
	b.expect(name, "document.documentElement.scrollWidth", "360")
	b.expect(name, `document.querySelectorAll("script, #planted, [onerror], [href^=javascript]").length`, "0")
	b.expect(name, `performance.getEntriesByType("resource").length`, "0")
}

// detailed makes a failure's report as full as one of a must-gather.
func detailed(r *report.Report) {
	at := func(minutes int) time.Time { return r.Run.Started.Add(time.Duration(minutes) * time.Minute) }
	top := &r.Causes[0]
	top.Owner, top.Next = "Monitoring", "See why the other replica of prometheus-k8s is not ready."
	top.Evidence = []report.Evidence{{
		File: "artifacts/e2e/gather-must-gather/artifacts/must-gather.tar!/namespaces/openshift-machine-config-operator/pods/machine-config-controller/logs/current.log",
		Line: 4121, Time: at(131), URL: "https://artifacts.example.com/must-gather.tar",
		Before: []string{"I0713 22:10:55 drain_controller.go:182] node worker-1: initiating drain", "I0713 22:10:56 drain_controller.go:152] evicting pod openshift-monitoring/prometheus-k8s-0"},
		Text:   `E0713 22:11:01 drain_controller.go:152] error when evicting pods/"prometheus-k8s-0" -n "openshift-monitoring" (will retry after 5s): Cannot evict pod as it would violate the pod's disruption budget.`,
		After:  []string{"I0713 22:11:06 drain_controller.go:152] evicting pod openshift-monitoring/prometheus-k8s-0"},
	}}
	r.Chain = []string{"worker-1 cannot be drained", "machine-config Degraded", "the upgrade timed out"}
	r.Symptoms = []report.Cause{{Title: "Pool worker is degraded", Evidence: top.Evidence}}
	r.FailedTests = []report.Test{
		{Name: "[sig-cluster-lifecycle] Cluster completes upgrade", Message: "timed out waiting for the condition"},
	}
	r.Unread = []report.Unread{{What: "artifacts/e2e/gather-audit-logs", Why: "over the size limit"}}
	for i, node := range []string{"node/master-0", "node/master-1", "node/master-2", "node/worker-0"} {
		from := 80 + 12*i
		r.Timeline = append(r.Timeline,
			report.Event{Kind: report.Cordon, Subject: node, From: at(from), To: at(from + 10), Text: "cordoned"},
			report.Event{Kind: report.Drain, Subject: node, From: at(from + 1), To: at(from + 4), Text: "drained"},
			report.Event{Kind: report.Reboot, Subject: node, From: at(from + 5), To: at(from + 8), Text: "rebooted"},
			report.Event{Kind: report.Ready, Subject: node, From: at(from + 10), Text: "ready"})
	}
	r.Timeline = append(r.Timeline,
		report.Event{
			Kind: report.Drain, Subject: "node/worker-1", From: at(130), To: at(178), Text: "drain never ended",
		},
		report.Event{Kind: report.Condition, Subject: "clusteroperator/etcd", From: at(97), To: at(101), Text: "Degraded"},
		report.Event{
			Kind: report.Condition, Subject: "clusteroperator/machine-config",
			From: at(145), To: at(178), Text: "Degraded",
		},
		report.Event{Kind: report.Fault, Subject: "step/openshift-e2e-test", From: at(175), Text: "failed"})
}

func TestInBrowser(t *testing.T) {
	b := newBrowser(t)
	s := newTestSite(t, sqlite(t), nil)
	s.Week()
	// The site sits below a path, as behind a proxy.
	server := httptest.NewServer(http.StripPrefix("/ci", s.handler))
	defer server.Close()
	root := server.URL + "/ci"

	all := s.Library.Catalogue().All()
	signed := func(i int) historytest.Change {
		return func(r *report.Report) { r.Notes = append(r.Notes, report.Cause{Signature: all[i].ID}) }
	}
	run := s.Add(s.Pass("4.22", "5.0", "vsphere-ovn", time.Hour, s.Failing(report.Upgrade, historytest.Drain), detailed))
	quorum := s.Failing(report.Upgrade, historytest.Quorum)
	s.Add(s.Pass("4.22", "5.0", "aws-ovn", time.Hour, signed(3)),
		s.Pass("4.22", "5.0", "aws-ovn", 20*history.Day, quorum, signed(9)))
	s.file(t, run.Causes[0], "DEMO-12", "prometheus-k8s blocks the drain when its volume is slow to attach")

	t.Run("pages", func(t *testing.T) {
		b := browser{t, b.ctx}
		for name, path := range map[string]string{
			"digest": "/", "no-data": "/digest?jobs=none", "run": runPath(run), "group": "/groups/" + s.GroupOf(run),
			"signatures": "/signatures", "triage": "/triage", "not-found": "/runs/job/1",
		} {
			b.do(chromedp.Navigate(root + path))
			b.inspect(name)
		}
	})

	t.Run("keyboard", func(t *testing.T) {
		b := browser{t, b.ctx}
		tabTo := func(text string) {
			t.Helper()
			for range 60 {
				if b.do(chromedp.KeyEvent(kb.Tab)); strings.HasPrefix(b.eval("document.activeElement.textContent"), text) {
					b.expect(text, "getComputedStyle(document.activeElement).outlineStyle", "solid")
					return
				}
			}
			t.Fatalf("the Tab key never reaches %q", text)
		}
		b.do(chromedp.Navigate(root + "/digest"))
		for _, link := range []string{historytest.Drain, "nightly-5.0-upgrade-from-stable-4.22-e2e-vsphere", "Triage"} {
			if tabTo(link); b.follow(chromedp.KeyEvent(kb.Enter)) != http.StatusOK {
				t.Fatalf("the link %q is broken", link)
			}
		}
		b.do(chromedp.SendKeys(chromedp.CSS("textarea"), "error: widget is broken"))
		tabTo("Triage")
		b.follow(chromedp.KeyEvent(kb.Enter))
		b.expect("the answer", `document.querySelector("mark").textContent`, "error: widget is broken")
	})

	t.Run("hostile text", func(t *testing.T) {
		b := browser{t, b.ctx}
		failing := s.Failing(report.Upgrade, hostile+strings.Repeat("W", 200))
		r := s.Add(s.Pass("4.22", "5.0", "aws-ovn", time.Hour, failing, detailed, func(r *report.Report) {
			r.Run.Job, r.Run.URL, r.Run.FailedStep = "upgrade/../"+hostile, "javascript:document.title='taken'", hostile
			e := &r.Causes[0].Evidence[0]
			e.File, e.Text, e.Before, e.URL = hostile, hostile, []string{hostile}, r.Run.URL
			r.Timeline[0].Subject, r.Timeline[0].Text, r.FailedTests[0].Name = hostile, hostile, hostile
		}))
		s.file(t, r.Causes[0], "DEMO-13", "Bug "+hostile)
		r.Bugs = []report.Bug{{ID: "DEMO-13", Title: "Bug " + hostile, URL: r.Run.URL}}
		var html strings.Builder
		file := filepath.Join(t.TempDir(), "run.html")
		if err := page.WriteRun(&html, r); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(html.String()), 0o600); err != nil {
			t.Fatal(err)
		}
		shows := func(text string) string { return fmt.Sprintf("document.body.textContent.includes(%q)", text) }
		for name, address := range map[string]string{
			"run":   root + runPath(r),
			"group": root + "/groups/" + s.GroupOf(r),
			"file":  "file://" + file,
		} {
			b.do(chromedp.Navigate(address))
			b.inspect("hostile-" + name)
			b.expect(name, `document.querySelector("mark").textContent`, hostile)
			b.expect(name, shows("Bug "+hostile), "true")
		}
		b.do(chromedp.Navigate(root + "/digest"))
		b.inspect("hostile-digest")
		b.expect("digest", shows(hostile), "true")

		b.do(chromedp.Navigate(root+"/triage"), chromedp.SetValue(chromedp.CSS("textarea"), "error: "+hostile))
		b.follow(chromedp.Click(chromedp.CSS("button")))
		b.inspect("hostile-paste")
		b.expect("paste", shows(hostile), "true")
	})

	for name, visit := range visits {
		t.Run(name, func(t *testing.T) { visit(newVisitor(t, b)) })
	}

	t.Run("another site's form", func(t *testing.T) {
		b := browser{t, b.ctx}
		other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `<!doctype html><form method="post" action="%s/triage"><button name="input" value="error: x">Go</button></form>`, root)
		}))
		defer other.Close()
		b.do(chromedp.Navigate(other.URL))
		if status := b.follow(chromedp.Click(chromedp.CSS("button"))); status != http.StatusForbidden {
			t.Errorf("status %d, want 403", status)
		}
	})
}
