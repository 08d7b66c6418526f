// Package cluster reads what a cluster says about itself (must-gather,
// gather-extra, log bundles, insights archives, interval files and pastes of
// them) and judges what is wrong with it now, or was when something failed.
// Of ours it imports report, signatures, scan, finding, paste, object and timeline.
package cluster

import (
	"cmp"
	"io"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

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
	sieve     func() (*sieve, error)
	states    func() []stateRule

	mu       sync.Mutex
	objects  map[identity]*object.Object
	warnings latest[*object.Event]
	marks    latest[timeline.Mark]
	changes  latest[timeline.Change]
	failures latest[timeline.Span]
	signals  []signal
	logs     []*log
	// logBytes is the size of what logs holds, and dropped says that some did not fit.
	logBytes int
	dropped  bool
	pastes   []*pasted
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
	maxRecords  = 10_000
	maxObjects  = 200_000
	maxLogBytes = 48 << 20
	maxWarning  = 2 << 10
)

// New returns an empty Collector.
func New(c *signatures.Catalogue, limits Limits) *Collector {
	return &Collector{
		catalogue: c,
		lineBytes: cmp.Or(limits.LineBytes, 4<<20),
		yaml:      object.Limits{Aliases: cmp.Or(limits.YAMLAliases, 10_000), Depth: cmp.Or(limits.YAMLDepth, 200)},
		sieve:     sync.OnceValues(func() (*sieve, error) { return newSieve(c) }),
		states:    sync.OnceValue(func() []stateRule { return stateRules(c) }),
		objects:   map[identity]*object.Object{},
		warnings:  latest[*object.Event]{compare: compareEvents},
		marks:     latest[timeline.Mark]{compare: timeline.CompareMarks},
		changes:   latest[timeline.Change]{compare: timeline.CompareChanges},
		failures:  latest[timeline.Span]{compare: func(a, b timeline.Span) int { return cmp.Or(a.From.Compare(b.From), a.To.Compare(b.To)) }},
		tests:     latest[string]{compare: strings.Compare},
	}
}

// Add reads one inflated file that Claims accepts, or a YAML or JSON file that is
// too large for a paste. After an error, what was read before it still counts.
func (c *Collector) Add(path string, r io.Reader) error {
	s := sourceOf(path)
	if s.format == unused && c.mayHoldObjects(path) {
		s.format = objects
	}
	var err error
	switch s.format {
	case unused:
		return nil
	case objects:
		err = object.Each(path, r, c.yaml, func(v object.Value) *object.Object { return object.Read(v, s.kind) }, c.addObject)
	case events:
		err = object.Each(path, r, c.yaml, func(v object.Value) *object.Event { return object.ReadEvent(v, timeline.Wanted) }, c.addEvent)
	case intervals:
		err = object.Each(path, r, c.yaml, timeline.ReadInterval, c.addInterval)
	case plainLog:
		err = c.addLog(s, r)
	case clock:
		err = c.addClock(r)
	case etcdHealth, etcdAlarms, alertRules, serviceRecords:
		err = c.addSignals(s, r)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.gathered = c.gathered || s.format != intervals && s.format != clock
	c.cut = c.cut || err != nil && s.format == objects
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
	if s := sourceOf(path); s.format == objects || s.format == unused && !isDetail(path) {
		c.cut = true
	}
}

// isDetail reports whether p is inside a gather, and neither holds nor is among its objects.
func isDetail(p string) bool {
	return slices.ContainsFunc([]string{"/nodes/", "/network_logs/", "/insights-data/", "/audit_logs/", "/monitoring/"},
		func(folder string) bool { return strings.Contains("/"+p, folder) })
}

func (c *Collector) addObject(o *object.Object) {
	if o.Name == "" || !isRead(o.Kind) && !c.testsKind(o.Kind) {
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
		t = later(t, later(c.Since, c.Seen))
	}
	if o.Pod != nil {
		for _, c := range o.Pod.Containers {
			t = later(t, c.Exit.At)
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

// mayHoldObjects reports whether the file at p is outside any gather, so that its name
// says nothing, or holds objects whose state a signature tests.
func (c *Collector) mayHoldObjects(p string) bool {
	ext := path.Ext(p)
	if ext != ".yaml" && ext != ".json" || strings.Contains(p, "insights-data/") {
		return false
	}
	stem, dir := strings.TrimSuffix(path.Base(p), ext), path.Base(path.Dir(p))
	return !Claims(p) || slices.ContainsFunc(c.states(), func(r stateRule) bool { return slices.Contains(r.files, stem) || slices.Contains(r.files, dir) })
}

func (c *Collector) testsKind(kind string) bool {
	return !isRead(kind) && slices.ContainsFunc(c.states(), func(r stateRule) bool { return strings.EqualFold(r.signature.State.Kind, kind) })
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

func (c *Collector) advance(t time.Time) { c.now = later(c.now, t) }

func later(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.After(a) {
		return b
	}
	return a
}

// latest holds the maxRecords greatest of the values added, in whatever order they come.
type latest[T any] struct {
	compare func(a, b T) int
	values  []T
}

func (l *latest[T]) add(v T) {
	if l.values = append(l.values, v); len(l.values) >= maxRecords+maxRecords/2 {
		l.all()
	}
}

// all returns the values in order, without repeats.
func (l *latest[T]) all() []T {
	slices.SortFunc(l.values, l.compare)
	l.values = slices.CompactFunc(l.values, func(a, b T) bool { return l.compare(a, b) == 0 })
	l.values = slices.Delete(l.values, 0, max(0, len(l.values)-maxRecords))
	return l.values
}
