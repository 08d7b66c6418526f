package digest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/prow-lookout/lookout/internal/base/config"
	"github.com/prow-lookout/lookout/internal/bugs"
	"github.com/prow-lookout/lookout/internal/payload"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/report"
)

const (
	week = 7 * history.Day
	// Listed is the most groups of a section that a reader is shown. It also bounds the
	// groups for which a digest looks up what changed; a group's own page always does.
	Listed = 40
)

// Bugs knows the bugs that were filed for each of some causes.
type Bugs interface {
	KnownIn(ctx context.Context, failures []bugs.Failure, audience report.Clearance) ([][]report.Bug, error)
	Status(ctx context.Context) (bugs.Status, error)
}

// A Maker makes digests.
type Maker struct {
	history  *history.History
	bugs     Bugs
	cfg      *config.Config
	blocking []*regexp.Regexp
	payloads *payload.Triager // may be nil
}

// NewMaker returns a Maker. cfg must be valid.
func NewMaker(h *history.History, index Bugs, cfg *config.Config) *Maker {
	m := &Maker{history: h, bugs: index, cfg: cfg}
	for _, pattern := range cfg.History.Blocking {
		m.blocking = append(m.blocking, regexp.MustCompile(pattern))
	}
	return m
}

// Serial returns the history's serial number, for a Query's Batch.
func (m *Maker) Serial(ctx context.Context) (int64, error) { return m.history.Serial(ctx) }

// Make returns the digest that an audience may see.
func (m *Maker) Make(ctx context.Context, q Query, audience report.Clearance) (*Digest, error) {
	now := m.history.Now()
	q = q.withDefaults(now)
	pattern, err := q.pattern()
	if err != nil {
		return nil, err
	}
	p, err := m.read(ctx, pattern, q, audience)
	if err != nil {
		return nil, fmt.Errorf("read the history: %w", err)
	}
	if err := m.correct(ctx, p, audience); err != nil {
		return nil, err
	}
	d := &Digest{
		Schema: report.Schema,
		Name:   q.Name,
		Jobs:   q.Jobs,
		From:   q.From,
		To:     q.To,
		URL:    m.pageURL(q, p),
		Made:   now,
		Late:   p.late,
		Paths:  []Path{},
		Gone:   []Group{},
	}
	index, err := m.bugs.Status(ctx)
	if err != nil {
		return nil, err
	}
	d.BugsIndexed = index.Bugs
	d.addRates(p)
	d.addFailureCounts(p.failures)
	known := m.askController(ctx, p.failures)
	d.ControllerDown = known.isDown
	d.Groups = p.groups(m.blocks(known))
	if err := errors.Join(d.addGone(ctx, p), m.describe(ctx, d, p, audience)); err != nil {
		return nil, fmt.Errorf("describe the groups: %w", err)
	}
	if err := m.addSuspects(ctx, d, p, audience); err != nil {
		return nil, fmt.Errorf("find the suspects: %w", err)
	}
	return d, nil
}

// LastDay returns the last UTC day on which one of a query's jobs passed or failed, or the zero time.
func (m *Maker) LastDay(ctx context.Context, q Query, audience report.Clearance) (time.Time, error) {
	pattern, err := q.withDefaults(m.history.Now()).pattern()
	if err != nil {
		return time.Time{}, err
	}
	jobs, err := m.history.Select(ctx, pattern, audience)
	if err != nil {
		return time.Time{}, err
	}
	last, err := jobs.LastFinished(ctx)
	return last.Truncate(history.Day), err
}

// pageURL returns the address of the digest's page, or "" if the pages have no public address.
func (m *Maker) pageURL(q Query, p *period) string {
	values := url.Values{
		"jobs": {q.Jobs},
		"from": {q.From.UTC().Format(time.RFC3339)},
		"to":   {q.To.UTC().Format(time.RFC3339)},
	}
	if p.late > 0 {
		values.Set("batch", formatBatch(q.Batch))
	}
	return m.cfg.Web.Page("/digest?" + values.Encode())
}

