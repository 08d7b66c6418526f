package account

import (
	"io"
	"path"

	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/matchers/internal/junit"
	"github.com/prow-lookout/lookout/matchers/internal/re"
	"github.com/prow-lookout/lookout/report"
)

var (
	stepCase  = re.New(`^Run multi-stage test (\S+) - (\S+) container `)
	phaseCase = re.New(`^Run multi-stage test (pre|test|post) phase$`)
	// containerCase is a test that is a single container.
	containerCase = re.New(`^Run test (\S+)`)
)

// IsStepResults reports whether a file is one in which ci-operator reports its steps as tests.
func IsStepResults(file string) bool {
	base := path.Base(file)
	return base == "junit_operator.xml" || base == "junit_job.xml"
}

// A StepResult is a failure in ci-operator's own JUnit file.
type StepResult struct {
	Source Source
	// Lines are the last of the step's log, or ci-operator's own account.
	Lines []finding.Passage

	name string
}

// ReadStepResults calls each for every failure in ci-operator's own JUnit file.
func ReadStepResults(file string, r io.Reader, maxDepth int, each func(StepResult)) error {
	return junit.Parse(r, maxDepth, func(c *junit.Case) {
		if !c.Failed || len(c.Failure) == 0 {
			return
		}
		result := StepResult{Source: Source{File: file, Summary: true}, Lines: decodeRows(file, c.Failure), name: c.Name}
		if step := stepCase.FindStringSubmatch(c.Name); step != nil {
			result.Source = Source{File: file, Step: step[2]}
			result.Lines = withoutFragment(result.Lines)
		}
		each(result)
	})
}

// Complete adds to the log that was read from the result's lines what its name says.
func (r StepResult) Complete(log *Log) {
	if step := stepCase.FindStringSubmatch(r.name); step != nil {
		log.Steps = Steps{Targets: step[1:2], Failed: []FailedStep{{Pod: step[2]}}}
	}
	if container := containerCase.FindStringSubmatch(r.name); container != nil {
		log.Steps.Graph = container[1:]
	}
	if phase := phaseCase.FindStringSubmatch(r.name); phase != nil {
		log.Sections = nil // the steps' own cases have the same lines
		for _, pod := range log.Steps.Blamed {
			log.Steps.Failed = append(log.Steps.Failed, FailedStep{Pod: pod, Phase: phase[1]})
		}
	}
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
