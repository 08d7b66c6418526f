package render

import (
	"strings"

	"github.com/slack-go/slack"
)

// Block Kit's limits, less room for what the poster adds.
const (
	maxSlackText   = 3000  // a section's text
	maxSlackBlocks = 40    // of 50
	maxSlackTotal  = 10000 // Slack refuses a message of about 13,000 characters
	maxSlackNotice = 400
)

// A SlackMessage is the content of a post. It leaves room for ten more blocks.
type SlackMessage struct {
	// Text is what notifications show.
	Text   string        `json:"text"`
	Blocks []slack.Block `json:"blocks"`
}

// Slack returns d as one message within Block Kit's limits.
func (d Doc) Slack() SlackMessage {
	var (
		blocks []slackBlock
		total  int
	)
	for _, l := range d {
		text := slackLine(l)
		if text == "" {
			continue
		}
		if total += len(text) + 1; total > maxSlackTotal-len(leftOut) || len(blocks) == maxSlackBlocks-1 {
			blocks = append(blocks, slackBlock{leftOut, true})
			break
		}
		last, small := len(blocks)-1, l.Kind == Aside || l.Kind == Under
		if last >= 0 && l.Kind != Heading && blocks[last].small == small && len(blocks[last].text)+1+len(text) <= maxSlackText {
			blocks[last].text += "\n" + text
		} else {
			blocks = append(blocks, slackBlock{text, small})
		}
	}
	m := SlackMessage{Text: d.slackNotice()}
	for _, b := range blocks {
		m.Blocks = append(m.Blocks, b.block())
	}
	return m
}

type slackBlock struct {
	text  string
	small bool
}

func (b slackBlock) block() slack.Block {
	// Verbatim keeps Slack from finding links and mentions by itself.
	text := &slack.TextBlockObject{Type: slack.MarkdownType, Text: b.text, Verbatim: true}
	if b.small {
		return slack.NewContextBlock("", text)
	}
	return slack.NewSectionBlock(text, nil, nil)
}

func slackMarkup() markup {
	return markup{
		escape: EscapeSlack,
		link:   func(label, address string) string { return "<" + slackEntities(address) + "|" + label + ">" },
		strong: "*",
	}
}

func slackLine(l Line) string {
	m := slackMarkup()
	const room = maxSlackText - 16 // for what goes around the spans
	switch l.Kind {
	case Heading:
		m.strong = ""
		if text := m.spell(l.Spans, room); text != "" {
			return "*" + text + "*"
		}
		return ""
	case Item:
		return "• " + m.spell(l.Spans, room)
	case Quote:
		text, source := l.quote()
		m.escape = func(s string) string { return slackEntities(noFence(defuse(s))) }
		text = "```" + m.spell([]Span{Plain(text)}, room/2) + gap + "```"
		return strings.TrimSpace(text + "\n" + slackMarkup().spell(source, room/2))
	default:
		return m.spell(l.Spans, room)
	}
}

// slackNotice returns the first two sentences, without markup.
func (d Doc) slackNotice() string {
	var spans []Span
	for i, l := range d[:min(len(d), 2)] {
		if i > 0 && l.Kind != Sentence {
			break
		}
		if i > 0 {
			spans = append(spans, Plain(" · "))
		}
		for _, s := range l.Spans {
			spans = append(spans, Plain(s.Text))
		}
	}
	return slackMarkup().spell(spans, maxSlackNotice)
}

// EscapeSlack returns text as one line that Slack shows as it is. It mentions
// nobody and links nothing. Slack cannot escape its marks of emphasis, so those
// that could act become characters that look like them.
func EscapeSlack(text string) string {
	runes := []rune(defuse(flatten(text)))
	for i, r := range runes {
		switch {
		case r == '*':
			runes[i] = '∗'
		case r == '`':
			runes[i] = '\''
		case r == '~' && !inWord(runes, i):
			runes[i] = '∼'
		case r == '_' && !inWord(runes, i):
			runes[i] = 'ˍ'
		}
	}
	return slackEntities(string(runes))
}

func slackEntities(text string) string {
	text = strings.ReplaceAll(text, "&", "&amp;")
	text = strings.ReplaceAll(text, "<", "&lt;")
	return strings.ReplaceAll(text, ">", "&gt;")
}
