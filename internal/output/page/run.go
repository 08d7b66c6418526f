package page

import (
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/report"
)

// openQuotes is how many quotes of the first cause are shown before a fold.
const openQuotes = 2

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

// Run returns the page of a report, which need not be that of a run.
func Run(r *report.Report) Page { return reportPage(r, time.Time{}) }

// Kept returns the page of the answer to a paste.
func Kept(p history.Paste) Page { return reportPage(p.Report, p.Expires) }

func reportPage(r *report.Report, expires time.Time) Page {
	if r.Payload != nil {
		return (&Payload{Report: r}).Page()
	}
	v := runView{Headline: render.Summary(r)[0].Spans, Expires: expires}
	if len(r.Linked) > 0 {
		v.addLinked(r)
		r = render.Own(r)
		v.OnlyLinks = r.Top() == nil
	}
	r = render.WithoutChosen(r)
	v.Report = r
	v.Drawing = draw(r)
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
	}
	v.Findings = []list[report.Cause]{
		{Heading: "Other possible causes", Items: others},
		{Heading: "Symptoms", Items: r.Symptoms},
		{Heading: render.NotesHeading, Items: r.Notes},
	}
	v.Tests = []list[report.Test]{
		{Heading: "Failed tests", Items: r.FailedTests},
		{Heading: "Flaky tests", Items: r.FlakyTests},
	}
	v.Compared = comparedTests(r)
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
