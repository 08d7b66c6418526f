package testcase

import (
	"regexp"
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/report"
	"github.com/prow-lookout/lookout/signatures"
)

// An assertion is the part of a failure's lines that says what went wrong.
type assertion struct {
	// first and last bound it; gist is the first line in it that is no mere preamble.
	first, gist, last int
	// message is its text from gist on, for a title and a fingerprint.
	message finding.Passage
	// logged says that it was picked from a test's whole log.
	logged bool
}

var (
	// opening matches what Ginkgo and package testing put before a message.
	opening = regexp.MustCompile(`^\s*(?:fail \[[^\]]*\]:|\[FAIL(?:ED)?\]|[\w-]+\.go:\d+:|<[^>]*\| 0x[0-9a-f]+>:|<[\w.*\[\]]+(?: \| len:[^>]*)?>:|Error:|Messages:)?\s*`)
	// preamble matches a line that only announces the message.
	preamble = regexp.MustCompile(`^(?:|[{}\[\]]|Failed|Expected|Unexpected error:?|Expected success, but got an error:|Received unexpected error:|` +
		`(?:Timed out|Failed) after [\d.]+s\.|The function passed to Eventually (?:returned the following error|failed at \S+ with):|` +
		`Error Trace:.*|Std(?:Out|Err)>|\d+ events happened too frequently|\d+ [\w -]+:|Found the following .*:|Test Panicked)$`)
	// dump matches where Gomega starts to print the error's fields again.
	dump = regexp.MustCompile(`^\s*(?:\{|occurred|In \[\w+\] at: .*|Full Stack Trace)\s*$`)

	testingLine = regexp.MustCompile(`^\s*[\w-]+\.go:\d+: `)
	testingRun  = regexp.MustCompile(`^\s*(?:=== (?:RUN|PAUSE|CONT|NAME)|--- FAIL)`)
	failing     = regexp.MustCompile(`(?i)\b(?:fail(?:ed|ure)?|errors?|unexpected|expected|want(?:ed)?|got|timed out|timeout|panic|invalid|incorrect|mismatch|unable|cannot|could not|never|missing)\b`)
	succeeded   = regexp.MustCompile(`(?i)successfully|retrying|will retry|ignoring`)
)

// assertionLines is how many lines after its gist an assertion has at most.
const assertionLines = 8

func findAssertion(c *signatures.Catalogue, lines []finding.Passage) assertion {
	var a assertion
	if a.logged = slices.ContainsFunc(lines[:min(len(lines), 3)], func(p finding.Passage) bool {
		return testingRun.MatchString(p.Text) || testingLine.MatchString(p.Text)
	}); a.logged {
		a.first = fatalEntry(lines)
	}
	a.gist = a.first
	for i := a.first; i < min(len(lines), a.first+assertionLines); i++ {
		if !announces(c, lines[i].Text) {
			a.gist = i
			break
		}
	}
	for a.last = a.gist; a.last+1 < min(len(lines), a.gist+assertionLines); a.last++ {
		if next := lines[a.last+1].Text; dump.MatchString(next) || a.logged && (testingLine.MatchString(next) || testingRun.MatchString(next)) {
			break
		}
	}
	// A short gist, or one that ends in a colon, goes on in the next lines.
	end := a.gist + 1
	for size := len(body(lines[a.gist].Text)); end <= a.last && (size < 30 || strings.HasSuffix(strings.TrimSpace(lines[end-1].Text), ":")); end++ {
		size += len(body(lines[end].Text))
	}
	a.message = finding.Join(lines[a.gist:end])
	a.message = a.message.Slice(len(opening.FindString(a.message.Text)), len(a.message.Text))
	return a
}

func body(line string) string { return strings.TrimSpace(line[len(opening.FindString(line)):]) }

func announces(c *signatures.Catalogue, line string) bool {
	hits := c.Match(line)
	best, ok := finding.Best(c, hits)
	return preamble.MatchString(body(line)) || ok && best.Signature.Role == signatures.Wrapper || !ok && len(hits) > 0 && hits[0].End-hits[0].Start == len(line)
}

// fatalEntry returns the line of a Go test's log at which it failed. The log
// does not mark it. An entry of several lines is an assertion library's; failing
// that, the last run of entries that speak of failure starts with the cause.
func fatalEntry(lines []finding.Passage) int {
	found, inRun := -1, false
	for i, p := range lines {
		if strings.HasPrefix(p.Text, "panic: ") {
			return i
		}
		if !testingLine.MatchString(p.Text) {
			continue
		}
		if body(p.Text) == "" && i+1 < len(lines) && !testingLine.MatchString(lines[i+1].Text) {
			return i
		}
		bad := failing.MatchString(p.Text) && !succeeded.MatchString(p.Text)
		if bad && !inRun {
			found = i
		}
		inRun = bad
	}
	if found < 0 {
		found = max(0, slices.IndexFunc(lines, func(p finding.Passage) bool { return !testingRun.MatchString(p.Text) }))
	}
	return found
}

// longPreamble is the length at which a preamble is left out of the first quote.
const longPreamble = 170

// quotes returns the assertion, and then what else in the lines speaks of failure.
func (a assertion) quotes(lines []finding.Passage) []report.Evidence {
	first := a.first
	if a.gist > first && len(finding.Join(lines[first:a.gist]).Text) > longPreamble {
		first = a.gist
	}
	last, size := first, len(lines[first].Text)
	for last < a.last && (last < a.gist || size+len(lines[last+1].Text) < report.MaxQuote) {
		last++
		size += len(lines[last].Text)
	}
	whole := finding.Join(lines[first : last+1])
	whole.Before, whole.After = finding.InContext(lines, first).Before, finding.InContext(lines, last).After
	quotes := []report.Evidence{whole.Whole()}
	if n := len(whole.Text); n > report.MaxQuote+longPreamble/2 {
		// The deepest of a chain of wrapped errors is at its end.
		quotes = append(quotes, whole.Quote(n-1, n))
	}
	for i := last + 1; i < min(len(lines), last+reach) && len(quotes) < 3; i++ {
		if text := lines[i].Text; failing.MatchString(text) && !preamble.MatchString(body(text)) && !aside.MatchString(text) {
			if q := finding.InContext(lines, i).Whole(); !slices.ContainsFunc(quotes, func(e report.Evidence) bool { return finding.Repeats(e.Text, q.Text) }) {
				quotes = append(quotes, q)
			}
		}
	}
	return quotes
}

// aside matches the lines of a message that add nothing to it.
var aside = regexp.MustCompile(`tests failed during this blip|\(exception: |^\s*(?:msg|s|err|cause|Err\w*|Message): ["<]|^\s*<\*|Ginkgo exit error|unwelcome but acceptable|^\s*--- FAIL`)
