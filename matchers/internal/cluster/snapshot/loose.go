package snapshot

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"

	"github.com/prow-lookout/lookout/matchers/internal/cluster/layout"
	"github.com/prow-lookout/lookout/matchers/internal/cluster/pasted"
	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/matchers/internal/object"
	"github.com/prow-lookout/lookout/matchers/internal/timeline"
)

// AddPaste reads what the restored lines of a paste show of a cluster.
func (c *Collector) AddPaste(path string, lines []finding.Passage) {
	p := pasted.Read(c.catalogue, path, lines)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.keep(p.Records)
	for i, o := range p.Objects {
		c.advance(lastSeen(o))
		c.objects[identity{o.Kind, "", o.Name, path + " " + strconv.Itoa(i)}] = o
	}
	c.pastes = append(c.pastes, p)
}

var (
	opensObjects = regexp.MustCompile(`^(?:---\s*)?(?:apiVersion:|kind:|items:|\[?\s*\{\s*"(?:apiVersion|kind|items|metadata)")`)
	logStart     = regexp.MustCompile(`^==== START logs for container (\S+) of pod ([^/\s]+)/(\S+) ====`)
)

// LooksLikeObjects reports whether a text starts as kubectl prints objects.
func LooksLikeObjects(head []byte) bool { return opensObjects.Match(bytes.TrimSpace(head)) }

// A Found says what a text of objects held.
type Found struct {
	// Objects counts those that have a name, and Checked those whose state is checked.
	Objects, Checked int
}

// AddObjects reads a text of objects, whatever its file is called. It may be the
// stream of "kubectl cluster-info dump", which has containers' logs among them.
// Nothing is kept of a text that holds no object whose state is checked.
func (c *Collector) AddObjects(path string, r io.Reader) (Found, error) {
	var found Found
	stream := &dumpStream{in: bufio.NewReaderSize(r, 64<<10), line: 1}
	for {
		if err := c.addDocuments(path, stream, &found); err != nil {
			return found, err
		}
		m := logStart.FindStringSubmatch(stream.marker)
		if m == nil && stream.marker == "" {
			break
		}
		if stream.marker = ""; m == nil {
			continue
		}
		source := layout.Source{Path: path, Format: layout.Log, Container: m[1], Namespace: m[2], Pod: m[3], Previous: true}
		if err := c.addLog(source, stream, stream.line); err != nil {
			return found, err
		}
		stream.marker = ""
		c.mu.Lock()
		c.gathered = true
		c.mu.Unlock()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.whole = c.whole || found.Checked > 0
	return found, nil
}

// addDocuments reads the objects and events up to the stream's next marker.
func (c *Collector) addDocuments(path string, stream *dumpStream, found *Found) error {
	type item struct {
		object *object.Object
		event  *object.Event
	}
	read := func(v object.Value) item {
		if v.Get("involvedObject", "kind").String() != "" {
			return item{event: object.ReadEvent(v, timeline.Wanted)}
		}
		return item{object: object.Read(v, "")}
	}
	return object.EachFrom(path, stream.line, stream, c.yaml, read, func(it item) {
		c.addEvent(it.event)
		if o := it.object; o != nil && o.Name != "" {
			found.Objects++
			if layout.IsRead(o.Kind) && len(o.Conditions)+len(o.Revisions) > 0 || c.testsKind(o.Kind) {
				found.Checked++
			}
			c.addObject(o)
		}
	})
}

// A dumpStream reads up to the next line that marks the start or the end of a log.
type dumpStream struct {
	in *bufio.Reader
	// line is the number of the line that is read next.
	line int
	// marker is the line at which reading has stopped. It goes on once that is cleared.
	marker string
	// rest is what is left of the current line, and midLine says that the line has more to come.
	rest    []byte
	midLine bool
}

func (s *dumpStream) Read(p []byte) (int, error) {
	n := 0
	for n < len(p) {
		if len(s.rest) == 0 {
			if err := s.nextLine(); err != nil {
				return n, err
			}
		}
		copied := copy(p[n:], s.rest)
		n, s.rest = n+copied, s.rest[copied:]
	}
	return n, nil
}

func (s *dumpStream) nextLine() error {
	if s.marker != "" {
		return io.EOF
	}
	line, err := s.in.ReadSlice('\n')
	isMarker := !s.midLine && (bytes.HasPrefix(line, []byte("==== START logs ")) || bytes.HasPrefix(line, []byte("==== END logs ")))
	if s.midLine = errors.Is(err, bufio.ErrBufferFull); err == nil {
		s.line++
	}
	switch {
	case isMarker:
		s.marker = string(line)
		return io.EOF
	case len(line) == 0:
		return err
	}
	s.rest = line
	return nil
}
