package report

import (
	"encoding/json"
	"time"
)

// MaxQuote is the most characters that the text of an Evidence holds.
const MaxQuote = 400

// Confidence is how far a cause can be trusted.
type Confidence string

// High is meant to be right at least 19 times in 20.
const (
	High   Confidence = "high"
	Medium Confidence = "medium"
	Low    Confidence = "low"
)

// A Category is the kind of work that a failure broke.
type Category string

// The categories. Infra is CI itself, a cloud or an outside service: not the product.
const (
	Infra   Category = "infra"
	Build   Category = "build"
	Install Category = "install"
	Upgrade Category = "upgrade"
	Cluster Category = "cluster"
	Tests   Category = "test"
	Unknown Category = "unknown"
)

// A Cause is a finding with its evidence. Symptoms and notes have the same shape.
type Cause struct {
	Title string `json:"title"`
	// Signature is the id of the signature that matched; "" is null in JSON.
	Signature string `json:"signature"`
	// Fingerprint is equal for the same cause in any run or bug report.
	Fingerprint string `json:"fingerprint"`
	// Basis is the redacted text that the fingerprint was made from. Whoever
	// stores a fingerprint keeps it, to make a new one when the rules change.
	Basis string `json:"basis,omitempty"`
	// Generic marks a finding that many unrelated failures share. Its
	// fingerprint is no proof that two failures are the same.
	Generic bool `json:"generic,omitempty"`

	// LedTo lists the fingerprints of what this cause explains in its report: its
	// symptoms and its tests. Another run that got only as far as one of those
	// may have the same cause.
	LedTo []string `json:"led_to,omitempty"`

	// Component is the part that failed; Owner is its Jira component.
	Component  string     `json:"component"`
	Owner      string     `json:"owner,omitempty"`
	Category   Category   `json:"category"`
	Confidence Confidence `json:"confidence"`
	// Shallow marks a cause that is still a symptom: the evidence ends at
	// this, and Next names the artifact that would tell more.
	Shallow bool `json:"shallow,omitempty"`
	// Retry says that running the job again should help.
	Retry bool `json:"retry,omitempty"`
	// New says that passing runs of the job were read and do not print this.
	New bool `json:"new,omitempty"`

	Evidence []Evidence `json:"evidence"`
	Next     string     `json:"next"`

	// Correction is set if a person has corrected this cause.
	Correction *Correction `json:"correction,omitempty"`
}

// MarshalJSON writes a missing signature as null.
func (c Cause) MarshalJSON() ([]byte, error) {
	type plain Cause
	c.Evidence = orEmpty(c.Evidence)
	out := struct {
		plain
		Signature *string `json:"signature"`
	}{plain: plain(c)}
	if c.Signature != "" {
		out.Signature = &c.Signature
	}
	return json.Marshal(out)
}

// Evidence is a quote from something that was read.
type Evidence struct {
	// File is a slash-separated path below the input. A member of an archive is
	// written ARCHIVE!/MEMBER.
	File string `json:"file"`
	// Line is where the quote starts in the source, counting from 1.
	Line int `json:"line"`
	// Text is decoded, redacted and at most MaxQuote characters. A cut is marked "…".
	Text string `json:"text"`
	// Full is set if Text is cut. It is the same quote, cut to at most 2,000 characters.
	Full string    `json:"full,omitempty"`
	Time time.Time `json:"time,omitzero"`
	// URL links to the file, or to the archive that holds it.
	URL string `json:"url,omitempty"`
	// Before and After are the lines around the quote, treated like Text. In them,
	// the values of traced commands and of environment variables are masked too.
	Before []string `json:"before,omitempty"`
	After  []string `json:"after,omitempty"`
}
