package signatures

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/matchers/scan"
	"github.com/prow-lookout/lookout/report"
)

// minLiteral is the shortest literal by which the scanner finds a pattern
// without trying it on most lines.
const minLiteral = 4

// FunctionCapture is a capture that no pattern needs to define: for a Go
// program's crash it is the first function of the stack that follows.
const FunctionCapture = "function"

// SubjectCapture is a capture that no pattern needs to define: it is the nearest
// clause before the match that names anything, such as a host or a file.
const SubjectCapture = "subject"

var validID = regexp.MustCompile(`^[a-z0-9]+(?:-[a-z0-9]+)*$`)

func (s *Signature) problem(key, format string, args ...any) error {
	line := s.lines[key]
	if line == 0 {
		line = s.Line
	}
	return fmt.Errorf("%s:%d: %s: %s", s.File, line, strings.TrimSpace(s.ID+" "+key), fmt.Sprintf(format, args...))
}

// Lint returns the mistakes in every signature, built-in ones too, each with its file and line.
func (c *Catalogue) Lint() []error {
	var problems []error
	for _, s := range c.all {
		problems = append(problems, c.check(s)...)
	}
	return problems
}

func (c *Catalogue) check(s *Signature) []error {
	var problems []error
	refuse := func(key, format string, args ...any) { problems = append(problems, s.problem(key, format, args...)) }

	if !validID.MatchString(s.ID) {
		refuse("id", "want lower-case words joined by dashes")
	}
	if s.Title == "" {
		refuse("title", "is missing")
	}
	if !slices.Contains([]Role{Cause, Symptom, Wrapper, Noise}, s.Role) {
		refuse("role", "is %q; want cause, symptom, wrapper or noise", s.Role)
	}
	categories := []report.Category{"", report.Infra, report.Build, report.Install, report.Upgrade, report.Cluster, report.Tests}
	if !slices.Contains(categories, s.Category) {
		refuse("category", "is %q; want infra, build, install, upgrade, cluster or test", s.Category)
	}
	if s.ReportedBy != "" && !s.ReportedByCI() {
		refuse("reported_by", "is %q; want ci", s.ReportedBy)
	}
	for _, id := range s.Explains {
		if c.byID[id] == nil {
			refuse("explains", "no signature has the id %q", id)
		}
	}

	captures := []string{FunctionCapture, SubjectCapture}
	parse := func(key string, patterns ...string) {
		for _, p := range patterns {
			if re, err := regexp.Compile(p); err != nil {
				refuse(key, "%v", err)
			} else if key == "match" {
				captures = append(captures, re.SubexpNames()...)
			}
		}
	}
	parse("match", s.Match...)
	parse("all", s.All...)
	parse("any", s.Any...)
	parse("none", s.None...)
	parse("steps", s.Steps...)
	parse("jobs", s.Jobs...)
	parse("not_jobs", s.NotJobs...)
	for _, p := range s.Match {
		literals, err := scan.Literals(p)
		if err == nil && (len(literals) == 0 || slices.ContainsFunc(literals, func(l string) bool { return len(l) < minLiteral })) {
			refuse("match", "%q has no usable literal: every way to match it needs %d plain characters in a row, or each line of each log would be tried", p, minLiteral)
		}
	}
	switch {
	case s.State == nil && len(s.Match) == 0:
		refuse("match", "is missing; give a pattern, or a state")
	case s.State != nil && len(s.Match) > 0:
		refuse("state", "cannot be combined with match")
	case s.State != nil:
		if s.State.Kind == "" || s.State.Condition == "" || s.State.Status == "" {
			refuse("state", "needs kind, condition and status")
		}
		parse("state", s.State.Name, s.State.Reason)
		captures = append(captures, "name", "namespace", "reason")
	}

	for _, name := range s.Identity {
		if !slices.Contains(captures, name) {
			refuse("identity", "no pattern has a group (?P<%s>…)", name)
		}
	}
	for _, field := range [][2]string{{"title", s.Title}, {"component", s.Component}, {"next", s.Next}} {
		for _, m := range placeholder.FindAllStringSubmatch(field[1], -1) {
			if !slices.Contains(captures, m[1]) {
				refuse(field[0], "no pattern has a group (?P<%s>…)", m[1])
			}
		}
	}
	return problems
}

// Test runs the examples of every signature and returns those that fail. A
// pattern that no example matches fails too. Examples pass through decode as
// the lines of a log do, so they can be pasted as they were found.
func (c *Catalogue) Test(decode func([]byte) string) []error {
	var problems []error
	for _, s := range c.all {
		var matched []string
		hit := func(example string) (found bool) {
			c.Scan([]byte(example), decode, func(_, _ int, text string, hits []Hit) {
				if slices.ContainsFunc(hits, func(h Hit) bool { return h.Signature == s }) {
					found, matched = true, append(matched, text)
				}
			})
			return found
		}
		for _, example := range s.Examples.Match {
			if !hit(example) {
				problems = append(problems, s.problem("examples", "does not match %q", example))
			}
		}
		for _, re := range compile(s.Match) {
			if !slices.ContainsFunc(matched, re.MatchString) {
				problems = append(problems, s.problem("examples", "none shows the pattern %q", re))
			}
		}
		for _, example := range s.Examples.Miss {
			if hit(example) {
				problems = append(problems, s.problem("examples", "matches %q, which it should miss", example))
			}
		}
	}
	return problems
}
