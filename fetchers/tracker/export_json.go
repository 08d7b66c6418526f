package tracker

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/prow-lookout/lookout/report"
)

var listKey = regexp.MustCompile(`"(issues|bugs)"\s*:\s*[\[{]`)

// isJSONDocument tells JSON that is read as a whole from one bug a line.
func isJSONDocument(start []byte) bool {
	first, rest, _ := bytes.Cut(start, []byte("\n"))
	if start[0] != '{' {
		return start[0] == '['
	}
	spread := len(bytes.TrimSpace(first)) == 1 || !json.Valid(first) && len(rest) > 0 && strings.IndexByte(" \t\"", rest[0]) >= 0
	return spread || listKey.Match(first)
}

func readJSONLines(r *bufio.Reader, out emit) error {
	for n := 1; ; n++ {
		line, err := readLine(r)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("line %d: %w", n, err)
		}
		// Joined files have a byte order mark at the start of each.
		if line = strings.TrimSpace(strings.TrimPrefix(line, "\ufeff")); line == "" {
			continue
		}
		b, err := decodeBug([]byte(line), redHatFields())
		if err := out(n, b, err); err != nil {
			return err
		}
	}
}

// redHatFields is where Red Hat's Jira has kept Target Version. An export tells
// the names of its fields only if it was asked to.
func redHatFields() customFields {
	return customFields{targetVersion: []string{"customfield_10855", "customfield_12319940"}}
}

// A jsonDocument streams the bugs out of lists, of answers to searches, and of
// single bugs, in any sequence.
type jsonDocument struct {
	dec    *json.Decoder
	lines  *lineCounter
	custom customFields
	out    emit
}

func readJSONDocument(r io.Reader, out emit) error {
	d := &jsonDocument{lines: &lineCounter{r: r}, custom: redHatFields(), out: out}
	d.dec = json.NewDecoder(d.lines)
	for {
		token, err := d.dec.Token()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case token == json.Delim('['):
			err = d.list()
		case token == json.Delim('{'):
			err = d.object()
		case err == nil:
			err = errors.New("expected a bug or a list of bugs")
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = errors.New("the file is cut off")
		}
		if err != nil {
			return fmt.Errorf("from line %d on: %w", d.line(0), err)
		}
	}
}

// line returns the line on which the last size bytes that were decoded begin.
func (d *jsonDocument) line(size int) int { return d.lines.at(d.dec.InputOffset() - int64(size)) }

// list reads the rest of a list of bugs.
func (d *jsonDocument) list() error {
	for d.dec.More() {
		var raw json.RawMessage
		if err := d.dec.Decode(&raw); err != nil {
			return err
		}
		b, err := decodeBug(raw, d.custom)
		if err := d.out(d.line(len(raw)), b, err); err != nil {
			return err
		}
	}
	_, err := d.dec.Token()
	return err
}

// object reads the rest of an object that holds a list of bugs, or else is one.
func (d *jsonDocument) object() error {
	line, members, isBug := d.line(1), map[string]json.RawMessage{}, true
	for d.dec.More() {
		token, err := d.dec.Token()
		if err != nil {
			return err
		}
		key, _ := token.(string)
		if key == "issues" || key == "bugs" {
			if token, err = d.dec.Token(); err == nil && token != json.Delim('[') {
				err = fmt.Errorf("%q is not a list of bugs; Bugzilla's comments are read only inside their bug", key)
			}
			if err != nil {
				return err
			}
			if isBug, err = false, d.list(); err != nil {
				return err
			}
			continue
		}
		var value json.RawMessage
		if err := d.dec.Decode(&value); err != nil {
			return err
		}
		members[key] = value
		var fieldNames map[string]string
		if key == "names" && json.Unmarshal(value, &fieldNames) == nil {
			for id, name := range fieldNames {
				d.custom.learn(id, name)
			}
		}
	}
	if _, err := d.dec.Token(); err != nil || !isBug {
		return err
	}
	whole, err := json.Marshal(members)
	if err != nil {
		return err
	}
	b, err := decodeBug(whole, d.custom)
	return d.out(line, b, err)
}

