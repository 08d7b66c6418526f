// Package snapshot collects what a cluster says about itself, in bounded space and in any order:
// must-gather, gather-extra, log bundles, insights archives, dumps, interval files and pastes of them.
package snapshot

import (
	"cmp"
	"io"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prow-lookout/lookout/matchers/internal/cluster/layout"
	"github.com/prow-lookout/lookout/matchers/internal/cluster/logs"
	"github.com/prow-lookout/lookout/matchers/internal/cluster/pasted"
	"github.com/prow-lookout/lookout/matchers/internal/object"
	"github.com/prow-lookout/lookout/matchers/internal/timeline"
	"github.com/prow-lookout/lookout/signatures"
)

// Limits bound what one file may cost. A zero field means the default.
type Limits struct {
	LineBytes, YAMLAliases, YAMLDepth int
}

// A Collector gathers bounded facts from files that arrive in any order. It is
// safe for concurrent use.
type Collector struct {
	catalogue *signatures.Catalogue
	lineBytes int
	yaml      object.Limits
	prefilter func() (*logs.Prefilter, error)
	// stateKinds are the kinds, in lower case, whose state a signature tests.
	stateKinds []string

	mu       sync.Mutex
	objects  map[identity]*object.Object
	warnings latest[*object.Event]
	marks    latest[timeline.Mark]
	changes  latest[timeline.Change]
	failures latest[timeline.Span]
	signals  []Signal
	logs     []*logs.Log
	// logBytes is the size of what logs holds, and dropped says that some did not fit.
	logBytes int
	dropped  bool
	pastes   []*pasted.Text
	// whole says that a text of nothing but objects was read.
	whole bool
	// tests holds the start of each failed test's name and message.
	tests latest[string]
	// now is the latest time that the cluster recorded.
	now time.Time
	// gathered says that some file of a gather was read, and cut that one was read in part.
	gathered, cut bool
}

// An identity tells the copies of one object from other objects.
type identity struct{ kind, namespace, name, uid string }

// These bound what is kept of a cluster of any size.
const (
	maxRecords = 10_000
	maxObjects = 200_000

	maxWarning = 2 << 10
)

// MaxLogBytes bounds what is kept of all logs together.
const MaxLogBytes = 48 << 20

// New returns an empty Collector.
func New(c *signatures.Catalogue, limits Limits) *Collector {
	return &Collector{
		catalogue:  c,
		lineBytes:  cmp.Or(limits.LineBytes, 4<<20),
		yaml:       object.Limits{Aliases: cmp.Or(limits.YAMLAliases, 10_000), Depth: cmp.Or(limits.YAMLDepth, 200)},
		prefilter:  sync.OnceValues(func() (*logs.Prefilter, error) { return logs.NewPrefilter(c) }),
		stateKinds: stateKinds(c),
		objects:    map[identity]*object.Object{},
		warnings:   latest[*object.Event]{compare: compareEvents},
		marks:      latest[timeline.Mark]{compare: timeline.CompareMarks},
		changes:    latest[timeline.Change]{compare: timeline.CompareChanges},
		failures:   latest[timeline.Span]{compare: func(a, b timeline.Span) int { return cmp.Or(a.From.Compare(b.From), a.To.Compare(b.To)) }},
		tests:      latest[string]{compare: strings.Compare},
	}
}

