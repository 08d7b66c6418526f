package assistant

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/internal/testing/gcstest"
	"github.com/prow-lookout/lookout/internal/testing/releasetest"
	"github.com/prow-lookout/lookout/report"
)

const example = "gs://" + gcstest.Bucket +
	"/logs/periodic-demo-4.19-upgrade-from-stable-4.18-e2e-aws-upgrade/1990676305417142272"

var citedSource = regexp.MustCompile(`(?m)^ +(\S+):(\d+)(?: in run (\S+))?`)

// firstSource returns the arguments of lines for the first quote in an answer about a run.
func firstSource(t *testing.T, answer, run string) arguments {
	t.Helper()
	m := citedSource.FindStringSubmatch(answer)
	if m == nil {
		t.Fatalf("nothing is cited in %s", answer)
	}
	if m[3] != "" {
		run = m[3]
	}
	line, _ := strconv.Atoi(m[2])
	return arguments{"run": run, "file": m[1], "line": line}
}

func TestAQuoteOfTriageLeadsToItsLines(t *testing.T) {
	f := newFixture(t)
	f.gcs.Put(gcstest.Bucket, "logs", gcstest.Load(t, "../../../examples/logs"))
	c := f.connect()
	answer := c.answer("triage", arguments{"input": example},
		"Likely cause (high): Node worker-b cannot be updated", "<https://prow.ci.openshift.org/view/gs/")
	c.answer("lines", firstSource(t, answer, example), "> 12: 2025-11-18T10:15:55", "\n  11: ")

	// With several runs, each quote says whose it is.
	other := f.gcs.PutRun(job, "7", failedRun("error: failed to turn the crank\n"))
	answer = c.answer("triage", arguments{"input": example + " and " + other})
	c.answer("lines", firstSource(t, answer, "no run"), "> ")
}

func TestTriageTakesAPayloadsTag(t *testing.T) {
	f := newFixture(t)
	f.gcs.Put(gcstest.Bucket, "logs", gcstest.Load(t, "../../../examples/logs"))
	payloads, err := releasetest.Load("../../../examples/payloads.yaml")
	if err != nil {
		t.Fatal(err)
	}
	f.releases.Put(payloads...)
	c := f.connect()
	answer := c.answer("triage", arguments{"input": "4.19.0-0.nightly-2025-11-18-031500"},
		"was rejected", "Suspect (", "https://github.com/example/cluster-image-registry-operator/pull/")
	c.answer("lines", firstSource(t, answer, "no run"), "> 12: 2025-11-18T10:15:55")
}

func TestTriageReadsATextAndNeverAPath(t *testing.T) {
	c := newFixture(t).connect()
	const text = "error: failed to turn the crank: no such device\n"
	c.answer("triage", arguments{"input": text}, "failed to turn the crank")

	path := filepath.Join(t.TempDir(), "build-log.txt")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, input := range []string{path, filepath.Dir(path), "../../../examples/logs", "-"} {
		c.refuses("triage", arguments{"input": input}, "opens no local path")
	}
	c.refuses("triage", arguments{"input": "file://" + path}, "not a link")
}

func TestTriageReportsProgressIfAsked(t *testing.T) {
	f := newFixture(t)
	messages := make(chan string, 100)
	c := connect(t, NewServer(f.lookout, nil, "test"), &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, n *mcp.ProgressNotificationClientRequest) {
			messages <- n.Params.Message
		},
	})
	call := &mcp.CallToolParams{Name: "triage", Arguments: arguments{"input": "error: failed to turn the crank"}}
	call.SetProgressToken("token")
	if _, err := c.CallTool(t.Context(), call); err != nil {
		t.Fatal(err)
	}
	if first := <-messages; !strings.HasPrefix(first, "reading") {
		t.Errorf("the first notice is %q", first)
	}
}

func TestALargeReportIsCutAndSaysSo(t *testing.T) {
	f := newFixture(t)
	var suite strings.Builder
	for i := range 300 {
		fmt.Fprintf(&suite, `<testcase name="test %d %s"><failure>the crank is stuck</failure></testcase>`,
			i, strings.Repeat("of a long name ", 24))
	}
	files := failedRun("Running the tests\n")
	files["artifacts/junit_e2e.xml"] = "<testsuite>" + suite.String() + "</testsuite>"
	f.connect().answer("triage", arguments{"input": f.gcs.PutRun(job, "7", files)},
		"the crank is stuck", "of 300)", "of these left out for length", "This is a summary")
}

func TestALargePayloadKeepsItsSuspects(t *testing.T) {
	p := &report.Payload{Tag: "4.22.0-0.nightly-2026-03-20-053450", Phase: "Rejected"}
	long := strings.Repeat("and so on ", 30)
	for i := range 12 {
		id := fmt.Sprint(i)
		quote := report.Evidence{File: "build-log.txt", Line: 1, Text: long}
		incident := report.Incident{ID: id, Blocking: true, Cause: report.Cause{
			Title: "cause " + id, Confidence: report.High, Evidence: []report.Evidence{quote},
		}}
		for _, platform := range []string{"aws", "azure", "gcp"} {
			link := "https://prow.example.com/" + strings.Repeat("long/", 50) + platform + id
			incident.Jobs = append(incident.Jobs, platform+id)
			p.Failures = append(p.Failures, report.FailedRun{
				Job: platform + id, URL: link, Blocking: true, Incident: id, Cause: &incident.Cause,
			})
		}
		p.Incidents = append(p.Incidents, incident)
		p.Suspects = append(p.Suspects, report.Suspect{
			URL: "https://github.com/org/repo/pull/" + id, Confidence: report.High, Why: long, Incident: id,
		})
	}
	text := triageAnswer(&report.Report{Verdict: report.Failed, Payload: p, Remarks: []string{"a caveat"}})
	for _, want := range []string{"pull/0", "pull/3", "a caveat", "Links are left out", restLeftOut} {
		if !strings.Contains(text, want) || len(text) > maxAnswer {
			t.Fatalf("want %q in at most %d bytes, got %d:\n%s", want, maxAnswer, len(text), text)
		}
	}
}

func TestFitShortensTheLongestListAndKeepsTheRest(t *testing.T) {
	var doc render.Doc
	for _, section := range []struct {
		name    string
		entries int
	}{{"long", 100}, {"short", 3}} {
		doc.Add(render.Heading, render.Plain(section.name))
		for i := range section.entries {
			doc.Add(render.Item, render.Plainf("%s item %d", section.name, i))
			doc.Add(render.Quote, render.Plain(strings.Repeat("é", 100)))
		}
	}
	doc.Add(render.Aside, render.Plain("Not read: a file"))
	text := fit(doc)
	shown := strings.Count(text, "long item")
	for _, want := range []string{fmt.Sprintf("… %d of these left out", 100-shown), "short item 2", "Not read: a file"} {
		if !strings.Contains(text, want) {
			t.Errorf("the text lacks %q:\n%s", want, text)
		}
	}
	if len(text) > maxAnswer || len(text) < maxAnswer-300 || strings.Count(text, "é") != 100*(shown+3) {
		t.Errorf("%d bytes, with %d long items:\n%s", len(text), shown, text)
	}
}

func TestFitCutsWhatIsNoListBetweenLines(t *testing.T) {
	var doc render.Doc
	for range 100 {
		doc.Add(render.Sentence, render.Plain(strings.Repeat("é", 100)+"."))
	}
	if text := fit(doc); len(text) > maxAnswer || !strings.HasSuffix(text, "é.\n"+restLeftOut) {
		t.Errorf("%d bytes:\n%s", len(text), text)
	}
}
