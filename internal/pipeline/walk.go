package pipeline

import (
	"context"
	"os"
	"path/filepath"

	"github.com/prow-lookout/lookout/fetchers/ref"
	"github.com/prow-lookout/lookout/fetchers/unpack"
)

// Walk hands sink the inflated files of an input, in no order and from several
// goroutines, without judging them. The input is "-", a local path, all of which
// is read, or a link to a run, of which logs, test results and gathers are read.
// It needs only the Config of the pipeline's Parts. Like Local it is for commands alone.
func (p *Pipeline) Walk(ctx context.Context, input string, sink unpack.Sink, opts Options) error {
	files := p.unpacker(sink)
	if input == "-" {
		files.Read(ctx, "stdin", os.Stdin)
		return context.Cause(ctx)
	}
	info, err := os.Stat(input)
	switch {
	case err != nil:
		if r, parseErr := ref.ParseRun(input); parseErr == nil {
			return p.walkRun(ctx, r, files, opts)
		}
		return err
	case info.IsDir():
		readFolder(ctx, files, input)
		return context.Cause(ctx)
	}
	file, err := os.Open(input)
	if err != nil {
		return err
	}
	defer file.Close()
	files.Read(ctx, filepath.Base(input), file)
	return context.Cause(ctx)
}

func (p *Pipeline) walkRun(ctx context.Context, r ref.Run, files *unpack.Unpacker, opts Options) error {
	run, err := p.open(ctx, r, opts)
	if err != nil {
		return err
	}
	if !opts.allows(run.Restriction) {
		return restricted(run.Restriction)
	}
	artifacts, err := run.Artifacts(ctx)
	if err != nil {
		return err
	}
	readFiles(ctx, files, run, artifacts.Texts(), p.parallel(run))
	readFiles(ctx, files, run, artifacts.Gathered(ctx).Later, largeAtOnce)
	return context.Cause(ctx)
}
