package cluster

import (
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/prow-lookout/lookout/matchers/internal/object"
	"github.com/prow-lookout/lookout/matchers/internal/paste"
	"github.com/prow-lookout/lookout/matchers/internal/timeline"
)

const (
	// incidentGap parts two incidents. It is more than any difference between time zones.
	incidentGap = 24 * time.Hour
	// incidentReach is how far from a time the text around it is taken to be about that time.
	incidentReach = 1000
	// pastedLeadUp is how long before a known cause began a pasted line may still bear on it.
	pastedLeadUp = 20 * time.Minute
)

// A stretch is a part of a paste, with its time if it has one.
type stretch struct {
	from, to int
	at       time.Time
}

// A pasted text is kept to tell later which of its parts are over.
type pasted struct {
	text object.Text
	// over holds what the text itself shows to be stale or another incident's,
	// and timed the log lines and events.
	over, timed []stretch
	// whole says that the text is a well-formed object, and stateOnly that it holds little but state.
	whole, stateOnly bool
}

// AddPaste reads a text that a person wrote or pasted, as UTF-8 with its lines intact.
func (c *Collector) AddPaste(path, text string) {
	p := &pasted{text: restore(path, text)}
	if p.whole = c.addWhole(path, text); p.whole {
		p.stateOnly = true
	} else {
		c.addFragments(p)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pastes = append(c.pastes, p)
}

// restore returns the decoded text with its lines as their programs wrote them.
func restore(path, text string) object.Text {
	t := object.Text{File: path, Line: 1}
	var s strings.Builder
	for _, p := range paste.Lines(path, text) {
		if p.Line > t.Line+len(t.Breaks)+1 {
			s.WriteByte('\n') // for the blank lines that were dropped
		}
		for t.Line+len(t.Breaks) < p.Line {
			t.Breaks = append(t.Breaks, s.Len())
		}
		for _, b := range p.Breaks {
			t.Breaks = append(t.Breaks, s.Len()+b)
		}
		s.WriteString(p.Text + "\n")
	}
	t.S = s.String()
	return t
}

// addWhole reads a text that is nothing but objects as oc prints them, and reports whether it was one.
func (c *Collector) addWhole(path, text string) bool {
	head := strings.TrimLeft(text, "\ufeff- \r\n")
	if !strings.HasPrefix(head, "apiVersion:") && !strings.HasPrefix(head, "kind:") && !strings.HasPrefix(head, "{") {
		return false
	}
	var found []*object.Object
	understood := true
	err := object.Each(path, strings.NewReader(text), c.yaml, func(v object.Value) *object.Object { return object.Read(v, "") }, func(o *object.Object) {
		understood = understood && o.Name != "" && isRead(o.Kind) && len(o.Conditions)+len(o.Revisions) > 0 || c.testsKind(o.Kind)
		found = append(found, o)
	})
	if err != nil || !understood || len(found) == 0 {
		return false
	}
	for _, o := range found {
		c.addObject(o)
	}
	return true
}

func (c *Collector) addFragments(p *pasted) {
	var records timeline.Records
	entries := timeline.Entries(p.text.S)
	for _, e := range entries {
		if in := timeline.ParseInterval(e.Text(p.text), e.At); in != nil {
			records.Quoted(in, "")
		}
	}
	// The failure that a test reported is what the text is about.
	if i := slices.IndexFunc(records.Changes, func(c timeline.Change) bool { return c.Blamed }); i >= 0 {
		failure := records.Changes[i].Widen(incidentGap, incidentGap)
		p.over = otherIncidents(entries, failure, len(p.text.S))
		records.Changes = slices.DeleteFunc(records.Changes, func(c timeline.Change) bool { return !failure.Holds(c.From) })
	}
	for _, half := range pastHalves(p.text.S) {
		p.over = append(p.over, stretch{from: half[0], to: half[1]})
	}
	for _, e := range entries {
		if !p.isOver(e.From) {
			records.Log(e.Text(p.text), e.At, e.Host)
		}
		// A time within a line is one that the line speaks of, not the line's own.
		if e.From == 0 || p.text.S[e.From-1] == '\n' {
			p.timed = append(p.timed, stretch{e.From, e.To, e.At})
		}
	}
	found := slices.DeleteFunc(append(p.readFields(), p.readTables()...), func(f fragment) bool { return p.isOver(f.at) })
	c.mu.Lock()
	defer c.mu.Unlock()
	c.keep(records)
	for _, f := range found {
		c.advance(lastSeen(f.Object))
		c.objects[identity{f.Kind, "", f.Name, p.text.File + strconv.Itoa(f.at)}] = f.Object
	}
}

// otherIncidents returns the stretches that are nearest to a time outside the incident.
func otherIncidents(entries []timeline.Entry, incident timeline.Span, end int) []stretch {
	var over []stretch
	for i, e := range entries {
		if incident.Holds(e.At) {
			continue
		}
		s := stretch{from: max(0, e.From-incidentReach), to: min(end, max(e.To, e.From+incidentReach))}
		if i > 0 {
			s.from = max(s.from, between(entries[i-1], e))
		}
		if i+1 < len(entries) {
			s.to = min(s.to, between(e, entries[i+1]))
		}
		over = append(over, s)
	}
	return over
}

// between returns the middle of the text between two entries. Where newlines
// were lost, the first runs on into that text.
func between(a, b timeline.Entry) int { return (min(a.To, a.From+incidentReach) + b.From) / 2 }

func (p *pasted) isOver(offset int) bool {
	return slices.ContainsFunc(p.over, func(s stretch) bool { return s.from <= offset && offset < s.to })
}

// A standing holds a paste's letters and digits: all of them, and those of the parts that are not over.
type standing struct{ all, live string }

func (p *pasted) standing(j *judge) standing {
	s := standing{all: bare(p.text.S)}
	if p.whole {
		// In an object, only what a fault says is a complaint. The rest is its spec and its history.
		for _, f := range j.faults {
			s.live += bare(passage(object.Text{S: f.said()}).Text) + "|"
		}
		return s
	}
	over := slices.Clone(p.over)
	switch {
	case len(j.causes) == 0:
		over = append(over, p.earlierIncidents(j)...)
	case j.causes[0].tree != nil && j.causes[0].tree.root.best.isSpecific():
		stale := p.before(j.causes[0].tree.since.Add(-pastedLeadUp))
		over = slices.Concat(over, stale, p.excerpts(stale))
	}
	live := []byte(p.text.S)
	for _, o := range over {
		clear(live[o.from:o.to])
	}
	s.live = bare(string(live))
	return s
}

// before returns the log lines and events that are older than t.
func (p *pasted) before(t time.Time) []stretch {
	return slices.DeleteFunc(slices.Clone(p.timed), func(s stretch) bool { return !timeline.Dated(s.at) || !s.at.Before(t) })
}

// excerpts returns the lines with no time of their own that were copied out of the given stretches.
func (p *pasted) excerpts(of []stretch) []stretch {
	const shortest = 40
	var source strings.Builder
	for _, s := range of {
		source.WriteString(bare(p.text.S[s.from:s.to]) + "|")
	}
	var found []stretch
	at := 0
	for line := range strings.Lines(p.text.S) {
		s := stretch{from: at, to: at + len(line)}
		at = s.to
		if text := bare(line); len(text) >= shortest && strings.Contains(source.String(), text) &&
			!slices.ContainsFunc(p.timed, func(t stretch) bool { return t.from < s.to && s.from < t.to }) {
			found = append(found, s)
		}
	}
	return found
}

// earlierIncidents returns the log lines that show only symptoms, days before the first that shows a cause.
func (p *pasted) earlierIncidents(j *judge) []stretch {
	timed := slices.DeleteFunc(slices.Clone(p.timed), func(s stretch) bool { return !timeline.Dated(s.at) })
	slices.SortStableFunc(timed, func(a, b stretch) int { return a.at.Compare(b.at) })
	if len(timed) == 0 || timed[len(timed)-1].at.Sub(timed[0].at) <= incidentGap {
		return nil
	}
	for _, s := range timed {
		s = p.runOn(s)
		cause := j.best(j.clues(p.text.Slice(s.from, s.to)))
		if cause.isSpecific() {
			earlier := p.before(s.at.Add(-incidentGap))
			for i := range earlier {
				earlier[i] = p.runOn(earlier[i])
			}
			return earlier
		}
		if cause.isCause() {
			break
		}
	}
	return nil
}

// runOn extends a log line to the next one or to the end of its block, since it may have been wrapped.
func (p *pasted) runOn(s stretch) stretch {
	end := min(len(p.text.S), s.to+incidentReach)
	if i := strings.Index(p.text.S[s.to:end], "\n\n"); i >= 0 {
		end = s.to + i
	}
	for _, next := range p.timed {
		if next.from >= s.to {
			end = min(end, next.from)
		}
	}
	s.to = end
	return s
}

// bare keeps what no quoting or wrapping changes. A NUL stands for text that was taken out.
func bare(s string) string {
	return strings.Map(func(r rune) rune {
		if r == 0 || unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return -1
	}, s)
}

// Over reports whether match, a piece of the decoded text of the paste at path,
// occurs there only in stretches that are stale or belong to another incident.
func (j *Judgement) Over(path, match string) bool {
	s, m := j.pastes[path], bare(match)
	return m != "" && strings.Contains(s.all, m) && !strings.Contains(s.live, m)
}
