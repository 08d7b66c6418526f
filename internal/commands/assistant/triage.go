package assistant

import (
	"context"
	"errors"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/prow-lookout/lookout"
	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/report"
)

func triageTool() *mcp.Tool {
	return &mcp.Tool{
		Name:  "triage",
		Title: "Triage a failure",
		Description: "Name the likely cause of a failed Prow run, a bug, or the text of a log or an error, " +
			"with quotes, prior bugs, how often it was seen and what to do. A finished run is recorded. " +
			"For a release payload, name its incidents and the pull requests that may have caused them.",
		Annotations: &mcp.ToolAnnotations{DestructiveHint: new(false), IdempotentHint: true},
	}
}

type triageArgs struct {
	Input string `json:"input" jsonschema:"A link, a bug's key, a payload's tag, or a log's text. Never a local path."`
}

// textName is what a report calls an input that was read as a log.
const textName = "the input"

var errOneWord = errors.New("the input is no link, key or tag, and shows no failure as a text. " +
	"This tool opens no local path: pass the file's text, or run `lookout triage PATH` in a terminal")

func (t tools) triage(ctx context.Context, call *mcp.CallToolRequest, args triageArgs) (string, error) {
	input := strings.TrimSpace(args.Input)
	if input == "" {
		return "", errors.New("input is empty: give a link, a bug's key, a payload's tag or a text")
	}
	r, err := t.lookout.Do(ctx, lookout.Request{
		Text: args.Input, Name: textName, Clearance: t.clearance, Progress: progressOf(ctx, call),
	})
	if err != nil {
		return "", err
	}
	// "No failure is shown in the input" would be taken for a verdict on the file of that name.
	showsNothing := r.Input == textName && r.Run == nil && len(r.Causes)+len(r.Linked)+len(r.Unread) == 0
	if showsNothing && !strings.ContainsAny(input, " \t\n") {
		return "", errOneWord
	}
	return triageAnswer(r), nil
}

func triageAnswer(r *report.Report) string {
	summary, detail := render.Summary(r), render.Detail(r)
	citeInFull(summary, r)
	citeInFull(detail, r)
	var footer string
	if r.Verdict == report.Failed {
		footer = "This is a summary. `lookout triage --format json` has every quote and test.\n"
	}
	return fitReport(summary, detail, footer)
}

// progressOf returns a function that tells the client what is being done, or nil if the client did not ask.
func progressOf(ctx context.Context, call *mcp.CallToolRequest) func(doing string) {
	token := call.Params.GetProgressToken()
	if token == nil {
		return nil
	}
	var steps float64
	return func(doing string) {
		steps++
		progress := &mcp.ProgressNotificationParams{ProgressToken: token, Progress: steps, Message: doing}
		_ = call.Session.NotifyProgress(ctx, progress) // a lost client shows when the answer is sent
	}
}
