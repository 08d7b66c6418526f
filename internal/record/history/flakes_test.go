package history_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/internal/testing/historytest"
	"github.com/prow-lookout/lookout/report"
)

const dnsTest = "[sig-network] DNS should resolve a service [Suite:openshift/conformance/parallel]"

// series records a run a day for each letter, and returns the last that failed the test.
// F fails the test, and so do 1 and 2, for that pull request. O fails another test, I fails
// before any test, N fails a test of the install, T fails in its teardown, and a dot passes.
func (f fixture) series(variant, test, letters string) (last *report.Report) {
	for i, letter := range letters {
		ago := time.Duration(len(letters)-i) * history.Day
		r := f.failure(variant, ago, "a test failed")
		switch letter {
		case '.':
			r = f.Pass("4.22", "5.0", variant, ago)
		case 'O':
			failingTests("another test of the suite")(r)
		case 'N':
			r.Run.Phase = report.Installing
			failingTests("install should succeed")(r)
		case 'T':
			r.Run.Phase = report.Teardown
		case '1', '2':
			r.Run.Pull = &report.Pull{Org: "demo", Repo: "demo", Number: int(letter)}
			fallthrough
		case 'F':
			failingTests(test)(r)
			last = r
		}
		f.Add(r)
	}
	return last
}

func (f fixture) testHistory(r *report.Report, audience ...report.Restriction) report.TestHistory {
	f.t.Helper()
	check(f.t, f.FillTests(f.t.Context(), r, audience))
	if r.FailedTests[0].History == nil {
		return report.TestHistory{}
	}
	return *r.FailedTests[0].History
}

func TestFlakeOrRegression(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		for letters, want := range map[string]string{
			"F":     " 0/0", // nothing else is known
			"..F":   "first 1/3",
			"..FF":  " 2/4",
			".FIFF": "regression 3/5",
			"F.FOF": "flake 3/5",
			".FNFF": "regression 3/5",
			"FTF":   "flake 2/3",
			"F.FFF": " 4/5",
			"FFF":   "always 3/3",
			"FFF.":  " 3/4",
			".111":  " 3/4",
			"1.1":   " 2/3",
			"1.2":   "flake 2/3",
		} {
			name := fmt.Sprintf("%x", letters)
			h := f.testHistory(f.series(name, "the test of "+name, letters))
			equal(t, letters, fmt.Sprintf("%s %d/%d", h.Pattern, h.Failed, h.Runs), want)
		}
	})
}

func TestATestThatPassedInAnUnrecordedRunDoesNotAlwaysFail(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		last := f.series("aws", dnsTest, "FFF")
		last.FailedTests[0].InPassingRuns = &report.PassingRuns{Runs: 3, Passed: 3}
		h := f.testHistory(last)
		equal(t, "history", fmt.Sprintf("%s %d/%d", h.Pattern, h.Failed, h.Runs), " 3/3")
	})
}

func TestATestsHistoryInOtherJobs(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		failure := func(r *report.Report) report.TestFailure {
			return report.TestFailure{Finished: r.Run.Finished, Payload: r.Run.ToVersion}
		}
		since := f.Add(f.failure("aws", 3*history.Day, "a test failed", failingTests(dnsTest)))
		last := f.series("aws", dnsTest, "FF")
		f.Add(f.Pass("4.22", "5.0", "aws", 4*history.Day))
		// Its tags differ in other jobs.
		f.series("gcp", "[sig-network] DNS should resolve a service [Serial]", "FF.")
		oldest := f.Add(f.failure("gcp", 40*history.Day, "a test failed", failingTests(dnsTest)))
		f.Add(f.failure("azure", 2*history.Day, "a test failed", failingTests(dnsTest, "the secret test of a product"),
			historytest.Restricted))

		want := report.TestHistory{
			Pattern: report.TestRegressed, From: f.Time.AddDate(0, 0, -15), To: last.Run.Finished,
			Job: last.Run.Job, Failed: 3, Runs: 4, OtherRuns: 2, OtherJobs: 1,
			InARow: 3, Since: failure(since), First: failure(oldest), Last: failure(last),
		}
		equal(t, "history", f.testHistory(last), want)
		equal(t, "without a run", f.testHistory(&report.Report{FailedTests: []report.Test{{Name: dnsTest}}}), want)
		equal(t, "other jobs for a cleared audience", f.testHistory(last, "bucket:private").OtherJobs, 2)

		f.Add(last)
		stored, err := f.Report(t.Context(), last.Run.Job, last.Run.BuildID, nil)
		check(t, err)
		equal(t, "stored history", stored.FailedTests[0].History, nil)

		f.Add(f.failure("aws", time.Hour, "a test failed", failingTests("DNS should resolve", "TestWidget/blue", "is red")))
		for text, want := range map[string][]report.Test{
			`The job is red: "\[sig-network\] dns should resolve a service" fails a lot`: {{Name: dnsTest}},
			"Flaky test\n{code}TestWidget/blue{code}":                                    {{Name: "TestWidget/blue"}},
			"TestWidget fails, and so does the secret test of a product":                 nil,
		} {
			got, err := f.NamedTests(t.Context(), text, nil)
			check(t, err)
			equal(t, text, got, want)
		}
	})
}
