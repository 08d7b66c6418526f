package finding

import (
	"bytes"
	"html"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// colour matches terminal escapes, also where a JUnit writer replaced the
// escape character because XML cannot hold it.
var colour = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]|\x1b[()][A-Z]|(?:\x{FFFD}|\\u001[bB]|\\x1[bB]|\\033)\[[0-9;]*[mK]`)

// entity matches what XML and HTML writers escape. Other names are left alone,
// since html.UnescapeString would turn a URL's "&copy=1" into "©=1".
var entity = regexp.MustCompile(`&(?:#[0-9]{1,7}|#x[0-9A-Fa-f]{1,6}|quot|apos|amp|lt|gt);`)

var doubledApostrophe = regexp.MustCompile(`[a-z]''[a-z]`)

var smartQuotes = strings.NewReplacer("“", `"`, "”", `"`, "„", `"`, "‘", "'", "’", "'", "\u00a0", " ", "\u200b", "", "\ufeff", "")

// Decode returns a raw line as its author wrote it: without colours, and with
// backslash escapes of any depth, XML entities and smart quotes undone. An
// escaped newline becomes a real one.
func Decode(raw []byte) string {
	raw = bytes.TrimRight(raw, "\r\n")
	raw = raw[bytes.LastIndexByte(raw, '\r')+1:] // what a progress bar left on the screen
	s := strings.ToValidUTF8(string(raw), "\uFFFD")
	if strings.Contains(s, "&") {
		s = entity.ReplaceAllStringFunc(s, html.UnescapeString)
	}
	if strings.Contains(s, "\x1b") || strings.Contains(s, "\uFFFD[") || strings.Contains(s, `\`) && strings.Contains(s, "m") && strings.Contains(s, "b[") {
		s = colour.ReplaceAllString(s, "")
	}
	if strings.Contains(s, `\`) {
		s = unescape(s)
	}
	if strings.IndexByte(s, 0xe2) >= 0 || strings.IndexByte(s, 0xc2) >= 0 || strings.IndexByte(s, 0xef) >= 0 {
		s = smartQuotes.Replace(s)
	}
	if strings.Contains(s, "''") && doubledApostrophe.MatchString(s) {
		s = strings.ReplaceAll(s, "''", "'") // a single-quoted YAML scalar
	}
	return s
}

var windowsPath = regexp.MustCompile(`\b[A-Z]:\\+[A-Za-z]{2}`)

func unescape(s string) string {
	paths := strings.Contains(s, `:\`) && windowsPath.MatchString(s)
	var out strings.Builder
	for {
		i := strings.IndexByte(s, '\\')
		if i < 0 {
			return out.String() + s
		}
		out.WriteString(s[:i])
		s = strings.TrimLeft(s[i:], `\`)
		switch {
		case s == "":
			out.WriteByte('\\')
		case s[0] == '"' || s[0] == '\'' || s[0] == '/':
		case paths:
			out.WriteByte('\\')
		case s[0] == 'n':
			out.WriteByte('\n')
			s = s[1:]
		case s[0] == 't' || strings.HasPrefix(s, `r\`):
			out.WriteByte(' ')
			s = s[1:]
		default:
			r, err := strconv.ParseUint(s[1:min(5, len(s))], 16, 16)
			if s[0] != 'u' || len(s) < 5 || err != nil {
				out.WriteByte('\\')
				continue
			}
			out.WriteRune(rune(r))
			s = s[5:]
		}
	}
}

const (
	clock     = `\d\d:\d\d:\d\d(?:[.,]\d+)?`
	isoStamp  = `\d{4}[-/]\d\d[-/]\d\d[T ]` + clock + `(?:Z|[+-]\d\d:?\d\d)?`
	monthDay  = `(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec) +\d\d? `
	logHeader = `^(?:\s+` +
		`|\[?` + isoStamp + `\]?:?(?: -)?(?: |$)` +
		`|(?:INFO|WARN|ERRO|FATA|DEBU)\[[^\]]*\]` +
		`|[IWEF]\d{4} ` + clock + `(?: +\d+ \S+:\d+\])?` +
		`|` + monthDay + clock + `(?: \S+ [\w.@-]+(?:\[\d+\])?:|: INFO:|:)` +
		`|time="[^"]*"|level=\w+ msg=` +
		`)+`
)

var (
	header = regexp.MustCompile(logHeader)
	stamp  = regexp.MustCompile(`\d{4}-\d\d-\d\dT` + clock + `(?:Z|[+-]\d\d:\d\d)`)
)

// headerBytes is more than any logger's header takes.
const headerBytes = 300

// Header returns the length of the time, level and source that a logger put
// before the message in line, and the time if it is stated in full.
func Header(line string) (int, time.Time) {
	head := header.FindString(line[:min(len(line), headerBytes)])
	at, _ := time.Parse(time.RFC3339Nano, stamp.FindString(head)) // zero without a stamp
	return len(head), at.UTC()
}

// Message returns a line without its logger's header.
func Message(line string) string {
	n, _ := Header(line)
	return strings.TrimSpace(line[n:])
}
