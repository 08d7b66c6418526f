// Package cluster reads what a cluster says about itself (must-gather,
// gather-extra, log bundles, insights archives, interval files and pastes of
// them) and judges what is wrong with it now, or was when something failed.
// Of ours it imports report, signatures, scan, finding and timeline.
package cluster

import (
	"io"
	"time"

	"github.com/prow-lookout/lookout/report"
	"github.com/prow-lookout/lookout/signatures"
)

// Limits bound what one file may cost. A zero field means the default.
type Limits struct {
	LineBytes, YAMLAliases, YAMLDepth int
}

// A Collector gathers bounded facts from files that arrive in any order. It is
// safe for concurrent use.
type Collector struct{}

// New returns an empty Collector.
func New(c *signatures.Catalogue, limits Limits) *Collector { return &Collector{} }

// Add reads one inflated file that Claims accepts. After an error, what was
// read before it still counts.
func (c *Collector) Add(path string, r io.Reader) error { return nil }

// AddPaste reads a text that a person wrote or pasted, as UTF-8 with its lines intact.
func (c *Collector) AddPaste(path, text string) {}

// AddTest reads the decoded failure of a test, which starts at the given line of path.
func (c *Collector) AddTest(name, path string, line int, text string) {}

// Cut records that path, a file or an archive, was not read to its end. A
// cluster that was read in part is never judged healthy.
func (c *Collector) Cut(path string) {}

// A Failure is what went wrong outside the cluster, and when. The zero Failure
// asks only about the cluster's present state.
type Failure struct {
	// What ends the chain, as in "step upgrade failed".
	What string
	// From and To bound the failed step; either may be zero.
	From, To time.Time
}

// A Judgement is what the cluster's own records say. Lists are best first.
type Judgement struct {
	// Verdict is Inconclusive when no state was read, or only a part of it.
	Verdict                 report.Verdict
	Causes, Symptoms, Notes []report.Cause
	// Chain lists what the first cause led to.
	Chain    []string
	Timeline []report.Event
	Remarks  []string
}

// Over reports whether match, a piece of the pasted text at path, occurs there
// only in stretches that are stale or belong to another incident.
func (j *Judgement) Over(path, match string) bool { return false }

// Judge judges what has been collected. It can be called again after more.
func (c *Collector) Judge(f Failure) *Judgement { return &Judgement{Verdict: report.Inconclusive} }
