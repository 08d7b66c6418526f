package pipeline

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prow-lookout/lookout/fetchers/prow"
	"github.com/prow-lookout/lookout/fetchers/ref"
	"github.com/prow-lookout/lookout/matchers"
	"github.com/prow-lookout/lookout/report"
	"github.com/prow-lookout/lookout/signatures"
)

const (
	// Runs older than baselineAge are too different to compare with.
	baselineAge = 30 * 24 * time.Hour
	// Passing runs are looked for among the last maxSiblings, siblingBatch at a time.
	maxSiblings  = 24
	siblingBatch = 6
	// maxBaselineResults bounds the JUnit files that are read of one passing run.
	maxBaselineResults = 12
	// baselineTimeout is how long a finished triage waits for its baselines.
	baselineTimeout = 15 * time.Second
)

// awaitBaselines waits for the baselines. It returns those that were read, and the first temporary
// error.
type awaitBaselines func() (baselines []*matchers.Baseline, outage error)

// baselineParts say which files of a passing run are read besides its build log.
type baselineParts struct {
	// steps are those whose logs are read.
	steps []string
	// resultFolders hold the JUnit files that are read. The files' own names may differ from run to run.
	resultFolders []string
}

// baselineOf returns the parts to compare with a run's failed steps, and with its JUnit files that hold failed tests.
func baselineOf(failedSteps, failedTestFiles []string) baselineParts {
	parts := baselineParts{steps: failedSteps}
	for _, file := range failedTestFiles {
		parts.resultFolders = append(parts.resultFolders, path.Dir(file))
	}
	slices.Sort(parts.resultFolders)
	parts.resultFolders = slices.Compact(parts.resultFolders)
	return parts
}

// files returns the files of a passing run that belong to the parts.
func (parts baselineParts) files(ctx context.Context, run *prow.Run) ([]string, error) {
	names := []string{prow.BuildLog}
	if len(parts.steps)+len(parts.resultFolders) == 0 {
		return names, nil
	}
	artifacts, err := run.Artifacts(ctx)
	if err != nil {
		return nil, err
	}
	plan := artifacts.Plan(ctx, nil) // of a passing run, this is its JUnit files
	results := slices.DeleteFunc(slices.Concat(plan.First, plan.Later), func(name string) bool {
		return !slices.Contains(parts.resultFolders, path.Dir(name))
	})
	if len(results) > maxBaselineResults {
		results = nil // with only some of them, a test would seem not to have run
	}
	return slices.Concat(names, artifacts.StepLogs(parts.steps), results), nil
}

// startBaselines starts to read the given parts of the last passing runs of a job.
func (p *Pipeline) startBaselines(
	ctx context.Context, c *signatures.Catalogue, run *prow.Run, parts baselineParts,
) awaitBaselines {
	ctx, cancel := context.WithCancel(ctx)
	var (
		baselines []*matchers.Baseline
		outage    firstOutage
		wg        sync.WaitGroup
	)
	wg.Go(func() {
		passing := p.passingRuns(ctx, run, &outage)
		baselines = make([]*matchers.Baseline, len(passing))
		for i, earlier := range passing {
			wg.Go(func() {
				var err error
				baselines[i], err = p.baseline(ctx, c, earlier, parts)
				outage.note(err)
			})
		}
	})
	return func() ([]*matchers.Baseline, error) {
		defer cancel()
		defer time.AfterFunc(baselineTimeout, cancel).Stop()
		wg.Wait()
		return slices.DeleteFunc(baselines, func(b *matchers.Baseline) bool { return b == nil }), outage.err
	}
}

// A firstOutage keeps the first temporary error among those passed to note.
type firstOutage struct {
	once sync.Once
	err  error
}

func (o *firstOutage) note(err error) {
	if Temporary(err) {
		o.once.Do(func() { o.err = err })
	}
}

// passingRuns returns the job's latest passing runs before run. It skips runs that cannot be read.
func (p *Pipeline) passingRuns(ctx context.Context, run *prow.Run, outage *firstOutage) []*prow.Run {
	wanted := p.limits.PassingRuns
	if wanted == 0 {
		return nil
	}
	earlier, err := run.Earlier(ctx, baselineAge)
	outage.note(err)
	var passing []*prow.Run
	for batch := range slices.Chunk(earlier[:min(len(earlier), maxSiblings)], siblingBatch) {
		found := make([]*prow.Run, len(batch))
		var wg sync.WaitGroup
		for i, r := range batch {
			wg.Go(func() {
				var err error
				found[i], err = p.sibling(ctx, run, r)
				outage.note(err)
			})
		}
		wg.Wait()
		for _, r := range found {
			if r != nil && r.Result == report.Success {
				passing = append(passing, r)
			}
		}
		if len(passing) >= wanted {
			return passing[:wanted]
		}
	}
	return passing
}

// sibling opens another run of the same job. Runs in buckets are cached.
func (p *Pipeline) sibling(ctx context.Context, run *prow.Run, other ref.Run) (*prow.Run, error) {
	if !run.Remote() {
		return run.Sibling(ctx, other)
	}
	open := func(ctx context.Context, _ *progress) (*prow.Run, bool, error) {
		sibling, err := run.Sibling(ctx, other)
		return sibling, true, err
	}
	return p.siblings.do(ctx, other.String(), Options{}, open)
}

// baseline reads a passing run's files. It fails unless all were read, because
// ordinary lines would look new when compared with half a log.
func (p *Pipeline) baseline(
	ctx context.Context, c *signatures.Catalogue, run *prow.Run, parts baselineParts,
) (*matchers.Baseline, error) {
	key := strings.Join(slices.Concat([]string{run.Location(), c.Version()}, parts.steps, parts.resultFolders), " ")
	read := func(ctx context.Context, _ *progress) (*matchers.Baseline, bool, error) {
		names, err := parts.files(ctx, run)
		if err != nil {
			return nil, false, err
		}
		b := new(matchers.Baseline)
		files := p.unpacker(baselineSink{b})
		var outage firstOutage
		files.OnFail = func(_ string, err error) { outage.note(err) }
		readFiles(ctx, files, run, names, largeAtOnce)
		if files.Incomplete() {
			return nil, false, cmp.Or(outage.err, errors.New("incomplete"))
		}
		return b, true, nil
	}
	return p.baselines.do(ctx, key, Options{}, read)
}

type baselineSink struct{ *matchers.Baseline }

func (s baselineSink) Add(name string, r io.Reader) {
	_ = s.Baseline.Add(name, r) // r never fails, and a damaged file just adds nothing
}

func (baselineSink) Unread(_, _ string) {}
