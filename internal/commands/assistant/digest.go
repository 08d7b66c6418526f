package assistant

import (
	"context"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/internal/record/digest"
)

func digestTool() *mcp.Tool {
	return &mcp.Tool{
		Name:  "digest",
		Title: "Sum up recorded runs",
		Description: "Sum up the recorded runs of a period: the pass rate, what broke, what is new and what has no bug. " +
			"By default it covers the upgrade jobs of the last 24 hours.",
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)},
	}
}

type digestArgs struct {
	Jobs string `json:"jobs,omitempty" jsonschema:"A regular expression for the jobs' names. A dot matches all jobs."`
	From string `json:"from,omitempty" jsonschema:"The first UTC date, as in 2026-07-13, or an RFC 3339 time."`
	To   string `json:"to,omitempty" jsonschema:"The last UTC date, or an RFC 3339 time. The default is now."`
}

func (t tools) digest(ctx context.Context, _ *mcp.CallToolRequest, args digestArgs) (string, error) {
	query, err := digest.ParseQuery(args.Jobs, args.From, args.To)
	if err != nil {
		return "", err
	}
	p := t.lookout.Pipeline()
	maker := digest.NewMaker(p.History, p.Bugs, p.Config).WithPayloads(p.Payloads().StoredOnly())
	d, err := maker.Make(ctx, query, t.clearance)
	if err != nil {
		return "", err
	}
	doc := briefDigest(d)
	if d.Runs() == 0 {
		lastDay, err := maker.LastDay(ctx, query, t.clearance)
		if err != nil {
			return "", err
		}
		doc.Add(render.Sentence, whereRunsAre(lastDay))
	}
	return fit(doc), nil
}

// whereRunsAre says what to ask for instead of an empty digest. lastDay is zero if its jobs have no runs at all.
func whereRunsAre(lastDay time.Time) render.Span {
	if lastDay.IsZero() {
		return render.Plain(`They have no runs on any other day either. Try "." for jobs, or triage a run to record it.`)
	}
	return render.Plainf("Their last day with runs is %s.", lastDay.Format(time.DateOnly))
}

// briefDigest returns a digest's figures, and its causes without their quotes.
func briefDigest(d *digest.Digest) render.Doc {
	messages := d.Messages()
	// After its figures, the first message names the worst causes, which the others repeat in detail.
	doc := messages[0].Doc
	if i := slices.IndexFunc(doc, func(l render.Line) bool { return l.Kind == render.Heading }); i >= 0 {
		doc = doc[:i]
	}
	for _, m := range messages[1:] {
		doc = append(doc, withoutExamples(m.Doc)...)
	}
	if d.Failed > 0 {
		doc.Add(render.Aside, render.Plain("Quotes are left out: triage a cause's run for its evidence."))
	}
	return doc
}

// withoutExamples drops each cause's quote and all its runs but the first, so that more causes fit.
func withoutExamples(doc render.Doc) render.Doc {
	isRun := func(l render.Line) bool { return l.Kind == render.Under && l.Spans[0].Short != "" }
	doc = slices.DeleteFunc(doc, func(l render.Line) bool { return l.Kind == render.Quote })
	return slices.CompactFunc(doc, func(a, b render.Line) bool { return isRun(a) && isRun(b) })
}
