package linerank

import (
	"strings"
	"sync"

	"github.com/prow-lookout/lookout/matchers/scan"
)

// A sign is something that a line shows on its own. Signs combine as bits.
type sign uint64

const (
	// Words, from the vocabulary below.
	saysError sign = 1 << iota
	saysFailed
	saysFatal
	saysUnable
	saysMissing
	saysInvalid
	saysRefused
	saysTimeout
	saysNot
	saysMust
	expectation
	warning
	passing
	tolerated
	advice
	activity
	chatter
	vague     // says that a build or a test failed, and not why
	shouted   // a word of failure in capitals
	exception // a name such as TypeError
	inName    // a word of failure that is only part of a path or an identifier

	// Formats, from the patterns below.
	errorLabel
	errorLevel
	testFailure
	location
	diagnostic
	shellError
	frame
	diff
	tally
	cleanTally
	wrapper
	exitFailed
	exitPassed
	finale
	command
	marker

	// Looks.
	red
	blank
	ruler
	heading
	indented
	chained // "what: why", as errors are wrapped
	quoting
	numbered // as "1) " opens a failed test
	terse
	long
	code

	// Place among its neighbours.
	opens  // a paragraph
	leads  // the next line is indented further
	listed // the line before starts with the same word

	numSigns = iota

	alarming = saysError | saysFailed | saysFatal | saysUnable | saysMissing | saysInvalid | saysRefused | saysTimeout |
		exception | errorLabel | errorLevel | testFailure | diagnostic | shellError
	explicit = exception | errorLabel | errorLevel | testFailure | shellError
	ends     = exitFailed | exitPassed | finale | marker
	wrappers = wrapper | exitFailed | finale
)

var signNames = [numSigns]string{
	"error", "failed", "fatal", "unable", "missing", "invalid", "refused", "timeout", "not", "must",
	"expectation", "warning", "passing", "tolerated", "advice", "activity", "chatter", "vague", "shouted", "exception", "in-name",
	"error-label", "error-level", "test-failure", "location", "diagnostic", "shell-error", "frame", "diff", "tally", "clean-tally",
	"wrapper", "exit-failed", "exit-passed", "finale", "command", "marker",
	"red", "blank", "ruler", "heading", "indented", "chained", "quoting", "numbered", "terse", "long", "code",
	"opens", "leads", "listed",
}

// vocabulary gives the sign of a word, or of two joined by "_".
var vocabulary = sync.OnceValue(func() map[string]sign {
	v := make(map[string]sign)
	for s, words := range map[sign]string{
		saysError:  "error errors err erro errored exception",
		saysFailed: "fail failed fails failure failures failing",
		saysFatal:  "fatal panic panicked abort aborted aborting segmentation segfault sigsegv crashed killed oomkilled violation traceback deadlock",
		saysUnable: "cannot can't unable couldn't could_not can_not failed_to",
		saysMissing: "not_found no_such missing undefined unknown unresolved undeclared not_exist doesn't_exist not_defined not_find not_available " +
			"not_installed not_declared no_matching not_contain not_have doesn't_have",
		saysInvalid: "invalid unexpected unexpectedly illegal unrecognized mismatch incompatible unsupported conflict malformed incorrect " +
			"inconsistent wrong bad corrupt broken unused duplicate",
		saysRefused: "denied forbidden unauthorized refused rejected unreachable unavailable exceeded insufficient exhausted busy evicted " +
			"degraded unhealthy no_space no_route too_many out_of connection_reset not_ready not_permitted not_allowed",
		saysTimeout: "timed_out o_timeout handshake_timeout gateway_timeout timeout_waiting timeout_while timeout_after timeout_expired deadline_exceeded finish_before",
		saysNot:     "not no never doesn't didn't isn't wasn't don't won't",
		saysMust:    "must should required requires",
		expectation: "expected expect expecting actual got want wanted received assert assertion asserting but",
		warning:     "warning warnings warn deprecated deprecation",
		passing:     "ok pass passed passing success successful successfully succeeded done",
		tolerated:   "retrying retry ignoring ignored skipping skipped skip optional again pending",
		advice:      "please see try help hint note information details usage rerun",
		activity: "downloading downloaded installing installed compiling building running fetching cloning checking unpacking " +
			"setting creating starting waiting using uploading gathering collecting removing deleting",
		chatter: "info debug trace",
		vague: "build_failed build_failure compilation_failed execution_failed test_failed tests_failed command_failed task_failed " +
			"job_failed step_failed not_compile failed_while errored_after errored failed_with failed_after process_exited exit_code exit_status",
	} {
		for _, word := range strings.Fields(words) {
			v[word] |= s
		}
	}
	return v
})

