package matchers

import (
	"io"
	"slices"
	"sync"

	"github.com/prow-lookout/lookout/matchers/internal/cluster/snapshot"
	"github.com/prow-lookout/lookout/matchers/internal/descend"
	"github.com/prow-lookout/lookout/matchers/internal/junit"
	"github.com/prow-lookout/lookout/report"
)

// A Baseline is what one passing run printed, and how its tests did. The zero value is
// ready, and it is safe for concurrent use.
type Baseline struct {
	mu     sync.Mutex
	counts descend.LineCounts
	// tests has the attempts of each test that ran, by its name as a report lists it.
	tests map[string]attempts
	// lacksTests is set if a JUnit file was read only in part.
	lacksTests bool
}

// attempts says how the attempts at one test ended.
type attempts struct{ passed, failed bool }

// maxBaselineTests bounds the tests that are kept of one passing run.
const maxBaselineTests = 20_000

// Add reads one inflated file of the passing run: a log or a JUnit file.
func (b *Baseline) Add(name string, r io.Reader) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if extensionOf(name) != ".xml" {
		return b.counts.Read(r)
	}
	text := asUTF8(r)
	if head, _ := text.Peek(snapshot.HeadBytes); !isJUnit(name, head) {
		return nil
	}
	err := junit.Parse(text, Limits{}.orDefault().XMLDepth, b.addCase)
	b.lacksTests = b.lacksTests || err != nil
	return err
}

func (b *Baseline) addCase(c *junit.Case) {
	if c.Skipped {
		return
	}
	if len(b.tests) == maxBaselineTests {
		b.lacksTests = true
		return
	}
	if b.tests == nil {
		b.tests = map[string]attempts{}
	}
	name := descend.ListedName(c.Name)
	known := b.tests[name]
	b.tests[name] = attempts{passed: known.passed || !c.Failed, failed: known.failed || c.Failed}
}

// FailedTestFiles returns the JUnit files so far that hold a failed test. The same files of passing
// runs belong in their Baselines.
func (f *Facts) FailedTestFiles() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	var names []string
	for _, file := range f.files {
		if file.suite != nil && len(file.suite.failed) > 0 {
			names = append(names, file.path)
		}
	}
	return names
}

// compare says of each failed test from a JUnit file how it did in the passing runs. A test that
// most of those fail too is excused, provided that another test explains why this run failed.
func (t *testResults) compare(passing []*Baseline) {
	passing = slices.DeleteFunc(slices.Clone(passing), func(b *Baseline) bool { return len(b.tests) == 0 || b.lacksTests })
	if len(passing) == 0 {
		return
	}
	for i := range t.failed {
		if test := &t.failed[i]; extensionOf(test.File) == ".xml" {
			test.InPassingRuns = inPassingRuns(test.Name, passing)
		}
	}
	isNew := func(test descend.Test) bool { return !failsInMost(test.InPassingRuns) }
	if !slices.ContainsFunc(t.failed, isNew) {
		return
	}
	for i, test := range t.failed {
		if !isNew(test) && test.Candidate.Excuse == "" {
			t.failed[i].Candidate.Excuse = "passing runs fail this test too"
		}
	}
}

func failsInMost(p *report.PassingRuns) bool { return p != nil && 2*p.Failed > p.Runs }

func inPassingRuns(name string, passing []*Baseline) *report.PassingRuns {
	p := &report.PassingRuns{Runs: len(passing)}
	for _, b := range passing {
		switch a := b.tests[name]; {
		case a.passed && a.failed:
			p.Flaked++
		case a.passed:
			p.Passed++
		case a.failed:
			p.Failed++
		}
	}
	return p
}
