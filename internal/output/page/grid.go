package page

import (
	"slices"
	"time"

	"github.com/prow-lookout/lookout/internal/base/payloadtag"
	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/internal/payload/source"
)

// Results are a payload's verdict and its blocking jobs, in the release controller's words.
type Results struct {
	Tag    string `json:"tag"`
	Stream string `json:"stream"`
	Phase  string `json:"phase"`
	// Jobs is empty if the payload's results were never fetched.
	Jobs []JobResult `json:"jobs"`
}

// A JobResult is how a blocking job's last attempt stands.
type JobResult struct {
	Job     string `json:"job"`
	State   string `json:"state"`
	URL     string `json:"url,omitempty"`
	Retries int    `json:"retries,omitempty"`
}

// ResultsOf returns the results of some payloads, in the same order.
func ResultsOf(releases []*source.Release) []Results {
	all := []Results{}
	for _, r := range releases {
		results := Results{Tag: r.Tag.Name, Stream: r.Tag.Stream, Phase: r.Phase, Jobs: []JobResult{}}
		for _, job := range r.Jobs {
			if job.Blocking {
				results.Jobs = append(results.Jobs, JobResult{job.Name, job.State, job.URL, job.Retries})
			}
		}
		all = append(all, results)
	}
	return all
}

func (r Results) tag() payloadtag.Tag { return payloadtag.Tag{Name: r.Tag, Stream: r.Stream} }

// Path returns the address of the payload's page below the site's root.
func (r Results) Path() string { return PayloadPath(r.tag()) }

// Built returns when the payload was built. It is zero for a published release.
func (r Results) Built() time.Time { return r.tag().Built() }

// FailedJobs returns the names of the blocking jobs that failed.
func (r Results) FailedJobs() []string {
	var names []string
	for _, job := range r.Jobs {
		if job.State == source.JobFailed {
			names = append(names, job.Job)
		}
	}
	return names
}

// Verdict returns the payload's phase as a cell of a grid.
func (r Results) Verdict() Cell {
	switch r.Phase {
	case source.PhaseAccepted:
		return Cell{Mark: "✓", Tone: "good", Words: "accepted"}
	case source.PhaseRejected:
		return Cell{Mark: "✗", Tone: "bad", Words: "rejected"}
	case source.PhaseFailed:
		return Cell{Mark: "✗", Tone: "bad", Words: "not built"}
	case source.PhasePending:
		return Cell{Mark: "…", Words: "being built"}
	case "":
		return Cell{Words: "not known"}
	}
	return Cell{Mark: "…", Words: "being tested"}
}

// A Cell shows one result by a mark as well as by a colour.
type Cell struct{ Mark, Tone, Words, URL string }

// cell returns the result of one of the payload's jobs.
func (r Results) cell(name string) Cell {
	i := slices.IndexFunc(r.Jobs, func(j JobResult) bool { return j.Job == name })
	if i < 0 {
		return Cell{Words: "no result"}
	}
	switch job := r.Jobs[i]; {
	case job.State == source.JobFailed:
		return Cell{"✗", "bad", "failed", job.URL}
	case job.State != source.JobSucceeded:
		return Cell{"…", "", "running", job.URL}
	case job.Retries > 0:
		return Cell{"↻", "warn", "passed after " + render.Count(job.Retries, "failed attempt"), job.URL}
	default:
		return Cell{"✓", "good", "passed", job.URL}
	}
}

// A grid has a column for each payload, and a row for each job that blocks any of them.
type grid struct {
	Columns []Results
	// Current is the index of the column of the page's own payload.
	Current int
	Rows    []gridRow
}

type gridRow struct {
	Job   string
	Cells []Cell
}

// newGrid puts the jobs that failed in the current payload first.
func newGrid(recent []Results, current string) grid {
	g := grid{Columns: recent, Current: slices.IndexFunc(recent, func(r Results) bool { return r.Tag == current })}
	var failed, all []string
	if g.Current >= 0 {
		failed = recent[g.Current].FailedJobs()
	}
	for _, r := range recent {
		for _, job := range r.Jobs {
			if !slices.Contains(failed, job.Job) {
				all = append(all, job.Job)
			}
		}
	}
	slices.Sort(all)
	for _, name := range slices.Concat(failed, slices.Compact(all)) {
		row := gridRow{Job: name}
		for _, r := range recent {
			row.Cells = append(row.Cells, r.cell(name))
		}
		g.Rows = append(g.Rows, row)
	}
	return g
}

// Streams lists the recent payloads of each known stream.
type Streams struct {
	Streams []Stream `json:"streams"`
}

// A Stream has its newest payloads first.
type Stream struct {
	Name     string    `json:"name"`
	Payloads []Results `json:"payloads"`
}

// Page returns the list's page.
func (s Streams) Page() Page { return Page{"payloads", "Payloads", s} }
