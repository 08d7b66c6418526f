package assistant

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/prow-lookout/lookout/internal/bugs"
	"github.com/prow-lookout/lookout/internal/input"
	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/report"
)

func similarBugsTool() *mcp.Tool {
	return &mcp.Tool{
		Name:  "similar_bugs",
		Title: "Find similar bugs",
		Description: "List the indexed bugs that are close to a bug, an error or some words, open or closed. " +
			"Each says why it is listed. Only one that is marked \"same cause\" is known to be a duplicate.",
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true},
	}
}

type similarBugsArgs struct {
	Input string `json:"input" jsonschema:"A bug's key or link, an error, or a few words."`
}

const maxBugs = 8

func (t tools) similarBugs(ctx context.Context, _ *mcp.CallToolRequest, args similarBugsArgs) (string, error) {
	text := strings.TrimSpace(args.Input)
	if text == "" {
		return "", errors.New("input is empty: give a bug's key, an error or a few words")
	}
	found, err := t.findBugs(ctx, text, maxBugs+1)
	if err != nil {
		return "", err
	}
	remarks, err := t.lookout.Pipeline().Bugs.Remarks(ctx)
	if err != nil {
		return "", err
	}
	var doc render.Doc
	switch {
	case len(found) == 0:
		doc.Add(render.Sentence, render.Plain("No bug in the index matches it well."))
	case len(found) > maxBugs:
		doc.Add(render.Sentence, render.Plainf("The %d closest bugs, best first. The others are left out.", maxBugs))
	default:
		doc.Add(render.Sentence, render.Plain("The closest bugs, best first."))
	}
	for _, bug := range found[:min(len(found), maxBugs)] {
		doc.Add(render.Item, describeBug(bug)...)
	}
	for _, remark := range remarks {
		doc.Add(render.Aside, render.Plain("Note: "+remark))
	}
	return fit(doc), nil
}

// findBugs returns the bugs that are close to the one that a text names, or else to the text.
// It leaves out those that are merely the nearest, which an assistant would pass on as related.
func (t tools) findBugs(ctx context.Context, text string, limit int) ([]report.Bug, error) {
	index := t.lookout.Pipeline().Bugs
	if !input.IsReference(text) {
		return index.GoodMatches(ctx, text, limit, t.clearance)
	}
	options := bugs.SimilarOptions{Limit: limit, OnlyClose: true, Clearance: t.clearance}
	found, err := index.Similar(ctx, input.BugID(text), options)
	if errors.Is(err, bugs.ErrNotFound) {
		return nil, fmt.Errorf("%w; the triage tool fetches a bug or a run, and lists its prior bugs", err)
	}
	return found, err
}

// describeBug returns a bug's id, status and relation, then its title and the reason why it is listed.
func describeBug(bug report.Bug) []render.Span {
	only := []report.Bug{bug}
	entry := render.PriorBugs(&report.Report{Bugs: only})[1] // after the heading
	afterID := entry.Spans[1:]
	return append(render.Bugs(only, 1), afterID...)
}