// formats are the ways in which widely used compilers, test runners, shells and CI systems write.
var formats = []struct {
	sign    sign
	pattern string
}{
	{errorLabel, `(?i)^\W{0,4}(?:error|fatal|panic|fail|failure|failed)\b`},
	{errorLabel, `(?:rror|ERROR|xception|atal|FATAL)(?:\[\w+\]| [A-Z]+\d+)?: \S`},
	{errorLevel, `level"?[=:] ?"?(?:error|fatal)`},
	{testFailure, `^(?:--- FAIL|FAIL:? +\S|not ok |Failure:|Failure/Error|fail \[|\[FAIL|• Failure|[✖✗✕●❌]|___+ \S+ ___|---- .* stdout)`},
	{testFailure, `(?: FAILED|\[FAIL(?:ED)?\]| FAIL|FAILED \*\*\*|<<< (?:FAILURE|ERROR)!)$`},
	{shellError, `: (?:command not found|No such file or directory|Permission denied|unbound variable|syntax error)|sh: line \d`},
	{frame, `^(?:at \S+ ?\(.*\)$|at \S+:\d+(?::\d+)?$|from \S+:\d+|File ".*", line \d|goroutine \d+ \[|created by )`},
	{frame, `^(?:Traceback \(most|stack traceback:)|\.go:\d+ \+0x|:in ` + "`" + `[^']*'$`},
	{diff, `^(?:diff --git |@@ -\d|--- [^F]|\+\+\+ [ab]/)`},
	{tally, `(?i)\b(?:\d+|one) (?:\w+ )?(?:failed|failures?|failing|errors?|problems?|offenses?)\b|(?:failures|errors|failed): +\d`},
	{cleanTally, `(?i)\b(?:0|no) (?:failed|failures|errors)\b|(?:failures|failed): +0\b`},
	{wrapper, `^(?:g?make(?:\[\d+\])?: (?:\*\*\* \[|Leaving|Target )|npm ERR!|FAIL$|FAIL\t|rake aborted|ninja: build stopped)`},
	{wrapper, `(?i)recipe for target|build fail(?:ed|ure)|command failed|compilation terminated|aborting due to|returned (?:a )?non-zero|tests? failed\.?$`},
	{wrapper, `(?i)exit(?:ed)?(?: with)? (?:status|code):? \d+\W*$|errored out|non-zero exit|returned \d+ exit status`},
	{wrapper, `wrapped (?:process|command)|Error executing test process|Some steps failed|Reporting job state|ContainerFailed|` +
		`Step \S+ failed after|Step phase \w+ failed|Logs for container|Container \S+ (?:in pod \S+ failed|exited with)`},
	{exitFailed, `^The command .*exited with [1-9]|^No output has been received|^The job exceeded|Process completed with exit code [1-9]|` +
		`wrapped process failed|^ERROR: Job failed`},
	{tolerated, `(?i)will retry|trying again|non-fatal|\(ignored\)|\|\| true`},
	{exitPassed, `^The command .*exited with 0|Step \S+ succeeded after`},
	{finale, `^Done\. Your build|^Your build has been stopped|has been terminated`},
	{command, `^(?:\$|\+{1,4}) \S`},
	{marker, `^(?:travis_(?:time|fold):|##\[(?:end)?group|section_(?:start|end):)`},
}

var formatSet = sync.OnceValue(func() *scan.Set {
	patterns := make([]string, len(formats))
	for i, f := range formats {
		patterns[i] = f.pattern
	}
	return mustCompile(patterns)
})

// A line is a kept line, read.
type line struct {
	number   int
	text     string
	message  string // the part of text that signs are read from
	focus    int
	indent   int
	template uint64
	signs    sign
	prompted bool // the CI system, rather than a script, echoes a command
}

// quotable reports whether the line could tell a reader anything on its own.
func (l *line) quotable() bool { return l.signs&(blank|ruler|frame|marker|exitPassed|finale) == 0 }

