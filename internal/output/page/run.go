package page

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/report"
)

// How much of a report is shown. Its JSON has everything.
const (
	openQuotes  = 2
	listedItems = 50
)

type runView struct {
	*report.Report
	Headline []render.Span
	// Compared are the tests of which other runs say something.
	Compared []report.Test
	// Notice warns that the report is incomplete, or was recorded earlier.
	Notice string
	// Expires is set for the kept answer to a paste.
	Expires time.Time
	// Claim introduces the first cause, in words that match its confidence.
	Claim              string
	Quotes, MoreQuotes []report.Evidence
	Owner              string
	Drawing            *timeline
	Findings           []list[report.Cause]
	Tests              []list[report.Test]

	// OnlyLinks is set if the input shows no cause other than those of its links.
	OnlyLinks bool
	// LinkedHeadline counts the links, and Outcomes sorts them by cause.
	LinkedHeadline []render.Span
	Outcomes       []outcomeView
	OtherBugs      []report.Bug
}

type outcomeView struct {
	render.Outcome
	Claim  string
	Quotes []report.Evidence
}

// A list is the first items of a longer one, under a heading.
type list[T any] struct {
	Heading string
	Items   []T
	Total   int
}

func listOf[T any](heading string, items []T) list[T] {
	return list[T]{heading, first(items, listedItems), len(items)}
}

// Rest returns the number of items that are left out.
func (l list[T]) Rest() int { return l.Total - len(l.Items) }

// Run returns the page of a report, which need not be that of a run.
func Run(r *report.Report) Page { return reportPage(r, time.Time{}) }

// Kept returns the page of the answer to a paste.
func Kept(p history.Paste) Page { return reportPage(p.Report, p.Expires) }

func reportPage(r *report.Report, expires time.Time) Page {
	v := runView{Headline: render.Summary(r)[0].Spans, Expires: expires}
	if len(r.Linked) > 0 {
		v.addLinked(r)
		r = render.Own(r)
		v.OnlyLinks = r.Top() == nil
	}
	r = render.WithoutChosen(r)
	v.Report = r
	v.Drawing = draw(r.Timeline)
	v.Notice = notice(r)
	var title strings.Builder
	for _, s := range v.Headline {
		title.WriteString(s.Text)
	}
	others := r.Causes
	if top := r.Top(); top != nil {
		others = others[1:]
		quotes := withoutOverlaps(top.Evidence)
		v.Quotes = first(quotes, openQuotes)
		v.MoreQuotes = quotes[len(v.Quotes):]
		v.Claim = render.ClaimLabel(top)
		if top.Confidence != report.Low {
			v.Owner = cmp.Or(top.Owner, top.Component)
		}
	}
	v.Findings = []list[report.Cause]{
		listOf("Other possible causes", others), listOf("Symptoms", r.Symptoms), listOf(render.NotesHeading, r.Notes),
	}
	v.Compared = comparedTests(r)
	v.Tests = []list[report.Test]{listOf("Failed tests", r.FailedTests), listOf("Flaky tests", r.FlakyTests)}
	return Page{"run", render.Clean(title.String()), v}
}

func notice(r *report.Report) string {
	switch {
	case slices.Contains(r.Remarks, history.FromRecord):
		return "The run could not be read in full just now. This is the report that was recorded earlier."
	case history.Incomplete(r):
		return "This reading is incomplete: part of the input was not available, so the answer may change."
	}
	return ""
}

func (v *runView) addLinked(r *report.Report) {
	v.LinkedHeadline = render.LinkedHeadline(r)
	v.OtherBugs = render.OtherBugs(r)
	for _, o := range render.Outcomes(r) {
		view := outcomeView{Outcome: o}
		if o.Cause != nil {
			view.Claim = render.ClaimLabel(o.Cause)
			view.Quotes = first(o.Cause.Evidence, 1)
		}
		v.Outcomes = append(v.Outcomes, view)
	}
}

func withoutOverlaps(evidence []report.Evidence) []report.Evidence {
	var quotes []report.Evidence
	for _, e := range evidence {
		same := func(q report.Evidence) bool {
			sameLine := q.File == e.File && q.Line == e.Line
			overlaps := strings.Contains(q.Text, e.Text) || strings.Contains(e.Text, q.Text)
			return q.Text == e.Text || (sameLine && overlaps)
		}
		if !slices.ContainsFunc(quotes, same) {
			quotes = append(quotes, e)
		}
	}
	return quotes
}
