package pipeline

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prow-lookout/lookout/fetchers/prow"
	"github.com/prow-lookout/lookout/matchers"
	"github.com/prow-lookout/lookout/report"
	"github.com/prow-lookout/lookout/signatures"
)

const (
	// What a job printed longer ago than baselineAge says little about today.
	baselineAge = 30 * 24 * time.Hour
	// Passing runs are looked for among the last maxSiblings, siblingBatch at a time.
	maxSiblings  = 24
	siblingBatch = 6
	// baselinePatience is how long a finished triage waits for its baselines.
	baselinePatience = 15 * time.Second
)

// startBaselines starts to read what the last passing runs of a job printed in
// their build log and the given steps. The result waits for those that can be had.
func (p *Pipeline) startBaselines(ctx context.Context, c *signatures.Catalogue, run *prow.Run, steps []string) func() []*matchers.Baseline {
	ctx, cancel := context.WithCancel(ctx)
	var baselines []*matchers.Baseline
	var wg sync.WaitGroup
	wg.Go(func() {
		passing := p.passingRuns(ctx, run)
		baselines = make([]*matchers.Baseline, len(passing))
		for i, earlier := range passing {
			wg.Go(func() { baselines[i] = p.baseline(ctx, c, earlier, steps) })
		}
	})
	return func() []*matchers.Baseline {
		defer cancel()
		defer time.AfterFunc(baselinePatience, cancel).Stop()
		wg.Wait()
		return slices.DeleteFunc(baselines, func(b *matchers.Baseline) bool { return b == nil })
	}
}

// passingRuns ignores errors: a triage is whole without a comparison, and marks
// no cause as new then.
func (p *Pipeline) passingRuns(ctx context.Context, run *prow.Run) []*prow.Run {
	wanted := p.limits.PassingRuns
	if wanted == 0 {
		return nil
	}
	earlier, _ := run.Earlier(ctx, baselineAge)
	var passing []*prow.Run
	for batch := range slices.Chunk(earlier[:min(len(earlier), maxSiblings)], siblingBatch) {
		found := make([]*prow.Run, len(batch))
		var wg sync.WaitGroup
		for i, r := range batch {
			wg.Go(func() {
				if !run.Remote() {
					found[i], _ = run.Sibling(ctx, r)
					return
				}
				found[i], _ = p.siblings.do(ctx, r.String(), Options{}, func(ctx context.Context, _ *bulletin) (*prow.Run, bool, error) {
					sibling, err := run.Sibling(ctx, r)
					return sibling, true, err
				})
			})
		}
		wg.Wait()
		passing = append(passing, slices.DeleteFunc(found, func(r *prow.Run) bool { return r == nil || r.Result != report.Success })...)
		if len(passing) >= wanted {
			return passing[:wanted]
		}
	}
	return passing
}

// baseline returns nil unless all of it was read: against half a log, much would look new.
func (p *Pipeline) baseline(ctx context.Context, c *signatures.Catalogue, run *prow.Run, steps []string) *matchers.Baseline {
	key := strings.Join(append([]string{run.Location(), c.Version()}, steps...), " ")
	b, _ := p.baselines.do(ctx, key, Options{}, func(ctx context.Context, _ *bulletin) (*matchers.Baseline, bool, error) {
		names := []string{prow.BuildLog}
		if len(steps) > 0 {
			artifacts, err := run.Artifacts(ctx)
			if err != nil {
				return nil, false, err
			}
			names = append(names, artifacts.StepLogs(steps)...)
		}
		b := new(matchers.Baseline)
		files := p.unpacker(baselineSink{b})
		if readFiles(ctx, files, run, names, largeAtOnce); files.Incomplete() {
			return nil, false, errors.New("incomplete")
		}
		return b, true, nil
	})
	return b
}

type baselineSink struct{ *matchers.Baseline }

func (s baselineSink) Add(name string, r io.Reader) {
	_ = s.Baseline.Add(name, r) // r never fails, and what is no text prints nothing
}

func (baselineSink) Unread(_, _ string) {}
