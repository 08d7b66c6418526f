// Package report defines what a triage found and the evidence
// for it. Its JSON form is a stable interface.
package report

import "encoding/json"

// Schema is the version of the JSON form. Fields are only ever added within it.
const Schema = 1

// A Verdict says whether anything is wrong.
type Verdict string

// The verdicts. Having no data is Inconclusive, never Healthy.
const (
	Failed       Verdict = "failed"
	Healthy      Verdict = "healthy"
	Inconclusive Verdict = "inconclusive"
)

// A Report is the answer for one input. Every list is ordered best first.
type Report struct {
	Schema  int     `json:"schema"`
	Verdict Verdict `json:"verdict"`
	// Input names what was triaged: a link, a path or a bug's id.
	Input string `json:"input,omitempty"`
	// Run is nil unless the input is, or led to, a Prow run.
	Run *Run `json:"run,omitempty"`
	// Payload is nil unless the input is a release payload. Causes then holds those of its blocking incidents.
	Payload *Payload `json:"payload,omitempty"`

	// Causes is empty when the verdict is Healthy.
	Causes []Cause `json:"causes"`
	// Symptoms follow from a cause.
	Symptoms []Cause `json:"symptoms"`
	// Notes look bad and are over, or belong to another incident.
	Notes []Cause `json:"notes"`
	// Chain lists what the first cause led to, ending at what failed.
	Chain []string `json:"chain,omitempty"`
	// Ranking explains the order of the causes. Commands give it only when asked to.
	Ranking []Ranked `json:"ranking,omitempty"`

	FailedTests []Test  `json:"failed_tests"`
	FlakyTests  []Test  `json:"flaky_tests"`
	Timeline    []Event `json:"timeline"`
	Bugs        []Bug   `json:"bugs"`
	// NodesLeftOut names the nodes that were drained or down meanwhile, and for which Timeline has no room.
	NodesLeftOut []string `json:"nodes_left_out,omitempty"`
	// Hits has a match of each signature that a run printed although it passed.
	Hits []Hit `json:"hits,omitempty"`
	// Seen is how often recorded runs show the first cause.
	Seen *Seen `json:"seen,omitempty"`
	// SeenText is set for a paste or a bug without Seen, if recorded runs hold its text.
	SeenText *SeenText `json:"seen_text,omitempty"`
	// NamedTests are the tests that a paste or a bug only names, and that failed in recorded runs.
	NamedTests []Test `json:"named_tests,omitempty"`
	// Suspects are the pull requests that may have brought a run's first cause into its payload.
	Suspects []Suspect `json:"suspects,omitempty"`
	// ErrorLines are some lines of a run's failed step that read as errors, treated like quotes.
	// They are recorded so that the run can be found by them, and are no part of the answer.
	ErrorLines []string `json:"-"`

	// Linked holds a report for each run or bug that the input links to, in the order
	// of the links. The fields above are then those of the input's own text or, if
	// that shows less, of the link with the most certain cause. Read and Unread cover all.
	// Linked is empty if there is one link and the fields above are its answer.
	Linked []*Report `json:"linked,omitempty"`

	Read   Read     `json:"read"`
	Unread []Unread `json:"unread"`
	// Remarks qualify the answer, as in "the bug index is empty".
	Remarks []string `json:"remarks,omitempty"`
	// Partial marks a first answer, given while large files are still being read.
	Partial bool `json:"partial,omitempty"`
	// Restriction is that of the input. Only an audience cleared for it may see
	// any of the report.
	Restriction Restriction `json:"restriction,omitempty"`
}

// Top returns the likeliest cause, or nil if there is none.
func (r *Report) Top() *Cause {
	if len(r.Causes) == 0 {
		return nil
	}
	return &r.Causes[0]
}

// MarshalJSON writes empty lists as [] so that scripts can iterate over them.
func (r Report) MarshalJSON() ([]byte, error) {
	type plain Report
	r.Schema = Schema
	r.Causes = orEmpty(r.Causes)
	r.Symptoms = orEmpty(r.Symptoms)
	r.Notes = orEmpty(r.Notes)
	r.FailedTests = orEmpty(r.FailedTests)
	r.FlakyTests = orEmpty(r.FlakyTests)
	r.Timeline = orEmpty(r.Timeline)
	r.Bugs = orEmpty(r.Bugs)
	r.Unread = orEmpty(r.Unread)
	return json.Marshal(plain(r))
}

func orEmpty[T any](s []T) []T {
	if s == nil {
		return []T{}
	}
	return s
}

// A Test is a test case that failed at least once.
type Test struct {
	Name    string `json:"name"`
	Message string `json:"message,omitempty"`
	// Full is as in an Evidence. Only the first 50 failed tests have it.
	Full string `json:"full,omitempty"`
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// History is set for the first few failed tests, if other recorded runs say something of them.
	History *TestHistory `json:"history,omitempty"`
	// InPassingRuns is set for a failed test if the JUnit files of passing runs were read.
	InPassingRuns *PassingRuns `json:"in_passing_runs,omitempty"`
}

// Read counts what was looked at. Bytes are counted after inflating.
type Read struct {
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`
}

// Unread is something that should have been looked at and could not be.
type Unread struct {
	What string `json:"what"`
	Why  string `json:"why"`
	// Transient says that it may be readable later: a service did not answer, or a run has not ended.
	Transient bool `json:"transient,omitempty"`
}
