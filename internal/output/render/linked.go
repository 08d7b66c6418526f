package render

import (
	"slices"

	"github.com/prow-lookout/lookout/internal/base/payloadtag"
	"github.com/prow-lookout/lookout/report"
)

// quotedOutcomes is how many causes a summary shows with their evidence and advice.
// With more, it only names each, and the Detail has the rest.
const quotedOutcomes = 2

// linkedSummary is the Summary of a report with Linked. It says each cause once,
// above the runs that have it.
func linkedSummary(r *report.Report) Doc {
	var d Doc
	own := Own(r)
	if own.Top() == nil {
		d.Add(Sentence, LinkedHeadline(r)...)
	} else {
		d.answer(own)
		d.Add(Heading, append([]Span{Plain("Linked: ")}, unstyled(LinkedHeadline(r))...)...)
	}
	if tests := sharedTests(r); len(tests) > 0 {
		spans := []Span{Bold("Test that failed in each:"), Plain(" " + Clip(testName(tests[0]), 140))}
		if len(tests) > 1 {
			spans = append(spans, Plain(" and "+number(len(tests)-1)+" more"))
		}
		d.Add(Sentence, spans...)
	}
	outcomes := Outcomes(r)
	for _, o := range outcomes {
		d.outcome(o, isBrief(outcomes))
	}
	if bugs := OtherBugs(r); len(bugs) > 0 {
		d.Add(Sentence, append([]Span{Bold("Other prior bugs:"), Plain(" ")}, Bugs(bugs, summaryBugs)...)...)
	}
	d.caveats(own)
	return d
}

// isBrief reports whether there are too many causes for the summary to quote them.
func isBrief(outcomes []Outcome) bool {
	return len(outcomes) > quotedOutcomes && outcomes[quotedOutcomes].Cause != nil
}

// sharedTests returns the tests that failed in all of several linked reports that have a cause.
func sharedTests(r *report.Report) []report.Test {
	hasNoCause := func(linked *report.Report) bool { return linked.Top() == nil }
	failed := slices.DeleteFunc(slices.Clone(r.Linked), hasNoCause)
	if len(failed) < 2 {
		return nil
	}
	shared := slices.Clone(failed[0].FailedTests)
	for _, other := range failed[1:] {
		names := map[string]bool{}
		for _, t := range other.FailedTests {
			names[t.Name] = true
		}
		shared = slices.DeleteFunc(shared, func(t report.Test) bool { return !names[t.Name] })
	}
	return shared
}

func (d *Doc) outcome(o Outcome, brief bool) {
	if o.Cause == nil {
		d.Add(Heading, Plain(o.Title))
	} else {
		claim := Claim(o.Cause)
		d.Add(Heading, Plain(claim[0].Text), claim[1])
	}
	if !brief {
		d.firstQuote(o.Cause)
	}
	lines := o.Lines
	if brief {
		lines = o.names // how each run ended is in the Detail
	}
	for _, line := range lines {
		d.Add(Item, line...)
	}
	d.priorBugs(o.Bugs)
	if !brief {
		d.advice(o)
	}
}

func (d *Doc) firstQuote(c *report.Cause) {
	if c != nil && len(c.Evidence) > 0 {
		*d = append(*d, Evidence(c.Evidence[0]))
	}
}

// advice says how often an outcome's cause is seen beyond its own runs, and what to do.
func (d *Doc) advice(o Outcome) {
	if example := o.Reports[0]; example.Seen != nil && example.Seen.Runs > len(o.Reports) {
		d.seen(example)
	}
	*d = append(*d, Suspects(o.Reports[0].Suspects)...)
	d.next(o.Cause)
}

