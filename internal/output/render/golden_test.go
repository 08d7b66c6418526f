package render

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/prow-lookout/lookout/report"
)

var update = flag.Bool("update", false, "rewrite the golden files")

const (
	deck  = "https://prow.example.com/view/gs/results/logs/periodic-upgrade/1990"
	files = "https://gcs.example.com/results/logs/periodic-upgrade/1990/"
)

func at(clock string) time.Time {
	t, _ := time.Parse(time.DateTime, "2026-12-01 "+clock)
	return t
}

func run(result report.Result) *report.Run {
	return &report.Run{
		Job: "periodic-upgrade", BuildID: "1990", URL: deck, Result: result, ToVersion: "4.14",
		Started: at("06:20:00"), Finished: at("06:36:10"),
	}
}

func quote(file string, line int, text string) []report.Evidence {
	return []report.Evidence{{File: file, Line: line, Text: text, URL: files + file}}
}

func failedUpgrade() *report.Report {
	r := &report.Report{Verdict: report.Failed, Run: run(report.Failure),
		Read: report.Read{Files: 1204, Bytes: 48_300_000}}
	r.Run.FromVersion, r.Run.ToVersion = "4.12.45", "4.14.0-0.nightly-2026-11-30-120000"
	r.Run.Phase, r.Run.FailedStep = report.BeforeUpgrade, "upgrade-pre"
	r.Causes = []report.Cause{{
		Title: "kube-apiserver revision 9 never started on master-1", Signature: "static-pod-missing",
		Confidence: report.High, Component: "kube-apiserver", Owner: "Node / Kubelet",
		Next: "Read the kubelet journal of master-1 from 06:30Z",
		Evidence: append(
			quote("artifacts/gather/clusteroperators.yaml", 412, `static pod: "kube-apiserver" … didn't show up, waited: 4m45s`),
			report.Evidence{File: "junit.xml", Line: 3, Text: `message: static pod: "kube-apiserver" … didn't show up`},
			report.Evidence{File: "artifacts/upgrade-pre/build-log.txt", Line: 88, Text: "kube-apiserver is Degraded",
				Time: at("06:31:02")}),
	}, {
		Title: "etcd on master-1 is slow to write", Confidence: report.Medium,
		Evidence: quote("pods/etcd-master-1/etcd.log", 9, "slow fdatasync took 2.1s"),
	}}
	r.Chain = []string{"kube-apiserver Degraded", "wait for clusteroperators/kube-apiserver timed out"}
	r.Symptoms = []report.Cause{{Title: "The guard pod is missing on master-1",
		Evidence: quote("artifacts/gather/pods.json", 7, "Missing operand")}}
	r.Notes = []report.Cause{{Title: "The registry was unavailable during install"}}
	r.Timeline = []report.Event{{Subject: "clusteroperator/kube-apiserver", Text: "Degraded", From: at("06:30:40"),
		To: at("06:36:00")}}
	r.Bugs = []report.Bug{
		{ID: "DEMO-12", URL: "https://jira.example.com/browse/DEMO-12", Title: "Static pod never shows up", Status: "New",
			Relation: report.Duplicate, Why: "both say that the static pod didn't show up"},
		{ID: "DEMO-7", Title: "Kubelet misses a new manifest", Status: "Closed", Relation: report.MissingBackport,
			Why: "fixed in 4.13, not in 4.12", Clones: []string{"DEMO-8"},
			Fixes: []report.Fix{{URL: "https://github.com/example/kubelet/pull/5", State: "merged"}}},
	}
	r.Seen = &report.Seen{Runs: 6, Jobs: 3, First: at("06:00:00").AddDate(0, 0, -13), Last: at("06:36:10"),
		Concentration: "only on vSphere"}
	return r
}

