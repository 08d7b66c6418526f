package slackapp

import (
	"context"
	"slices"

	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/report"
)

// A past is what the history says of a report's first cause, besides its Seen.
type past struct {
	origin history.Origin
	change *history.Change
	// page is the address of the page that lists the runs, or "".
	page string
}

// lookUpPast brings r.Seen up to date, and finds where the cause began.
func (a *App) lookUpPast(ctx context.Context, r *report.Report, audience report.Clearance) (past, error) {
	if err := a.History.FillSeen(ctx, r, audience); err != nil || r.Seen == nil {
		return past{}, err
	}
	group := r.Seen.Group
	origins, err := a.History.Origins(ctx, []string{group}, audience)
	if err != nil {
		return past{}, err
	}
	change, err := a.History.WhatChanged(ctx, group, a.Config.History.ReleaseController, audience)
	return past{origin: origins[group], change: change, page: a.Config.Web.GroupURL(group)}, err
}

// sightings says how often a cause was recorded, and since when.
func sightings(s *report.Seen, origin history.Origin) string {
	const date = "2 Jan 2006"
	text := "Recorded in " + render.Count(s.Runs, "run") + " of " + render.Count(s.Jobs, "job")
	if s.Concentration != "" {
		text += " (" + s.Concentration + ")"
	}
	text += ", first on " + s.First.UTC().Format(date)
	if origin.Payload != "" {
		text += " in " + origin.Payload
	}
	if s.Last.UTC().Format(date) != s.First.UTC().Format(date) {
		text += ", last on " + s.Last.UTC().Format(date)
	}
	return text + "."
}

// withoutCause is the answer to any follow-up about a report that names no cause.
func withoutCause(r *report.Report, consequence string) render.Doc {
	if r.Verdict == report.Healthy {
		return sentence(render.Plain("Nothing failed, so " + consequence + "."))
	}
	return sentence(render.Plain("I found no cause, so " + consequence + "."))
}

// isOnlySaid reports whether a cause is a person's correction, and none of the report's findings.
// Nothing is then known of what sort of failure it is.
func isOnlySaid(c *report.Cause) bool { return c.Correction != nil && c.Correction.Chosen == "" }

// whichPR answers "which PR?". change is where the recorded runs show the cause to begin, or nil.
func whichPR(r *report.Report, change *history.Change) render.Doc {
	if r.Payload != nil {
		return payloadSuspects(r.Payload)
	}
	top := r.Top()
	switch {
	case top == nil:
		return withoutCause(r, "I suspect no pull request")
	case len(r.Suspects) > 0:
		return render.Suspects(r.Suspects)
	case top.Category == report.Infra && top.Confidence != report.Low && !isOnlySaid(top):
		return sentence(render.Plain("I suspect no pull request: this looks like a fault of CI, a cloud or another service."))
	}
	d := sentence(render.Plain("I have no evidence against any pull request."))
	if r.Run != nil && r.Run.Pull != nil {
		pull := r.Run.Pull
		d.Add(render.Sentence, render.Plainf("This run tested %s/%s#%d.", pull.Org, pull.Repo, pull.Number))
	}
	if change != nil && change.LastGood != "" {
		spans := []render.Span{render.Plainf("The failure began after %s, in %s", change.LastGood, change.FirstBad)}
		if change.Changelog != "" {
			spans = append(spans, render.Plain(": "), render.Link("changelog", change.Changelog))
		}
		d.Add(render.Sentence, spans...)
	}
	return d
}

func payloadSuspects(p *report.Payload) render.Doc {
	isWeak := func(s report.Suspect) bool { return s.Confidence == report.Low }
	if likely := slices.DeleteFunc(slices.Clone(p.Suspects), isWeak); len(likely) > 0 {
		return render.Suspects(likely)
	}
	if len(p.Suspects) > 0 {
		return append(sentence(render.Plain("No pull request stands out. I have only weak leads:")),
			render.Suspects(p.Suspects)...)
	}
	return append(sentence(render.Plain("I have no evidence against any pull request.")), payloadAges(p)...)
}

// payloadAges says since when each incident that blocks a payload has lasted.
func payloadAges(p *report.Payload) (d render.Doc) {
	const most = 4
	for _, in := range first(p.Incidents, most) {
		if in.Blocking {
			d.Add(render.Item, render.Plain(render.Clip(in.Cause.Title, 150)))
			d.Add(render.Under, render.IncidentAge(p, in)...)
		}
	}
	return d
}

// shouldRetry answers "retry?".
func shouldRetry(r *report.Report) render.Doc {
	if p := r.Payload; p != nil {
		return payloadAdvice(p)
	}
	top := r.Top()
	switch {
	case top == nil && r.Verdict == report.Healthy:
		return withoutCause(r, "there is nothing to retry")
	case top == nil:
		return withoutCause(r, "I cannot tell whether a retry will help")
	case isOnlySaid(top):
		return sentence(render.Plain("My answer was corrected, so I cannot tell whether a retry will help."))
	case top.Retry:
		return sentence(render.Bold("A retry should help."), render.Plain(" "+top.Next))
	case top.Confidence == report.Low || top.Shallow:
		return sentence(render.Plain("The cause is not clear, so I cannot tell whether a retry will help."))
	}
	d := sentence(render.Bold("Nothing suggests that a retry will help."), render.Plain(" "+top.Next))
	if s := r.Seen; s != nil && s.Runs > 1 {
		d.Add(render.Sentence, render.Plainf("%s have failed in this way.", render.Count(s.Runs, "recorded run")))
	}
	return d
}

func payloadAdvice(p *report.Payload) (d render.Doc) {
	if p.Advice == report.Revert || p.Advice == report.Investigate {
		d.Add(render.Sentence, render.Plain("I do not advise a retry."))
	}
	d.Add(render.Sentence, render.Bold("Next:"), render.Plain(" "+p.Next))
	return d
}

// seenBefore answers "seen before?".
func seenBefore(r *report.Report, p past) render.Doc {
	if r.Payload != nil {
		if d := payloadAges(r.Payload); len(d) > 0 {
			return d
		}
	}
	var d render.Doc
	switch s := r.Seen; {
	case r.Top() == nil:
		return withoutCause(r, "there is nothing to look for")
	case s == nil:
		d.Add(render.Sentence, render.Plain("No run that I have recorded shows this cause."))
	case s.Runs == 1 && r.Run != nil:
		d.Add(render.Sentence, render.Plain("No other run that I have recorded shows this cause."))
	case p.page != "":
		d.Add(render.Sentence, render.Plain(sightings(s, p.origin)+" "), render.Link("All the runs", p.page))
	default:
		d.Add(render.Sentence, render.Plain(sightings(s, p.origin)))
	}
	d.TestHistories(r)
	if len(r.Bugs) > 0 {
		d.Add(render.Sentence, append([]render.Span{render.Bold("Prior bugs:"), render.Plain(" ")},
			render.Bugs(r.Bugs, 3)...)...)
	}
	return d
}
