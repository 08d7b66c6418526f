package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/report"
)

// How much the detail shows of each list. JSON has everything.
const (
	detailQuotes = 2
	detailCauses = 3
	detailItems  = 5
	detailEvents = 14
	detailTests  = 20
)

// Detail returns what a reader may want after the Summary. It is empty when
// there is nothing to add.
func Detail(r *report.Report) Doc {
	if len(r.Linked) > 0 {
		return linkedDetail(r)
	}
	if r.Payload != nil {
		return payloadDetail(r)
	}
	var d Doc
	r = WithoutChosen(r)
	others := r.Causes
	if top := r.Top(); top != nil && top.Confidence == report.Low && top.Correction == nil {
		_, shown := guessQuotes(r)
		others = others[max(shown, 1):]
	} else if top != nil {
		others = others[1:]
		d.moreEvidence(top)
	}
	section(&d, "Other possible causes", others, detailCauses, (*Doc).otherCause)
	d = append(d, PriorBugs(r)...)
	section(&d, "Symptoms", r.Symptoms, detailItems, (*Doc).finding)
	if !isNamedInFull(r) {
		section(&d, "Failed tests", r.FailedTests, detailTests, func(d *Doc, t report.Test) { d.failedTest(t, r) })
	}
	section(&d, "Timeline (UTC)", episodes(r.Timeline), detailEvents, (*Doc).episode)
	section(&d, NotesHeading, r.Notes, detailCauses, (*Doc).finding)
	d.moreCaveats(r)
	return d
}

// moreCaveats ends a Detail with the caveats that the Summary had no room for, and the amount read.
func (d *Doc) moreCaveats(r *report.Report) {
	if reasons := byReason(r.Unread); len(reasons) > summaryUnread {
		section(d, "Not read", reasons, detailItems, func(d *Doc, u []report.Unread) { d.Add(Item, unread(u)...) })
	}
	if len(r.Remarks) > summaryRemarks {
		section(d, "More notes", r.Remarks[summaryRemarks:], detailItems, func(d *Doc, s string) { d.Add(Item, Plain(s)) })
	}
	if len(*d) > 0 && r.Read.Files > 0 {
		d.Add(Aside, Plain(footer(r)))
	}
}

// NotesHeading stands above a report's Notes.
const NotesHeading = "Also seen, but not the cause"

// isNamedInFull reports whether one test failed, and the Summary gives its whole name.
func isNamedInFull(r *report.Report) bool {
	holdsName := func(s Span) bool { return strings.Contains(s.Text, r.FailedTests[0].Name) }
	lineHoldsName := func(l Line) bool { return slices.ContainsFunc(l.Spans, holdsName) }
	return len(r.FailedTests) == 1 && slices.ContainsFunc(Summary(r), lineHoldsName)
}

// PriorBugs returns the part of the Detail that says why each bug is named.
func PriorBugs(r *report.Report) Doc {
	var d Doc
	bugs := slices.Clone(r.Bugs)
	for _, linked := range r.Linked {
		bugs = addBugs(bugs, linked.Bugs)
	}
	section(&d, "Prior bugs", bugs, detailItems, (*Doc).bug)
	return d
}

// section adds the first limit items under a heading, and counts the others.
func section[T any](d *Doc, heading string, items []T, limit int, add func(*Doc, T)) {
	if len(items) == 0 {
		return
	}
	if len(items) > limit {
		heading += fmt.Sprintf(" (%d of %s)", limit, number(len(items)))
	}
	d.Add(Heading, Plain(heading))
	for _, item := range first(items, limit) {
		add(d, item)
	}
}

func (d *Doc) moreEvidence(c *report.Cause) {
	var quotes []report.Evidence
	for _, e := range first(c.Evidence, 10) {
		// One message is often printed in several files, wrapped in different words.
		saysTheSame := func(q report.Evidence) bool {
			return q.Text == e.Text || (len(e.Text) > minOverlap && repeats(q.Text, e.Text))
		}
		if !slices.ContainsFunc(quotes, saysTheSame) {
			quotes = append(quotes, e)
		}
	}
	if len(quotes) > 1 {
		section(d, "More evidence", first(quotes[1:], detailQuotes), detailQuotes, func(d *Doc, e report.Evidence) {
			*d = append(*d, Evidence(e))
		})
	}
}

