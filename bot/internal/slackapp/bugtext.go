package slackapp

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/prow-lookout/lookout/internal/base/payloadtag"
	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/report"
)

// A newBug is what is known of a failure that someone wants to file.
type newBug struct {
	// Report has a first cause. Its Seen counts the runs that the bug's readers may know of.
	*report.Report
	origin history.Origin
	// others are the latest other runs with the cause.
	others []history.FailedRun
}

// A bugSize says how many items of each list the text of a bug has.
type bugSize struct{ tests, quotes, runs int }

// bugSizes returns the sizes to try, largest first. A form's address has room for only some 2,000 characters.
func bugSizes() []bugSize {
	return []bugSize{{3, 3, 5}, {3, 2, 3}, {2, 1, 3}, {1, 1, 2}, {1, 1, 1}, {1, 1, 0}, {1, 0, 0}, {0, 0, 0}}
}

// prepareBug looks up the other runs with r's first cause, among those that the audience may see.
func (a *App) prepareBug(ctx context.Context, r *report.Report, audience report.Clearance) (newBug, error) {
	bug := newBug{Report: r}
	if err := a.History.FillSeen(ctx, r, audience); err != nil || r.Seen == nil {
		return bug, err
	}
	group, err := a.History.Group(ctx, r.Seen.Group, audience)
	if errors.Is(err, history.ErrNotFound) { // forgotten a moment ago
		return bug, nil
	}
	if err != nil {
		return bug, err
	}
	bug.others = slices.DeleteFunc(group.Latest, func(other history.FailedRun) bool {
		return r.Run != nil && other.Name == r.Run.Job && other.BuildID == r.Run.BuildID
	})
	origins, err := a.History.Origins(ctx, []string{group.Group}, audience)
	bug.origin = origins[group.Group]
	return bug, err
}

// text returns the body of the bug.
func (b newBug) text(size bugSize) render.Doc {
	d := describeRun(b.Run)
	for _, test := range first(b.FailedTests, size.tests) {
		d.Add(render.Sentence, render.Plain("Failed test:"))
		d.Add(render.Quote, render.Plain(test.Name)) // verbatim, since people and tools search for it
	}
	if more := len(b.FailedTests) - size.tests; more > 0 {
		d.Add(render.Sentence, render.Plain(render.Count(len(b.FailedTests), "test")+" failed in all."))
	}
	cause := b.Top()
	if component := cmp.Or(cause.Owner, cause.Component); component != "" {
		d.Add(render.Sentence, render.Plain("Component: "+component))
	}
	if cause.Correction != nil {
		d.Add(render.Sentence, render.Claim(cause)...)
	}
	if len(cause.Evidence) > 0 && size.quotes > 0 {
		d.Add(render.Sentence, render.Plain("Evidence:"))
	}
	for _, e := range first(cause.Evidence, size.quotes) {
		e.URL = "" // the run's link leads there, and the room is needed
		d = append(d, render.Evidence(e))
	}
	if b.Seen != nil {
		d.Add(render.Sentence, render.Plain(sightings(b.Seen, b.origin)))
	}
	if others := first(b.others, size.runs); len(others) > 0 {
		d.Add(render.Sentence, render.Plain("Other runs:"))
		for _, run := range others {
			d.Add(render.Item, render.Link(run.BuildID, run.URL))
		}
	}
	return d
}

func describeRun(run *report.Run) (d render.Doc) {
	if run == nil {
		return nil
	}
	d.Add(render.Sentence, render.Plain("Seen in "), render.Link(run.Job+" "+run.BuildID, run.URL))
	if _, isPayload := payloadtag.Parse(run.ToVersion); isPayload {
		d.Add(render.Sentence, render.Plain("Payload: "+run.ToVersion))
	} else if run.ToVersion != "" {
		d.Add(render.Sentence, render.Plain("Version: "+run.ToVersion))
	}
	if run.FromVersion != "" {
		d.Add(render.Sentence, render.Plain("Upgraded from: "+run.FromVersion))
	}
	if run.FailedStep != "" {
		d.Add(render.Sentence, render.Plain("Failed step: "+run.FailedStep))
	}
	return d
}

func first[T any](s []T, n int) []T { return s[:min(len(s), n)] }
