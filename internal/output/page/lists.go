package page

import (
	"net/url"
	"strconv"

	"github.com/prow-lookout/lookout/internal/record/digest"
	"github.com/prow-lookout/lookout/internal/record/history"
)

// A list is items under a heading. More are those that are behind a fold.
type list[T any] struct {
	Heading     string
	Items, More []T
}

func listOf[T any](heading string, items []T, shown int) list[T] {
	open := first(items, shown)
	return list[T]{heading, open, items[len(open):]}
}

// Total returns the number of all items.
func (l list[T]) Total() int { return len(l.Items) + len(l.More) }

// A RunList is one page of a list of runs, newest first.
type RunList struct {
	Runs []history.ListedRun `json:"runs"`
	// Number is that of this page, from 1. Total counts the runs on all pages.
	Number int `json:"page"`
	Total  int `json:"total"`
	// Only is the outcome to which the list is limited, if any.
	Only history.Outcome `json:"only,omitempty"`
}

// Pages returns the number of pages. An empty list has one.
func (l RunList) Pages() int { return max(1, (l.Total+history.PageSize-1)/history.PageSize) }

// FirstPlace returns the place in the whole list of this page's first run.
func (l RunList) FirstPlace() int { return (l.Number-1)*history.PageSize + 1 }

// LastPlace returns the place in the whole list of this page's last run.
func (l RunList) LastPlace() int { return l.FirstPlace() + len(l.Runs) - 1 }

// Newer returns the address of the previous page, or "".
func (l RunList) Newer() string { return l.address(l.Number - 1) }

// Older returns the address of the next page, or "".
func (l RunList) Older() string { return l.address(l.Number + 1) }

func (l RunList) address(page int) string {
	if page < 1 || page > l.Pages() {
		return ""
	}
	query := url.Values{"page": {strconv.Itoa(page)}}
	if l.Only != history.PassedOrFailed {
		query.Set("only", string(l.Only))
	}
	return "?" + query.Encode()
}

// A Job is a job's results, and a page of its runs.
type Job struct {
	Name string `json:"job"`
	history.Outcomes
	RunList
}

// Rate returns the job's passes and failures.
func (j *Job) Rate() digest.Rate { return digest.Rate{Passed: j.Passed, Failed: j.Failed} }

// Page returns the job's page.
func (j *Job) Page() Page { return Page{"job", digest.ShortJob(j.Name), j} }

// JobPath returns the address of a job's page below the site's root.
func JobPath(job string) string { return "jobs/" + url.PathEscape(job) }

// GroupRuns is a page of a group's runs.
type GroupRuns struct {
	Group string `json:"group"`
	Title string `json:"title"`
	RunList
}

// Page returns the page that lists the runs.
func (g *GroupRuns) Page() Page { return Page{"groupruns", g.Title, g} }
