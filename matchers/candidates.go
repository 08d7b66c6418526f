package matchers

import (
	"slices"

	"github.com/prow-lookout/lookout/matchers/internal/account"
	"github.com/prow-lookout/lookout/matchers/internal/cluster/pasted"
	"github.com/prow-lookout/lookout/matchers/internal/descend"
	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/matchers/internal/rank"
	"github.com/prow-lookout/lookout/report"
)

// prowCandidates returns Prow's own reason for a job that did not run to its end.
func (a *analysis) prowCandidates() []rank.Candidate {
	if a.run == nil || a.run.Description == "" {
		return nil
	}
	const file = "prowjob.json"
	c := a.namer(file).Name(finding.Passage{File: file, Line: a.run.DescriptionLine, Text: a.run.Description})
	if c.Signature == nil {
		if a.run.Result != report.Errored {
			return nil
		}
		c.Category = report.Infra
		c.Next = "Prow could not run the job. Read podinfo.json."
	}
	c.Tie = rank.CIReason
	return []rank.Candidate{c}
}

// logCandidates returns the candidates in the logs.
func (a *analysis) logCandidates() []rank.Candidate {
	in := a.tests.circumstances()
	in.Passing = a.passing
	if a.run != nil || a.first.name != "" {
		return a.stepCandidates(in)
	}
	var all []rank.Candidate
	for _, file := range a.files {
		for _, log := range file.logs {
			for _, s := range log.Sections() {
				all = append(all, a.standaloneCandidates(file, s, in)...)
			}
		}
	}
	return all
}

// maxPastedFiles is the most files that count as picked out by a person. More than that were
// collected by a tool, however short they are.
const maxPastedFiles = 10

// standaloneCandidates returns the candidates in one section of a log or paste that is not part of a
// run.
func (a *analysis) standaloneCandidates(file *file, s *descend.Section, in descend.Circumstances) []rank.Candidate {
	switch {
	case file.isRequest:
		return s.Known("it is an example in a request")
	case a.isDumpTranscript(file), a.state.Gathered && s.Outcome != account.Failed && !file.besideObjects:
		return nil // next to a cluster dump, a log that shows no failure is the dump tool's output
	}
	candidates := s.Candidates(in)
	if !s.IsPicked() {
		return candidates
	}
	if len(a.state.Candidates) > 0 {
		// The cluster's checks have read those rows, and know which follow from which.
		candidates = slices.DeleteFunc(candidates, func(c rank.Candidate) bool {
			return !c.IsKnownCause() && pasted.IsRow(c.Evidence[0].Text)
		})
	}
	live := a.state.Live(file.path)
	for i := range candidates {
		a.discountPasted(&candidates[i], file, live.IsOver)
	}
	return candidates
}

// discountPasted excuses or weakens a pasted line that the rest of the input speaks against.
func (a *analysis) discountPasted(c *rank.Candidate, file *file, isOver func(string) bool) {
	switch {
	case c.Excuse != "":
	case isOver(c.Match):
		c.Excuse = "the text shows that it is over, or of another incident"
	case a.state.Verdict == report.Healthy && !c.IsKnownCause() && !file.besideObjects:
		c.Excuse = "the state that the text shows is healthy"
	case len(a.files) > maxPastedFiles && c.Tie == rank.Pasted && !c.IsKnownCause():
		c.Tie = rank.Guess
	}
}

// stepSections sorts the sections of a run's logs by their relation to the step that failed first.
type stepSections struct {
	own       []*descend.Section // the step's own log
	copies    []*descend.Section // ci-operator's copies of that log
	summary   []*descend.Section // ci-operator's summary of the whole run
	unclaimed []*descend.Section // output of no known step
	others    []*descend.Section // output of other steps
}

// containerTestLog is the log of a test that runs in one container, whatever its name.
const containerTestLog = "artifacts/test/build-log.txt"

func (a *analysis) sortSections() stepSections {
	var sorted stepSections
	for _, file := range slices.Backward(a.files) { // the whole log before the tails in ci-operator's JUnit
		for _, log := range file.logs {
			for _, s := range log.Sections() {
				list := &sorted.others
				switch {
				case file.path == containerTestLog && a.first.name != "" && a.first.pod == "":
					list = &sorted.own
				case a.first.owns(s.Step) && a.scope(file.path).Step != "":
					list = &sorted.own
				case a.first.owns(s.Step):
					list = &sorted.copies
				case s.Step == "" && s.Summary:
					list = &sorted.summary
				case s.Step == "", a.first.name == "":
					list = &sorted.unclaimed
				}
				*list = append(*list, s)
			}
		}
	}
	return sorted
}

// output returns the sections that hold what the step printed.
func (s stepSections) output(first step) []*descend.Section {
	sections := s.own
	if len(sections) == 0 {
		sections = s.copies
		// A log that was cut down to its errors has lost the lines that name steps.
		// It then starts with the output of the step that failed first.
		isUnnamed := first.end.IsZero() && first.pod != ""
		if isUnnamed && len(s.unclaimed) > 0 && s.unclaimed[0].FirstLine == 1 {
			sections = slices.Concat(s.unclaimed[:1], s.copies)
		}
	}
	// A step outside a multi-stage test, such as a build, has no name in the log.
	if len(sections) == 0 || first.pod == "" {
		sections = slices.Concat(sections, s.unclaimed, s.summary)
	}
	return sections
}

// stepCandidates returns the candidates in a run's logs.
func (a *analysis) stepCandidates(in descend.Circumstances) []rank.Candidate {
	in.Failed = a.hasFailed()
	sorted := a.sortSections()
	output := sorted.output(a.first)
	var all []rank.Candidate
	for _, s := range output {
		all = append(all, s.Candidates(in)...)
	}
	// ci-operator may say what the step's own log cannot: that it never ran, or was killed.
	for _, s := range slices.Concat(sorted.summary, sorted.copies) {
		if !slices.Contains(output, s) {
			reasons := slices.DeleteFunc(s.Candidates(in), func(c rank.Candidate) bool { return c.Tie != rank.CIReason })
			all = append(all, reasons...)
		}
	}
	for _, s := range slices.Concat(sorted.others, sorted.unclaimed) {
		if !slices.Contains(output, s) {
			all = append(all, s.Known("it is in the output of a step that did not fail first")...)
		}
	}
	return all
}

// maxErrorLines bounds a report's ErrorLines.
const maxErrorLines = 20

// errorLines returns the error lines of the step that failed first, each once.
func (a *analysis) errorLines() []string {
	var lines []string
	for _, s := range a.sortSections().output(a.first) {
		for _, line := range s.ErrorLines() {
			if len(lines) == maxErrorLines {
				return lines
			}
			if !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	return lines
}
