package digest

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/prow-lookout/lookout/internal/base/payloadtag"
	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/internal/payload"
	"github.com/prow-lookout/lookout/internal/payload/source"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/report"
)

// What one digest may ask of the release controller and GitHub. Once the time is up, it uses what is stored.
const (
	maxStreams   = 20
	streamsTime  = 4 * time.Second
	suspectsTime = 15 * time.Second
	// suspectedGroups bounds the new groups that are compared with pull requests.
	suspectedGroups = 5
)

// WithPayloads returns a Maker whose digests get their blocking jobs and their suspects from t.
func (m Maker) WithPayloads(t *payload.Triager) *Maker {
	m.payloads = t
	return &m
}

// releases is what the release controller said for one digest.
type releases struct {
	// blocking holds the names of the jobs that reject payloads.
	blocking []string
	isDown   bool
}

// askController asks about the streams whose payloads failed, all at once.
func (m *Maker) askController(ctx context.Context, failures []history.FailedRun) (all releases) {
	if m.payloads == nil {
		return all
	}
	bounded, cancel := context.WithTimeout(ctx, streamsTime)
	defer cancel()
	var mu sync.Mutex
	var wg sync.WaitGroup
	for _, stream := range first(streamsOf(failures), maxStreams) {
		wg.Go(func() {
			jobs, err := m.payloads.BlockingJobs(bounded, stream)
			if err != nil {
				jobs, _ = m.payloads.StoredOnly().BlockingJobs(ctx, stream) // there may be none
			}
			mu.Lock()
			defer mu.Unlock()
			all.blocking = append(all.blocking, jobs...)
			all.isDown = all.isDown || errors.Is(err, source.ErrUnavailable)
		})
	}
	wg.Wait()
	return all
}

// streamsOf returns the streams that some runs tested, those with the most runs first.
func streamsOf(failures []history.FailedRun) []string {
	runs := map[string]int{}
	for _, f := range failures {
		if tag, ok := payloadtag.Parse(f.ToVersion); ok {
			runs[tag.Stream]++
		}
	}
	return slices.SortedFunc(maps.Keys(runs), func(a, b string) int { return cmp.Or(runs[b]-runs[a], cmp.Compare(a, b)) })
}

// blocks returns the test of whether a job rejects payloads. history.blocking overrules the controller.
func (m *Maker) blocks(known releases) func(history.FailedRun) bool {
	return func(f history.FailedRun) bool {
		if len(m.blocking) > 0 {
			return slices.ContainsFunc(m.blocking, func(re *regexp.Regexp) bool { return re.MatchString(f.Name) })
		}
		return slices.Contains(known.blocking, f.Name)
	}
}

// addSuspects gives the first new groups the suspects of their typical runs.
func (m *Maker) addSuspects(ctx context.Context, d *Digest, p *period, audience report.Clearance) error {
	if m.payloads == nil {
		return nil
	}
	var groups []*Group
	for i, g := range d.Groups {
		if _, namesPayload := payloadtag.Parse(g.Runs[0].ToVersion); namesPayload && g.Status == New && g.Section == Product {
			groups = append(groups, &d.Groups[i])
		}
	}
	var searches errgroup.Group
	for _, g := range first(groups, suspectedGroups) {
		searches.Go(func() error {
			r, err := m.typicalReport(ctx, g, p, audience)
			if errors.Is(err, history.ErrNotFound) { // forgotten a moment ago
				return nil
			}
			if err == nil && payload.HasNewCause(r) {
				m.fillSuspects(ctx, r, audience, d.ControllerDown)
				g.Suspects, g.Remarks = r.Suspects, r.Remarks
			}
			return err
		})
	}
	return searches.Wait()
}

// typicalReport returns the report of a group's typical run, without the remarks on its reading.
func (m *Maker) typicalReport(
	ctx context.Context, g *Group, p *period, audience report.Clearance,
) (*report.Report, error) {
	r, err := m.history.Report(ctx, g.Runs[0].Name, g.Runs[0].BuildID, audience)
	if err != nil {
		return nil, err
	}
	r.Remarks = nil
	return r, errors.Join(p.jobs.FillSeen(ctx, r), m.history.Correct(ctx, r, audience))
}

// fillSuspects uses what is stored if the controller is down, or turns out too slow.
func (m *Maker) fillSuspects(ctx context.Context, r *report.Report, audience report.Clearance, isDown bool) {
	if !isDown {
		bounded, cancel := context.WithTimeout(ctx, suspectsTime)
		defer cancel()
		m.payloads.FillSuspects(bounded, r, audience)
		if len(r.Suspects) > 0 || bounded.Err() == nil {
			return
		}
	}
	m.payloads.StoredOnly().FillSuspects(ctx, r, audience)
}

// suspectLines returns a group's suspects with their reasons, to stand under it.
func (g *Group) suspectLines() render.Doc {
	doc := render.Suspects(g.Suspects)
	for i := range doc {
		doc[i].Kind = render.Under
	}
	for _, remark := range g.Remarks {
		doc.Add(render.Under, render.Plain("Note: "+remark))
	}
	return doc
}

// briefLine is line with the group's first suspect, for a message that has no room for the reason.
func (g *Group) briefLine() []render.Span {
	if len(g.Suspects) == 0 {
		return g.line()
	}
	s := g.Suspects[0]
	spans := append(g.line(), render.Plainf(" · suspect (%s): ", s.Confidence), render.SuspectLink(s))
	if s.RevertedBy != "" {
		spans = append(spans, render.Plain(", already reverted"))
	}
	return spans
}
