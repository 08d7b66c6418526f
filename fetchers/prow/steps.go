package prow

import (
	"context"
	"errors"
	"path"
	"strings"

	"golang.org/x/sync/errgroup"
)

// maxStepResults bounds the steps whose results are read.
const maxStepResults = 100

// FirstFailedStep returns the name of the step whose own finished.json shows the earliest
// failure, or "" if none does. It needs nothing that is uploaded at the end of a run.
func (r *Run) FirstFailedStep(ctx context.Context) (string, error) {
	artifacts, err := r.Artifacts(ctx)
	if err != nil {
		return "", err
	}
	files := paths(artifacts.where(func(name string) bool {
		return strings.HasPrefix(name, "artifacts/") && path.Base(name) == "finished.json" && strings.Count(name, "/") == 3
	}))
	results := make([]finished, min(len(files), maxStepResults))
	var g errgroup.Group
	g.SetLimit(r.results.storage.cfg.Parallel)
	for i := range results {
		g.Go(func() error {
			err := r.readJSON(ctx, files[i], &results[i])
			if _, damaged := errors.AsType[damagedError](err); damaged {
				return nil // it shows no failure
			}
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return "", err
	}
	var (
		step  string
		ended int64
	)
	for i, f := range results {
		if f.Passed != nil && !*f.Passed && (step == "" || f.Timestamp < ended) {
			step, ended = path.Base(path.Dir(files[i])), f.Timestamp
		}
	}
	return step, nil
}
