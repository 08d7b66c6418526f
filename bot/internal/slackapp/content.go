package slackapp

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/fetchers/ref"
	"github.com/prow-lookout/lookout/internal/base/redact"
	"github.com/prow-lookout/lookout/internal/input"
	"github.com/prow-lookout/lookout/internal/output/render"
)

// content is what a message holds, free of Slack's markup.
type content struct {
	// Text is what was typed or pasted, without mentions.
	Text string `json:"text,omitempty"`
	// Links are the links in the text. Embedded are those in the message's blocks and attachments.
	Links    []string `json:"links,omitempty"`
	Embedded []string `json:"embedded,omitempty"`
	Files    []file   `json:"files,omitempty"`
}

// A file is an upload.
type file struct {
	ID   string `json:"id"`
	Name string `json:"name,omitempty"`
	Type string `json:"mimetype,omitempty"`
}

// isStub reports whether only f's id is known, as in a Slack Connect channel.
func (f file) isStub() bool { return f.Name == "" && f.Type == "" }

// withoutMedia returns the files that may be triaged. A screenshot beside a link is not a second request.
func withoutMedia(files []file) (kept []file) {
	for _, f := range files {
		if kind, _, _ := strings.Cut(f.Type, "/"); kind != "image" && kind != "video" && kind != "audio" {
			f.Name = redact.String(f.Name)
			kept = append(kept, f)
		}
	}
	return kept
}

func (e messageEvent) content() content {
	c := content{Text: stripMarkup(e.Text), Links: links(e.Text), Files: withoutMedia(e.Files)}
	for _, raw := range []json.RawMessage{e.Blocks, e.Attachments} {
		var tree any
		if json.Unmarshal(raw, &tree) == nil {
			c.Embedded = append(c.Embedded, linksIn(tree)...)
		}
	}
	return c
}

func links(text string) []string {
	found := ref.Links(text)
	for i, link := range found {
		found[i] = redact.String(link)
	}
	return found
}

// linksIn returns the links in all the strings of a decoded JSON value.
func linksIn(value any) (found []string) {
	switch v := value.(type) {
	case string:
		return links(v)
	case []any:
		for _, item := range v {
			found = append(found, linksIn(item)...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			found = append(found, linksIn(v[key])...)
		}
	}
	return found
}

// markup matches a mention, or a link with its optional label.
var markup = regexp.MustCompile(`<([@#!]|[a-z][a-z0-9+.-]*:)([^<>|]*)(?:\|([^<>]*))?>`)

// stripMarkup returns text as its author typed or pasted it. Slack wraps whatever
// looks like a host or an address, also in a log, and that would hide the log's
// messages from the signatures.
func stripMarkup(text string) string {
	text = markup.ReplaceAllStringFunc(text, func(match string) string {
		m := markup.FindStringSubmatch(match)
		prefix, rest, label := m[1], m[2], m[3]
		switch {
		case len(prefix) == 1: // a mention
			return ""
		case label != "":
			return label
		default:
			return prefix + rest
		}
	})
	return strings.TrimSpace(strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&", "\u00a0", " ").Replace(text))
}

// command returns the first word in lower case, and the rest.
func (c content) command() (word, rest string) {
	text := strings.TrimLeft(c.Text, ":, \t\n") // as in "@lookout: help"
	if i := strings.IndexAny(text, " \t\n"); i >= 0 {
		text, rest = text[:i], strings.TrimSpace(text[i:])
	}
	return strings.ToLower(strings.TrimRight(text, ":?!.")), rest
}

// A target is one thing to triage. One of its fields is set.
type target struct {
	Run   *ref.Run `json:"run,omitempty"`
	Bug   *ref.Bug `json:"bug,omitempty"`
	File  *file    `json:"file,omitempty"`
	Paste string   `json:"paste,omitempty"`
	// Links are the links and keys that get one answer together, or one payload or group's page.
	Links []string `json:"links,omitempty"`
}

func (t target) name() string {
	if tag, ok := input.Payload(strings.Join(t.Links, " ")); ok && len(t.Links) == 1 {
		return tag.Name
	}
	switch {
	case t.Run != nil:
		return t.Run.Job + " " + t.Run.BuildID
	case t.Bug != nil:
		return ref.Bug{Tracker: t.Bug.Tracker, ID: t.Bug.ID}.String()
	case t.File != nil && t.File.Name != "":
		return t.File.Name
	case t.File != nil:
		return "the file"
	case len(t.Links) > 0:
		return render.Count(len(t.Links), "link")
	}
	return "the pasted text"
}

// links returns the links and keys that t stands for. A file or a paste has none.
func (t target) links() []string {
	switch {
	case t.Run != nil:
		return []string{t.Run.String()}
	case t.Bug != nil:
		return []string{t.Bug.String()}
	}
	return t.Links
}

// joinLinks makes one target of all those that are links, so that they get one reply.
func joinLinks(targets []target) []target {
	var (
		linked, others []target
		links          []string
	)
	for _, t := range targets {
		if len(t.links()) == 0 {
			others = append(others, t)
		} else {
			linked = append(linked, t)
			links = append(links, t.links()...)
		}
	}
	if len(linked) > 1 {
		linked = []target{{Links: links}}
	}
	return append(linked, others...)
}

func runsIn(text string) (targets []target) {
	for _, r := range ref.Runs(text) {
		targets = append(targets, target{Run: &r})
	}
	return targets
}

func bugsIn(text string, projects ...string) (targets []target) {
	for _, b := range ref.Bugs(text, projects...) {
		targets = append(targets, target{Bug: &b})
	}
	return targets
}

func groupsIn(links []string) (targets []target) {
	for i, link := range links {
		if _, ok := ref.ParseGroup(link); ok && !slices.Contains(links[:i], link) {
			targets = append(targets, target{Links: []string{link}})
		}
	}
	return targets
}

// isLog reports whether c is more likely pasted output than a question. Both can name a payload.
func (c content) isLog(quotesFailure bool) bool {
	return quotesFailure || (len(c.Links) == 0 && strings.Count(c.Text, "\n") >= 2)
}

func payloadsIn(payloads []string) (targets []target) {
	for _, payload := range payloads {
		targets = append(targets, target{Links: []string{payload}})
	}
	return targets
}

// namedTargets returns the runs, groups, bugs and files that c names. A bare key counts only if
// it is in one of the given Jira projects.
func (c content) namedTargets(projects []string) []target {
	text := strings.Join(c.Links, "\n")
	targets := slices.Concat(runsIn(text), groupsIn(c.Links), bugsIn(text+"\n"+c.Text, projects...))
	for _, f := range c.Files {
		targets = append(targets, target{File: &f})
	}
	if len(targets) > 0 { // the embedded links are only previews of these
		return targets
	}
	text = strings.Join(c.Embedded, "\n")
	return append(runsIn(text), bugsIn(text)...)
}
