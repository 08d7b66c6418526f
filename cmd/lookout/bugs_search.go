package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/prow-lookout/lookout/internal/bugs"
	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/internal/pipeline"
	"github.com/prow-lookout/lookout/report"
)

// A bugListing prints answers that are lists of bugs.
type bugListing struct {
	limit  int
	format string
	// none is the text for an empty list. It has a %s for the query.
	none string
}

func (l *bugListing) addFlags(cmd *cobra.Command) {
	cmd.Flags().IntVar(&l.limit, "limit", 10, "list at most `N` bugs")
	cmd.Flags().StringVar(&l.format, "format", "text", "text, or json for one answer a line")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if l.limit < 1 {
			return usagef("--limit must be at least 1")
		}
		if l.format != "text" && l.format != "json" {
			return usagef("--format must be text or json")
		}
		return nil
	}
}

func (l *bugListing) print(out io.Writer, query string, found []report.Bug) error {
	if l.format == "json" {
		return json.NewEncoder(out).Encode(struct {
			Query string       `json:"query"`
			Bugs  []report.Bug `json:"bugs"`
		}{query, append([]report.Bug{}, found...)})
	}
	var d render.Doc
	if len(found) == 0 {
		d.Add(render.Sentence, render.Plainf(l.none, query))
	} else {
		d.Add(render.Heading, render.Plainf("Bugs like %s", query))
	}
	for i := range found {
		d = append(d, render.PriorBugs(&report.Report{Bugs: found[i : i+1]})[1:]...)
	}
	_, err := io.WriteString(out, d.Text(render.OptionsFor(out)))
	return err
}

func printIndexRemarks(cmd *cobra.Command, index *bugs.Index) error {
	remarks, err := index.Remarks(cmd.Context())
	for _, remark := range remarks {
		fmt.Fprintln(cmd.ErrOrStderr(), remark)
	}
	return err
}

func bugsSimilarCommand(a *app) *cobra.Command {
	listing := bugListing{none: "No bug in the index is like %s."}
	var asFiled bool
	cmd := &cobra.Command{
		Use:     "similar ID…|-",
		Short:   "List the bugs that are nearest to some in the index",
		Example: "  lookout bugs similar DEMO-12\n  lookout bugs similar - --as-filed --format json < ids.txt",
		Args:    cobra.MinimumNArgs(1),
		RunE: a.withPipeline(func(cmd *cobra.Command, p *pipeline.Pipeline, ids []string) error {
			if len(ids) == 1 && ids[0] == "-" {
				text, err := io.ReadAll(cmd.InOrStdin())
				if err != nil {
					return err
				}
				ids = strings.Fields(strings.TrimPrefix(string(text), "\ufeff"))
			}
			options := bugs.SimilarOptions{
				Limit: listing.limit, AsFiled: asFiled, Clearance: terminalClearance(p.Config),
			}
			errs := []error{printIndexRemarks(cmd, p.Bugs)}
			for _, id := range ids {
				found, err := p.Bugs.Similar(cmd.Context(), id, options)
				if errors.Is(err, bugs.ErrNotFound) {
					errs = append(errs, err)
					continue
				}
				if err == nil {
					err = listing.print(cmd.OutOrStdout(), id, found)
				}
				if err != nil {
					return err
				}
			}
			return errors.Join(errs...)
		}),
	}
	listing.addFlags(cmd)
	cmd.Flags().BoolVar(&asFiled, "as-filed", false,
		"answer as on the day of filing: earlier bugs only, and nothing that became known later")
	return cmd
}

func bugsSearchCommand(a *app) *cobra.Command {
	listing := bugListing{none: "No bug matches “%s” well. Try fewer words, or the error's own."}
	cmd := &cobra.Command{
		Use:     "search TEXT…",
		Short:   "List the bugs that best match some words or an error",
		Example: "  lookout bugs search static pod never started",
		Args:    cobra.MinimumNArgs(1),
		RunE: a.withPipeline(func(cmd *cobra.Command, p *pipeline.Pipeline, words []string) error {
			text := strings.Join(words, " ")
			search := p.Bugs.GoodMatches
			if listing.format == "json" { // scripts get the nearest bugs, and judge them themselves
				search = p.Bugs.Search
			}
			found, err := search(cmd.Context(), text, listing.limit, terminalClearance(p.Config))
			if err != nil {
				return err
			}
			return errors.Join(printIndexRemarks(cmd, p.Bugs), listing.print(cmd.OutOrStdout(), text, found))
		}),
	}
	listing.addFlags(cmd)
	return cmd
}
