package lookout

import (
	"cmp"
	"context"
	"io"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/fetchers/tracker"
	"github.com/prow-lookout/lookout/internal/base/config"
	"github.com/prow-lookout/lookout/internal/input"
	"github.com/prow-lookout/lookout/internal/pipeline"
	"github.com/prow-lookout/lookout/report"
)

// Triage reports on one input, as `lookout triage` does: a link to a Prow run, a release
// payload's tag or link, a bug's link or key, or the path of a run, a must-gather, an archive or a log.
// The report holds what the configuration lets the audience "terminal" see.
//
// Triage reads local files. For what a remote user typed, call [Lookout.Do] with Text.
func (l *Lookout) Triage(ctx context.Context, input string) (*report.Report, error) {
	return l.Do(ctx, Request{Input: input, Clearance: l.pipeline.Config.Audiences.Clearance(config.Terminal)})
}

// A Request is one triage. Set one of Input, Text, Content, Links and Bug.
// Its functions are called on the goroutine that called [Lookout.Do].
type Request struct {
	// Input is a link, a tag, a bug's key or a local path. If it could be either, a path that exists comes first.
	Input string
	// Text is what a person typed or pasted: a link, a key, an error or a log. It is never taken for a path.
	Text string
	// Content is a file: a log, a bug's text or an archive.
	Content io.Reader
	// Links are links or keys that get one report together. The caller limits their number.
	Links []string
	// Bug is a bug that the caller has already fetched.
	Bug *tracker.Bug

	// Name is what the report calls the Text, the Content or the Links. The default is "the input".
	Name string
	// Clearance lists the restricted material that the report's readers may see. The default is none.
	Clearance report.Clearance
	// Progress, if set, is told in a few words what is being done.
	Progress func(doing string)
	// Partial, if set, gets a first answer while there is more to read. It is called at most once.
	Partial func(*report.Report)
	// ReuseSince, if set, has a linked run that was recorded since then answered from its record.
	ReuseSince time.Time
}

// Do is [Lookout.Triage] for any kind of input and any audience.
func (l *Lookout) Do(ctx context.Context, req Request) (*report.Report, error) {
	name := cmp.Or(req.Name, "the input")
	opts := pipeline.Options{
		Clearance:  req.Clearance,
		Progress:   req.Progress,
		Partial:    req.Partial,
		ReuseSince: req.ReuseSince,
	}
	switch {
	case req.Input != "":
		if kind := input.Parse(req.Input).Kind; kind == input.Run || kind == input.Other {
			return l.triageText(ctx, cmp.Or(req.Name, "the argument"), req.Input, opts)
		}
		return l.pipeline.Local(ctx, req.Input, opts)
	case req.Text != "":
		return l.triageText(ctx, name, req.Text, opts)
	case req.Content != nil:
		return l.pipeline.Text(ctx, name, req.Content, opts)
	case len(req.Links) > 0:
		return l.pipeline.Links(ctx, name, req.Links, opts)
	case req.Bug != nil:
		return l.pipeline.FetchedBug(ctx, req.Bug, opts)
	}
	return nil, pipeline.ErrEmpty
}

// triageText follows a text that is one link or key, and reads any other text as a log.
func (l *Lookout) triageText(ctx context.Context, name, text string, opts pipeline.Options) (*report.Report, error) {
	if word := strings.TrimSpace(text); input.IsReference(word) {
		return l.pipeline.Link(ctx, word, opts)
	}
	return l.pipeline.Text(ctx, name, strings.NewReader(text), opts)
}
