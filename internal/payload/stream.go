package payload

import (
	"context"
	"errors"
	"slices"

	"github.com/prow-lookout/lookout/internal/payload/source"
)

// Results returns the jobs of a payload that a stream lists, with history.blocking applied.
// With an error it returns the stored ones, or nil.
func (t *Triager) Results(ctx context.Context, stream string, listed source.Listed) (*source.Release, error) {
	release, err := t.Source.ListedRelease(ctx, stream, listed)
	if release != nil {
		t.applyBlocking(release)
	}
	return release, err
}

// BlockingJobs returns Prow's names for the jobs that block a stream's newest payloads.
// With an error it returns those that it knows of.
func (t *Triager) BlockingJobs(ctx context.Context, stream string) ([]string, error) {
	const payloads = 3 // a job has no link, and so no name in Prow, until it has started
	list, err := t.Source.Stream(ctx, stream)
	if err != nil {
		return nil, err
	}
	built := slices.DeleteFunc(list.Tags, func(l source.Listed) bool { return !l.WasBuilt() })
	var names []string
	var errs []error
	for _, listed := range built[:min(len(built), payloads)] {
		release, err := t.Results(ctx, stream, listed)
		errs = append(errs, err)
		if release == nil {
			continue
		}
		for _, job := range release.Jobs {
			if name := job.ProwName(); job.Blocking && name != "" {
				names = append(names, name)
			}
		}
	}
	return names, errors.Join(errs...)
}
