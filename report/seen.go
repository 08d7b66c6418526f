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
