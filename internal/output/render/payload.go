package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/report"
)

// How much of a payload is shown. JSON has everything.
const (
	summaryIncidents = 4
	summarySuspects  = 2
	namedJobs        = 3
	detailIncidents  = 8
)

// payloadSummary is the Summary of a payload: what to do, and then each incident that blocks it.
func payloadSummary(r *report.Report) Doc {
	p := r.Payload
	var d Doc
	d.Add(Sentence, PayloadHeadline(p)...)
	if p.Next != "" {
		d.Add(Sentence, Bold("Next:"), Plain(" "+Clip(p.Next, maxSpan)))
	}
	blocking, _ := splitIncidents(p)
	for _, in := range first(blocking, summaryIncidents) {
		d.incident(p, in)
	}
	if more := len(blocking) - summaryIncidents; more > 0 {
		d.Add(Heading, Plain(Count(more, "more incident")+": see the details"))
	}
	if failures := unexplained(p, true); len(failures) > 0 {
		heading := "Not read, or no cause found"
		if r.Partial {
			heading = "Still being read"
		}
		d.Add(Heading, Plain(heading))
		d.Add(Item, runLinks(failures)...)
	}
	if r.Partial {
		d.Add(Aside, Plain("This is a first answer: the runs and the pull requests are still being read."))
	}
	whole := *r
	whole.Partial = false
	d.caveats(&whole)
	return d
}

// PayloadHeadline says how a payload and its blocking jobs stand.
func PayloadHeadline(p *report.Payload) []Span {
	spans := []Span{Link(Clip(p.Tag, 120), p.URL), Plain(" ")}
	switch p.Phase {
	case "Accepted":
		spans = append(spans, Span{Text: "was accepted", Style: Good})
	case "Rejected":
		spans = append(spans, Span{Text: "was rejected", Style: Bad})
	case "Failed":
		spans = append(spans, Span{Text: "could not be built", Style: Bad})
	case "Pending":
		spans = append(spans, Bold("is still being built"))
	case "":
		spans = append(spans, Bold("has no known verdict"))
	default:
		spans = append(spans, Bold("has no verdict yet"))
	}
	failed := 0
	for _, f := range p.Failures {
		if f.Blocking && !f.Retried {
			failed++
		}
	}
	jobs := Count(p.BlockingJobs, "blocking job")
	switch {
	case failed > 0 && p.PendingJobs > 0:
		return append(spans, Plainf(": %d of %s failed, with %d still running", failed, jobs, p.PendingJobs))
	case failed > 0:
		return append(spans, Plainf(": %d of %s failed", failed, jobs))
	case p.PendingJobs > 0:
		return append(spans, Plainf(": %d of %s still running", p.PendingJobs, jobs))
	}
	return spans
}

func splitIncidents(p *report.Payload) (blocking, others []report.Incident) {
	for _, in := range p.Incidents {
		if in.Blocking {
			blocking = append(blocking, in)
		} else {
			others = append(others, in)
		}
	}
	return blocking, others
}

// unexplained returns the last attempts that have no cause, of the blocking or of the informing jobs.
func unexplained(p *report.Payload, blocking bool) []report.FailedRun {
	return slices.DeleteFunc(slices.Clone(p.Failures), func(f report.FailedRun) bool {
		return f.Cause != nil || f.Retried || f.Blocking != blocking
	})
}

func (d *Doc) incident(p *report.Payload, in report.Incident) {
	claim := Claim(&in.Cause)
	d.Add(Heading, Plain(claim[0].Text), claim[1])
	d.firstQuote(&in.Cause)
	d.Add(Item, IncidentJobs(p, in)...)
	d.Add(Item, IncidentAge(p, in)...)
	likely := slices.DeleteFunc(slices.Clone(p.Suspects), func(s report.Suspect) bool {
		return !IsSuspectOf(s, in) || s.Confidence == report.Low
	})
	for _, s := range first(likely, summarySuspects) {
		if s.Incident == in.ID {
			d.suspect(s)
		} else { // the reason stands with its own incident
			d.Add(Item, Bold("Suspect:"), Plain(" perhaps also "), Link(s.Name, s.URL))
		}
	}
	if len(in.Bugs) > 0 {
		d.Add(Item, append([]Span{Bold("Prior bugs:"), Plain(" ")}, Bugs(in.Bugs, summaryBugs)...)...)
	}
}

// IsSuspectOf reports whether a pull request is suspected of an incident.
func IsSuspectOf(s report.Suspect, in report.Incident) bool {
	isCovered := func(job string) bool { return slices.Contains(s.Jobs, job) }
	return s.Incident == in.ID || !slices.ContainsFunc(in.Jobs, func(job string) bool { return !isCovered(job) })
}

// IncidentJobs names and links the runs of an incident, one for each job.
func IncidentJobs(p *report.Payload, in report.Incident) []Span {
	var failures []report.FailedRun
	for _, job := range in.Jobs {
		isOfJob := func(f report.FailedRun) bool { return f.Job == job && f.Incident == in.ID }
		if i := slices.IndexFunc(p.Failures, isOfJob); i >= 0 {
			failures = append(failures, p.Failures[i])
		}
	}
	return append([]Span{Plain("In ")}, runLinks(failures)...)
}