// maxMessage is how much of a line signs are read from.
const maxMessage = 500

// read fills in the line from its raw text, but for the signs of formats.
func (l *line) read(raw string) {
	text, isRed := render(raw)
	l.text = strings.ToValidUTF8(text, "\ufffd")
	l.prompted = strings.Contains(raw, "\x1b[0K$ ")
	body := l.text[stampLength(l.text):]
	l.message = strings.TrimLeft(body, " \t")
	l.indent = len(body) - len(l.message)
	l.focus = len(l.text) - len(l.message)
	if len(l.message) > maxMessage {
		l.signs |= long
		skip := max(0, firstAlarm([]byte(l.message))-maxMessage/2)
		l.focus += skip
		l.message = l.message[skip:min(skip+maxMessage, len(l.message))]
	}
	if isRed {
		l.signs |= red
	}
	l.readWords()
	l.readLooks()
}

// stampLength returns the length of the time or klog header that opens text, if one does.
func stampLength(text string) int {
	if len(text) > len("E0102 15:04:05") && strings.IndexByte("IWEF", text[0]) >= 0 && text[5] == ' ' && text[8] == ':' {
		if end := strings.Index(text, "] "); end > 0 {
			return end + len("] ")
		}
	}
	if len(text) > len("INFO[2006") && text[4] == '[' && isDigit(text[5]) { // logrus
		if end := strings.IndexByte(text, ']'); end > 0 {
			return min(end+len("] "), len(text))
		}
	}
	n := len(text) - len(strings.TrimLeft(text, "0123456789-/:.,+TZ[] "))
	if n = strings.LastIndexByte(text[:n], ' ') + 1; strings.Count(text[:n], ":") >= 2 {
		return len(strings.TrimRight(text[:n], " ")) + 1
	}
	return 0
}

func isLetter(c byte) bool { return c|0x20-'a' <= 'z'-'a' }
func isDigit(c byte) bool  { return c-'0' <= 9 }

func (l *line) readWords() {
	const longest = 24
	s, words, focused := l.message, 0, false
	var buffer [2*longest + 1]byte
	pair := buffer[:0] // the previous word and "_"
	for start := 0; start < len(s); start++ {
		if !isLetter(s[start]) {
			continue
		}
		end := start
		for end < len(s) && (isLetter(s[end]) || s[end] == '\'' && end+1 < len(s) && s[end+1] == 't') {
			end++
		}
		word := s[start:end]
		var found sign
		if len(word) <= longest {
			first := len(pair)
			for i := range len(word) {
				pair = append(pair, word[i]|0x20)
			}
			if found = vocabulary()[string(pair[first:])]; first > 0 {
				found |= vocabulary()[string(pair)]
			}
			pair = append(append(pair[:0], pair[first:]...), '_')
		}
		switch {
		case found == 0 && len(word) > len("Error") && (strings.HasSuffix(word, "Error") || strings.HasSuffix(word, "Exception")) &&
			(end == len(s) || s[end] == ':' || s[end] == ')'):
			found = exception
		case found != 0 && joined(s, start, end):
			if found &= alarming; found != 0 {
				found = inName
			}
		case found&alarming != 0 && denied(s[end:]):
			found = 0
		case focused && found&(chatter|passing) != 0 && (found&chatter != 0 || end < len(s)):
			found = 0 // as in "failed to get cluster info"
		case found&alarming != 0 && len(word) > 3 && word[1] < 'a':
			found |= shouted
		}
		if word == "found" && l.signs&saysNot != 0 { // as in "no rule found"
			found |= saysMissing
		}
		if found&alarming != 0 && !focused {
			l.focus, focused = l.focus+start, true
		}
		l.signs |= found
		words++
		start = end
	}
	switch {
	case s == "":
		l.signs |= blank
	case words == 0:
		l.signs |= ruler
	case words <= 2:
		l.signs |= terse
	}
}

// denied reports whether what follows a word of failure takes it back, as in "Degraded=False" or "errors: 0".
func denied(rest string) bool {
	value := strings.TrimLeft(strings.TrimPrefix(rest, " is"), `"\=: `)
	if len(value) == len(rest) {
		return false
	}
	value = value[:len(value)-len(strings.TrimLeftFunc(value, func(r rune) bool { return !strings.ContainsRune(` ,;"\)}`, r) }))]
	switch value {
	case "False", "false", "0", "<nil>", "nil", "null", "None", "none", "[]":
		return true
	}
	return false
}