// A period is what the history holds about a digest's time, and the week before.
type period struct {
	jobs         *history.Selection
	failures     []history.FailedRun
	now, before  []history.Results
	groupsBefore map[string]map[string]int
	// mergedBefore is how many fewer runs each group had the week before, as the digest counts them.
	mergedBefore map[string]int
	// corrected holds the causes that people have corrected, by group.
	corrected map[string]*report.Cause
	// late counts the runs in now that finished before the digest's time.
	late int
}

func (m *Maker) read(ctx context.Context, pattern *regexp.Regexp, q Query, audience report.Clearance) (*period, error) {
	jobs, err := m.history.Select(ctx, pattern, audience)
	if err != nil {
		return nil, err
	}
	p := &period{jobs: jobs}
	during := history.Period{From: q.From, To: q.To, Batch: q.Batch}
	g, ctx := errgroup.WithContext(ctx)
	var onTime []history.Results
	if q.Batch != nil {
		withoutLate := during
		withoutLate.Batch = &history.Batch{Previous: q.Batch.Last, Last: q.Batch.Last, Since: q.From}
		g.Go(func() (err error) { onTime, err = jobs.Results(ctx, withoutLate); return err })
	}
	g.Go(func() (err error) { p.mergedBefore, err = jobs.Merged(ctx, during.Before(week)); return err })
	g.Go(func() (err error) { p.before, err = jobs.Results(ctx, during.Before(week)); return err })
	g.Go(func() (err error) { p.groupsBefore, err = jobs.Groups(ctx, during.Before(week)); return err })
	g.Go(func() (err error) { p.failures, err = jobs.FailedRuns(ctx, during); return err })
	g.Go(func() (err error) { p.now, err = jobs.Results(ctx, during); return err })
	if err := g.Wait(); err != nil {
		return nil, err
	}
	if q.Batch != nil {
		p.late = rateOf(p.now).Runs() - rateOf(onTime).Runs()
	}
	return p, nil
}

// weekBefore returns a group's runs in the week before, with each aggregator and its children counted as one.
func (p *period) weekBefore(group string) int {
	return sum(p.groupsBefore[group]) - p.mergedBefore[group]
}

func rateOf(results []history.Results) (r Rate) {
	for _, job := range results {
		r.add(job)
	}
	return r
}

// correct gives the failures of each group that a person has corrected the title and category of the correction.
func (m *Maker) correct(ctx context.Context, p *period, audience report.Clearance) (err error) {
	p.corrected, err = m.history.CorrectedCauses(ctx, p.failures, audience)
	for i := range p.failures {
		f := &p.failures[i]
		if cause := p.corrected[f.Group]; cause != nil && !f.Inferred {
			f.Title, f.Category = cause.Title, cause.Category
			f.Explained = cause.Confidence != report.Low
			f.Shallow = false
		}
	}
	return err
}

func (r *Rate) add(results history.Results) {
	r.Passed += results.Passed
	r.Failed += results.Failed
}

// addRates sets the pass rates, overall and by upgrade path.
func (d *Digest) addRates(p *period) {
	paths := map[string]*Comparison{}
	for _, r := range p.now {
		paths[r.Path] = cmp.Or(paths[r.Path], new(Comparison))
		paths[r.Path].add(r)
		d.add(r)
		d.Aborted += r.Aborted
		d.ChildRuns += r.Runs - r.Passed - r.Failed - r.Aborted
	}
	for _, r := range p.before {
		if c := paths[r.Path]; c != nil {
			c.WeekBefore.add(r)
		}
		d.WeekBefore.add(r)
	}
	for name, c := range paths {
		if name != "" && c.Runs() > 0 {
			d.Paths = append(d.Paths, Path{name, *c})
		}
	}
	slices.SortFunc(d.Paths, func(a, b Path) int { return slices.Compare(pathOrder(b.Name), pathOrder(a.Name)) })
}

