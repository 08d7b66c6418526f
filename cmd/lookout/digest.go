package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/prow-lookout/lookout/bot"
	"github.com/prow-lookout/lookout/internal/base/config"
	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/internal/record/digest"
)

type digestFlags struct {
	from, to, jobs, name, channel string
	post                          bool
	format                        render.Format
}

func digestCommand(a *app) *cobra.Command {
	f := digestFlags{format: render.FormatText}
	cmd := &cobra.Command{
		Use:   "digest",
		Short: "Sum up recorded runs: what broke, what is new, and what has no bug",
		Long: `Sum up recorded runs: what broke, what is new, and what has no bug.

By default it covers the upgrade jobs that finished in the last 24 hours.
Dates are UTC, and both ends are included.`,
		Example: `  lookout digest
  lookout digest --from 2026-07-13 --to 2026-07-13 --jobs . --format markdown
  lookout digest --post --channel C0123ABCD`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.digest(cmd, f) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.from, "from", "", "first `date`, or an RFC 3339 time (default: 24 hours before the end)")
	flags.StringVar(&f.to, "to", "", "last `date`, or an RFC 3339 time (default: now)")
	flags.StringVar(&f.jobs, "jobs", "",
		"`regexp` that matches anywhere in a job's name (default \""+config.UpgradeJobs+"\")")
	flags.StringVar(&f.name, "name", "", "take the jobs and the channel from the configured digest of this `name`")
	flags.Var(&f.format, "format", "text, json, markdown, slack or jira")
	flags.BoolVar(&f.post, "post", false, "post it to Slack instead of printing it")
	flags.StringVar(&f.channel, "channel", "", "`id` of the Slack channel for --post")
	cmd.MarkFlagsMutuallyExclusive("post", "format")
	return cmd
}

func (a *app) digest(cmd *cobra.Command, f digestFlags) error {
	ctx, out := cmd.Context(), cmd.OutOrStdout()
	// The flags are checked first, so that a mistake in them opens no database.
	cfg, err := config.Load(a.Config)
	if err != nil {
		return err
	}
	if err := f.complete(cfg.Digests, a.Offline); err != nil {
		return err
	}
	query, err := digest.ParseQuery(f.jobs, f.from, f.to)
	if err != nil {
		return usagef("%w", err)
	}
	p, err := a.openPipeline(ctx)
	if err != nil {
		return err
	}
	query.Name = f.name
	audience := config.Terminal
	if f.post {
		audience = "slack:" + f.channel
	}
	maker := digest.NewMaker(p.History, p.Bugs, cfg).WithPayloads(p.Payloads())
	d, err := maker.Make(ctx, query, cfg.Audiences.Clearance(audience))
	if err != nil {
		return err
	}
	if !f.post {
		return d.Write(out, f.format, render.OptionsFor(out))
	}
	// Posting one period again edits the first post.
	key := fmt.Sprintf("digest/asked/%s/%s/%s", d.From.Format(time.RFC3339), d.To.Format(time.RFC3339), d.Jobs)
	if err := bot.PostDigest(ctx, p.DB, cfg, f.channel, key, d); err != nil {
		return err
	}
	fmt.Fprintf(out, "Posted to %s.\n", f.channel)
	return nil
}

// complete fills in what a configured digest says. --post alone means the only one, if there is just one.
func (f *digestFlags) complete(configured []config.Digest, offline bool) error {
	if f.post && f.name == "" && f.channel == "" && len(configured) == 1 {
		f.name = configured[0].Name
	}
	if f.name != "" {
		i := slices.IndexFunc(configured, func(d config.Digest) bool { return d.Name == f.name })
		if i < 0 {
			return usagef("the configuration has no digest named %q", f.name)
		}
		f.jobs = cmp.Or(f.jobs, configured[i].Jobs)
		if f.post {
			f.channel = cmp.Or(f.channel, configured[i].Channel)
		}
	}
	return f.validate(offline)
}

func (f *digestFlags) validate(offline bool) error {
	switch {
	case f.post && offline:
		return usagef("--post cannot be --offline")
	case f.post && f.channel == "":
		return usagef("--post needs --channel, or the --name of a configured digest")
	case !f.post && f.channel != "":
		return usagef("--channel is for --post")
	}
	return nil
}
