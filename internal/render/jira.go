package render

import (
	"regexp"
	"strings"
)

// Jira takes 32,767 characters. The rest is room for the poster's marker.
const maxJira = 30000

// Jira returns d in Jira's wiki markup, short enough for a comment.
func (d Doc) Jira() string {
	m := markup{
		escape: EscapeJira,
		link:   func(label, address string) string { return "[" + label + "|" + address + "]" },
		strong: "*",
	}
	const maxLine = maxJira / 6
	return d.join(maxJira, func(l Line, inList bool) string {
		endList := "" // a list runs on until an empty line
		if inList {
			endList = "\n"
		}
		switch l.Kind {
		case Heading:
			return "\nh5. " + m.spell(l.Spans, maxLine) + "\n"
		case Item:
			return "* " + m.spell(l.Spans, maxLine) + "\n"
		case Quote:
			text, source := l.quote()
			text = "{noformat}\n" + jiraLive.ReplaceAllString(text, "$1$3"+gap+"$2$4") + "\n{noformat}\n"
			if len(source) > 0 {
				text += m.spell(source, maxLine) + "\n"
			}
			return text
		case Under:
			return "{color:#6b778c}" + m.spell(l.Spans, maxLine) + "{color}\n"
		case Aside:
			return endList + "{color:#6b778c}" + m.spell(l.Spans, maxLine) + "{color}\n"
		default:
			return endList + m.spell(l.Spans, maxLine) + "\n"
		}
	})
}

var (
	// jiraLive matches what acts even within {noformat}, which has no escape:
	// its closing tag, and mentions, which Jira finds in the raw text.
	jiraLive     = regexp.MustCompile(`(?i)(\{)(noformat)|(\[)(~)`)
	jiraEmoticon = regexp.MustCompile(`\((?:[xyni/]|on|off|flag|flagoff)\)|[:;]-?[()]|:[PD]\b`)
	jiraBlock    = regexp.MustCompile(`^(h[1-6]|bq)\.`)
)

// EscapeJira returns text as one line that Jira shows as it is. It mentions
// nobody and links nothing.
func EscapeJira(text string) string {
	text = jiraLive.ReplaceAllString(defuse(flatten(text)), "$1$3"+gap+"$2$4")
	text = jiraEmoticon.ReplaceAllStringFunc(text, func(s string) string { return s[:1] + gap + s[1:] })
	runes := []rune(jiraBlock.ReplaceAllString(text, "$1"+gap+"."))
	var b strings.Builder
	for i, r := range runes {
		switch {
		case r == '\\': // two of them would be a line break
			b.WriteString("&#92;")
		case r == '&':
			b.WriteString("&amp;")
		case strings.ContainsRune("{}[]|*+^~!?#", r), (r == '-' || r == '_') && !inWord(runes, i):
			b.WriteString(`\` + string(r))
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}
