// Package finding turns text into findings: it decodes lines, quotes them as
// evidence, and gives each finding its fingerprint. Whatever it returns is
// redacted.
package finding

import (
	"sort"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/prow-lookout/lookout/internal/base/redact"
	"github.com/prow-lookout/lookout/matchers/internal/message"
	"github.com/prow-lookout/lookout/report"
)

// A Passage is decoded text and where it was read.
type Passage struct {
	File string
	// Line is where Text starts in the source.
	Line int
	// Text may hold several lines; a quote stays within one of them.
	Text string
	// Breaks lists, in order, the offsets in Text at which the source goes on
	// to its next line. A text that was folded or wrapped has some.
	Breaks []int
	// Time may be left zero: a full stamp in the quoted line is used then.
	Time time.Time
	// Before and After are the decoded lines around the passage.
	Before, After []string
}

const (
	ellipsis = "…"
	// margin is how much text on each side of a match the redactor sees, so
	// that a cut never separates a secret from the name that marks it as one.
	margin = 4096
	// leadIn is how much of a long line is kept before the part that matters.
	leadIn = 110
	// maxFull is the most characters of a quote's longer form. It must be well within the margin.
	maxFull = 2000
)

// Quote returns the line of the passage that holds Text[start:end], cut around
// that part if it is long.
func (p Passage) Quote(start, end int) report.Evidence {
	from := strings.LastIndexByte(p.Text[:start], '\n') + 1
	to := len(p.Text)
	if i := strings.IndexByte(p.Text[end:], '\n'); i >= 0 {
		to = end + i
	}
	e := report.Evidence{File: p.File, Time: p.Time, Before: redactContext(p.Before), After: p.redactedAfter()}
	if _, at := message.Header(p.Text[from:to]); !at.IsZero() {
		e.Time = at
	}
	// The line's time is left out where the evidence has it anyway, or needs the room. Its level stays.
	if n := message.TimeHeader(p.Text[from:to]); from+n <= start || (start == from && from+n < end) {
		if !e.Time.IsZero() || to-from > report.MaxQuote/2 {
			from += n
			start = max(start, from)
		}
	}
	cutBefore, cutAfter := start-from > margin, to-end > margin
	from, to = max(from, start-margin), min(to, end+margin)

	raw := p.Text[from:to]
	text, lo, hi := redact.String(raw), start-from, end-from
	if text != raw {
		lo = min(len(redact.String(raw[:lo])), len(text))
		if i := strings.Index(text, p.Text[start:min(end, start+40)]); i >= 0 {
			lo = i
		}
		hi = min(lo+end-start, len(text))
	}
	line := excerpt{text, lo, hi, cutBefore, cutAfter}
	quote, skipped := line.cut(report.MaxQuote)
	e.Text = quote
	if len(text) > report.MaxQuote {
		if full, _ := line.cut(maxFull); full != quote {
			e.Full = full
		}
	}
	// Counted back from the match, since a redaction before it moves the offsets.
	begins := max(from, start-(lo-skipped))
	e.Line = p.Line + sort.SearchInts(p.Breaks, begins+1)
	return e
}

// Slice returns the part of the passage that is Text[from:to].
func (p Passage) Slice(from, to int) Passage {
	passed := sort.SearchInts(p.Breaks, from+1)
	part := Passage{File: p.File, Line: p.Line + passed, Text: p.Text[from:to], Time: p.Time}
	for _, at := range p.Breaks[passed:] {
		if at < to {
			part.Breaks = append(part.Breaks, at-from)
		}
	}
	return part
}

// Join returns consecutive lines of one file as one line, to be quoted together.
func Join(lines []Passage) Passage {
	joined := JoinLines(lines)
	// A credential that is wrapped can be known only while the line breaks are there.
	if len(lines) > 1 {
		if safe := redact.String(joined.Text); safe != joined.Text {
			joined.Text, joined.Breaks = safe, nil
		}
	}
	joined.Text = strings.ReplaceAll(joined.Text, "\n", " ")
	return joined
}

// JoinLines returns consecutive lines of one file as one passage of several lines.
func JoinLines(lines []Passage) Passage {
	first, last := lines[0], lines[len(lines)-1]
	joined := Passage{File: first.File, Line: first.Line, Time: first.Time, Before: first.Before, After: last.After}
	var text strings.Builder
	for i, l := range lines {
		if i > 0 {
			text.WriteByte('\n')
		}
		for joined.Line+len(joined.Breaks) < l.Line {
			joined.Breaks = append(joined.Breaks, text.Len())
		}
		for _, at := range l.Breaks {
			joined.Breaks = append(joined.Breaks, text.Len()+at)
		}
		text.WriteString(l.Text)
	}
	joined.Text = text.String()
	return joined
}

