// Package joblog reads the log of a job or of one of its steps: which steps and
// tests failed, and what each step's output offers as the reason. Of ours it
// imports scan, suspect, finding, mask, lead, testcase and signatures.
package joblog

import (
	"bytes"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/matchers/scan"
	"github.com/prow-lookout/lookout/signatures"
)

// A Log is what one log says, in bounded space.
type Log struct {
	// Stretches are the parts of the log that may hold the reason for a failure.
	Stretches []*Stretch
	Steps     Steps
	Tests     Tests

	catalogue *signatures.Catalogue
	scope     signatures.Scope
	current   *Stretch
	// ended is the last output that ended without saying whose it was.
	ended *Stretch
	// renumber gives the source line of each line, where the log was taken out of another file.
	renumber []int
}

// maxStretches bounds the stretches kept of one log. The first failures matter most.
const maxStretches = 32

// Read reads a log. scope.Step names the step that printed it, if that is known.
// After an error, the Log holds what came before it.
func Read(c *signatures.Catalogue, scope signatures.Scope, r io.Reader, maxLine int) (*Log, error) {
	l := &Log{catalogue: c, scope: scope}
	_, err := scan.Blocks(r, maxLine, func(block []byte, firstLine int) error {
		l.add(block, firstLine)
		return nil
	})
	l.close(l.scope.Step)
	return l, err
}

// ReadLines reads a log that was quoted in another file.
func ReadLines(c *signatures.Catalogue, scope signatures.Scope, lines []finding.Passage) *Log {
	l := &Log{catalogue: c, scope: scope}
	var text bytes.Buffer
	for _, p := range lines {
		l.renumber = append(l.renumber, p.Line)
		text.WriteString(p.Text + "\n")
	}
	l.add(text.Bytes(), 1)
	l.close(l.scope.Step)
	return l
}

func (l *Log) sourceLine(n int) int {
	if l.renumber == nil {
		return n
	}
	return l.renumber[min(n, len(l.renumber))-1]
}

func (l *Log) locate(lines []finding.Passage) []finding.Passage {
	for i := range lines {
		lines[i].Line = l.sourceLine(lines[i].Line)
	}
	return lines
}

// A mark is a line that tells about the log's structure, and what to do on finding it.
type mark struct {
	pattern string
	found   func(l *Log, at *place)
}

// A place is where a mark was found.
type place struct {
	finding.Passage
	// groups are those of the mark's pattern.
	groups []string
	// before and rest are the block up to this line, and from the next on.
	before, rest []byte
	// number is the line's number in the log.
	number int
	// cut ends the current stretch before this line.
	cut func()
}

var marks = sync.OnceValues(func() ([]mark, *scan.Set) {
	all := slices.Concat(stepMarks, testMarks)
	var patterns []string
	for _, m := range all {
		patterns = append(patterns, m.pattern)
	}
	set, err := scan.CompileLoose(patterns)
	if err != nil {
		panic(err) // the patterns are constants
	}
	return all, set
})

func (l *Log) add(block []byte, firstLine int) {
	all, set := marks()
	fed, fedLine := 0, firstLine
	counted, line := 0, firstLine
	set.Candidates(block, func(start, end int, patterns []int) {
		text := finding.Decode(block[start:end])
		line, counted = line+bytes.Count(block[counted:start], []byte("\n")), start
		at := &place{
			Passage: finding.Passage{File: l.scope.File, Line: l.sourceLine(line), Text: text},
			before:  block[:start], rest: block[min(end+1, len(block)):], number: line,
			cut: func() {
				l.feed(block[fed:start], fedLine)
				fed, fedLine = start, line
			},
		}
		for _, i := range patterns {
			if at.groups = set.Regexp(i).FindStringSubmatch(text); at.groups != nil {
				all[i].found(l, at)
			}
		}
	})
	l.feed(block[fed:], fedLine)
}

// following returns up to n lines after a place, until one that stop accepts.
func (l *Log) following(at *place, n int, stop *regexp.Regexp) []finding.Passage {
	var lines []finding.Passage
	number := at.number
	for raw := range bytes.Lines(at.rest) {
		number++
		p := finding.Lines(l.scope.File, l.sourceLine(number), raw, 1)[0]
		if number > at.number+n || stop.MatchString(p.Text) {
			break
		}
		if strings.TrimSpace(p.Text) != "" {
			lines = append(lines, p)
		}
	}
	return lines
}

// lastLines returns a function that decodes the last n lines of a block, which
// ends before the line next. It holds a copy of them.
func (l *Log) lastLines(block []byte, next, n int) func() []finding.Passage {
	if !bytes.HasSuffix(block, []byte("\n")) && len(block) > 0 {
		next++
	}
	from, count := len(block), 0
	for ; from > 0 && count < n; count++ {
		from = bytes.LastIndexByte(block[:from-1], '\n') + 1
	}
	text, first := bytes.Clone(block[from:]), next-count
	return func() []finding.Passage { return l.locate(finding.Lines(l.scope.File, first, text, n)) }
}

func (l *Log) feed(block []byte, firstLine int) {
	if len(block) == 0 {
		return
	}
	if l.current == nil {
		l.current = newStretch(l.scope.Step)
	}
	l.current.add(l, block, firstLine)
}

// close ends the current stretch, which is step's unless it has said whose it is.
func (l *Log) close(step string) {
	if s := l.current; s != nil && len(l.Stretches) < maxStretches {
		if s.Step == "" && !s.Summary {
			s.Step = step
		}
		s.finish(l)
		l.Stretches = append(l.Stretches, s)
	}
	l.current = nil
}