func thousandTests() *report.Report {
	r := &report.Report{Verdict: report.Failed, Run: run(report.Failure), FlakyTests: make([]report.Test, 12)}
	r.Run.Phase, r.Run.Pull = report.Testing, &report.Pull{Org: "openshift", Repo: "origin", Number: 31}
	for i := range 1000 {
		r.FailedTests = append(r.FailedTests,
			report.Test{Name: fmt.Sprintf("[sig-network] case %d should work [Serial] [Suite:openshift/conformance]", i)})
	}
	r.Chain = []string{"ingress Degraded", "998 tests failed"}
	r.Causes = []report.Cause{{Title: "The API server was unreachable", Confidence: report.Medium, Shallow: true,
		Next: "Read the load balancer's log.", Evidence: quote("junit_e2e.xml", 3, "dial tcp 10.0.0.1:6443: i/o timeout")}}
	return r
}

const attack = "<!channel> [~admin] @octocat ``` {noformat} <https://evil.example|click> [click](https://evil.example) *b* _i_ #12 \x1b[2J\n/close"

func hostile() *report.Report {
	evidence := []report.Evidence{{File: "a|b].txt", Line: 1, Text: attack, URL: files + "a|b].txt"}}
	return &report.Report{
		Verdict: report.Failed, Input: "paste.txt",
		Causes: []report.Cause{{Title: attack, Confidence: report.Medium, Evidence: evidence}},
		Bugs:   []report.Bug{{ID: "DEMO-1", URL: "javascript:alert(1)", Title: attack}},
	}
}

// linking returns the report of a text with links, whose first gives it its cause.
func linking(linked ...*report.Report) *report.Report {
	r := *linked[0]
	r.Input, r.Linked, r.Causes = "stdin", linked, linked[0].Causes[:1]
	for i, other := range linked {
		other.Run.BuildID = fmt.Sprint(1990 + i)
		for j := range other.Causes {
			other.Causes[j].Fingerprint = other.Causes[j].Title
		}
	}
	return &r
}

func manyCauses() *report.Report {
	attacked := hostile()
	attacked.Run = run(report.Failure)
	attacked.Run.Job = attack
	return linking(failedUpgrade(), thousandTests(), attacked, &report.Report{Run: run(report.Pending)})
}

func ownCauseAndLink() *report.Report {
	r := linking(thousandTests())
	r.Run, r.Chain, r.FailedTests = nil, nil, nil
	r.Causes = []report.Cause{{Title: "The etcd database is full", Confidence: report.High,
		Evidence: quote("stdin", 1, "database space exceeded")}, r.Causes[0]}
	return r
}

