package cluster

import (
	"bytes"
	"cmp"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/matchers/internal/object"
	"github.com/prow-lookout/lookout/matchers/internal/timeline"
	"github.com/prow-lookout/lookout/matchers/scan"
	"github.com/prow-lookout/lookout/signatures"
)

// A log is what is kept of one log: for each cause that it prints, samples
// spread over the time that it was printed, and the last lines of a container that ended.
type log struct {
	source
	series []*series
	// end is the time of the last line that has one.
	end  time.Time
	tail object.Text
}

// A series holds the samples of one signature, in the order of the log.
type series struct {
	signature *signatures.Signature
	samples   []sample
	// stride is how far apart samples are taken. It doubles when there are too many.
	stride time.Duration
}

// A sample is a raw line in which the signature's literals were found. Most are
// never looked at again, so decoding and matching wait until one is.
type sample struct {
	at   time.Time
	line int
	// text holds the line at text[from:to], among the lines around it.
	text     []byte
	from, to int
}

const (
	firstStride = 2 * time.Minute
	maxSamples  = 16
	// lineStride stands in for firstStride where lines have no time.
	lineStride = 20
	// maxSample bounds a sample, and maxTail the end of a log.
	maxSample = 16 << 10
	maxTail   = 3 << 10
	// contextLines is how many lines on each side of a sample are shown with it.
	contextLines = 3
)

// A sieve finds the lines that may show a cause or belong on the timeline.
// Symptoms are left out: logs are full of them, and objects state those that hold.
type sieve struct {
	set *scan.Set
	// signatures is by pattern; the timeline's patterns have none.
	signatures []*signatures.Signature
}

func newSieve(c *signatures.Catalogue) (*sieve, error) {
	patterns := timeline.Patterns()
	s := &sieve{signatures: make([]*signatures.Signature, len(patterns))}
	for _, signature := range c.All() {
		for _, p := range signature.Match {
			if signature.Role == signatures.Cause {
				patterns, s.signatures = append(patterns, p), append(s.signatures, signature)
			}
		}
	}
	var err error
	s.set, err = scan.CompileLoose(patterns)
	return s, err
}

// A logReader holds the state of reading one log.
type logReader struct {
	log
	sieve   *sieve
	records timeline.Records
	// plain is scratch space for a line without its escapes.
	plain []byte
}

// bundleTime matches the name of a log bundle, whose journals have no other year.
var bundleTime = regexp.MustCompile(`log-bundle-(\d{14})`)

