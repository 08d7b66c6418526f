package report

import "time"

// Seen is what the recorded runs say about one cause.
type Seen struct {
	// Group identifies the runs that share the cause, from day to day.
	Group string    `json:"group"`
	Runs  int       `json:"runs"`
	Jobs  int       `json:"jobs"`
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
	// Concentration is set when the counts support it, as in "only on vSphere".
	Concentration string `json:"concentration,omitempty"`
}

// SeenText counts the recorded runs that hold a text of a paste or a bug, whatever their causes.
type SeenText struct {
	// Text is the part of the input that was looked for.
	Text  string    `json:"text"`
	Runs  int       `json:"runs"`
	Jobs  int       `json:"jobs"`
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
}

// A TestPattern says how a test's failures are spread over a job's runs.
type TestPattern string

// The patterns. A history that supports none of them has the empty pattern.
const (
	TestRegressed     TestPattern = "regression" // it passed, and then failed in every run
	TestFlakes        TestPattern = "flake"      // it fails now and then, and passes in between
	TestAlwaysFails   TestPattern = "always"     // no recent recorded run shows it passing
	TestFailsFirstNow TestPattern = "first"      // no other recorded run of any job failed it
)

// TestHistory is what the recorded runs say about one test.
type TestHistory struct {
	Pattern TestPattern `json:"pattern,omitempty"`
	// The counts are of the runs that finished from From to To.
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// Job is that of the report's run or, without one, the job in which the test failed most.
	// The test failed in Failed of its Runs. Not every run may have got as far as the test.
	Job    string `json:"job"`
	Failed int    `json:"failed"`
	Runs   int    `json:"runs"`
	// It also failed in OtherRuns runs of OtherJobs other jobs.
	OtherRuns int `json:"other_runs"`
	OtherJobs int `json:"other_jobs"`
	// InARow counts the failures in Job since the test last passed there, and Since is the first of them.
	InARow int         `json:"in_a_row"`
	Since  TestFailure `json:"since,omitzero"`
	// First and Last are the test's first and last recorded failures, in any job and at any time.
	First TestFailure `json:"first"`
	Last  TestFailure `json:"last"`
}

// A TestFailure says when a test failed.
type TestFailure struct {
	// Finished is when its run finished.
	Finished time.Time `json:"finished"`
	// Payload is the one under test, if it is known exactly.
	Payload string `json:"payload,omitempty"`
}

// PassingRuns is how a test did in the JUnit files of its job's last passing runs.
// In those of the Runs that no other field counts, it did not run.
type PassingRuns struct {
	Runs   int `json:"runs"`
	Passed int `json:"passed"`
	// Flaked counts the runs in which it failed and then passed.
	Flaked int `json:"flaked"`
	// Failed counts the runs that passed although it failed.
	Failed int `json:"failed"`
}
