// Package junit streams the test cases of a JUnit file in bounded memory, with
// the source line of each piece of their text. It imports nothing of ours.
package junit

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
)

// maxRows bounds the lines kept of one failure or output.
const maxRows = 4000

// A Row is a line of a test's text, and the line of the file that it is on.
// Writers that escape newlines put many rows on one line.
type Row struct {
	Line int
	Text string
}

// A Case is one attempt at a test.
type Case struct {
	Suite, Name     string
	Line            int
	Failed, Skipped bool
	// Informing is set for a test whose failure does not fail its suite.
	Informing  bool
	Start, End time.Time
	// Failure and Output hold the start and end of a failed case's texts.
	Failure, Output []Row
	// Message is how many rows of Failure are its message attribute, which comes first.
	Message int
}

// Parse calls each for every case in r. After an error, the cases before it have been passed on.
func Parse(r io.Reader, maxDepth int, each func(*Case)) error {
	in := &reader{in: bufio.NewReaderSize(r, 64<<10), line: 1}
	var (
		open    []string // elements
		suites  []string
		current *Case
		rows    *[]Row
		message []Row
		empty   = true
	)
	for {
		t, err := in.next(rows)
		switch {
		case errors.Is(err, io.EOF) && empty:
			return errors.New("broken XML: it has no elements")
		case errors.Is(err, io.EOF) && len(open) == 0:
			return nil
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return fmt.Errorf("broken XML: it is cut off at line %d", in.line)
		case err != nil:
			return fmt.Errorf("broken XML: %w", err)
		}
		empty = false
		if !t.closes {
			if open = append(open, t.name); len(open) > maxDepth {
				return fmt.Errorf("XML is nested more than %d deep at line %d (limits.xml_depth)", maxDepth, t.line)
			}
			switch {
			case t.name == "testsuite":
				suites = append(suites, t.text("name"))
			case t.name == "testcase":
				current, message = newCase(t, suites), nil
			case current == nil:
			case t.name == "failure" || t.name == "error":
				value, line := t.attr("message")
				current.Failed, rows, message = true, &current.Failure, split(value, line, true)
			case t.name == "skipped":
				current.Skipped = true
			case t.name == "system-out" && current.Failed:
				rows = &current.Output
			}
			if !t.solo {
				continue
			}
		}
		if len(open) == 0 || open[len(open)-1] != t.name {
			return fmt.Errorf("broken XML: </%s> at line %d closes nothing", t.name, t.line)
		}
		open, rows = open[:len(open)-1], nil
		switch {
		case t.name == "testsuite":
			suites = suites[:len(suites)-1]
		case t.name == "testcase" && current != nil:
			current.prepend(message)
			each(current)
			current = nil
		}
	}
}

func (t *tag) text(attr string) string {
	value, _ := t.attr(attr)
	return unescape(value)
}

func newCase(t *tag, suites []string) *Case {
	c := &Case{Name: t.text("name"), Line: t.line, Informing: t.text("lifecycle") == "informing"}
	if len(suites) > 0 {
		c.Suite = suites[len(suites)-1]
	}
	// Most writers give no times, which leaves these zero.
	c.Start, _ = time.Parse(time.RFC3339, t.text("start-time"))
	c.End, _ = time.Parse(time.RFC3339, t.text("end-time"))
	return c
}

// prepend puts the message attribute before the failure's body, unless the body
// starts with it or it says only "Failed".
func (c *Case) prepend(message []Row) {
	if len(c.Failure) > 0 && len(message) > 0 && (message[0].Text == "Failed" || strings.Contains(c.Failure[0].Text, message[0].Text)) {
		return
	}
	c.Failure, c.Message = append(message, c.Failure...), len(message)
}
