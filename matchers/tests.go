package matchers

import (
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/matchers/internal/account"
	"github.com/prow-lookout/lookout/matchers/internal/descend"
	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/matchers/internal/rank"
	"github.com/prow-lookout/lookout/report"
)

// testResults holds what all the files say about a run's tests.
type testResults struct {
	failed []descend.Test
	flaky  []report.Test
	// nameless are failures in a log that lost their test's name.
	nameless []descend.Test
	// checks are the failed checks that later steps made of the cluster.
	checks []descend.Test
	// excused holds the known messages of tests that do not count.
	excused []rank.Candidate
	// ran counts the tests in JUnit files.
	ran int

	installStage                              string
	upgradeBegan, upgradeEnded, upgradeFailed bool
	children                                  []string

	// index holds where each name is in failed, or excused.
	index map[string]int
}

// excused is the index of a test that does not count, such as a flaky one.
const excused = -1

// collectTests reads the JUnit files, and the logs for the tests that those lack.
func collectTests(files []*file, first step) *testResults {
	t := &testResults{index: map[string]int{}}
	hasResults := false
	for _, f := range files {
		if s := f.suite; s != nil {
			isCheck := cleanup.MatchString(s.step) && !first.owns(s.step)
			hasResults = hasResults || (!isCheck && len(s.failed)+len(s.flaky) > 0)
			t.addSuite(s, isCheck)
		}
	}
	for _, f := range files {
		if f.suite != nil {
			t.ignoreExcused(f.suite)
		}
	}
	t.addLogged(t.readLogs(files, first), hasResults)
	return t
}

func (t *testResults) addSuite(s *suite, isCheck bool) {
	t.ran += s.ran
	t.upgradeEnded = t.upgradeEnded || s.upgrade
	t.flaky = append(t.flaky, s.flaky...)
	t.excused = append(t.excused, s.excused...)
	for _, test := range s.failed {
		// The install step reports how far it got as tests.
		stage, isInstall := strings.CutPrefix(test.Name, "install should succeed: ")
		switch {
		case isInstall && stage != "overall" && stage != "other":
			t.installStage = stage
		case isInstall:
		case isCheck:
			t.checks = append(t.checks, test)
		default:
			t.add(test)
		}
	}
}

// ignoreExcused marks a suite's flaky and informing tests, so that their failures in a log do not
// count.
func (t *testResults) ignoreExcused(s *suite) {
	names := slices.Clone(s.informing)
	for _, test := range s.flaky {
		names = append(names, test.Name)
	}
	for _, name := range names {
		if _, known := t.index[name]; !known {
			t.index[name] = excused
		}
	}
}

// add records a failed test. If it is already listed without a message, test replaces that entry.
func (t *testResults) add(test descend.Test) {
	switch at, known := t.index[test.Name]; {
	case !known:
		t.index[test.Name] = len(t.failed)
		t.failed = append(t.failed, test)
		t.upgradeFailed = t.upgradeFailed || account.IsUpgradeTest(test.Suite, test.Name)
	case at != excused && t.failed[at].Message == "" && test.Message != "":
		isUnconfirmed := func(f rank.Fact) bool { return f == rank.Unconfirmed }
		test.Candidate.Facts = slices.DeleteFunc(slices.Clone(test.Candidate.Facts), isUnconfirmed)
		t.failed[at] = test
	}
}

// readLogs returns the failed tests in the logs, and notes what else those say about tests.
func (t *testResults) readLogs(files []*file, first step) []descend.Test {
	var logged []descend.Test
	for _, f := range slices.Backward(files) { // whole logs before the tails in ci-operator's JUnit
		known := len(logged)
		for _, log := range f.logs {
			t.children = append(t.children, log.Children...)
			t.upgradeBegan = t.upgradeBegan || log.UpgradeBegan
			t.upgradeEnded = t.upgradeEnded || log.UpgradeEnded
			for _, name := range log.Flaky {
				name = finding.Redacted(name, report.MaxQuote)
				if _, isListed := t.index[name]; !isListed {
					t.index[name] = excused
					t.flaky = append(t.flaky, report.Test{Name: name})
				}
			}
			for _, s := range log.Sections() {
				if s.Step == "" || first.name == "" || first.owns(s.Step) {
					logged = append(logged, s.Tests...)
				}
			}
		}
		// The end of a log may name a test in another way than the whole does.
		for i := known; known > 0 && account.IsStepResults(f.path) && i < len(logged); i++ {
			logged[i].Candidate.With(rank.Unconfirmed, true)
		}
	}
	return logged
}

