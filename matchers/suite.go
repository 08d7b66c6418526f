package matchers

import (
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/matchers/internal/joblog"
	"github.com/prow-lookout/lookout/matchers/internal/junit"
	"github.com/prow-lookout/lookout/matchers/internal/testcase"
	"github.com/prow-lookout/lookout/report"
)

// A suite is the results in one JUnit file.
type suite struct {
	// step is the one that wrote the file, or "".
	step   string
	failed []testcase.Result
	flaky  []report.Test
	// upgrade says that it holds the results of an upgrade.
	upgrade bool
}

const (
	// maxFailures bounds the failures of one file that are judged.
	maxFailures = 5000
	// timedFailures is how many are searched for intervals, and timedRows how far.
	timedFailures, timedRows = 100, 200
)

// stepResults matches the files in which ci-operator reports its steps as tests.
var stepResults = regexp.MustCompile(`^junit_(?:operator|job)\.xml$`)

func (f *Facts) readJUnit(name string, r io.Reader) (*file, error) {
	if stepResults.MatchString(path.Base(name)) {
		return f.readStepResults(name, r)
	}
	scope := f.scope(name)
	s := &suite{step: scope.Step}
	passed, failed, rows := map[string]bool{}, map[string]bool{}, map[string][]junit.Row{}
	err := junit.Parse(r, f.limits.XMLDepth, func(c *junit.Case) {
		s.upgrade = s.upgrade || isUpgradeTest(c.Suite, c.Name) && !c.Skipped
		if !c.Failed && !c.Skipped {
			passed[identify(c.Suite, c.Name)] = true
		}
		if !c.Failed || c.Informing || len(s.failed) == maxFailures {
			return
		}
		failure := testcase.Failure{
			Name: finding.Passage{File: name, Line: c.Line, Text: c.Name}, Suite: c.Suite,
			Lines: decodeRows(name, c.Failure), Message: c.Message, Start: c.Start, End: c.End,
			Output: func() []finding.Passage { return decodeRows(name, c.Output[max(0, len(c.Output)-timedRows):]) },
		}
		if len(failure.Lines) == 0 || strings.Contains(name, "aggregated") {
			failure.Lines = append(failure.Lines, decodeRows(name, c.Output)...)
		}
		key := identify(c.Suite, c.Name)
		if result, blocking := failure.Judge(f.catalogue, scope); blocking && !failed[key] {
			failed[key], result.Key = true, key
			if s.failed = append(s.failed, result); len(rows) < timedFailures {
				rows[key] = c.Failure[:min(len(c.Failure), timedRows)]
			}
		}
	})
	s.failed = slices.DeleteFunc(s.failed, func(t testcase.Result) bool {
		if passed[t.Key] {
			s.flaky = append(s.flaky, t.Test)
		}
		return passed[t.Key]
	})
	s.failed = withoutParents(s.failed)
	for _, t := range s.failed {
		for _, row := range sourceLines(rows[t.Key]) {
			f.cluster.AddTest(t.Name, name, row.Line, row.Text)
		}
	}
	return &file{path: name, suite: s}, err
}

// identify names a test within a file. An aggregator's file has one name in several suites.
func identify(suite, name string) string { return suite + "\x00" + name }

func isUpgradeTest(suite, name string) bool {
	return strings.Contains(strings.ToLower(suite), "upgrade") || strings.Contains(name, "[Feature:ClusterUpgrade]")
}

func decodeRows(name string, rows []junit.Row) []finding.Passage {
	lines := make([]finding.Passage, len(rows))
	for i, row := range rows {
		lines[i] = finding.Passage{File: name, Line: row.Line, Text: finding.Decode([]byte(row.Text))}
	}
	return lines
}

// sourceLines returns the rows as texts whose newlines are those of the file:
// one text for a run of consecutive lines, and one for each row otherwise.
func sourceLines(rows []junit.Row) []junit.Row {
	var texts []junit.Row
	for i, row := range rows {
		if i > 0 && row.Line > rows[i-1].Line {
			texts[len(texts)-1].Text += strings.Repeat("\n", row.Line-rows[i-1].Line) + row.Text
		} else {
			texts = append(texts, row)
		}
	}
	return texts
}

// withoutParents drops the Go tests that fail only because a subtest does.
func withoutParents(tests []testcase.Result) []testcase.Result {
	parents := map[string]bool{}
	for _, t := range tests {
		for name := t.Name; strings.HasPrefix(name, "Test") && strings.Contains(name, "/"); {
			name = name[:strings.LastIndexByte(name, '/')]
			parents[name] = true
		}
	}
	return slices.DeleteFunc(tests, func(t testcase.Result) bool { return parents[t.Name] })
}

var (
	stepCase  = regexp.MustCompile(`^Run multi-stage test (\S+) - (\S+) container `)
	phaseCase = regexp.MustCompile(`^Run multi-stage test (pre|test|post) phase$`)
	// containerCase is a test that is a single container.
	containerCase = regexp.MustCompile(`^Run test (\S+)`)
)

// readStepResults reads ci-operator's own JUnit file, whose failures hold the
// last lines of each step's log.
func (f *Facts) readStepResults(name string, r io.Reader) (*file, error) {
	kept := &file{path: name}
	err := junit.Parse(r, f.limits.XMLDepth, func(c *junit.Case) {
		if !c.Failed || len(c.Failure) == 0 || len(kept.logs) == maxFiles {
			return
		}
		var lines []finding.Passage
		for _, row := range c.Failure {
			lines = append(lines, finding.Passage{Line: row.Line, Text: row.Text})
		}
		scope := f.scope(name)
		step := stepCase.FindStringSubmatch(c.Name)
		if step != nil {
			scope.Step, lines = step[2], withoutFragment(lines)
		}
		log := joblog.ReadLines(f.catalogue, scope, lines)
		switch phase, container := phaseCase.FindStringSubmatch(c.Name), containerCase.FindStringSubmatch(c.Name); {
		case step != nil:
			log.Steps = joblog.Steps{Targets: step[1:2], Failed: []joblog.Failure{{Pod: step[2]}}}
		case phase != nil:
			log.Stretches = nil // the steps' own cases have the same lines
			for _, pod := range log.Steps.Blamed {
				log.Steps.Failed = append(log.Steps.Failed, joblog.Failure{Pod: pod, Phase: phase[1]})
			}
		default:
			if container != nil {
				log.Steps.Graph = container[1:]
			}
			for _, s := range log.Stretches {
				s.Summary = true
			}
		}
		kept.logs = append(kept.logs, log)
	})
	return kept, err
}

// tailBytes is about how much of a step's log ci-operator keeps.
const tailBytes = 1900

// withoutFragment drops the piece of a line with which a cut log starts.
func withoutFragment(lines []finding.Passage) []finding.Passage {
	size := 0
	for _, p := range lines {
		size += len(p.Text) + 1
	}
	if size >= tailBytes && len(lines[0].Text) < report.MaxQuote {
		return lines[1:]
	}
	return lines
}