// joined reports whether s[start:end] is part of a path, a flag or an identifier.
func joined(s string, start, end int) bool {
	return start > 0 && (s[start-1] == '/' || s[start-1] == '_' || s[start-1] == '-' || s[start-1] == '.' && start > 1 && isLetter(s[start-2])) ||
		end+1 < len(s) && strings.IndexByte("_-.", s[end]) >= 0 && isLetter(s[end+1])
}

func (l *line) readLooks() {
	s := l.message
	if s == "" {
		return
	}
	set := func(sign sign, shown bool) {
		if shown {
			l.signs |= sign
		}
	}
	if isLetter(l.text[0]) && stampLength(l.text) > 0 { // its first letter is the level
		set(errorLevel, l.text[0] == 'E' || l.text[0] == 'F')
		set(warning, l.text[0] == 'W')
		set(chatter, l.text[0] == 'I' || l.text[0] == 'D')
	}
	set(indented, l.indent > 0)
	set(heading, s[len(s)-1] == ':')
	set(code, strings.IndexByte(";{},", s[len(s)-1]) >= 0)
	set(chained, strings.Count(s, ": ") >= 2)
	set(quoting, strings.ContainsAny(s, "\"'`") || strings.Contains(s, "‘"))
	set(passing, strings.Contains(s, "✓") || strings.Contains(s, "✔"))
	digits := len(s) - len(strings.TrimLeft(s, "0123456789"))
	set(numbered, digits > 0 && digits < 4 && (s[digits:] == ")" || strings.HasPrefix(s[digits:], ") ")))
	at := locationAt(s)
	set(location, at >= 0 || strings.Contains(s, " line "))
	if at >= 0 && !strings.Contains(s[:at], " ") && l.signs&(warning|advice) == 0 {
		// Without a column or a word of failure it is more likely a test's chatter than a compiler's complaint.
		position, _, found := strings.Cut(s[at+1:], ": ")
		set(diagnostic, found && (strings.ContainsAny(position, ":,") || l.signs&(alarming|expectation) != 0))
	}
	if strings.Count(s, " ") > 3 && !strings.ContainsAny(s, ":!") && s == strings.ToUpper(s) { // the head of a table
		l.signs &^= alarming | shouted
	}
}

// locationAt returns the offset of the colon in the first "name.ext:12" or "name.ext(12,", or -1.
func locationAt(s string) int {
	for i := 2; i+1 < len(s); i++ {
		if s[i] != ':' && s[i] != '(' || !isDigit(s[i+1]) {
			continue
		}
		dot := i - 1
		for dot > 0 && isLetter(s[dot]) {
			dot--
		}
		if ext := s[dot+1 : i]; s[dot] == '.' && ext != "" && len(ext) <= 5 && ext != "com" && ext != "org" && ext != "io" && ext != "svc" {
			return i
		}
	}
	return -1
}

// markPlaces adds the signs that come of comparing a line with the next.
func (log excerpt) markPlaces() {
	firstWord := func(s string) string {
		word, _, _ := strings.Cut(s, " ")
		return word
	}
	for i := 1; i < len(log); i++ {
		previous, l := &log[i-1], &log[i]
		switch {
		case !log.adjoins(i-1, i), l.signs&blank != 0:
		case previous.signs&(blank|ruler|marker|command) != 0:
			l.signs |= opens
		case l.indent > previous.indent:
			previous.signs |= leads
		case firstWord(l.message) == firstWord(previous.message):
			l.signs |= listed
		}
	}
}

// markFormats adds the signs of formats, which are found in all lines at once.
func (log excerpt) markFormats() {
	var block []byte
	for i := range log {
		block = append(append(block, log[i].message...), '\n')
	}
	set, i, offset := formatSet(), 0, 0
	set.Candidates(block, func(start, end int, patterns []int) {
		for ; offset < start; i++ {
			offset += len(log[i].message) + 1
		}
		l := &log[i]
		for _, p := range patterns {
			if l.signs&formats[p].sign == 0 && set.Match(p, block[start:end]) {
				l.signs |= formats[p].sign
			}
		}
		if l.signs&(cleanTally|exitPassed) != 0 {
			l.signs &^= alarming | tally
		}
	})
}
