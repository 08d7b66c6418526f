package render

import (
	"regexp"
	"strings"
)

// GitHub takes 65,536 characters. The rest is room for the poster's marker.
const maxMarkdown = 60000

// Markdown returns d in GitHub's Markdown, short enough for a comment.
func (d Doc) Markdown() string {
	m := markup{
		escape: EscapeMarkdown,
		link:   func(label, address string) string { return "[" + label + "](" + address + ")" },
		strong: "**",
	}
	const maxLine = maxMarkdown / 8
	return d.join(maxMarkdown, func(l Line, inList bool) string {
		switch l.Kind {
		case Heading:
			return "\n#### " + m.spell(l.Spans, maxLine) + "\n"
		case Item:
			if inList {
				return "- " + m.spell(l.Spans, maxLine) + "\n"
			}
			return "\n- " + m.spell(l.Spans, maxLine) + "\n"
		case Quote:
			text, source := l.quote()
			indent := ""
			if inList {
				indent = "  "
			}
			text = indent + "```\n" + indent + noCommand(noFence(text)) + "\n" + indent + "```\n"
			if len(source) > 0 {
				text += indent + "<sub>" + m.spell(source, maxLine) + "</sub>\n"
			}
			return text
		case Under:
			return "\n  " + m.spell(l.Spans, maxLine) + "\n"
		case Aside:
			return "\n<sub>" + m.spell(l.Spans, maxLine) + "</sub>\n"
		default:
			return "\n" + m.spell(l.Spans, maxLine) + "\n"
		}
	})
}

var (
	githubReference = regexp.MustCompile(`(?i)(#|\bGH-)(\d)`)
	markdownBlock   = regexp.MustCompile(`^(\d*)([-+#=]|[.)] )`)
)

// EscapeMarkdown returns text as one line that GitHub shows as it is. It
// mentions nobody, links nothing, and is no command to Prow.
func EscapeMarkdown(text string) string {
	runes := []rune(githubReference.ReplaceAllString(defuse(flatten(text)), "$1"+gap+"$2"))
	var b strings.Builder
	for i, r := range runes {
		switch {
		case r == '<':
			b.WriteString("&lt;")
		case r == '&':
			b.WriteString("&amp;")
		case strings.ContainsRune("\\`*[]>|~$!", r), r == '_' && !inWord(runes, i):
			b.WriteString(`\` + string(r))
		default:
			b.WriteRune(r)
		}
	}
	return noCommand(markdownBlock.ReplaceAllString(b.String(), `$1\$2`))
}

// noCommand disarms a line such as "/close". Prow obeys those even in a fence.
func noCommand(line string) string {
	if strings.HasPrefix(line, "/") {
		return gap + line
	}
	return line
}

// noFence keeps text from closing the fence that it is quoted in.
func noFence(text string) string { return strings.ReplaceAll(text, "`", "`"+gap) }
