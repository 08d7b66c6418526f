package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/prow-lookout/lookout/internal/commands/forget"
	"github.com/prow-lookout/lookout/internal/output/render"
)

func forgetCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "forget RUN|BUG…",
		Short: "Purge what is stored about a run or a bug, and retract the posts that show it",
		Long: `Purge what is stored about runs and bugs, and retract the posts that show them.

RUN is a link, a run's folder or JOB/BUILD_ID. BUG is a link or an id. Nothing is
fetched, and queued triages of it are cancelled. A running bot deletes the posts at
once, and otherwise when it next starts. The link to a paste's answer, from the
pages, deletes that answer.

An SQLite file is then rewritten, so that no deleted text stays in it; the bot's
writes wait for that. Earlier backups are as they were. A run returns if it is
triaged again, and a bug when it next changes in its tracker or is imported.`,
		Example: `  lookout forget https://prow.ci.openshift.org/view/gs/BUCKET/logs/JOB/ID
  lookout forget periodic-e2e-aws-upgrade/1992837465019283746
  lookout forget DEMO-12 rhbz#123`,
		Args: cobra.MinimumNArgs(1),
		RunE: a.forget,
	}
}

func (a *app) forget(cmd *cobra.Command, inputs []string) error {
	ctx := cmd.Context()
	p, err := a.openPipeline(ctx)
	if err != nil {
		return err
	}
	var errs []error
	for _, input := range inputs {
		f, err := forget.Purge(ctx, p, input)
		name := render.Clean(f.Name)
		switch {
		case err != nil:
			errs = append(errs, inputError(input, err))
		case f.Posts > 0:
			fmt.Fprintf(cmd.OutOrStdout(), "Forgot %s. The bot deletes %s at once, or when it next starts.\n",
				name, render.Count(f.Posts, "post"))
		case f.Stored:
			fmt.Fprintf(cmd.OutOrStdout(), "Forgot %s. No post shows it.\n", name)
		default:
			errs = append(errs, fmt.Errorf(
				"nothing is stored about %s (a queued triage of it, if there was one, is cancelled)", name))
		}
	}
	// Scrub even if nothing was found: an earlier try may have failed after deleting.
	if err := p.DB.Scrub(ctx); err != nil {
		errs = append(errs, fmt.Errorf(
			"deleted text may still be in the database's files, so run this again: %w", err))
	}
	if p.DB.Postgres {
		fmt.Fprintln(cmd.ErrOrStderr(), "PostgreSQL keeps deleted rows in its files until VACUUM FULL, "+
			"and in its write-ahead log and backups until they expire.")
	}
	return errors.Join(errs...)
}
