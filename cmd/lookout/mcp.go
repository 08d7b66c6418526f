package main

import (
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/prow-lookout/lookout/internal/commands/assistant"
)

func mcpCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "mcp",
		Short: "Answer an assistant, over the Model Context Protocol",
		Long: `Answer an assistant, over the Model Context Protocol on standard input and output.

The assistant starts this command. Its tools are triage, lines, seen, similar_bugs
and digest. They show what the audience "terminal" may see, open no local path,
and change nothing but the record of the runs that they triage.`,
		Example: "  lookout mcp --config lookout.yaml",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			l, err := a.open(ctx)
			if err != nil {
				return err
			}
			server := assistant.NewServer(l, terminalClearance(l.Pipeline().Config), buildVersion())
			err = server.Run(ctx, new(mcp.StdioTransport))
			if ctx.Err() != nil {
				return nil // a signal is how many clients end a session
			}
			return err
		},
	}
}
