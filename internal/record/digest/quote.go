package digest

import (
	"cmp"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/prow-lookout/lookout/internal/output/render"
)

const quoteWidth = 200

// preamble is the time of an event, or the place of a test's assertion.
var preamble = regexp.MustCompile(
	`^(?:(?:\* |At )?\d{4}-\d\d-\d\d[T ][\d:.]+(?:Z| \+0000 UTC)(?: \d+x)?[ :-]+|fail \[[^\]]*\]: )`)

// FullQuote returns all that is kept of a group's evidence if its Quote is cut, and otherwise "".
func (g *Group) FullQuote() string {
	if !strings.Contains(g.Quote(), "…") {
		return ""
	}
	evidence := g.Cause.Evidence[0]
	if full := cmp.Or(evidence.Full, evidence.Text); full != g.Quote() {
		return full
	}
	return ""
}

// Quote returns the significant part of a group's evidence, or "" if the title says it all.
func (g *Group) Quote() string {
	if g.Cause == nil || len(g.Cause.Evidence) == 0 {
		return ""
	}
	text := preamble.ReplaceAllString(strings.Join(strings.Fields(g.Cause.Evidence[0].Text), " "), "")
	if strings.Contains(render.Clip(g.Title, titleWidth), text) {
		return ""
	}
	// What a title names after a colon must not be the part that is cut off.
	detail := g.Title[strings.LastIndex(g.Title, ": ")+1:]
	if before, _, found := strings.Cut(text, detail); found {
		room := quoteWidth - utf8.RuneCountInString(detail) - 2
		kept := before
		for kept != "" && utf8.RuneCountInString(kept) > room {
			_, kept, _ = strings.Cut(kept, " ")
		}
		if kept != before {
			text = "…" + text[len(before)-len(kept):]
		}
	}
	return render.Clip(text, quoteWidth)
}
