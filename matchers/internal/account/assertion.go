package account

import (
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/internal/base/redact"
	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/matchers/internal/message"
	"github.com/prow-lookout/lookout/matchers/internal/re"
	"github.com/prow-lookout/lookout/report"
)

// An Assertion is a failure's message without what assertion libraries put around it.
type Assertion struct {
	// Reason is the text that says what went wrong, on one line.
	Reason finding.Passage
	// Quote is Reason with as much of the message around it as a quote has room for.
	Quote finding.Passage
	// Rest holds the other lines of the message that say anything.
	Rest []finding.Passage
}

var (
	// opening matches what test runners and Gomega put before the text of a line.
	opening = re.New(`^(?:\s+|(?:fail \[[^\]]*\]:|` + ginkgoState + `|(?:##\[error\]\s*)?[\w-]+\.go:\d+:(?:\s|$)` +
		`|` + message.Month + ` +\d+ [\d:.]+:\s` +
		`|<(?:<-chan )?[^<>]*>:|Error:\s|Messages:|E\s|#\s))+`)
	// preamble matches a line that only announces the reason, or says where it arose.
	preamble = re.New(`^(?:|[{}\[\]],?|Failed|Expected|Unexpected error:?|Expected success, but got an error:|occurred` +
		`|(?:Expected error|Received unexpected error):|not to have occurred|to be nil|(?:Timed out|Failed) after [\d.]+s\.` +
		`|The function passed to \w+ (?:returned the following error|failed at \S+ with):|Error Trace:.*|Test:\s.*|Diff:` +
		`|Std(?:Out|Err)>|(?:Command )?std(?:out|err):|Test Panicked|In \[[\w ()]+\] at: .*|\S+\.go:\d+|Ginkgo exit error.*` +
		`|Gomega truncated this representation .*|Consider having the object provide .*` +
		`|or adjust the parameters in Gomega's .*|Learn more here: \S+/gomega/\S*` +
		`|\(in test file .*|thread '.*' panicked at \S+:` +
		`|\|(?: [^|]* \|){3,}.*|=== ERROR)$`) // Chainsaw's row for the step, and its heading
	// endOfMessage matches the start of a stack, and what else follows a message.
	endOfMessage = re.New(`^\s*(?:Full Stack Trace|goroutine \d+ \[` +
		`|There were additional failures|at \S.*:\d+\)?$|stack traceback)`)
	// heading matches a line that counts the findings that are listed after it.
	heading = re.New(`^\d+ (?:\(out of \d+\) )?[\w -]+:$`)
)

// reasonLines bounds the lines that are joined to one reason.
const reasonLines = 6

// Unwrap returns the assertion in a message, which has at least one line.
func Unwrap(lines []finding.Passage) Assertion {
	if end := indexMatching(lines, endOfMessage); end > 0 {
		lines = lines[:end]
	}
	content := contentLines(lines)
	if len(content) == 0 {
		whole := finding.Join(maskValues(lines[:min(len(lines), reasonLines)]))
		return Assertion{Reason: withoutOpening(whole), Quote: whole}
	}
	at := chooseReason(lines, content)
	first := content[at]
	last := first
	for last+1 < len(lines) && last-first+1 < reasonLines && slices.Contains(content, last+1) &&
		needsNextLine(lines[first:last+1]) {
		last++
	}
	a := Assertion{Reason: withoutOpening(finding.Join(lines[first : last+1])), Quote: quoteAround(lines, first, last)}
	// A comparison reads as a sentence from its first word.
	if from := first - 1; from >= 0 && bodyOf(lines[from]) == "Expected" && !strings.Contains(lines[first].Text, "0x") {
		a.Reason = withoutOpening(finding.Join(lines[from : last+1]))
	}
	for _, i := range content {
		if i < first || i > last {
			a.Rest = append(a.Rest, lines[i])
		}
	}
	return a
}

func bodyOf(line finding.Passage) string {
	return strings.TrimSpace(line.Text[len(opening.FindString(line.Text)):])
}

// mayShowSecret reports whether lines[i] is a traced command or part of a pod's
// env, whose values may be credentials that no rule knows.
func mayShowSecret(lines []finding.Passage, i int) bool {
	body := bodyOf(lines[i])
	if redact.IsEnvEntry(body) {
		return strings.Contains(body, "name") || (i > 0 && redact.IsEnvEntry(bodyOf(lines[i-1])))
	}
	// After a diff's removed line, "+ " starts an added line instead.
	isRemoved := func(line finding.Passage) bool { return strings.HasPrefix(bodyOf(line), "- ") }
	return redact.IsTrace(body) && !slices.ContainsFunc(lines[:i], isRemoved)
}

func anyMayShowSecret(lines []finding.Passage) bool {
	for i := range lines {
		if mayShowSecret(lines, i) {
			return true
		}
	}
	return false
}

