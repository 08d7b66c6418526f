package pipeline

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/prow-lookout/lookout/fetchers/ref"
	"github.com/prow-lookout/lookout/report"
)

// runsAtOnce bounds the runs that one input has under way, each with its must-gather.
const runsAtOnce = 2

// children returns the reports of an aggregated job's runs.
func (p *Pipeline) children(ctx context.Context, parent *report.Report, opts Options) []*report.Report {
	opts.doing("reading the runs that the job judged")
	return p.follow(ctx, parent, parent.Run.Children, p.limits.ChildRuns, "limits.child_runs", opts)
}

// linked returns the reports of the runs that a text links to.
func (p *Pipeline) linked(ctx context.Context, text *report.Report, links []string, opts Options) []*report.Report {
	opts.doing("reading the runs that it links to")
	return p.follow(ctx, text, links, p.limits.LinkedRuns, "limits.linked_runs", opts)
}

// follow judges up to limit of the runs among links, and lists the others as
// unread in from, which takes on their restriction. Nothing leads further from
// those runs, and they are not recorded: nobody asked about them.
func (p *Pipeline) follow(ctx context.Context, from *report.Report, links []string, limit int, setting string, opts Options) []*report.Report {
	runs := ref.Runs(strings.Join(links, "\n"))
	unread := func(what string, why error) {
		from.Unread = append(from.Unread, report.Unread{What: what, Why: why.Error(), Transient: transient(why)})
	}
	if p.parts.Offline {
		for _, r := range runs {
			unread(r.String(), ErrOffline)
		}
		return nil
	}
	opts.Progress, opts.Partial = nil, nil
	var found []*report.Report
	// A run that cannot be read makes room for the next, but not without end.
	for tries := 3 * limit; len(runs) > 0 && len(found) < limit && tries > 0; {
		batch := runs[:min(len(runs), limit-len(found), tries)]
		runs, tries = runs[len(batch):], tries-len(batch)
		reports, errs := p.judgeAll(ctx, batch, opts)
		for i, r := range reports {
			if errs[i] == nil {
				errs[i] = restrict(from, r.Restriction)
			}
			if errs[i] != nil {
				unread(batch[i].String(), errs[i])
			} else {
				found = append(found, r)
			}
		}
	}
	if len(runs) > 0 {
		unread(fmt.Sprintf("%d more linked runs", len(runs)), fmt.Errorf("at most %d are read (%s)", limit, setting))
	}
	return found
}

func (p *Pipeline) judgeAll(ctx context.Context, runs []ref.Run, opts Options) ([]*report.Report, []error) {
	reports, errs := make([]*report.Report, len(runs)), make([]error, len(runs))
	var g errgroup.Group
	g.SetLimit(runsAtOnce)
	for i, r := range runs {
		g.Go(func() error {
			run, err := p.open(ctx, r, opts)
			if err == nil && !opts.allows(run.Restriction) { // it was found in another bucket
				err = restricted(run.Restriction)
			}
			if err == nil {
				reports[i], err = p.judgeRun(ctx, run, opts)
			}
			errs[i] = err
			return nil
		})
	}
	_ = g.Wait() // none fails
	return reports, errs
}

// restrict makes r as restricted as material that is about to go into it. A
// report has one restriction, so material under a second is refused.
func restrict(r *report.Report, material report.Restriction) error {
	switch {
	case material == "" || material == r.Restriction:
	case r.Restriction == "":
		r.Restriction = material
	default:
		return fmt.Errorf("restricted to %s, unlike the rest of this report; triage it by itself", material)
	}
	return nil
}
