package cluster

import (
	"regexp"
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/matchers/internal/object"
	"github.com/prow-lookout/lookout/matchers/internal/timeline"
	"github.com/prow-lookout/lookout/signatures"
)

// A clue is a signature's hit in something that the cluster said.
type clue struct {
	signatures.Hit
	passage finding.Passage
	// direct says that the failing thing gives this as its own reason.
	direct bool
	// namespace is that of the log that it was found in.
	namespace string
}

func (c *clue) isCause() bool { return c != nil && c.Signature.Role == signatures.Cause }

// isSpecific reports whether c is a cause that nothing else is likely to have brought about.
func (c *clue) isSpecific() bool {
	return c.isCause() && !c.Signature.Transient && !c.Signature.Generic
}

// passage undoes the escapes that messages gain as they quote one another.
func passage(t object.Text) finding.Passage {
	p := finding.Passage{File: t.File, Line: t.Line}
	var text strings.Builder
	from := 0
	for _, to := range append(slices.Clone(t.Breaks), len(t.S)) {
		to = min(to, len(t.S))
		for line := range strings.Lines(t.S[from:to]) {
			text.WriteString(finding.Decode([]byte(line)))
			if strings.HasSuffix(line, "\n") {
				text.WriteByte('\n')
			}
		}
		from, p.Breaks = to, append(p.Breaks, text.Len())
	}
	p.Text, p.Breaks = text.String(), p.Breaks[:len(t.Breaks)]
	return p
}

// clues returns the hits in t, without noise and what t quotes as over.
func (j *judge) clues(t object.Text) []*clue {
	if t.S == "" {
		return nil
	}
	p := passage(t)
	var found []*clue
	// A message is the same wherever it is recorded, so no file is in scope.
	for _, h := range finding.Applying(j.catalogue.Match(p.Text), signatures.Scope{}) {
		if h.Signature.Role != signatures.Noise && !isPast(p.Text, h.Start) {
			found = append(found, &clue{Hit: h, passage: p, direct: true})
		}
	}
	return found
}

// best returns the clue that says most, or nil.
func (j *judge) best(clues []*clue) *clue {
	hits := make([]signatures.Hit, len(clues))
	for i, c := range clues {
		hits[i] = c.Hit
	}
	h, ok := finding.Best(j.catalogue, hits)
	if !ok {
		return nil
	}
	return clues[slices.IndexFunc(clues, func(c *clue) bool { return c.Signature == h.Signature && c.Start == h.Start })]
}

func (j *judge) explains(cause, effect *clue) bool {
	return cause != nil && effect != nil && cause.Signature != effect.Signature && j.catalogue.Explains(cause.Signature.ID, effect.Signature.ID)
}

var changedFrom = regexp.MustCompile(`(?s)\bchanged\s+from\s+\\*".*?(?:"\s+to\s+\\*"|$)`)

// pastHalves returns the bounds of each X in `changed from "X" to "Y"`, which says that X is over.
func pastHalves(s string) [][]int {
	if !strings.Contains(s, "changed") {
		return nil
	}
	return changedFrom.FindAllStringIndex(s, -1)
}

func isPast(s string, offset int) bool {
	return slices.ContainsFunc(pastHalves(s), func(half []int) bool { return half[0] < offset && offset < half[1] })
}

var (
	fatalLine = regexp.MustCompile(`(?:^|Z )F\d{4} |panic:|\b(?i:fatal)\b`)
	errorLine = regexp.MustCompile(`(?:^|Z )E\d{4} |\b(?i:error|failed|unable|cannot)\b`)
	// controllerPrefix starts each line of a condition that several controllers share.
	controllerPrefix = regexp.MustCompile(`^(\w+?)(?:Degraded|Available|Progressing): *`)
)

// tellingLine returns the line of a condition's message that its reason points at.
func tellingLine(message object.Text, reason string) object.Text {
	lines := message.Lines()
	if len(lines) == 0 {
		return message
	}
	i := max(0, slices.IndexFunc(lines, func(line object.Text) bool {
		m := controllerPrefix.FindStringSubmatch(line.S)
		return m != nil && strings.Contains(reason, m[1]+"_")
	}))
	if strings.HasSuffix(lines[i].S, ":") && i+1 < len(lines) {
		return lastWords(lines[i+1:]) // it introduces the end of a log
	}
	return lines[i]
}

// lastWords returns the line of a log's end that is likeliest to say why it ended.
func lastWords(lines []object.Text) object.Text {
	for _, re := range []*regexp.Regexp{fatalLine, errorLine} {
		for _, line := range slices.Backward(lines) {
			if re.MatchString(controllerPrefix.ReplaceAllString(line.S, "")) {
				return line
			}
		}
	}
	if len(lines) == 0 {
		return object.Text{}
	}
	return lines[len(lines)-1]
}

// mentions reports whether text holds name, or a pod named after it. A node may be named without its domain.
func mentions(text, name string) bool {
	name = timeline.Host(name)
	inName := func(c byte) bool { return c == '-' || c >= '0' && c <= '9' || c >= 'a' && c <= 'z' }
	for at := 0; name != ""; {
		i := strings.Index(text[at:], name)
		if i < 0 {
			break
		}
		from := at + i
		if at = from + len(name); (from == 0 || text[from-1] == '-' || !inName(text[from-1])) && (at == len(text) || !inName(text[at])) {
			return true
		}
	}
	return false
}