// addLogged adds the tests of the logs. A log shows every failed attempt; the
// suite's summary, or else its JUnit file, says which count.
func (t *testResults) addLogged(logged []descend.Test, hasResults bool) {
	var unconfirmed []descend.Test
	fromResults := len(t.failed)
	for _, test := range logged {
		isParent := slices.ContainsFunc(t.failed[:min(fromResults, maxListed)], func(have descend.Test) bool {
			return strings.HasPrefix(have.Name, test.Name+"/")
		})
		switch {
		case test.Name == "":
			t.nameless = append(t.nameless, test)
		case test.Candidate.Has(rank.Unconfirmed):
			unconfirmed = append(unconfirmed, test)
		case !isParent:
			t.add(test)
		}
	}
	isComplete := hasResults || len(t.failed) > 0
	for _, test := range unconfirmed {
		if _, known := t.index[test.Name]; known || !isComplete {
			t.add(test)
		}
	}
	if len(t.failed) > 0 && !slices.ContainsFunc(t.failed, func(test descend.Test) bool { return test.Message == "" }) {
		t.nameless = nil // every failed test has its message, so these messages belong to flakes
	}
}

// candidates returns a candidate for each failed test.
func (t *testResults) candidates() []rank.Candidate {
	sharing := map[string]int{}
	for _, test := range t.failed {
		sharing[test.Candidate.Fingerprint]++
	}
	someFailedInMany := slices.ContainsFunc(t.failed, func(test descend.Test) bool { return test.Runs.FailedInMany() })
	var all []rank.Candidate
	for _, test := range t.failed {
		c := test.Candidate
		lacksResults := test.Runs != nil && c.FailureRate == 0
		if lacksResults && someFailedInMany {
			c.Excuse = "a test failed in many of the runs that did give results"
		}
		if sharing[c.Fingerprint] > 1 && test.SharedTitle != "" {
			c.Title, c.TestInTitle = test.SharedTitle, false
		}
		all = append(all, c)
	}
	for _, test := range t.nameless {
		all = append(all, test.Candidate)
	}
	for _, test := range t.checks {
		c := test.Candidate
		c.Tie, c.Tests = rank.EndState, nil
		all = append(all, c)
	}
	return append(all, t.excused...)
}

// circumstances sums up the failed tests, for ranking the lines of a step's log.
func (t *testResults) circumstances() descend.Circumstances {
	all := slices.Concat(t.failed, t.nameless)
	return descend.Circumstances{
		FailedTests:    len(all),
		Died:           slices.ContainsFunc(all, func(test descend.Test) bool { return test.NoReason }),
		CommandsFailed: !slices.ContainsFunc(all, func(test descend.Test) bool { return !test.CommandFailed }),
	}
}

// list returns the failed tests, with those named in first before the others.
func (t *testResults) list(first []string) []report.Test {
	isFirst := map[string]bool{}
	for _, name := range first {
		isFirst[name] = true
	}
	var tests []report.Test
	for _, wanted := range []bool{true, false} {
		for _, test := range t.failed {
			if isFirst[test.Name] == wanted {
				tests = append(tests, test.Test)
			}
		}
	}
	for i := maxListed; i < len(tests); i++ {
		tests[i].Full = "" // thousands of tests may fail, and a report is stored whole
	}
	return tests
}

// window returns when the failed tests ran, or zeros unless all of them say.
func (t *testResults) window() (from, to time.Time) {
	for _, test := range t.failed {
		if test.Start.IsZero() || test.End.IsZero() {
			return time.Time{}, time.Time{}
		}
		if from.IsZero() || test.Start.Before(from) {
			from = test.Start
		}
		if test.End.After(to) {
			to = test.End
		}
	}
	return from, to
}

// maxListed is how many failed tests are searched for their runs and their subtests.
const maxListed = 50

// childRuns returns the runs that an aggregated job judged, first those in which the named test failed.
func (t *testResults) childRuns(name string) []string {
	tests := t.failed[:min(len(t.failed), maxListed)]
	if at, known := t.index[name]; known && at != excused {
		tests = slices.Concat(t.failed[at:at+1], tests)
	}
	var runs []string
	for _, test := range tests {
		if test.Runs != nil {
			runs = append(runs, test.Runs.Links...)
		}
	}
	var distinct []string
	for _, run := range append(runs, t.children...) {
		if !slices.Contains(distinct, run) {
			distinct = append(distinct, run)
		}
	}
	return distinct
}
