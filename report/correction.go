package report

import "time"

// A Correction marks a Cause as a person's word, which is not evidence.
//
// The Cause has the title of the finding that the person chose, or their own words, and medium
// confidence. If they only said that the answer is wrong, it keeps its title and has low confidence.
// Its Fingerprint, Basis and Generic stay those of Replaces, because they identify the failure.
type Correction struct {
	By string    `json:"by"`
	At time.Time `json:"at"`
	// URL links to the run whose answer the person corrected, if it was of a run.
	URL string `json:"url,omitempty"`
	// Chosen is the fingerprint of the finding that the person chose, if this report has that finding.
	// The Cause then has its evidence and advice.
	Chosen string `json:"chosen,omitempty"`
	// Replaces is the cause that Lookout found. Chain and Suspects are the report's for that cause.
	Replaces Cause     `json:"replaces"`
	Chain    []string  `json:"chain,omitempty"`
	Suspects []Suspect `json:"suspects,omitempty"`
}
