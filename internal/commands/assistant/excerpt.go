package assistant

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/internal/base/redact"
	"github.com/prow-lookout/lookout/internal/output/render"
	"github.com/prow-lookout/lookout/matchers"
	"github.com/prow-lookout/lookout/matchers/scan"
	"github.com/prow-lookout/lookout/report"
)

const (
	maxLineNumber = math.MaxInt32
	// redactorLines is how many more lines are read on each side than are shown, so that the
	// redactor sees the start and the end of a credential that spans lines, such as a private key.
	redactorLines = 60
	// How many bytes are read of the line that was asked for, and of each other line.
	askedLineBytes, otherLineBytes = 4 << 20, 8 << 10
	// leadIn is how many characters of a long line are shown before the quote.
	leadIn = 100
)

// An excerpt is the lines of a file around one of them.
type excerpt struct {
	line, around int

	// raw holds the lines from firstLine on, as they are in the file.
	raw [][]byte
	// lastLine is the number of the last line that was read.
	lastLine int
}

func (e *excerpt) firstLine() int { return max(1, e.line-e.around-redactorLines) }

var errEnough = errors.New("the excerpt is complete")

// read keeps the lines that the excerpt needs. It reports whether it stopped before the end of r.
func (e *excerpt) read(r io.Reader) (stopped bool) {
	_, err := scan.Blocks(r, otherLineBytes, func(block []byte, number int) error {
		for piece := range bytes.Lines(block) {
			if number-e.line > e.around+redactorLines {
				return errEnough
			}
			e.keep(number, piece)
			number++
		}
		return nil
	})
	return errors.Is(err, errEnough)
}

// keep adds a line, or the next piece of a very long one.
func (e *excerpt) keep(number int, piece []byte) {
	e.lastLine = number
	i := number - e.firstLine()
	if i < 0 {
		return
	}
	if i == len(e.raw) {
		e.raw = append(e.raw, nil)
	}
	room := otherLineBytes - len(e.raw[i])
	if number == e.line {
		room = askedLineBytes - len(e.raw[i])
	}
	e.raw[i] = append(e.raw[i], piece[:min(len(piece), room)]...)
}

// A row is a line as it is shown. A line with escaped newlines in it has several rows.
type row struct {
	line int
	text string
}

// rows returns the excerpt decoded, redacted and masked, as the lines around a quote are in a report.
func (e *excerpt) rows() []row {
	var (
		numbers []int
		texts   []string
	)
	for i, raw := range e.raw {
		for text := range strings.SplitSeq(matchers.Decode(raw), "\n") {
			numbers = append(numbers, e.firstLine()+i)
			texts = append(texts, render.WithoutEscapes(text))
		}
	}
	var rows []row
	for i, text := range redact.ContextLines(texts) {
		// Only the line that was asked for is read far enough to be shown in several rows.
		if continues := i > 0 && numbers[i] == numbers[i-1]; continues && numbers[i] != e.line {
			rows[len(rows)-1].text += ` \n ` + text
		} else {
			rows = append(rows, row{numbers[i], text})
		}
	}
	return rows
}

// text returns the numbered rows around the quote, or around the line's start if the line does not hold it.
func (e *excerpt) text(quote string) string {
	rows := e.rows()
	centre, quote := e.find(rows, quote)
	var note string
	if centre < 0 {
		centre = slices.IndexFunc(rows, func(r row) bool { return r.line == e.line })
		// A quote may join several short lines, which are then all in view.
		if len(e.raw[e.line-e.firstLine()]) > report.MaxQuote {
			note = fmt.Sprintf("The quote was not found in line %d, so the line's start is shown.\n", e.line)
		}
	}
	rows[centre].text = startNear(rows[centre].text, quote)
	for around := e.around; ; around-- {
		text := note + window(rows, centre, around)
		if around < e.around {
			text += fmt.Sprintf("Only %s on each side fit; the others are left out for length.\n", render.Count(around, "line"))
		}
		if len(text) <= maxAnswer {
			return text
		}
	}
}

// find returns the row of the asked line that holds the most of a quote's start, and that start.
// A quote may join several rows. The index is -1 if no row has even the first two words.
func (e *excerpt) find(rows []row, quote string) (index int, start string) {
	words := strings.Fields(strings.Trim(render.Clip(render.Clean(quote), report.MaxQuote), "…"))
	index = -1
	wanted := min(len(words), 2)
	for i, r := range rows {
		if r.line != e.line {
			continue
		}
		text := render.Clean(r.text)
		for ; wanted <= len(words) && strings.Contains(text, strings.Join(words[:wanted], " ")); wanted++ {
			index, start = i, strings.Join(words[:wanted], " ")
		}
	}
	return index, start
}

// startNear drops the start of a long text if the quote would otherwise be cut off.
func startNear(text, quote string) string {
	before, after, _ := strings.Cut(render.Clean(text), quote)
	lead := []rune(before)
	if len(lead) <= leadIn || len(text) <= report.MaxQuote {
		return text
	}
	return "…" + string(lead[len(lead)-leadIn:]) + quote + after
}

// window writes the rows on each side of rows[centre], and marks that one.
func window(rows []row, centre, around int) string {
	var b strings.Builder
	from, to := max(0, centre-around), min(len(rows), centre+around+1)
	for i := from; i < to; i++ {
		mark := " "
		if i == centre {
			mark = ">"
		}
		fmt.Fprintf(&b, "%s %d: %s\n", mark, rows[i].line, render.Clip(rows[i].text, report.MaxQuote))
	}
	startsMidLine := from > 0 && rows[from-1].line == rows[from].line
	endsMidLine := to < len(rows) && rows[to].line == rows[to-1].line
	switch {
	case startsMidLine || endsMidLine:
		fmt.Fprintf(&b, "Line %d holds more text than this. Give a quote to see another part of it.\n", rows[centre].line)
	case to == len(rows):
		b.WriteString("The file ends here.\n")
	}
	return b.String()
}