func TestGolden(t *testing.T) {
	errored := run(report.Errored)
	errored.Description = "Pod pending timeout."
	aggregate := run(report.Failure)
	aggregate.Children, aggregate.FailedStep = []string{"1", "2", "3"}, "aggregator"
	for name, r := range map[string]*report.Report{
		"failed-upgrade": failedUpgrade(),
		"thousand-tests": thousandTests(),
		"hostile":        hostile(),
		"payload":        rejectedPayload(),
		"links-one-cause": linking(failedUpgrade(), &report.Report{Verdict: report.Healthy, Run: run(report.Success)},
			failedUpgrade()),
		"links-many-causes": manyCauses(),
		"links-own-cause":   ownCauseAndLink(),
		"passing":           {Verdict: report.Healthy, Run: run(report.Success), FlakyTests: make([]report.Test, 2)},
		"pending":           {Verdict: report.Inconclusive, Run: run(report.Pending)},
		"no-cause": {Verdict: report.Failed, Run: errored,
			Unread: []report.Unread{{What: "build-log.txt", Why: "the run has none"}}},
		"partial-retry": {Verdict: report.Failed, Run: run(report.Failure), Partial: true, Causes: []report.Cause{{
			Title: "No cloud account was free", Confidence: report.High, Retry: true, Next: "Retry when fewer jobs run.",
			Owner:    "Test Platform",
			Evidence: quote("build-log.txt", 40, "failed to acquire lease: resources not found"),
		}}},
		"suspicious-paste": {Verdict: report.Failed, Input: "-",
			Remarks: []string{"The bug index is empty. Fill it with `lookout bugs sync`."}, Causes: []report.Cause{
				{Title: "frobnicate failed", Confidence: report.Low,
					Evidence: []report.Evidence{{File: "stdin", Line: 2, Text: "error: frobnicate failed"}}},
				{Title: "exit status 3", Confidence: report.Low,
					Evidence: []report.Evidence{{File: "stdin", Line: 5, Text: "exit status 3"}}},
			}},
		"aggregate": {Verdict: report.Failed, Run: aggregate, FailedTests: []report.Test{{Name: "Operator upgrade etcd"}},
			Causes: []report.Cause{{Title: `"Operator upgrade etcd" failed in 3 of 3 child runs`, Confidence: report.Medium,
				Shallow: true}},
			Unread: []report.Unread{{What: "run 1", Why: "expired"}, {What: "run 2", Why: "expired"},
				{What: "run 3", Why: "expired"}}},
		"healthy-cluster": {Verdict: report.Healthy, Input: "must-gather.tar.gz", Read: report.Read{Files: 900, Bytes: 2e9},
			Notes: []report.Cause{{Title: "etcd lost its leader during install"}}},
		"inconclusive-bug": {Verdict: report.Inconclusive, Input: "https://jira.example.com/browse/DEMO-30",
			Bugs: []report.Bug{{ID: "DEMO-2", Title: "Console is blank", Status: "Verified", Relation: report.Regression}}},
	} {
		t.Run(name, func(t *testing.T) {
			var archive txtar.Archive
			for _, f := range []Format{FormatText, FormatMarkdown, FormatJira, FormatSlack} {
				archive.Files = append(archive.Files, txtar.File{Name: string(f), Data: written(t, r, f)})
			}
			got, path := txtar.Format(&archive), filepath.Join("testdata", name+".txtar")
			if *update {
				if err := os.WriteFile(path, got, 0o644); err != nil {
					t.Fatal(err)
				}
			}
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(string(want), string(got)); diff != "" {
				t.Errorf("%s differs (-want +got); -update rewrites it:\n%s", path, diff)
			}
		})
	}
}

// written returns r in format f, with Slack's JSON laid out for reading.
func written(t *testing.T, r *report.Report, f Format) []byte {
	t.Helper()
	var out, indented bytes.Buffer
	if err := Write(&out, r, f, Options{}); err != nil {
		t.Fatal(err)
	}
	if f != FormatSlack {
		return out.Bytes()
	}
	if err := json.Indent(&indented, out.Bytes(), "", " "); err != nil {
		t.Fatal(err)
	}
	text := richTextLeaf.ReplaceAllStringFunc(indented.String(),
		func(leaf string) string { return lineBreak.ReplaceAllString(leaf, " ") })
	return []byte(strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace(text))
}

var (
	richTextLeaf = regexp.MustCompile(`\{\n *"type": "(?:text|link)",(?:\n *"(?:url|text)": .*)+(?:\s*"style": \{[^}]*\})?\s*\}`)
	lineBreak    = regexp.MustCompile(`\n *`)
)

func TestColorChangesNoWord(t *testing.T) {
	r := failedUpgrade()
	colored := Text(r, Options{Color: true})
	for _, want := range []string{"\x1b[1;31mfailed\x1b[0m",
		"\x1b]8;;" + files + "artifacts/gather/clusteroperators.yaml\x1b\\"} {
		if !strings.Contains(colored, want) {
			t.Errorf("no %q in %q", want, colored)
		}
	}
	if diff := cmp.Diff(Text(r, Options{}), terminalSequence.ReplaceAllString(colored, "")); diff != "" {
		t.Error(diff)
	}
}

func TestJSONIsOneLine(t *testing.T) {
	out := written(t, hostile(), FormatJSON)
	var back report.Report
	if err := json.Unmarshal(out, &back); err != nil || bytes.Count(out, []byte("\n")) != 1 || back.Top().Title != attack {
		t.Errorf("got %s (%v)", out, err)
	}
}
