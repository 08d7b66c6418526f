package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/prow-lookout/lookout/fetchers/prow"
	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/internal/pipeline"
	"github.com/prow-lookout/lookout/internal/record/backfill"
	"github.com/prow-lookout/lookout/internal/record/history"
)

func backfillCommand(a *app) *cobra.Command {
	var (
		b                     backfill.Backfill
		since, bucket, folder string
	)
	cmd := &cobra.Command{
		Use:   "backfill JOB-PATTERN",
		Short: "Record past runs from a bucket or a folder",
		Long: `Record past runs, passes too, so that digests and reports have a past to compare with.

JOB-PATTERN is a regular expression that matches anywhere in a job's name. A bucket
is listed much faster when the pattern starts with ^ and some plain text.
Runs that are already recorded are passed over, so running it again resumes it.
A run that an outage, a refusal or limits.time left incomplete is named, and read
again the next time.`,
		Example: `  lookout backfill '^periodic-ci-openshift-release-main-.*upgrade' --since 14d
  lookout backfill . --folder ./runs --since all --offline`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if b.Jobs, err = regexp.Compile(args[0]); err != nil {
				return usagef("JOB-PATTERN: %w", err)
			}
			if b.Since, err = history.ParseSince(since, time.Now()); err != nil {
				return usagef("--since: %w", err)
			}
			_, statErr := os.Stat(args[0])
			switch {
			case b.Parallel < 1:
				return usagef("--parallel must be at least 1")
			case statErr == nil && strings.Contains(args[0], "/"):
				return usagef("JOB-PATTERN matches the names of jobs; to read that folder, give: . --folder %s",
					args[0])
			case a.Offline && folder == "":
				return usagef("--offline reads no bucket, so give --folder")
			}
			if b.Pipeline, err = a.openPipeline(cmd.Context()); err != nil {
				return err
			}
			if b.Source, err = backfillSource(b.Pipeline, bucket, folder); err != nil {
				return err
			}
			defer b.Source.Close()
			b.History = b.Pipeline.History
			return runBackfill(cmd, &b)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&since, "since", "14d",
		"read the runs that started within this `age` (14d, 36h), since a date, or all")
	flags.StringVar(&bucket, "bucket", "", "`bucket` to read (default: the first of gcs.buckets)")
	flags.StringVar(&folder, "folder", "", "`folder` to read instead, with runs as JOB/BUILD_ID at any depth")
	flags.BoolVar(&b.Again, "again", false,
		"read recorded runs too, and replace their records unless those are more complete")
	flags.IntVar(&b.Parallel, "parallel", min(2*runtime.GOMAXPROCS(0), 16), "`runs` to read at once")
	cmd.MarkFlagsMutuallyExclusive("bucket", "folder")
	return cmd
}

func backfillSource(p *pipeline.Pipeline, bucket, folder string) (*prow.Results, error) {
	storage := p.Storage()
	switch {
	case folder != "":
		return storage.Folder(folder)
	case bucket != "":
		return storage.Bucket(strings.Trim(strings.TrimPrefix(bucket, "gs://"), "/"))
	case len(p.Config.GCS.Buckets) > 0:
		return storage.Bucket(p.Config.GCS.Buckets[0])
	default:
		return nil, usagef("gcs.buckets is empty, so give --bucket or --folder")
	}
}

func runBackfill(cmd *cobra.Command, b *backfill.Backfill) error {
	stderr := cmd.ErrOrStderr()
	status := newStatusLine(stderr)
	progress := progressLog(stderr, time.Now())
	b.Problem = func(err error) {
		status.show("")
		fmt.Fprintf(stderr, "lookout: %s\n", render.Clean(err.Error()))
	}
	b.Progress = func(t backfill.Counts) {
		progress(fmt.Sprintf("%d of %s of %s", t.Done(), render.Count(t.Listed, "run"), render.Count(t.Jobs, "job")))
	}
	status.show("listing jobs")
	t, err := b.Run(cmd.Context())
	status.show("")
	if t.Jobs > 0 {
		printCounts(cmd.OutOrStdout(), t, b.Since)
	}
	switch {
	case cmd.Context().Err() != nil:
		return errors.New("interrupted; run it again to resume")
	case err != nil:
		return err
	case t.Jobs == 0:
		return fmt.Errorf("no job's name matches %q", b.Jobs)
	case t.Unread+t.Unlisted > 0:
		return fmt.Errorf("%s and %s could not be read; run it again to retry them",
			render.Count(t.Unread, "run"), render.Count(t.Unlisted, "job"))
	case t.Incomplete > 0:
		return fmt.Errorf("%s could be read only in part; run it again to retry", render.Count(t.Incomplete, "run"))
	}
	return nil
}

func printCounts(w io.Writer, t backfill.Counts, since time.Time) {
	if t.Listed == t.TooOld && t.Unlisted == 0 && !since.IsZero() {
		fmt.Fprintf(w, "No run of %s started since %s. --since all lifts the limit.\n",
			render.Count(t.Jobs, "job"), since.UTC().Format("2 Jan 2006 15:04 MST"))
		return
	}
	fmt.Fprintf(w, "Recorded %s of %s; %d of them failed.",
		render.Count(t.Recorded, "run"), render.Count(t.Jobs, "job"), t.Failed)
	if t.Incomplete > 0 {
		fmt.Fprintf(w, " Incomplete: %d.", t.Incomplete)
	}
	if t.Kept > 0 {
		fmt.Fprintf(w, " Kept a more complete record: %d.", t.Kept)
	}
	if t.Known > 0 {
		fmt.Fprintf(w, " Already recorded: %d.", t.Known)
	}
	if t.Unfinished > 0 {
		fmt.Fprintf(w, " Not finished: %d.", t.Unfinished)
	}
	fmt.Fprintln(w)
}
