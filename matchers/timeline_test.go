package matchers

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/prow-lookout/lookout/report"
)

// exampleRun returns the files of the bundled run, in which worker-b cannot be drained.
func exampleRun(t *testing.T) tree {
	t.Helper()
	runs, err := filepath.Glob("../examples/logs/*/*")
	if err != nil || len(runs) == 0 {
		t.Fatalf("no example run: %v", err)
	}
	return readTree(t, runs[0])
}

func eventsOf(r *report.Report, subject string) []report.Event {
	isOther := func(e report.Event) bool { return !strings.HasPrefix(e.Subject, subject) }
	return slices.DeleteFunc(slices.Clone(r.Timeline), isOther)
}

func TestTimelineShowsTheFailingNodeAmongMany(t *testing.T) {
	var events strings.Builder
	for node := range 9 {
		for minute, reason := range []string{"Cordon", "Drain", "Reboot", "NodeReady"} {
			fmt.Fprintf(&events, "---\ninvolvedObject:\n  kind: Node\n  name: master-1%d\n"+
				"lastTimestamp: 2025-11-18T09:%d%d:00Z\nmessage: %s\nreason: %[4]s\n", node, node/2, minute, reason)
		}
	}
	files := exampleRun(t)
	const gather = "artifacts/e2e-aws-upgrade/gather-must-gather/artifacts/must-gather/gather-image/"
	files[gather+"namespaces/default/core/events.yaml"] = events.String()
	r := collect(t, failedRun("periodic-e2e-aws-upgrade"), files).Judge()

	isDrain := func(e report.Event) bool { return e.Kind == report.Drain }
	if !slices.ContainsFunc(eventsOf(r, "node/worker-b"), isDrain) {
		t.Errorf("the drain of worker-b is not among %+v", r.Timeline)
	}
	if !slices.Contains(r.NodesLeftOut, "worker-a") || len(r.NodesLeftOut) != 8 {
		t.Errorf("left out: %q", r.NodesLeftOut)
	}
}

func TestTimelineShowsTheFailedTests(t *testing.T) {
	files := exampleRun(t)
	r := collect(t, failedRun("periodic-e2e-aws-upgrade"), files).Judge()
	if tests := eventsOf(r, "test/Cluster should remain functional"); len(tests) != 1 || tests[0].To.IsZero() {
		t.Errorf("the failed test is not among %+v", r.Timeline)
	}

	for name, text := range files {
		files[name] = strings.ReplaceAll(text, " start-time=", " began=")
	}
	r = collect(t, failedRun("periodic-e2e-aws-upgrade"), files).Judge()
	if len(eventsOf(r, "monitor/"))+len(eventsOf(r, "step/")) == 0 {
		t.Errorf("tests that give no times are not among %+v", r.Timeline)
	}
}

func TestACutQuoteHasALongerForm(t *testing.T) {
	secret := "Xk29fjq" + "0Lmz7"
	long := "error: cannot apply the widget: " + strings.Repeat("spec.part is odd, ", 40) +
		"password=" + secret + " and so on"
	for _, c := range []struct{ line, wantEnd string }{
		{"error: cannot apply the widget", ""},
		{long, "password=[redacted] and so on"},
		{long + strings.Repeat(" and on", 2000), "…"},
	} {
		files := tree{"artifacts/junit_e2e.xml": junitFile("e2e", "widgets apply", c.line)}
		r := collect(t, failedRun("periodic-e2e"), files).Judge()
		for _, full := range []string{top(t, r).Evidence[0].Full, r.FailedTests[0].Full} {
			isBounded := utf8.RuneCountInString(full) <= 2000
			hasEnd := strings.HasSuffix(full, c.wantEnd) && (full == "") == (c.wantEnd == "")
			if !isBounded || !hasEnd || strings.Contains(full, secret) {
				t.Errorf("the longer form should end in %q: %q", c.wantEnd, full)
			}
		}
	}
}

func TestAPassingRunListsItsHits(t *testing.T) {
	const line = "error: write /var/lib/containers/x: no space left on device\n"
	known := top(t, judgeText(t, line)).Signature
	passed := &report.Run{Job: "periodic-e2e", BuildID: "1", Result: report.Success}
	for name, text := range map[string]string{
		"build-log.txt":           "starting\n" + line + line,
		"artifacts/junit_e2e.xml": junitFile("e2e", "widgets scale", line, "widgets scale", ""),
	} {
		r := collect(t, passed, tree{name: text}).Judge()
		isKnown := func(h report.Hit) bool { return h.Signature == known && h.File == name }
		if len(r.Hits) != 1 || !isKnown(r.Hits[0]) {
			t.Errorf("%s: hits %+v, want one of %q", name, r.Hits, known)
		}
		if r.Verdict != report.Healthy || len(r.Causes)+len(r.Notes) > 0 {
			t.Errorf("%s: a run that passed has findings: %+v", name, r)
		}
	}
}