func (c *Collector) addLog(s source, r io.Reader) error {
	sieve, err := c.sieve()
	if err != nil {
		return err
	}
	l := logReader{log: log{source: s}, sieve: sieve}
	_, err = scan.Blocks(r, c.lineBytes, func(block []byte, firstLine int) error {
		l.read(block, firstLine)
		if len(l.records.Marks)+len(l.records.Changes) > 0 {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.keep(l.records)
			l.records = timeline.Records{}
		}
		return nil
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	if m := bundleTime.FindStringSubmatch(s.path); m != nil {
		gathered, _ := time.Parse("20060102150405", m[1]) // zero if it is no time
		c.advance(later(gathered, dated(timeline.Resolve(l.end, gathered))))
	}
	if s.pod != "" && strings.Contains("/"+s.path, "/namespaces/") {
		c.advance(dated(l.end)) // the kubelet stamped it, so the gather is no older
	}
	if len(l.series) > 0 || l.tail.S != "" || s.bundled {
		c.keepLog(&l.log)
	}
	return err
}

// keepLog keeps l. When the logs outgrow their room, those that ended first lose their samples.
func (c *Collector) keepLog(l *log) {
	c.logs, c.logBytes = append(c.logs, l), c.logBytes+l.size()
	if c.logBytes <= maxLogBytes+maxLogBytes/4 {
		return
	}
	slices.SortFunc(c.logs, func(a, b *log) int {
		return cmp.Or(timeline.Resolve(b.end, c.now).Compare(timeline.Resolve(a.end, c.now)), cmp.Compare(a.path, b.path))
	})
	c.dropped = true
	for c.logBytes > maxLogBytes {
		last := len(c.logs) - 1
		c.logBytes -= c.logs[last].size()
		c.logs = slices.Delete(c.logs, last, last+1)
	}
}

func (l *log) size() int {
	const overhead = 100
	n := len(l.path) + len(l.tail.S) + 2*overhead
	for _, s := range l.series {
		for _, sample := range s.samples {
			n += len(sample.text) + overhead
		}
	}
	return n
}

func (l *logReader) read(block []byte, firstLine int) {
	line, counted := firstLine, 0
	l.sieve.set.Candidates(block, func(start, end int, patterns []int) {
		line, counted = line+bytes.Count(block[counted:start], []byte("\n")), start
		at := timeline.Stamp(block[start:end])
		if l.sieve.signatures[patterns[0]] == nil {
			text := object.Text{File: l.path, Line: line, S: string(block[start:min(end, start+maxSample)])}
			l.records.Log(text, at, cmp.Or(l.node, l.daemon()))
		}
		for _, i := range patterns {
			if signature := l.sieve.signatures[i]; signature != nil {
				l.sample(signature, i, block, sample{at: at, line: line, from: start, to: end})
			}
		}
	})
	l.readEnd(block, firstLine)
}

// daemon returns a stand-in for the node of a machine-config daemon's log: the pod's
// name, which the judge turns into the node's once all pods are known.
func (l *log) daemon() string {
	if l.pod == "" {
		return ""
	}
	return podPrefix + l.pod
}

const podPrefix = "pod/"

func (l *logReader) sample(signature *signatures.Signature, pattern int, block []byte, next sample) {
	i := slices.IndexFunc(l.series, func(s *series) bool { return s.signature == signature })
	if i >= 0 && !l.series[i].due(next) {
		return
	}
	raw := block[next.from:next.to]
	if !l.matches(pattern, raw) {
		return
	}
	if i < 0 {
		i, l.series = len(l.series), append(l.series, &series{signature: signature, stride: firstStride})
	}
	from, to := next.from, next.to
	switch {
	case len(raw) > maxSample:
		if m := l.sieve.set.Regexp(pattern).FindIndex(raw); m != nil {
			from += max(0, m[0]-maxSample/2)
		}
		next.from, next.to = from, min(to, from+maxSample)
		to = next.to
	case len(signature.All)+len(signature.Any) > 0:
		from, to = around(block, from, to, signatures.NearLines)
	default:
		from, to = around(block, from, to, contextLines)
	}
	next.text, next.from, next.to = bytes.Clone(block[from:to]), next.from-from, next.to-from
	l.series[i].add(next)
}

// matches reports whether a pattern matches a raw line once it is decoded. Most
// lines with escapes have only quotes escaped, which is far cheaper to undo.
func (l *logReader) matches(pattern int, raw []byte) bool {
	l.plain = l.plain[:0]
	for rest := raw; len(rest) > 0; {
		before, after, escape := bytes.Cut(rest, []byte{'\\'})
		if escape && len(after) > 0 && after[0] != '"' && after[0] != '\\' || bytes.Contains(before, []byte("&#")) {
			return l.sieve.set.Match(pattern, []byte(finding.Decode(raw)))
		}
		l.plain, rest = append(l.plain, before...), after
	}
	return l.sieve.set.Match(pattern, l.plain)
}

// around widens block[from:to] by the whole lines near it.
func around(block []byte, from, to, lines int) (int, int) {
	floor, ceiling := max(0, from-maxSample/4), min(len(block), to+maxSample/4)
	for range lines {
		if from > floor {
			if i := bytes.LastIndexByte(block[floor:from-1], '\n'); i >= 0 || floor == 0 {
				from = floor + i + 1
			}
		}
		if to < ceiling {
			if i := bytes.IndexByte(block[to+1:ceiling], '\n'); i >= 0 {
				to += 1 + i
			}
		}
	}
	return from, to
}

func (s *series) due(next sample) bool {
	last := s.samples[len(s.samples)-1]
	if next.at.IsZero() || last.at.IsZero() {
		return next.line-last.line >= lineStride*int(s.stride/firstStride)
	}
	// The journal of all masters goes back in time where it moves on to the next.
	return next.at.Sub(last.at).Abs() >= firstStride
}

// add appends next. The last sample is always the latest, so it replaces one
// that was taken too soon after the one before.
func (s *series) add(next sample) {
	if n := len(s.samples); n > 1 && !next.at.IsZero() && s.samples[n-1].at.Sub(s.samples[n-2].at).Abs() < s.stride {
		s.samples = s.samples[:n-1]
	}
	if len(s.samples) == maxSamples {
		for i := range maxSamples / 2 {
			s.samples[i] = s.samples[2*i]
		}
		s.samples, s.stride = s.samples[:maxSamples/2], min(2*s.stride, 365*24*time.Hour)
	}
	s.samples = append(s.samples, next)
}

func (l *logReader) readEnd(block []byte, firstLine int) {
	from := max(0, len(block)-maxTail)
	if from > 0 {
		from += bytes.IndexByte(block[from-1:], '\n')
	}
	from = max(from, 0)
	for rest := bytes.TrimRight(block[from:], "\n"); len(rest) > 0; {
		i := bytes.LastIndexByte(rest, '\n')
		if at := timeline.Stamp(rest[i+1:]); !at.IsZero() {
			l.end = at
			break
		}
		rest = rest[:max(i, 0)]
	}
	if (l.previous || l.bundled) && from < len(block) {
		l.tail = object.Verbatim(l.path, firstLine+bytes.Count(block[:from], []byte("\n")), string(block[from:]))
	}
}

// clue matches a sample in earnest, now that it matters. It returns nil if the
// hit is ruled out by its scope, by noise, or by being quoted as something over.
func (l *log) clue(c *signatures.Catalogue, signature *signatures.Signature, s sample) *clue {
	var found *clue
	firstLine := s.line - bytes.Count(s.text[:s.from], []byte("\n"))
	finding.ScanBlock(c, signatures.Scope{File: strings.TrimSuffix(l.path, ".gz")}, s.text, firstLine, func(line *finding.Line) {
		for _, h := range line.Hits {
			if found == nil && line.Line == s.line && h.Signature == signature && !isPast(line.Text, h.Start) {
				found = &clue{Hit: h, passage: line.WithContext()}
				found.passage.File = l.path
				l.trimContext(&found.passage)
			}
		}
	})
	return found
}

// trimContext takes the headers off the lines around a container's quote, which loses its own.
// A journal's are kept, since they name the node.
func (l *log) trimContext(p *finding.Passage) {
	for _, lines := range [][]string{p.Before, p.After} {
		for i, line := range lines {
			if n, at := finding.Header(line); l.pod != "" && !at.IsZero() {
				lines[i] = line[n:]
			}
		}
	}
}
