package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync"

	"github.com/prow-lookout/lookout/fetchers/ref"
)

// ReadFile passes one file of a run in a bucket to read, inflated. name is a path as evidence
// cites it, so it may be that of an archive's member. It is safe for what a remote user typed.
//
// read reports whether it stopped before the end. If not, a file that breaks off is an error.
func (p *Pipeline) ReadFile(
	ctx context.Context, r ref.Run, name string, read func(io.Reader) (stopped bool), opts Options,
) error {
	if !fs.ValidPath(name) || name == "." {
		return fmt.Errorf("%q is not a path below the run, such as build-log.txt", name)
	}
	ctx, cancel := p.withDeadline(ctx, p.begin(opts))
	defer cancel()
	run, err := p.open(ctx, r, opts)
	if err != nil {
		return err
	}
	if !opts.allows(run.Restriction) { // it was found in another bucket
		return restricted(run.Restriction)
	}
	wanted := &oneFile{name: name, read: read, stop: cancel}
	stored, _, _ := strings.Cut(name, "!/")
	files := p.unpacker(wanted)
	err = readFile(ctx, files, run, stored)
	if err == nil && !wanted.found {
		err = files.Stopped(ctx)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("the run has no file %s", stored)
	case err != nil:
		return fmt.Errorf("%s: %w", stored, err)
	case wanted.problem != nil:
		return wanted.problem
	case !wanted.found && stored == name:
		return fmt.Errorf("%s is an archive: name a file in it, as ARCHIVE!/MEMBER", name)
	case !wanted.found:
		return fmt.Errorf("the run has no file %s", name)
	}
	return nil
}

// oneFile is an unpack.Sink that takes the first file of one name.
type oneFile struct {
	name string
	read func(io.Reader) (stopped bool)
	// stop ends the unpacking.
	stop func()

	mu             sync.Mutex
	found, stopped bool
	// problem is why the file was not read as far as it was wanted.
	problem error
}

func (f *oneFile) Add(name string, r io.Reader) {
	if name != f.name || !f.claim() {
		return
	}
	if f.read(r) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.stopped, f.problem = true, nil
		f.stop()
	}
}

// claim reports whether this is the first file of the name. An archive may have several.
func (f *oneFile) claim() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	isFirst := !f.found
	f.found = true
	return isFirst
}

func (f *oneFile) Unread(what, why string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	isRelevant := what == f.name || strings.HasPrefix(f.name, what+"!/")
	if isRelevant && !f.stopped {
		f.problem = cmp.Or(f.problem, fmt.Errorf("%s: %s", what, why))
	}
}