// InContext returns lines[i] with the lines around it.
func InContext(lines []Passage, i int) Passage {
	p := lines[i]
	for _, l := range lines[max(0, i-contextLines):i] {
		p.Before = append(p.Before, l.Text)
	}
	for _, l := range lines[i+1 : min(len(lines), i+1+contextLines)] {
		p.After = append(p.After, l.Text)
	}
	return p
}

// Whole quotes the first line of the passage from its start.
func (p Passage) Whole() report.Evidence {
	start := len(p.Text) - len(strings.TrimLeft(p.Text, " \t\n"))
	line, _, _ := strings.Cut(p.Text[start:], "\n")
	return p.Quote(start, start+len(line))
}

// From returns the passage from an offset on, with the same lines around it.
func (p Passage) From(offset int) Passage {
	rest := p.Slice(offset, len(p.Text))
	rest.Before, rest.After = p.Before, p.After
	return rest
}

// Part returns the last place in the passage that holds text, which must be there.
func (p Passage) Part(text string) Passage {
	from := strings.LastIndex(p.Text, text)
	return p.Slice(from, from+len(text))
}

// Split returns the lines of a passage that had escaped newlines, without the blank ones.
func (p Passage) Split() []Passage {
	if !strings.Contains(p.Text, "\n") {
		return []Passage{p}
	}
	var lines []Passage
	at := 0
	for line := range strings.SplitSeq(p.Text, "\n") {
		if strings.TrimSpace(line) != "" {
			lines = append(lines, p.Slice(at, at+len(line)))
		}
		at += len(line) + 1
	}
	return lines
}

// An excerpt is a redacted line, of which text[lo:hi] matters most.
type excerpt struct {
	text   string
	lo, hi int
	// cutBefore and cutAfter say that the line goes on beyond text.
	cutBefore, cutAfter bool
}

// cut returns at most limit characters around the part that matters, with runs
// of blanks as one, and how many bytes it left out at the start.
func (x excerpt) cut(limit int) (quote string, skipped int) {
	text, lo, hi := x.text, x.lo, x.hi
	if quote = oneLine(text); x.cutBefore || utf8.RuneCountInString(quote) > limit {
		// A short tail leaves more room for what comes before, a long match less.
		room := limit - 2
		lead := min(max(leadIn, room-len(oneLine(text[lo:]))), max(0, room-len(oneLine(text[lo:hi]))))
		if skipped = max(0, lo-lead); skipped > 0 {
			if i := strings.IndexByte(text[skipped-1:lo], ' '); i >= 0 {
				skipped += i
			}
		}
		if quote = oneLine(text[skipped:]); skipped > 0 || x.cutBefore {
			quote = ellipsis + quote
		}
	}
	if x.cutAfter {
		quote += ellipsis
	}
	skipped += len(text[skipped:]) - len(strings.TrimLeft(text[skipped:], " \t"))
	return Shorten(quote, limit), skipped
}

func oneLine(s string) string {
	return strings.Join(strings.Fields(strings.ToValidUTF8(s, "")), " ")
}

// Shorten cuts s to at most limit characters, at a blank if one is near, and marks the cut.
func Shorten(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	runes := []rune(s[:min(len(s), (limit+1)*utf8.UTFMax)])
	if len(runes) <= limit {
		return s
	}
	kept := string(runes[:limit-1])
	if i := strings.LastIndexByte(kept, ' '); i > 0 && i > len(kept)-15 {
		kept = kept[:i]
	}
	return kept + ellipsis
}

// Redacted returns text redacted, on one line and at most limit characters long.
func Redacted(text string, limit int) string {
	return Shorten(oneLine(redact.String(text[:min(len(text), limit+margin)])), limit)
}

// redactedAfter is redactContext for the lines after a passage, which may hold the rest of a
// credential that starts in it.
func (p Passage) redactedAfter() []string {
	if len(p.After) == 0 {
		return nil
	}
	return redactContext(append([]string{p.Text[max(0, len(p.Text)-margin):]}, p.After...))[1:]
}

// redactContext redacts lines of context together, so that a key that spans them is seen as one,
// and masks their values.
func redactContext(lines []string) []string {
	if len(lines) == 0 {
		return nil
	}
	flat := make([]string, len(lines))
	for i, line := range lines {
		flat[i] = strings.ReplaceAll(line[:min(len(line), margin)], "\n", " ")
	}
	flat = redact.ContextLines(flat)
	for i, line := range flat {
		flat[i] = Shorten(strings.ToValidUTF8(line, ""), report.MaxQuote)
	}
	return flat
}
