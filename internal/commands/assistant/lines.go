package assistant

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/prow-lookout/lookout/fetchers/ref"
	"github.com/prow-lookout/lookout/internal/pipeline"
)

func linesTool() *mcp.Tool {
	return &mcp.Tool{
		Name:  "lines",
		Title: "Read around a quote",
		Description: "Show the lines around a quote, from a file of a Prow run. triage cites each quote as FILE:LINE, " +
			"and adds \"in run LINK\" if it is from another run. Credentials are [redacted], and values are masked as ***.",
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true},
	}
}

type linesArgs struct {
	Run    string `json:"run" jsonschema:"The link to the run."`
	File   string `json:"file" jsonschema:"The file's path below the run, as triage cites it."`
	Line   int    `json:"line" jsonschema:"The line's number, counting from 1."`
	Around int    `json:"around,omitempty" jsonschema:"How many lines to show on each side: 10 by default, at most 40."`
	Quote  string `json:"quote,omitempty" jsonschema:"A few words of the quote, to find it within a very long line."`
}

const defaultAround, maxAround = 10, 40

func (a linesArgs) validate() error {
	switch {
	case a.Line < 1 || a.Line > maxLineNumber:
		return fmt.Errorf("line is %d, but must be from 1 to %d", a.Line, maxLineNumber)
	case a.Around < 0 || a.Around > maxAround:
		return fmt.Errorf("around is %d, but must be from 1 to %d", a.Around, maxAround)
	case a.File == "":
		return errors.New("file is empty: give a path below the run, such as build-log.txt")
	}
	return nil
}

func (t tools) lines(ctx context.Context, _ *mcp.CallToolRequest, args linesArgs) (string, error) {
	if err := args.validate(); err != nil {
		return "", err
	}
	run, err := ref.ParseRun(args.Run)
	if err != nil {
		return "", fmt.Errorf("run: %w", err)
	}
	e := &excerpt{line: args.Line, around: cmp.Or(args.Around, defaultAround)}
	err = t.lookout.Pipeline().ReadFile(ctx, run, args.File, e.read, pipeline.Options{Clearance: t.clearance})
	if err != nil {
		return "", err
	}
	if e.lastLine < e.line {
		return "", fmt.Errorf("%s ends at line %d", args.File, e.lastLine)
	}
	return e.text(args.Quote), nil
}