// Add reads one inflated file that layout.IsGatherFile accepts.
// After an error, what was read before it still counts.
func (c *Collector) Add(path string, r io.Reader) error {
	s := layout.Of(path)
	if s.Format == layout.Unused && c.mayHoldObjects(path) {
		s.Format = layout.Objects
	}
	var err error
	switch s.Format {
	case layout.Unused:
		return nil
	case layout.Objects:
		err = object.Each(path, r, c.yaml, func(v object.Value) *object.Object { return object.Read(v, s.Kind) }, c.addObject)
	case layout.Events:
		err = object.Each(path, r, c.yaml, func(v object.Value) *object.Event { return object.ReadEvent(v, timeline.Wanted) }, c.addEvent)
	case layout.Intervals:
		err = object.Each(path, r, c.yaml, timeline.ReadInterval, c.addInterval)
	case layout.Log:
		err = c.addLog(s, r, 1)
	case layout.Clock:
		err = c.addClock(r)
	case layout.EtcdHealth, layout.EtcdAlarms, layout.AlertRules, layout.ServiceRecords:
		err = c.addSignals(s, r)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.gathered = c.gathered || s.Format != layout.Intervals && s.Format != layout.Clock
	c.cut = c.cut || err != nil && s.Format == layout.Objects
	return err
}

// AddTest reads the decoded failure of a test, which starts at the given line of path.
func (c *Collector) AddTest(name, path string, line int, text string) {
	var records timeline.Records
	if strings.Contains(text, " E ") {
		whole := object.Verbatim(path, line, text)
		for _, e := range timeline.Entries(text) {
			if in := timeline.ParseInterval(e.Text(whole), e.At); in != nil {
				in.Message = in.Message.Head(maxWarning)
				records.Quoted(in, name)
			}
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.keep(records)
	c.tests.add(name + "\n" + text[:min(len(text), 500)])
}

// Cut records that path, a file or an archive, was not read to its end. A
// cluster that was read in part is never judged healthy.
func (c *Collector) Cut(path string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// A log or a node's details say nothing about whether the cluster is healthy.
	if s := layout.Of(path); s.Format == layout.Objects || s.Format == layout.Unused && !layout.IsDetail(path) {
		c.cut = true
	}
}

func (c *Collector) addObject(o *object.Object) {
	if o.Name == "" || !layout.IsRead(o.Kind) && !c.testsKind(o.Kind) {
		return
	}
	id := identity{o.Kind, o.Namespace, o.Name, ""}
	if o.Kind == "ClusterOperator" || o.Kind == "ClusterVersion" {
		id.uid = o.UID // a hosted cluster's dump holds its management cluster's too
	}
	latest := lastSeen(o)
	if o.Pod != nil {
		shrinkPod(o)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.advance(latest)
	switch old := c.objects[id]; {
	case old == nil && len(c.objects) >= maxObjects && o.Pod != nil:
		c.cut = true
	case old == nil || cmp.Or(cmp.Compare(o.Version, old.Version), object.Compare(old.Place, o.Place)) > 0:
		c.objects[id] = o
	}
}

func lastSeen(o *object.Object) time.Time {
	t := o.Created
	for _, c := range o.Conditions {
		t = timeline.Later(t, timeline.Later(c.Since, c.Seen))
	}
	if o.Pod != nil {
		for _, c := range o.Pod.Containers {
			t = timeline.Later(t, c.Exit.At)
		}
	}
	return t
}

// shrinkPod drops what no rule reads of a pod that is doing well, as most of a cluster's many are.
func shrinkPod(o *object.Object) {
	if o.Phase == "Succeeded" {
		o.Conditions, o.Pod.Containers = nil, nil
	}
	if len(o.Pod.Containers) == 0 && o.Phase == "Running" {
		o.Conditions = nil
	}
}

func (c *Collector) addEvent(e *object.Event) {
	if e == nil {
		return
	}
	var records timeline.Records
	records.Event(e)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.keep(records)
	c.advance(e.Last)
	if e.Warning {
		e.Message = e.Message.Tail(maxWarning)
		c.warnings.add(e)
	}
}

func compareEvents(a, b *object.Event) int {
	return cmp.Or(a.Last.Compare(b.Last), object.Compare(a.Message, b.Message), cmp.Compare(a.Name, b.Name))
}

func (c *Collector) addInterval(in *timeline.Interval) {
	if in == nil {
		return
	}
	var records timeline.Records
	records.Interval(in)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.keep(records)
	c.advance(in.From)
}

// addClock reads a must-gather's timestamp file, whose lines are in Go's default form.
func (c *Collector) addClock(r io.Reader) error {
	b, err := io.ReadAll(io.LimitReader(r, 1<<20))
	c.mu.Lock()
	defer c.mu.Unlock()
	for line := range strings.Lines(string(b)) {
		if words := strings.Fields(line); len(words) >= 3 {
			t, _ := time.Parse("2006-01-02 15:04:05 -0700", strings.Join(words[:3], " ")) // zero for any other line
			c.advance(t.UTC())
		}
	}
	return err
}

// mayHoldObjects reports whether a gather's file holds objects whose state a signature tests.
func (c *Collector) mayHoldObjects(p string) bool {
	ext := path.Ext(p)
	if ext != ".yaml" && ext != ".json" || strings.Contains(p, "insights-data/") {
		return false
	}
	stem, dir := strings.TrimSuffix(path.Base(p), ext), path.Base(path.Dir(p))
	return slices.ContainsFunc(c.stateKinds, func(kind string) bool {
		names := []string{kind, kind + "s", kind + "es", strings.TrimSuffix(kind, "y") + "ies"}
		return slices.Contains(names, stem) || slices.Contains(names, dir)
	})
}

func stateKinds(c *signatures.Catalogue) []string {
	var kinds []string
	for _, s := range c.All() {
		if s.State != nil {
			kinds = append(kinds, strings.ToLower(s.State.Kind))
		}
	}
	return kinds
}

func (c *Collector) testsKind(kind string) bool {
	return !layout.IsRead(kind) && slices.Contains(c.stateKinds, strings.ToLower(kind))
}

func (c *Collector) keep(r timeline.Records) {
	for _, m := range r.Marks {
		m.Quote = m.Quote.Head(maxWarning)
		c.marks.add(m)
	}
	for _, change := range r.Changes {
		change.Quote = change.Quote.Head(maxWarning)
		c.changes.add(change)
	}
	for _, span := range r.Failures {
		c.failures.add(span)
	}
}

func (c *Collector) advance(t time.Time) { c.now = timeline.Later(c.now, t) }