func runLinks(failures []report.FailedRun) []Span {
	var spans []Span
	for i, f := range first(failures, namedJobs) {
		if i > 0 {
			spans = append(spans, Plain(", "))
		}
		spans = append(spans, Link(Clip(f.Job, 100), f.URL))
		switch {
		case f.RetryPassed:
			spans = append(spans, Plain(" (a retry passed)"))
		case f.Retried:
			spans = append(spans, Plain(" (an earlier attempt)"))
		case !f.Blocking:
			spans = append(spans, Plain(" (informing)"))
		case f.Attempts > 1:
			spans = append(spans, Plainf(" (%d attempts)", f.Attempts))
		}
	}
	if more := len(failures) - namedJobs; more > 0 {
		spans = append(spans, Plainf(" and %d more", more))
	}
	return spans
}

// IncidentAge says whether an incident is new or continues, what came with it, and whether it is over.
func IncidentAge(p *report.Payload, in report.Incident) []Span {
	var spans []Span
	switch {
	case in.Since != p.Tag && in.LastGood == "":
		spans = []Span{Plain("Continues since " + in.Since + " or earlier; with no good payload known, it has no suspects")}
	case in.Since != p.Tag:
		spans = []Span{Plain("Continues since " + in.Since)}
	case in.New:
		spans = []Span{Plain("New in this payload")}
	default:
		spans = []Span{Plain("Not known to be new: the payload before gave no result to compare with")}
	}
	if in.LastGood != "" {
		changes := "changelog"
		if in.Pulls > 0 {
			changes = Count(in.Pulls, "pull request")
		}
		spans = append(spans, Plain("; last passed in "+in.LastGood+" ("), Link(changes, in.Changelog), Plain(")"))
	}
	if in.PassesIn != "" {
		spans = append(spans, Plain("; passes again in "+in.PassesIn))
	}
	return spans
}

// suspect adds a pull request, and under it the reason to suspect it.
func (d *Doc) suspect(s report.Suspect) {
	label := fmt.Sprintf("Suspect (%s):", s.Confidence)
	if s.Confidence == report.Low {
		label = "Weak lead:"
	}
	d.Add(Item, Bold(label), Plain(" "), SuspectLink(s), Plain(" "+Clip(s.Title, 120)))
	d.Add(Under, SuspectReason(s)...)
}

// SuspectLink names a pull request. A terminal, which may show no links, gets its address.
func SuspectLink(s report.Suspect) Span { return Span{Text: s.URL, Short: s.Name, URL: s.URL} }

// SuspectReason says why a pull request is suspected, and whether it has been reverted or fixed.
func SuspectReason(s report.Suspect) []Span {
	spans := []Span{Plain(s.Why)}
	if s.LineURL != "" {
		spans = append(spans, Span{Short: " See the diff.", URL: s.LineURL})
	}
	mended := func(how, link string) []Span {
		return append(spans, Plain(" "+how+" in "+s.MendedIn+", by "), Link(pullName(link), link), Plain("."))
	}
	switch {
	case s.RevertedBy != "":
		return mended("Already reverted", s.RevertedBy)
	case s.FixedBy != "":
		return mended("Perhaps already fixed", s.FixedBy)
	}
	return spans
}

// Suspects returns the pull requests that may have brought a run's cause into its payload.
func Suspects(suspects []report.Suspect) Doc {
	var d Doc
	for _, s := range first(suspects, summarySuspects) {
		label := fmt.Sprintf("Suspect (%s):", s.Confidence)
		d.Add(Sentence, Bold(label), Plain(" "), SuspectLink(s), Plain(" "+Clip(s.Title, 120)))
		d.Add(Under, SuspectReason(s)...)
	}
	return d
}

// payloadDetail is the Detail of a payload: what the Summary had no room for, the weak leads, and what does not block.
func payloadDetail(r *report.Report) Doc {
	p := r.Payload
	var d Doc
	blocking, others := splitIncidents(p)
	for _, in := range first(blocking[min(len(blocking), summaryIncidents):], detailIncidents) {
		d.incident(p, in)
	}
	shown := d.Text(Options{}) + payloadSummary(r).Text(Options{})
	rest := slices.DeleteFunc(slices.Clone(p.Suspects), func(s report.Suspect) bool {
		return strings.Contains(shown, s.URL+" ")
	})
	section(&d, "Other pull requests that resemble a failure", rest, detailItems, func(d *Doc, s report.Suspect) {
		d.suspect(s)
		d.Add(Under, Plain("For "+strings.Join(first(s.Jobs, namedJobs), ", ")+"."))
	})
	section(&d, "Not blocking", others, detailIncidents, func(d *Doc, in report.Incident) {
		d.finding(in.Cause)
		d.Add(Under, slices.Concat(IncidentJobs(p, in), []Span{Plain(". ")}, IncidentAge(p, in))...)
	})
	if failures := unexplained(p, false); len(failures) > 0 {
		d.Add(Heading, Plain("Not blocking, and not read or no cause found"))
		d.Add(Item, runLinks(failures)...)
	}
	if len(p.RetryPassed) > 0 {
		d.Add(Heading, Plain("Passed on a retry"))
		d.Add(Item, Plain(strings.Join(p.RetryPassed, ", ")))
	}
	d.moreCaveats(r)
	return d
}