// linkedDetail is the Detail of a report with Linked. Timelines, symptoms and notes
// are shown only when a link is triaged by itself.
func linkedDetail(r *report.Report) Doc {
	var d Doc
	own := Own(r)
	// The bugs and the amount read are given once, at the end.
	own.Bugs = nil
	own.Read = report.Read{}
	if own.Top() == nil {
		own.Symptoms, own.Notes, own.Timeline = nil, nil, nil
	}
	d = append(d, Detail(own)...)

	outcomes := Outcomes(r)
	for _, o := range outcomes {
		for i, linked := range o.Reports {
			var more Doc
			if isBrief(outcomes) && i == 0 {
				more.firstQuote(o.Cause)
				more.advice(o)
			}
			more.differences(linked, o.Reports[:i], own.Remarks)
			if isBrief(outcomes) {
				d.Add(Heading, unstyled(o.Lines[i])...)
			} else if len(more) > 0 {
				d.Add(Heading, o.names[i][0])
			}
			d = append(d, more...)
		}
	}
	d = append(d, PriorBugs(r)...)
	if len(d) > 0 && r.Read.Files > 0 {
		d.Add(Aside, Plain(amountRead(r)+" A link by itself gets its whole report."))
	}
	return d
}

// differences adds what a linked report shows beside its cause, except what was said
// for an earlier report with that cause, and the remarks that were made for all.
func (d *Doc) differences(r *report.Report, earlier []*report.Report, remarks []string) {
	sameTests := func(other *report.Report) bool {
		sameName := func(a, b report.Test) bool { return a.Name == b.Name }
		return slices.EqualFunc(other.FailedTests, r.FailedTests, sameName) && slices.Equal(other.Chain, r.Chain)
	}
	if !slices.ContainsFunc(earlier, sameTests) {
		d.consequences(r)
	}
	for _, c := range first(r.Causes[min(1, len(r.Causes)):], detailCauses) {
		hasIt := func(other *report.Report) bool {
			return slices.ContainsFunc(other.Causes, func(have report.Cause) bool { return have.Fingerprint == c.Fingerprint })
		}
		if c.Confidence != report.Low && !slices.ContainsFunc(earlier, hasIt) {
			d.Add(Sentence, Bold("Also possible:"), Plain(" "+Clip(c.Title, titleWidth)))
		}
	}
	limits := report.Report{Unread: r.Unread}
	isShared := func(remark string) bool { return slices.Contains(remarks, remark) }
	limits.Remarks = slices.DeleteFunc(slices.Clone(r.Remarks), isShared)
	d.caveats(&limits)
}

// unstyled returns spans without their styles, for a line that has one of its own.
func unstyled(spans []Span) []Span {
	spans = slices.Clone(spans)
	for i := range spans {
		spans[i].Style = Normal
	}
	return spans
}

// FullReportLink returns the link from a message to the page of its run or payload.
func FullReportLink(address string) Span { return Link("Full report", address) }

// Pages gives the addresses of Lookout's pages, or "" if they have none.
type Pages interface {
	RunURL(job, buildID string) string
	PayloadURL(payloadtag.Tag) string
}

// PageLinks returns links to the pages of the recorded runs and the payloads that a report is about.
func PageLinks(r *report.Report, pages Pages) []Span {
	if len(r.Linked) == 0 {
		if _, address := pageOf(r, pages); address != "" {
			return []Span{FullReportLink(address)}
		}
		return nil
	}
	var spans []Span
	label := "Full reports: "
	for _, linked := range r.Linked {
		if name, address := pageOf(linked, pages); address != "" {
			spans = append(spans, Plain(label), Link(name, address))
			label = " · "
		}
	}
	return spans
}

// pageOf returns the name and the page of a report's run or payload. address is "" if it has no page.
func pageOf(r *report.Report, pages Pages) (name, address string) {
	switch {
	case r.Payload != nil:
		return r.Payload.Tag, pages.PayloadURL(payloadtag.Tag{Name: r.Payload.Tag, Stream: r.Payload.Stream})
	case r.Run != nil && r.Run.Result != report.Pending:
		return r.Run.BuildID, pages.RunURL(r.Run.Job, r.Run.BuildID)
	}
	return "", ""
}
