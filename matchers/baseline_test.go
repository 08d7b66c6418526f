package matchers

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/prow-lookout/lookout/report"
)

func baselineOf(junit string) *Baseline {
	b := new(Baseline)
	_ = b.Add("artifacts/junit_passing.xml", strings.NewReader(junit)) // one of the files is damaged on purpose
	return b
}

func TestFailedTestsAreComparedWithPassingRuns(t *testing.T) {
	const tolerated = "error: the optional cache refused the handshake"
	facts := collect(t, failedRun("periodic-widget"), tree{"artifacts/junit_e2e.xml": junitFile("e2e",
		"cache", tolerated, "steady", "the golden file differs", "flaky", "no answer", "new", "no answer")})
	whole := junitFile("e2e", "cache", tolerated, "steady", "", "flaky", "no answer", "flaky", "")
	r := facts.Judge(baselineOf(whole), baselineOf(junitFile("e2e", "cache", tolerated, "steady", "", "flaky", "")),
		baselineOf(strings.TrimSuffix(whole, "</testsuite>\n")), new(Baseline))

	got := map[string]report.PassingRuns{}
	for _, test := range r.FailedTests {
		got[test.Name] = *test.InPassingRuns
	}
	want := map[string]report.PassingRuns{
		"cache": {Runs: 2, Failed: 2}, "steady": {Runs: 2, Passed: 2},
		"flaky": {Runs: 2, Passed: 1, Flaked: 1}, "new": {Runs: 2},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	before, after := top(t, facts.Judge()), top(t, r)
	if !strings.Contains(before.Title, "cache") || strings.Contains(after.Title, "cache") {
		t.Errorf("the cause is %q by itself, and %q when compared", before.Title, after.Title)
	}
}

func TestTheOnlyFailedTestIsNeverExcused(t *testing.T) {
	results := junitFile("e2e", "cache", "error: the cache refused the handshake")
	r := collect(t, failedRun("periodic-widget"), tree{"artifacts/junit_e2e.xml": results}).Judge(baselineOf(results))
	if cause := top(t, r); !strings.Contains(cause.Title, "handshake") {
		t.Errorf("the cause is %q", cause.Title)
	}
}