// addFailureCounts counts the failed runs by how well they are explained, and by phase.
func (d *Digest) addFailureCounts(failures []history.FailedRun) {
	// An aggregator is explained by its own cause, or by that of a child.
	hasCause, hasSymptom := map[int64]bool{}, map[int64]bool{}
	var topLevel []history.FailedRun
	for _, f := range failures {
		hasCause[f.Unit] = hasCause[f.Unit] || (f.Explained && !f.Shallow)
		hasSymptom[f.Unit] = hasSymptom[f.Unit] || f.Explained
		if !f.Merged {
			topLevel = append(topLevel, f)
		}
	}
	for _, f := range topLevel {
		if f.Incomplete {
			d.Incomplete++
		}
		if hasCause[f.Unit] {
			d.Explained++
		} else if hasSymptom[f.Unit] {
			d.Shallow++
		}
	}
	d.Phases = phases(topLevel)
}

// pathOrder returns the numbers by which paths sort: those of the target, then of the source.
func pathOrder(path string) []int {
	n := make([]int, 4)
	if _, err := fmt.Sscanf(path, "%d.%d → %d.%d", &n[2], &n[3], &n[0], &n[1]); err != nil {
		_, _ = fmt.Sscanf(path, "? → %d.%d", &n[0], &n[1]) // what is unknown sorts last
	}
	return n
}

// describe adds to each group what the rest of the history and the bugs say of it.
func (m *Maker) describe(ctx context.Context, d *Digest, p *period, audience report.Clearance) error {
	var (
		groups  []*Group
		ids     []string
		typical []history.FailedRun
	)
	for _, list := range [][]Group{d.Groups, d.Gone} {
		for i, g := range list {
			groups = append(groups, &list[i])
			ids = append(ids, g.ID)
			typical = append(typical, g.Runs[0])
		}
	}
	var (
		origins map[string]history.Origin
		causes  map[string]*report.Cause
		mutes   map[string]history.Mute
		reading errgroup.Group
	)
	reading.Go(func() (err error) { origins, err = m.history.Origins(ctx, ids, audience); return err })
	reading.Go(func() (err error) { causes, err = p.jobs.Causes(ctx, typical); return err })
	reading.Go(func() (err error) { mutes, err = m.history.Mutes(ctx); return err })
	if err := reading.Wait(); err != nil {
		return err
	}

	growth := ratio(total(p.now), total(p.before))
	var withCause []*Group
	for _, g := range groups {
		g.Origin = origins[g.ID]
		g.Cause = cmp.Or(p.corrected[g.ID], causes[g.ID])
		g.URL = m.cfg.Web.GroupURL(g.ID)
		g.Bugs = []report.Bug{}
		if g.Status != Gone {
			g.Status = status(g, sum(p.groupsBefore[g.ID]), d.From, growth)
		}
		if g.Cause == nil {
			continue
		}
		if mute, ok := mutes[g.Cause.Fingerprint]; ok {
			g.Muted = &mute
		}
		g.Cause.Evidence = first(g.Cause.Evidence, 1)
		withCause = append(withCause, g)
	}
	reading.Go(func() error { return m.addBugs(ctx, withCause, audience) })
	reading.Go(func() error { return m.addChanges(ctx, first(groups, Listed), audience) })
	return reading.Wait()
}

func (m *Maker) addBugs(ctx context.Context, groups []*Group, audience report.Clearance) error {
	failures := make([]bugs.Failure, len(groups))
	for i, g := range groups {
		// As on the group's page, the latest run decides whether a bug's fix is in the payload.
		last := g.latest()
		run := report.Run{FromVersion: last.FromVersion, ToVersion: last.ToVersion, Phase: last.Phase}
		failures[i] = bugs.Failure{Cause: *g.Cause, Run: run}
	}
	known, err := m.bugs.KnownIn(ctx, failures, audience)
	for i, found := range known {
		groups[i].Bugs = append(groups[i].Bugs, found...)
	}
	return err
}

func (m *Maker) addChanges(ctx context.Context, groups []*Group, audience report.Clearance) error {
	for _, g := range groups {
		// A payload cannot cause an infrastructure failure, and is not blamed for an unexplained one.
		if g.Status != New || g.Section != Product {
			continue
		}
		change, err := m.history.WhatChanged(ctx, g.ID, m.cfg.History.ReleaseController, audience)
		if err != nil {
			return err
		}
		g.Change = change
	}
	return nil
}
