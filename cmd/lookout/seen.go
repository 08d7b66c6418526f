package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/prow-lookout/lookout/internal/base/config"
	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/internal/record/seen"
)

type seenFlags struct {
	jobs, since string
	limit       int
	format      render.Format
}

// shownRuns is how many runs `seen` lists unless it prints JSON or is given --limit.
const shownRuns = 10

func seenCommand(a *app) *cobra.Command {
	f := seenFlags{format: render.FormatText}
	cmd := &cobra.Command{
		Use:   "seen TEXT",
		Short: "Find the recorded runs that have a piece of an error or of a test's name",
		Long: `Find the recorded runs that have a piece of an error or of a test's name.

It looks at the failed tests, the quotes and the failed step's main error lines
of each run that did not pass. TEXT is no pattern. Case and spacing are ignored.`,
		Example: `  lookout seen "Insufficient cpu"
  lookout seen "should serve endpoints on same port" --jobs 'aws.*upgrade' --since 7d
  lookout seen "context deadline exceeded" --format json`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.seen(cmd, strings.Join(args, " "), f) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.jobs, "jobs", "", "`regexp` that matches anywhere in a job's name (default: all jobs)")
	flags.StringVar(&f.since, "since", "all", "only runs that finished within this `age`, such as 14d, or since a date")
	flags.IntVar(&f.limit, "limit", 0,
		fmt.Sprintf("list at most this `number` of runs (default %d, or %d in JSON)", shownRuns, seen.DefaultLimit))
	flags.Var(&f.format, "format", "text, json, markdown, slack or jira")
	return cmd
}

func (a *app) seen(cmd *cobra.Command, text string, f seenFlags) error {
	ctx, out := cmd.Context(), cmd.OutOrStdout()
	query, err := seen.ParseQuery(text, f.jobs, f.since, time.Now())
	if err != nil {
		return usagef("%w", err)
	}
	shown := shownRuns
	if cmd.Flags().Changed("limit") {
		if f.limit < 1 {
			return usagef("--limit must be at least 1")
		}
		// The bugs come from the runs that are read, so a small limit must not lose them.
		shown, query.Limit = f.limit, max(query.Limit, f.limit)
	}
	p, err := a.openPipeline(ctx)
	if err != nil {
		return err
	}
	audience := p.Config.Audiences.Clearance(config.Terminal)
	unindexed, err := p.History.Unindexed(ctx, audience)
	if err != nil {
		return err
	}
	if unindexed > 0 {
		fmt.Fprintf(cmd.ErrOrStderr(), "Indexing %s of an older version. This is done once.\n",
			render.Count(unindexed, "run"))
		if err := p.History.Index(ctx); err != nil {
			return err
		}
	}
	result, err := seen.Find(ctx, p.History, p.Bugs, query, audience)
	if err != nil {
		return err
	}
	if f.limit > 0 {
		result.Runs = result.Runs[:min(len(result.Runs), f.limit)]
	}
	return result.Write(out, f.format, shown, render.OptionsFor(out))
}
