package matchers

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/matchers/internal/joblog"
	"github.com/prow-lookout/lookout/matchers/internal/lead"
	"github.com/prow-lookout/lookout/matchers/internal/testcase"
	"github.com/prow-lookout/lookout/report"
)

// outcomes is what all the files say about a run's tests.
type outcomes struct {
	failed []testcase.Result
	flaky  []report.Test
	// nameless are failures in a log that lost their test's name.
	nameless []testcase.Result
	// checks are the failed checks that later steps made of the cluster.
	checks []testcase.Result
	// noisy says that the step's log is full of what passing tests survived, and
	// that a failed test's message is the better guide.
	noisy bool

	installStage                              string
	upgradeBegan, upgradeEnded, upgradeFailed bool
	children                                  []string
}

// gatherTests reads the JUnit files, and the logs for the tests that those lack.
func gatherTests(files []*file, first step) *outcomes {
	t := new(outcomes)
	seen := map[string]bool{}
	add := func(r testcase.Result) {
		t.upgradeFailed = t.upgradeFailed || isUpgradeTest(r.Suite, r.Name)
		if !seen[r.Name] {
			seen[r.Name], t.failed = true, append(t.failed, r)
			t.noisy = t.noisy || r.Message != ""
		}
	}
	var flaky []string
	for _, f := range files {
		if f.suite == nil {
			continue
		}
		t.upgradeEnded = t.upgradeEnded || f.suite.upgrade
		for _, r := range f.suite.failed {
			stage, install := strings.CutPrefix(r.Name, "install should succeed: ")
			switch {
			case install && stage != "overall" && stage != "other":
				t.installStage = stage
			case install:
			case cleanup.MatchString(f.suite.step) && !first.owns(f.suite.step):
				t.checks = append(t.checks, r)
			default:
				add(r)
			}
		}
		for _, test := range f.suite.flaky {
			t.flaky, flaky = append(t.flaky, test), append(flaky, test.Name)
		}
	}

	logged := loggedTests(files)
	t.children, t.upgradeBegan, t.upgradeEnded = logged.Children, logged.UpgradeBegan, t.upgradeEnded || logged.UpgradeEnded
	t.noisy = t.noisy || logged.Suite
	for _, name := range logged.Flaky {
		if !slices.Contains(flaky, name) {
			t.flaky, flaky = append(t.flaky, report.Test{Name: name}), append(flaky, name)
		}
	}
	listed := func(name string) bool {
		return slices.ContainsFunc(logged.Blocking, func(r testcase.Result) bool { return r.Name == name })
	}
	// A log shows every failed attempt. The suite's summary, or else its JUnit, says which count.
	complete := len(logged.Blocking) > 0 || slices.ContainsFunc(files, func(f *file) bool {
		return f.suite != nil && !cleanup.MatchString(f.suite.step) && len(f.suite.failed)+len(f.suite.flaky) > 0
	})
	for _, r := range logged.Failures {
		switch {
		case r.Name == "":
			t.nameless = append(t.nameless, r)
		case r.Tally != nil, listed(r.Name), !complete && !slices.Contains(flaky, r.Name):
			add(r)
		}
	}
	known := len(t.failed)
	for _, r := range withoutParents(logged.Blocking) {
		if !slices.Contains(flaky, r.Name) && !slices.ContainsFunc(t.failed[:known], func(have testcase.Result) bool { return strings.HasPrefix(have.Name, r.Name+"/") }) {
			add(r)
		}
	}
	if len(t.failed) == known {
		t.nameless = nil // every failed test has its message, so these are flakes'
	}
	return t
}

func loggedTests(files []*file) joblog.Tests {
	var all joblog.Tests
	for _, f := range slices.Backward(files) { // whole logs before the tails in ci-operator's JUnit
		for _, log := range f.logs {
			t := log.Tests
			all.Failures, all.Blocking = append(all.Failures, t.Failures...), append(all.Blocking, t.Blocking...)
			all.Suite = all.Suite || t.Suite
			all.Flaky, all.Children = append(all.Flaky, t.Flaky...), append(all.Children, t.Children...)
			all.UpgradeBegan, all.UpgradeEnded = all.UpgradeBegan || t.UpgradeBegan, all.UpgradeEnded || t.UpgradeEnded
		}
	}
	return all
}

// leads returns what the tests offer as the cause.
func (t *outcomes) leads() []lead.Lead {
	var leads []lead.Lead
	for _, r := range t.failed {
		if r.Message == "" {
			r.Lead.Standing = lead.Condition // only its name is known
		}
		leads = append(leads, r.Lead)
	}
	for _, r := range t.nameless {
		r.Lead.Standing, r.Lead.Tests, r.Lead.LedTo = lead.Monitor, nil, nil
		leads = append(leads, r.Lead)
	}
	for _, r := range t.checks {
		r.Lead.Standing, r.Lead.Tests = lead.Condition, nil
		leads = append(leads, r.Lead)
	}
	return leads
}

// list returns the failed tests, with those named in first before the others.
func (t *outcomes) list(first []string) []report.Test {
	led := map[string]bool{}
	for _, name := range first {
		led[name] = true
	}
	var tests []report.Test
	for _, wanted := range []bool{true, false} {
		for _, r := range t.failed {
			if led[r.Name] == wanted {
				tests = append(tests, r.Test)
			}
		}
	}
	return tests
}

// window returns when the failed tests ran, or zeros unless all of them say.
func (t *outcomes) window() (from, to time.Time) {
	for _, r := range t.failed {
		if r.Start.IsZero() || r.End.IsZero() {
			return time.Time{}, time.Time{}
		}
		if from.IsZero() || r.Start.Before(from) {
			from = r.Start
		}
		if r.End.After(to) {
			to = r.End
		}
	}
	return from, to
}

// childRuns returns the runs that an aggregated job judged, first those in which the named test failed.
func (t *outcomes) childRuns(test string) []string {
	var runs []string
	for _, r := range t.failed {
		if r.Tally != nil && r.Name == test {
			runs = append(runs, r.Tally.Runs...)
		}
	}
	for _, r := range t.failed[:min(len(t.failed), maxUnread)] {
		runs = append(runs, cmp.Or(r.Tally, new(testcase.Tally)).Runs...)
	}
	var distinct []string
	for _, run := range append(runs, t.children...) {
		if !slices.Contains(distinct, run) {
			distinct = append(distinct, run)
		}
	}
	return distinct
}
