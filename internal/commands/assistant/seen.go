package assistant

import (
	"context"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/prow-lookout/lookout/internal/record/seen"
)

func seenTool() *mcp.Tool {
	return &mcp.Tool{
		Name:  "seen",
		Title: "Has this been seen before?",
		Description: "Find a piece of an error or of a test's name among the recorded runs that did not pass. " +
			"It gives their count, the first and the last, a trend, their jobs, the newest runs and the bugs.",
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true},
	}
}

type seenArgs struct {
	Text  string `json:"text" jsonschema:"A piece of one line, not a pattern. Leave out names and numbers that vary."`
	Jobs  string `json:"jobs,omitempty" jsonschema:"A regular expression for the jobs' names. The default is all jobs."`
	Since string `json:"since,omitempty" jsonschema:"An age such as 14d, or a date. The default is all."`
}

const seenRuns = 5

func (t tools) seen(ctx context.Context, _ *mcp.CallToolRequest, args seenArgs) (string, error) {
	query, err := seen.ParseQuery(args.Text, args.Jobs, args.Since, time.Now())
	if err != nil {
		return "", err
	}
	p := t.lookout.Pipeline()
	result, err := seen.Find(ctx, p.History, p.Bugs, query, t.clearance)
	if err != nil {
		return "", err
	}
	return fit(result.Doc(seenRuns)), nil
}
