package page

import (
	"slices"

	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/internal/record/seen"
	"github.com/prow-lookout/lookout/report"
)

const (
	// SeenRuns is how many runs one page of a search lists.
	SeenRuns = 50
	// seenJobs is how many jobs are listed before the fold.
	seenJobs = 8
)

// A SeenForm is a search as it was typed.
type SeenForm struct {
	Text, Jobs, Since string
	// Problem says what is wrong with it, if anything is.
	Problem string
}

type seenView struct {
	Form SeenForm
	// Result is nil if nothing was searched for.
	Result            *seen.Result
	Plot              plot
	TopJobs, MoreJobs []history.JobRuns
	// From and To number the listed runs, from 1.
	From, To int
	// Newer and Older are the addresses of the pages beside this one, or "".
	Newer, Older string
}

// Seen returns the page of a search. Without a result, it has only the form.
func Seen(form SeenForm, result *seen.Result) Page {
	v := seenView{Form: form, Result: result}
	if result == nil {
		return Page{"seen", "Seen before?", v}
	}
	v.Form.Text = result.Query
	v.Plot = plotOf(result.Trend, result.Count)
	v.TopJobs = first(result.Jobs, seenJobs)
	v.MoreJobs = result.Jobs[len(v.TopJobs):]
	q := result.Asked
	v.From, v.To = q.Offset+1, q.Offset+len(result.Runs)
	if q.Offset > 0 {
		v.Newer = pathFrom(q, max(0, min(q.Offset, result.Count)-SeenRuns))
	}
	if q.Offset < result.Count-SeenRuns {
		v.Older = pathFrom(q, q.Offset+SeenRuns)
	}
	return Page{"seen", "Seen: " + result.Query, v}
}

func pathFrom(q seen.Query, offset int) string {
	q.Offset = offset
	return q.Path()
}

// OfJob returns the address of the same search in one job.
func (v seenView) OfJob(job string) string {
	return pathFrom(v.Result.Asked.InJob(job), 0)
}

// seenPath returns the address of the search for a text.
func seenPath(text string) string { return seen.Query{Search: history.Search{Text: text}}.Path() }

// comparedTests returns the tests of a report that have a history. The first failed test is
// among them also if it was only compared with passing runs.
func comparedTests(r *report.Report) []report.Test {
	var tests []report.Test
	for i, t := range slices.Concat(r.FailedTests, r.NamedTests) {
		if t.History != nil || (i == 0 && t.InPassingRuns != nil) {
			tests = append(tests, t)
		}
	}
	return tests
}
