package slacktest

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// An element is any node of Block Kit: a block, a control or a text.
type element struct {
	Type     string          `json:"type"`
	BlockID  string          `json:"block_id,omitempty"`
	ActionID string          `json:"action_id,omitempty"`
	Text     json.RawMessage `json:"text,omitempty"` // a string, or a text element
	Value    string          `json:"value,omitempty"`
	URL      string          `json:"url,omitempty"`
	Style    json.RawMessage `json:"style,omitempty"` // of rich text, or a button's
	Label    *element        `json:"label,omitempty"`
	Element  *element        `json:"element,omitempty"`
	Extra    *element        `json:"accessory,omitempty"`
	Elements []element       `json:"elements,omitempty"`
	Fields   []element       `json:"fields,omitempty"`
	Below    *element        `json:"description,omitempty"` // of an option
	Options  []element       `json:"options,omitempty"`
}

func (e element) text() string {
	var text string
	var inner element
	if json.Unmarshal(e.Text, &text) != nil && json.Unmarshal(e.Text, &inner) == nil {
		return inner.text()
	}
	return text
}

// flatten returns the elements with all that is inside them, in reading order.
func flatten(elements []element) []element {
	var all []element
	for _, e := range elements {
		inner := slices.Concat(e.Fields, e.Elements, e.Options)
		for _, p := range []*element{e.Label, e.Element, e.Extra} {
			if p != nil {
				inner = append(inner, *p)
			}
		}
		all = append(all, e)
		all = append(all, flatten(inner)...)
	}
	return all
}

func parse(raw json.RawMessage) (blocks []element, ok bool) {
	err := json.Unmarshal(raw, &blocks)
	return blocks, err == nil
}

// shown returns the texts of blocks that a reader sees, with buttons as "[label]".
func shown(raw json.RawMessage) []string {
	blocks, _ := parse(raw)
	var texts []string
	for _, e := range flatten(blocks) {
		switch text := e.text(); {
		case e.Type == "button":
			texts = append(texts, "["+text+"]")
		case e.Type == "rich_text_section", e.Type == "rich_text_preformatted":
			texts = append(texts, asMrkdwn(e.Elements))
		case e.Type != "text" && e.Type != "link" && text != "":
			texts = append(texts, text)
		}
	}
	return texts
}

// asMrkdwn writes a run of rich text in Slack's markup. Rich text is literal, so it is escaped.
func asMrkdwn(run []element) string {
	escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace
	var all strings.Builder
	for _, e := range run {
		text := escape(e.text())
		if e.Type == "link" {
			text = "<" + escape(e.URL) + "|" + text + ">"
		}
		var style struct{ Bold bool }
		if json.Unmarshal(e.Style, &style) == nil && style.Bold {
			text = "*" + text + "*"
		}
		all.WriteString(text)
	}
	return all.String()
}

func hasLength(text string, least, most int) bool {
	n := utf8.RuneCountInString(text)
	return least <= n && n <= most
}

func hasCount(elements []element, least, most int) bool {
	return least <= len(elements) && len(elements) <= most
}

// valid reports whether e keeps to Slack's limits. It does not check the elements inside e.
func (e element) valid() bool {
	return hasLength(e.BlockID, 0, 255) &&
		hasLength(e.ActionID, 0, 255) &&
		uniqueIDs(e.Elements, func(e element) string { return e.ActionID }) &&
		e.validForType()
}

func (e element) validForType() bool {
	switch e.Type {
	case "section":
		return e.validSection()
	case "header":
		return hasLength(e.text(), 1, 150)
	case "context":
		return hasCount(e.Elements, 1, 10)
	case "actions":
		return hasCount(e.Elements, 1, 25)
	case "input":
		return e.Label != nil && e.Element != nil
	case "rich_text", "rich_text_section", "rich_text_preformatted":
		return len(e.Elements) > 0
	case "divider":
		return true
	}
	return e.validControlOrText()
}

func (e element) validControlOrText() bool {
	switch e.Type {
	case "mrkdwn", "plain_text":
		return hasLength(e.text(), 1, 3000)
	case "button":
		return hasLength(e.text(), 1, 75) && hasLength(e.Value, 0, 2000) && hasLength(e.URL, 0, 3000)
	case "checkboxes", "radio_buttons":
		return hasCount(e.Options, 1, 10)
	case "": // an option
		return e.validOption()
	case "text":
		return e.text() != ""
	case "link":
		return e.URL != ""
	case "datepicker", "plain_text_input":
		return true
	}
	return false
}

func (e element) validOption() bool {
	descriptionFits := e.Below == nil || hasLength(e.Below.text(), 1, 75)
	return descriptionFits && hasLength(e.text(), 1, 75) && hasLength(e.Value, 1, 150)
}

func (e element) validSection() bool {
	badField := func(f element) bool { return !hasLength(f.text(), 1, 2000) }
	if len(e.Fields) > 10 || slices.ContainsFunc(e.Fields, badField) {
		return false
	}
	onlyFields := e.Text == nil && len(e.Fields) > 0
	return onlyFields || hasLength(e.text(), 1, 3000)
}

// uniqueIDs reports whether no two elements have the same id. An empty id may repeat.
func uniqueIDs(elements []element, id func(element) string) bool {
	seen := map[string]bool{}
	for _, e := range elements {
		if id(e) != "" && seen[id(e)] {
			return false
		}
		seen[id(e)] = true
	}
	return true
}

func validBlocks(raw json.RawMessage, most int) bool {
	blocks, ok := parse(raw)
	return ok && len(blocks) <= most && uniqueIDs(blocks, func(e element) string { return e.BlockID }) &&
		!slices.ContainsFunc(flatten(blocks), func(e element) bool { return !e.valid() })
}

// checkMessageBlocks returns the code with which Slack refuses the blocks, or "".
func checkMessageBlocks(raw json.RawMessage) string {
	switch {
	case !validBlocks(raw, 50):
		return "invalid_blocks"
	case !hasLength(Message{Blocks: raw}.Shown(), 0, 13000):
		return "msg_blocks_too_long"
	}
	return ""
}

func validView(v View) bool {
	blocks, _ := parse(v.Blocks)
	hasInput := slices.ContainsFunc(blocks, func(e element) bool { return e.Type == "input" })
	if hasInput && v.Submit == nil {
		return false
	}
	return validBlocks(v.Blocks, 100) && hasLength(v.Title.text(), 1, 24) && hasLength(v.PrivateMetadata, 0, 3000)
}

var eventType = regexp.MustCompile(`^[\w-]+$`)

func validMetadata(raw json.RawMessage) bool {
	var m struct {
		Type    string                     `json:"event_type"`
		Payload map[string]json.RawMessage `json:"event_payload"`
	}
	return json.Unmarshal(raw, &m) == nil && eventType.MatchString(m.Type) && m.Payload != nil
}
