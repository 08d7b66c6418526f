// Package matchers turns files into a report. It is pure: no network, database
// or clock. Files are collected, in any order, into bounded Facts, which are
// then judged. Of ours it imports signatures, report and its own subpackages.
package matchers

import (
	"io"

	"github.com/prow-lookout/lookout/report"
	"github.com/prow-lookout/lookout/signatures"
)

// Facts is what has been collected from one input. It is safe for concurrent use.
type Facts struct{ run *report.Run }

// NewFacts returns empty Facts. run is the metadata of a Prow run, or nil for any other input.
func NewFacts(c *signatures.Catalogue, run *report.Run) *Facts { return &Facts{run} }

// Add reads one inflated file. What cannot be read or parsed is listed as unread.
func (f *Facts) Add(path string, r io.Reader) {}

// Unread records that something could not be read.
func (f *Facts) Unread(what, why string) {}

// FailedSteps returns the steps that the files so far show as failed, first one first.
func (f *Facts) FailedSteps() []string { return nil }

// Links returns the URLs that the text so far holds and that may be worth following.
func (f *Facts) Links() []string { return nil }

// Judge returns the report for what has been collected. It can be called again after more.
func (f *Facts) Judge(passing ...*Baseline) *report.Report {
	return &report.Report{Schema: report.Schema, Verdict: report.Inconclusive, Run: f.run}
}

// A Baseline is what one passing run printed. It is safe for concurrent use.
type Baseline struct{}

// Add reads one inflated file of the passing run.
func (b *Baseline) Add(path string, r io.Reader) error { return nil }

// Aggregate puts the cause that an aggregated job's children share into its report.
func Aggregate(parent *report.Report, children []*report.Report) {}

// Merge adds to a paste's or a bug's report what its links and attachments showed.
func Merge(text *report.Report, linked []*report.Report) {}

// Version changes whenever the same text might get another fingerprint.
func Version(c *signatures.Catalogue) string { return "" }

// Fingerprint returns the fingerprint that a cause with this Basis has today.
func Fingerprint(c *signatures.Catalogue, basis string) string { return basis }

// Findings returns the failures that a bug's text quotes, best first, without
// judging them. It is fast enough to run on every bug of an import.
func Findings(c *signatures.Catalogue, text string) []report.Cause { return nil }