func maskValues(lines []finding.Passage) []finding.Passage {
	masked := slices.Clone(lines)
	for i, line := range lines {
		if mayShowSecret(lines, i) {
			masked[i] = finding.Passage{File: line.File, Line: line.Line, Text: redact.ContextLines([]string{bodyOf(line)})[0]}
		}
	}
	return masked
}

func withoutOpening(line finding.Passage) finding.Passage {
	return line.From(len(opening.FindString(line.Text)))
}

// contentLines returns the indexes of the lines that are not preambles, traced commands or part of a dumped value.
func contentLines(lines []finding.Passage) []int {
	var content []int
	for i := 0; i < len(lines); i++ {
		body := bodyOf(lines[i])
		if body == "{" || body == "[" {
			i = endOfDump(lines, i)
		} else if !preamble.MatchString(body) && !mayShowSecret(lines, i) {
			content = append(content, i)
		}
	}
	if len(content) > 0 {
		return content
	}
	// An older Gomega prints an error only as its fields.
	for i, line := range lines {
		if dumpedMessage.MatchString(line.Text) {
			return []int{i}
		}
	}
	return nil
}

var dumpedMessage = re.New(`^\s*(?:Message|msg|s): "[^"]`)

// endOfDump returns the index of the line that closes the value which lines[i] opens.
func endOfDump(lines []finding.Passage, i int) int {
	indent := indentOf(lines[i].Text)
	for i++; i < len(lines); i++ {
		if text := lines[i].Text; strings.TrimSpace(text) != "" && indentOf(text) <= indent {
			if strings.IndexByte("}]", text[indentOf(text)]) < 0 {
				return i - 1
			}
			break
		}
	}
	return i
}

// chooseReason returns the index in content of the most specific line. That is
// the first, unless it only leads up to one that names an error.
func chooseReason(lines []finding.Passage, content []int) int {
	const reach = 12
	if len(content) == 1 {
		return 0
	}
	body := func(i int) string { return bodyOf(lines[content[i]]) }
	isSpecific := func(i int) bool { return message.Parse(body(i)).IsSpecific() }
	// A description may come before an error that Gomega has unwrapped.
	if strings.Contains(lines[content[1]-1].Text, "| 0x") && isSpecific(1) {
		return 1
	}
	if isSpecific(0) && !leadsUpToReason(body(0)) {
		return 0
	}
	isList := heading.MatchString(body(0))
	for i := 1; i < min(len(content), reach) && !IsExpected(body(i-1)); i++ {
		namesError := isSpecific(i) && !IsCommand(body(i)) && (isList || message.SaysFailure(body(i)))
		endsComparison := strings.HasPrefix(body(i), "to ") && content[i] > content[i-1]+1
		if namesError || endsComparison {
			return i
		}
	}
	return 0
}

// leadsUpToReason reports whether the first line of a message only introduces the lines after it.
func leadsUpToReason(text string) bool {
	parsed := message.Parse(text)
	introducesOutput := strings.HasSuffix(text, ":") && len(parsed) > 0 && IsCommandLine(text)
	return introducesOutput || heading.MatchString(text) || parsed.LacksReason()
}

// IsCommandLine reports whether a message quotes the command that failed.
func IsCommandLine(text string) bool {
	return strings.Contains(text, " --") || strings.Contains(text, "rror running ")
}

// needsNextLine reports whether a reason needs the next line: it says too little, or announces more.
func needsNextLine(reason []finding.Passage) bool {
	last := bodyOf(reason[len(reason)-1])
	said := message.Parse(withoutOpening(finding.Join(reason)).Text)
	isBareMatcher := strings.HasPrefix(last, "to ") && len(last) < len("to contain substring.")
	return strings.HasSuffix(last, ":") || !said.IsSpecific() || isBareMatcher
}

// quoteAround returns lines[first:last+1] with the lines around them that fit in a quote.
func quoteAround(lines []finding.Passage, first, last int) finding.Passage {
	size := func(from, to int) int {
		return len(strings.Join(strings.Fields(finding.Join(lines[from:to+1]).Text), " "))
	}
	if first < 2*reasonLines && size(0, last) <= report.MaxQuote && !anyMayShowSecret(lines[:first]) {
		first = 0
	}
	for last+1 < len(lines) && size(first, last+1) <= report.MaxQuote {
		next := bodyOf(lines[last+1])
		if next == "{" || next == "[" || next == "occurred" || strings.HasPrefix(next, "Ginkgo exit") ||
			mayShowSecret(lines, last+1) {
			break
		}
		last++
	}
	quote := finding.Join(lines[first : last+1])
	quote.Before, quote.After = finding.InContext(lines, first).Before, finding.InContext(lines, last).After
	return quote
}
