package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"

	"github.com/prow-lookout/lookout"
	"github.com/prow-lookout/lookout/internal/base/config"
	"github.com/prow-lookout/lookout/internal/base/payloadtag"
	"github.com/prow-lookout/lookout/internal/base/redact"
	"github.com/prow-lookout/lookout/internal/output/page"
	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/internal/pipeline"
	"github.com/prow-lookout/lookout/report"
)

func triageCommand(a *app) *cobra.Command {
	format := triageFormat{render.FormatText}
	cmd := &cobra.Command{
		Use:   "triage INPUT...",
		Short: "Name the likely cause of a failure, and its prior bugs",
		Long: `Name the likely cause of a failure, and its prior bugs.

An INPUT is a link to a Prow run, a run's folder, a must-gather as a folder or an
archive, a log, a bug's text, - for standard input, or a Jira, Bugzilla or GitHub
link or key. Each gets a report of its own, and so does each run that a text
links to. Runs are recorded in the database.

An INPUT can also be a release payload's tag or link. Its report says what broke,
which pull request may have done it, and whether to revert or to retry.

If a service does not answer for part of an input, the report is printed all the
same. The exit status is then 1, unless the input is a payload whose verdict is known.`,
		Example: `  lookout triage https://prow.ci.openshift.org/view/gs/BUCKET/logs/JOB/ID
  lookout triage 4.22.0-0.nightly-2026-03-20-053450
  lookout triage must-gather.tar.gz
  lookout triage OCPBUGS-12345 --config lookout.yaml
  oc get clusteroperators -o yaml | lookout triage -
  lookout triage logs/JOB/* --format json | jq -r '.causes[0].title'`,
		Args: func(_ *cobra.Command, inputs []string) error {
			if len(inputs) == 0 {
				return errors.New("name something to triage: a link, a path, or - for standard input")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, inputs []string) error {
			if isPage(format.Format) && len(inputs) > 1 {
				return usagef("--format %s writes one page, so give it one input", format.Format)
			}
			return a.triage(cmd, inputs, format.Format)
		},
	}
	cmd.Flags().Var(&format, "format", "text, json (one report a line), markdown, slack, jira, html or spyglass")
	cmd.Flags().BoolVar(&a.Explain, "explain", false,
		"show how the possible causes rank, and why a signature that matched is not the cause")
	cmd.Flags().BoolVar(&a.Unfinished, "unfinished", false,
		"read a run that has not ended, as its own post step must, if one of its steps has failed")
	return cmd
}

// isPage reports whether a format is the page that the web shows, by itself or for Prow's Spyglass.
func isPage(f render.Format) bool { return f == "html" || f == "spyglass" }

// A triageFormat is any format of render, or a page.
type triageFormat struct{ render.Format }

func (f *triageFormat) Set(name string) error {
	if isPage(render.Format(name)) {
		f.Format = render.Format(name)
	} else if f.Format.Set(name) != nil {
		return errors.New("use text, json, markdown, slack, jira, html or spyglass")
	}
	return nil
}

func (a *app) triage(cmd *cobra.Command, inputs []string, format render.Format) error {
	l, err := a.open(cmd.Context())
	if err != nil {
		return err
	}
	out := reportPrinter{pipeline: l.Pipeline(), w: cmd.OutOrStdout(), format: format, several: len(inputs) > 1}
	var failed, incomplete int
	for _, input := range inputs {
		r, err := triageInput(cmd, l, input)
		switch {
		case cmd.Context().Err() != nil:
			return errors.New("interrupted")
		case err != nil && len(inputs) == 1:
			return inputError(input, err)
		case err != nil:
			failed++
			fmt.Fprintf(cmd.ErrOrStderr(), "lookout: %v\n", inputError(input, err))
			continue
		}
		if err := out.print(cmd.Context(), input, r); err != nil {
			return err
		}
		// A payload's answer draws on dozens of sources, and stands if one of them is out.
		hasVerdict := r.Payload != nil && r.Payload.Phase != ""
		if gap, found := pipeline.Interrupted(r); found && !hasVerdict {
			incomplete++
			why := fmt.Errorf("not read: %s: %s", render.Clean(gap.What), render.Clean(gap.Why))
			fmt.Fprintf(cmd.ErrOrStderr(), "lookout: %v\n", inputError(input, why))
		}
	}
	switch {
	case failed > 0:
		return fmt.Errorf("%d of %d inputs could not be triaged", failed, len(inputs))
	case incomplete > 0:
		return fmt.Errorf("the reading of %s is incomplete; try again later", render.Count(incomplete, "input"))
	}
	return nil
}

// triageInput triages one argument, and shows progress meanwhile.
func triageInput(cmd *cobra.Command, l *lookout.Lookout, input string) (*report.Report, error) {
	ctx := cmd.Context()
	status := newStatusLine(cmd.ErrOrStderr())
	defer status.show("")
	req := lookout.Request{Clearance: terminalClearance(l.Pipeline().Config), Progress: status.show}
	if input != "-" {
		req.Input = input
		return l.Do(ctx, req)
	}
	if render.IsTerminal(cmd.InOrStdin()) {
		fmt.Fprintln(cmd.ErrOrStderr(), "Paste the text, then press Ctrl-D on a line of its own.")
		req.Progress = nil
	}
	req.Name = "stdin"
	req.Content = interruptible(ctx, cmd.InOrStdin())
	return l.Do(ctx, req)
}

// terminalClearance returns the restricted material that a command may print.
func terminalClearance(cfg *config.Config) report.Clearance {
	return cfg.Audiences.Clearance(config.Terminal)
}

// interruptible lets Ctrl-C end a wait for input that never comes.
func interruptible(ctx context.Context, r io.Reader) io.Reader {
	out, in := io.Pipe()
	context.AfterFunc(ctx, func() { in.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(in, r)
		in.CloseWithError(err)
	}()
	return out
}

func inputError(input string, err error) error {
	if input == "-" {
		input = "stdin"
	}
	if errors.Is(err, fs.ErrNotExist) && payloadtag.Resembles(input) {
		err = fmt.Errorf("%w; for a payload, give a build's whole tag or its link on the release controller", err)
	}
	prefix := render.Clean(redact.String(input)) + ": "
	if strings.HasPrefix(err.Error(), prefix) { // a tracker's error names its bug
		return err
	}
	return fmt.Errorf("%s%w", prefix, err)
}

// A reportPrinter prints one report after another.
type reportPrinter struct {
	pipeline *pipeline.Pipeline
	w        io.Writer
	format   render.Format
	several  bool // there is more than one input
	printed  bool
}

func (p *reportPrinter) print(ctx context.Context, input string, r *report.Report) error {
	isJSON := p.format == render.FormatJSON || p.format == render.FormatSlack
	if p.several && !isJSON {
		if p.printed {
			fmt.Fprintln(p.w)
		}
		fmt.Fprintln(p.w, heading(input, p.format))
	}
	p.printed = true
	if r.Payload != nil && p.format == "html" { // the page also has the payloads around it, which the triage has stored
		tag := payloadtag.Tag{Name: r.Payload.Tag, Stream: r.Payload.Stream}
		recent := p.pipeline.Payloads().StoredOnly().Recent(ctx, tag, terminalClearance(p.pipeline.Config))
		return page.WritePayload(p.w, &page.Payload{Report: r, Recent: page.ResultsOf(recent)})
	}
	return lookout.Render(p.w, r, string(p.format))
}

// heading says which of several inputs a report is about.
func heading(input string, format render.Format) string {
	switch format {
	case render.FormatMarkdown:
		return "## " + render.EscapeMarkdown(input) + "\n"
	case render.FormatJira:
		return "h2. " + render.EscapeJira(input) + "\n"
	}
	return "==> " + render.Clean(input) + " <=="
}
