// Package digest sums up a period of recorded runs: how many passed, what
// broke the others, what is new and what has no bug yet.
package digest

import (
	"slices"
	"time"

	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/report"
)

// A Digest sums up the runs that finished from From up to, but not including, To.
// Wherever it counts runs, an aggregator and its children count as one, if it covers both.
type Digest struct {
	Schema int       `json:"schema"`
	Name   string    `json:"name,omitempty"`
	Jobs   string    `json:"jobs"`
	From   time.Time `json:"from"`
	To     time.Time `json:"to"`
	// URL is the digest's page, if the pages have a public address.
	URL string `json:"url,omitempty"`
	// Made is when the digest was made. Dates of other years are written with their year.
	Made time.Time `json:"-"`

	Comparison
	Aborted int `json:"aborted"`
	// ChildRuns counts the runs that are in no other count, because their aggregators are.
	ChildRuns int `json:"child_runs,omitempty"`
	// Explained counts the failed runs whose cause is more than a symptom or a test's name.
	Explained int `json:"explained"`
	// Shallow counts the other failed runs that show a specific symptom or test.
	Shallow int `json:"shallow"`
	// Late counts the passes and failures that finished before From, and are included
	// because they were recorded after the scheduled digest for their time was made.
	Late int `json:"late,omitempty"`
	// Incomplete counts the failed runs that were read only in part, because of an outage, a refusal or limits.time.
	Incomplete int `json:"incomplete,omitempty"`
	// ControllerDown says that the blocking jobs and the suspects are only those that were known before.
	ControllerDown bool `json:"controller_down,omitempty"`
	// BugsIndexed is the size of the index in which the groups' bugs were looked for.
	BugsIndexed int     `json:"bugs_indexed"`
	Paths       []Path  `json:"paths"`
	Phases      []Phase `json:"phases"`
	// Groups holds every failed run once: by section, then by impact.
	Groups []Group `json:"groups"`
	// Gone lists the causes of the week before that should have shown again, and did not.
	Gone []Group `json:"gone"`
}

// A Rate counts passes and failures.
type Rate struct {
	Passed int `json:"passed"`
	Failed int `json:"failed"`
}

// Runs returns the number of runs that passed or failed.
func (r Rate) Runs() int { return r.Passed + r.Failed }

// Percent returns the pass rate. It is 0 or 100 only when that is exact.
func (r Rate) Percent() int { return percent(r.Passed, r.Runs()) }

func percent(part, whole int) int {
	switch part {
	case 0:
		return 0
	case whole:
		return 100
	default:
		return min(max((200*part+whole)/(2*whole), 1), 99)
	}
}

// A Comparison is a period's pass rate, and that of the seven days before it.
type Comparison struct {
	Rate
	WeekBefore Rate `json:"week_before"`
}

// Points returns the change in the pass rate, or 0 if either side has no runs.
func (c Comparison) Points() int {
	if c.Runs() == 0 || c.WeekBefore.Runs() == 0 {
		return 0
	}
	return c.Percent() - c.WeekBefore.Percent()
}

// A Path is the runs of one upgrade path, such as "4.21 → 4.22".
type Path struct {
	Name string `json:"path"`
	Comparison
}

// A Phase counts the runs that failed in one part of a job.
type Phase struct {
	Name   string `json:"phase"`
	Failed int    `json:"failed"`
}

// A Section says whose problem a group is.
type Section string

// The sections, in their order.
const (
	Product     Section = "product"
	Infra       Section = "infrastructure"
	Unexplained Section = "unexplained"
)

// Sections returns the sections in their order.
func Sections() []Section { return []Section{Product, Infra, Unexplained} }

// Heading returns the section's name for readers.
func (s Section) Heading() string {
	switch s {
	case Product:
		return "Product"
	case Infra:
		return "Infrastructure"
	default:
		return "No known cause"
	}
}

// A Status compares a group with its past.
type Status string

// The statuses.
const (
	New     Status = "new"
	Rising  Status = "rising"
	Ongoing Status = "ongoing"
	Gone    Status = "gone"
)

// A Group is the runs of a period that share a cause.
type Group struct {
	ID      string  `json:"id"`
	Title   string  `json:"title"`
	URL     string  `json:"url,omitempty"`
	Section Section `json:"section"`
	Status  Status  `json:"status"`
	// Count is the number of Runs, with each aggregator and its children counted as one.
	Count      int `json:"count"`
	Jobs       int `json:"jobs"`
	WeekBefore int `json:"week_before"`
	// Blocking is set if the cause failed a job that rejects payloads.
	Blocking      bool    `json:"blocking"`
	Concentration string  `json:"concentration,omitempty"`
	Phases        []Phase `json:"phases"`
	history.Origin
	Change *history.Change `json:"change,omitempty"`
	Muted  *history.Mute   `json:"muted,omitempty"`
	// Cause is that of the first of Runs, with its best quote.
	Cause *report.Cause `json:"cause"`
	Bugs  []report.Bug  `json:"bugs"`
	// Suspects are the pull requests that may have brought a new cause, and Remarks qualify them.
	Suspects []report.Suspect `json:"suspects,omitempty"`
	Remarks  []string         `json:"remarks,omitempty"`
	// Runs starts with good examples: typical, recent, and of different jobs.
	// A group that is gone lists only its last run.
	Runs []history.FailedRun `json:"runs"`
}

// In returns the groups of a section.
func (d *Digest) In(s Section) []Group {
	var groups []Group
	for _, g := range d.Groups {
		if g.Section == s {
			groups = append(groups, g)
		}
	}
	return groups
}

// Count returns the number of groups with a known cause that have a status.
func (d *Digest) Count(s Status) int {
	return d.count(func(g Group) bool { return g.Section != Unexplained && g.Status == s })
}

// Unfiled returns the number of product causes that no bug tracks.
func (d *Digest) Unfiled() int { return d.count(isUnfiled) }

// isUnfiled reports whether a group is of the product, and has no bug but those whose fix did not help it.
func isUnfiled(g Group) bool {
	tracksCause := func(b report.Bug) bool {
		isFixedElsewhere := b.Relation == report.MissingBackport && b.OpenBackport == ""
		return b.Relation != report.Regression && !isFixedElsewhere
	}
	return g.Section == Product && !slices.ContainsFunc(g.Bugs, tracksCause)
}

func (d *Digest) count(test func(Group) bool) (n int) {
	for _, g := range d.Groups {
		if test(g) {
			n++
		}
	}
	return n
}

// PercentExplained returns the share of the failures that have a specific cause.
func (d *Digest) PercentExplained() int { return percent(d.Explained, d.Failed) }