// A lineCounter tells the line of an offset, for offsets that only grow.
type lineCounter struct {
	r      io.Reader
	read   int64
	ahead  []int64 // the line ends after the last offset that was asked about
	behind int
}

func (c *lineCounter) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	for i, b := range p[:n] {
		if b == '\n' {
			c.ahead = append(c.ahead, c.read+int64(i))
		}
	}
	c.read += int64(n)
	return n, err
}

func (c *lineCounter) at(offset int64) int {
	for len(c.ahead) > 0 && c.ahead[0] < offset {
		c.ahead, c.behind = c.ahead[1:], c.behind+1
	}
	return c.behind + 1
}

// A plainBug is Lookout's own form, read leniently, and what tells the others from it.
type plainBug struct {
	ID, Component, Versions, Labels, Links oneOrMore
	URL, Title, Body, Status, Resolution   string
	Created, Resolved                      looseTime
	FixVersions                            oneOrMore `json:"fix_versions"`
	TargetVersion                          oneOrMore `json:"target_version"`
	DuplicateOf                            oneOrMore `json:"duplicate_of"`
	CloneOf                                oneOrMore `json:"clone_of"`
	Restriction                            report.Restriction
	Comments                               []plainComment
	Fixes                                  []plainFix

	Fields, Summary json.RawMessage
}

type plainComment Comment

func (c *plainComment) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &c.Body)
	}
	var full struct {
		Body, Text  string
		Created     looseTime
		Restriction report.Restriction
		Private     flag `json:"is_private"`
	}
	err := json.Unmarshal(data, &full)
	*c = plainComment{cmp.Or(full.Body, full.Text), full.Created.Time, cmp.Or(full.Restriction, full.Private.restriction())}
	return err
}

type plainFix report.Fix

func (f *plainFix) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &f.URL)
	}
	return json.Unmarshal(data, (*report.Fix)(f))
}

// decodeBug reads one bug in Lookout's, Jira's or Bugzilla's form.
func decodeBug(data []byte, custom customFields) (*Bug, error) {
	var p plainBug
	err := json.Unmarshal(data, &p)
	switch {
	case p.Fields != nil:
		var issue jiraIssue
		err := json.Unmarshal(data, &issue)
		site, _, _ := strings.Cut(issue.Self, "/rest/")
		return issue.bug(site, custom), explainJSON(err)
	case p.Summary != nil && p.Title == "":
		var raw bugzillaBug
		if err := json.Unmarshal(data, &raw); err != nil || raw.ID == "" {
			return new(Bug), explainJSON(err)
		}
		return raw.bug(""), nil
	case err != nil:
		return nil, explainJSON(err)
	}
	b := &Bug{
		ID: p.ID.first(), URL: p.URL, Title: p.Title, Body: p.Body, Created: p.Created.Time, Resolved: p.Resolved.Time,
		Component: strings.Join(p.Component, ", "), Status: p.Status, Resolution: p.Resolution, Labels: p.Labels,
		Versions: p.Versions, FixVersions: p.FixVersions, TargetVersion: p.TargetVersion.first(),
		DuplicateOf: p.DuplicateOf.first(), CloneOf: p.CloneOf.first(), Links: p.Links, Restriction: p.Restriction,
	}
	for _, c := range p.Comments {
		b.addComment(Comment(c))
	}
	for _, f := range p.Fixes {
		b.Fixes = append(b.Fixes, report.Fix(f))
	}
	b.addFixes(strings.Join(b.Links, " "))
	b.readCloneNote()
	return b, nil
}

// explainJSON words an error without the names of our types.
func explainJSON(err error) error {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot be a JSON %s", cmp.Or(strings.ToLower(mismatch.Field), "a bug"), mismatch.Value)
	}
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("not JSON: %w", err)
	}
	return err
}
