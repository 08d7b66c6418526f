package joblog

import (
	"regexp"
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/matchers/internal/testcase"
)

// Tests is what a log says about tests. It stands in where JUnit files are missing.
type Tests struct {
	// Failures are the attempts that failed. Those whose name the log lost have none.
	Failures []testcase.Result
	// Blocking are the tests that a suite's own summary lists as failed.
	Blocking []testcase.Result
	Flaky    []string
	// Children links the runs that an aggregated job judged.
	Children []string
	// Suite says that openshift-tests ran tests, and so logged all that they survived.
	Suite bool
	// UpgradeBegan and UpgradeEnded say how far openshift-tests got.
	UpgradeBegan, UpgradeEnded bool

	pending *testcase.Failure
}

const (
	messageLines = 80
	outputLines  = 200
	maxChildren  = 100
)

var (
	endOfMessage = regexp.MustCompile(`^(?:failed|passed|started|skipped): |^fail \[|^time="|^\s*[IWE]\d{4} \d\d:|^Test Failed! `)
	endOfList    = regexp.MustCompile(`^[^\[\s]|^\s+[^*\[\s]`)
)

var testMarks = []mark{
	// openshift-tests prints a test's output, its failure, and then its name.
	{`^fail \[\S+\]: `, func(l *Log, at *place) {
		l.settle(finding.Passage{})
		l.Tests.pending = &testcase.Failure{
			Lines:  append([]finding.Passage{at.Passage}, l.following(at, messageLines, endOfMessage)...),
			Output: l.lastLines(at.before, at.number, outputLines),
		}
	}},
	{`^failed: \([^)]*\) \S+ "(.*)"`, func(l *Log, at *place) {
		if l.Tests.pending == nil {
			l.Tests.pending = new(testcase.Failure)
		}
		l.settle(at.named(at.groups[1]))
	}},
	{`^(Blocking test failures|Failing tests|Flaky tests):\s*$`, func(l *Log, at *place) {
		for _, p := range l.following(at, maxNames, endOfList) {
			p = p.Slice(len(p.Text)-len(strings.TrimLeft(p.Text, "\t *")), len(p.Text))
			if at.groups[1] == "Flaky tests" {
				remember(&l.Tests.Flaky, finding.Brief(p.Text, 400))
			} else {
				l.judge(&l.Tests.Blocking, &testcase.Failure{Name: p})
			}
		}
	}},
	{`^\s*--- FAIL: (\S+) \(`, func(l *Log, at *place) {
		l.judge(&l.Tests.Blocking, &testcase.Failure{Name: at.named(at.groups[1])})
	}},
	{`^Test Failed! suite=\[(?:root\s+)?([^\]]*)\], testCase=(.*)`, func(l *Log, at *place) {
		lines := l.following(at, 4*maxChildren, endOfMessage)
		if len(lines) > 0 {
			lines[0] = lines[0].Slice(len(lines[0].Text)-len(strings.TrimPrefix(lines[0].Text, "Message:")), len(lines[0].Text))
			if strings.TrimSpace(lines[0].Text) == "" {
				lines = lines[1:]
			}
		}
		l.judge(&l.Tests.Failures, &testcase.Failure{Name: at.named(at.groups[2]), Suite: at.groups[1], Lines: lines})
	}},
	{testcase.ChildLink.String(), func(l *Log, at *place) {
		if len(l.Tests.Children) < maxChildren {
			remember(&l.Tests.Children, at.groups[1])
		}
	}},
	{`^Writing JUnit report to `, func(l *Log, _ *place) { l.Tests.Suite = true }},
	{`Starting upgrade to version=`, func(l *Log, _ *place) { l.Tests.UpgradeBegan = true }},
	{`Completed upgrade to `, func(l *Log, _ *place) { l.Tests.UpgradeEnded = true }},
}

// named returns the part of the line that is a test's name.
func (at *place) named(name string) finding.Passage {
	from := strings.LastIndex(at.Text, name)
	return at.Slice(from, from+len(name))
}

// settle gives the failure that waits for its name that name, which may be empty.
func (l *Log) settle(name finding.Passage) {
	if f := l.Tests.pending; f != nil {
		f.Name, l.Tests.pending = name, nil
		l.judge(&l.Tests.Failures, f)
	}
}

func (l *Log) judge(list *[]testcase.Result, f *testcase.Failure) {
	if len(*list) >= maxNames {
		return
	}
	r, blocking := f.Judge(l.catalogue, l.scope)
	if blocking && (r.Name == "" || !slices.ContainsFunc(*list, func(t testcase.Result) bool { return t.Name == r.Name && t.Suite == r.Suite })) {
		*list = append(*list, r)
	}
}