func (d *Doc) otherCause(c report.Cause) {
	quoted := len(c.Evidence) > 0 && c.Confidence != report.Low && !repeats(c.Title, c.Evidence[0].Text)
	c.Title = fmt.Sprintf("%s (%s)", Clip(c.Title, titleWidth-len(" (medium)")), c.Confidence)
	if !quoted {
		d.finding(c)
		return
	}
	d.Add(Item, Plain(c.Title))
	*d = append(*d, Evidence(c.Evidence[0]))
}

// finding adds a title, and where to see its evidence.
func (d *Doc) finding(c report.Cause) {
	spans := []Span{Plain(Clip(c.Title, titleWidth))}
	if len(c.Evidence) > 0 && c.Evidence[0].File != "" {
		source := Evidence(c.Evidence[0]).Spans[1]
		spans = append(spans, Plain(" · "), Link(source.Short, source.URL))
	}
	d.Add(Item, spans...)
}

func (d *Doc) bug(b report.Bug) {
	spans := []Span{Link(Clip(b.ID, 80), b.URL), Plain(" " + Clip(b.Title, 140))}
	if b.Why != "" {
		spans = append(spans, Plain(" · "+Clip(b.Why, 240)))
	}
	if len(b.Clones) > 0 {
		spans = append(spans, Plain(" · backports: "+Clip(strings.Join(b.Clones, ", "), 100)))
	}
	for _, fix := range first(b.Fixes, 2) {
		spans = append(spans, Plain(" · "), Link(strings.TrimSpace(fix.State+" fix "+pullName(fix.URL)), fix.URL))
	}
	d.Add(Item, spans...)
}

// pullName shortens the address of a pull request to "REPO PR N".
func pullName(address string) string {
	before, n, ok := strings.Cut(address, "/pull/")
	if !ok {
		return ""
	}
	return Clip(before[strings.LastIndexByte(before, '/')+1:]+" PR "+n, 80)
}

// episodes groups the steps of a node, from its leaving service to its return. Any other event is alone.
func episodes(events []report.Event) [][]report.Event {
	var all [][]report.Event
	latest := map[string]int{} // the index of each node's latest episode
	for _, e := range events {
		if e.Kind == report.Condition || e.Kind == report.Fault {
			all = append(all, []report.Event{e})
			continue
		}
		endsEpisode := func(earlier report.Event) bool { return earlier.Kind == e.Kind || earlier.Kind == report.Ready }
		i, known := latest[e.Subject]
		if !known || slices.ContainsFunc(all[i], endsEpisode) {
			i = len(all)
			all = append(all, nil)
			latest[e.Subject] = i
		}
		all[i] = append(all[i], e)
	}
	return all
}

func (d *Doc) episode(events []report.Event) {
	var steps []string
	for _, e := range events {
		text := Clip(e.Text, 140)
		if e.To.After(e.From) {
			text += " (" + Duration(e.To.Sub(e.From)) + ")"
		}
		steps = append(steps, text)
	}
	d.Add(Item, Plain(events[0].From.UTC().Format("15:04:05")+" "+events[0].Subject+": "+strings.Join(steps, " → ")))
}

func amountRead(r *report.Report) string {
	return fmt.Sprintf("Read %s, %s.", Count(r.Read.Files, "file"), size(r.Read.Bytes))
}

// footer says how much was read, and which payloads the run tested.
func footer(r *report.Report) string {
	text := amountRead(r)
	run := r.Run
	switch {
	case run == nil || run.ToVersion == minor(run.ToVersion):
	case run.FromVersion != "":
		text += " Upgrade from " + run.FromVersion + " to " + run.ToVersion + "."
	default:
		text += " Payload " + run.ToVersion + "."
	}
	return text
}
