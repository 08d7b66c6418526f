package pipeline

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/prow-lookout/lookout/fetchers/ref"
	"github.com/prow-lookout/lookout/internal/base/bugid"
	"github.com/prow-lookout/lookout/internal/base/redact"
	"github.com/prow-lookout/lookout/internal/bugs"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/matchers"
	"github.com/prow-lookout/lookout/report"
)

// runsAtOnce bounds how many linked runs are read at the same time, since each may have a must-gather.
const runsAtOnce = 2

// Links triages several links or keys, each as Link does, and returns one report
// that holds theirs. name says where they came from. The caller bounds their number.
func (p *Pipeline) Links(ctx context.Context, name string, links []string, opts Options) (*report.Report, error) {
	if len(links) == 1 {
		return p.Link(ctx, links[0], opts)
	}
	opts = p.begin(opts)
	r := &report.Report{Schema: report.Schema, Verdict: report.Inconclusive, Input: name}
	p.answerRequest(ctx, r, p.linked(ctx, r, links, len(links), opts), opts)
	return r, context.Cause(ctx)
}

// answerRequest completes the report of a text that only asks about its links.
func (p *Pipeline) answerRequest(ctx context.Context, r *report.Report, linked []*report.Report, opts Options) {
	matchers.Join(r, linked)
	p.annotate(ctx, r, bugs.Subject{}, opts)
	for _, other := range linked {
		if b, err := ref.ParseBug(other.Input); err == nil {
			dropBug(r, bugid.FromLocal(b.Tracker, b.ID))
		}
	}
}

// dropBug removes a bug that was asked about, and its backports, from a report's prior bugs.
func dropBug(r *report.Report, id string) {
	r.Bugs = slices.DeleteFunc(r.Bugs, func(b report.Bug) bool { return b.ID == id || slices.Contains(b.Clones, id) })
}

// runLinks returns a link for each run that the given links lead to.
func runLinks(links []string) []string {
	var distinct []string
	for _, r := range ref.Runs(strings.Join(links, "\n")) {
		distinct = append(distinct, r.String())
	}
	return distinct
}

// children returns the reports of an aggregated job's runs. Their links are not followed, and they
// are not recorded, since nobody asked about them.
func (p *Pipeline) children(ctx context.Context, parent *report.Report, opts Options) []*report.Report {
	opts.reportProgress("reading the runs that the job judged")
	opts.Progress, opts.Partial = nil, nil
	links := runLinks(parent.Run.Children)
	read := func(link string) (*report.Report, error) { return p.child(ctx, link, opts) }
	children := follow(parent, links, p.limits.ChildRuns, "limits.child_runs", read)
	for _, child := range children {
		// The unread part of a child may hold the parent's cause.
		if gap, found := history.OpenGap(child); found {
			gap.What += " of " + child.Input
			parent.Unread = append(parent.Unread, gap)
		}
	}
	if opts.isLate() && len(children) > 0 {
		parent.Unread = append(parent.Unread, unread("the rest of the child runs", p.outOfTime()))
	}
	return children
}

// longestRun is the time after which a run that has not ended never will.
const longestRun = 48 * time.Hour

func (p *Pipeline) child(ctx context.Context, link string, opts Options) (*report.Report, error) {
	if opts.isLate() {
		return nil, p.outOfTime()
	}
	r, err := ref.ParseRun(link)
	if err != nil {
		return nil, err
	}
	run, err := p.open(ctx, r, opts)
	if err != nil {
		return nil, err
	}
	if !opts.allows(run.Restriction) { // it was found in another bucket
		return nil, restricted(run.Restriction)
	}
	child, err := p.judgeRun(ctx, run, opts)
	if errors.Is(err, ErrUnfinished) && time.Since(run.Started) > longestRun {
		return nil, errors.New("the run never ended")
	}
	return child, err
}

// linked returns the reports of up to limit of a text's links. Each is triaged
// and recorded as if it had been given by itself.
func (p *Pipeline) linked(
	ctx context.Context, text *report.Report, links []string, limit int, opts Options,
) []*report.Report {
	opts.reportProgress("reading what it links to")
	opts.Progress, opts.Partial = nil, nil
	opts.isLinked = true
	found := follow(text, links, limit, "limits.linked_runs", func(link string) (*report.Report, error) {
		if opts.isLate() {
			return nil, p.outOfTime()
		}
		r, err := p.Link(ctx, link, opts)
		switch {
		case errors.Is(err, ErrUnfinished):
			return p.unfinishedReport(link, err)
		case err == nil && p.Offline && r.Read.Files == 0: // the database does not have it either
			return nil, ErrOffline
		}
		return r, err
	})
	if p.History != nil && len(found) > 1 {
		for _, r := range found { // the runs that were recorded after r count too
			remark(ctx, r, "the history could not be read", p.History.FillSeen(ctx, r, opts.Clearance))
		}
	}
	return found
}

// unfinishedReport is the report for a linked run that is still going.
func (p *Pipeline) unfinishedReport(link string, why error) (*report.Report, error) {
	run, err := ref.ParseRun(link)
	if err != nil {
		return nil, why
	}
	r := unreadReport(link, why)
	r.Unread[0].Transient = true
	r.Run = &report.Run{Job: run.Job, BuildID: run.BuildID, Result: report.Pending}
	r.Restriction = p.storage.Restriction(run.Bucket)
	return r, nil
}

// A linkReader returns the report of what a link leads to.
type linkReader func(link string) (*report.Report, error)

// follow reads up to limit of the links, and lists the others as unread in from. If a linked
// report is restricted, from becomes restricted too. setting is the limit's name, for the message.
func follow(from *report.Report, links []string, limit int, setting string, read linkReader) []*report.Report {
	var found []*report.Report
	// A link that cannot be read does not count towards the limit, up to three times as many tries.
	for tries := 3 * limit; len(links) > 0 && len(found) < limit && tries > 0; {
		batch := links[:min(len(links), limit-len(found), tries)]
		links = links[len(batch):]
		tries -= len(batch)
		reports, errs := readAll(batch, read)
		for i, r := range reports {
			if errs[i] == nil {
				errs[i] = restrict(from, r.Restriction)
			}
			if errs[i] != nil {
				from.Unread = append(from.Unread, unread(batch[i], errs[i]))
			} else if !slices.ContainsFunc(found, func(have *report.Report) bool { return have.Input == r.Input }) {
				found = append(found, r)
			}
		}
	}
	if len(links) > 0 {
		why := fmt.Errorf("at most %d are read (%s)", limit, setting)
		from.Unread = append(from.Unread, unread(fmt.Sprintf("%d more linked runs", len(links)), why))
	}
	return found
}

func readAll(links []string, read linkReader) ([]*report.Report, []error) {
	reports, errs := make([]*report.Report, len(links)), make([]error, len(links))
	var g errgroup.Group
	g.SetLimit(runsAtOnce)
	for i, link := range links {
		g.Go(func() error {
			reports[i], errs[i] = recovering(link, read)
			return nil
		})
	}
	_ = g.Wait() // none fails
	return reports, errs
}

// recovering turns a panic of read into an error. It is for goroutines that the caller's recovery does not reach.
func recovering(link string, read linkReader) (r *report.Report, err error) {
	defer func() {
		if v := recover(); v != nil {
			slog.Error("triage crashed", "input", redact.String(link), "panic", v, "stack", string(debug.Stack()))
			err = ErrCrashed
		}
	}()
	return read(link)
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
