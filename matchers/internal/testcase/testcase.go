// Package testcase finds, in what a failed test printed, the assertion that
// failed it. Of ours it imports lead, finding, suspect, signatures and report.
package testcase

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/matchers/internal/lead"
	"github.com/prow-lookout/lookout/report"
	"github.com/prow-lookout/lookout/signatures"
)

// A Failure is a failed test.
type Failure struct {
	// Name is the test's name, and where it is written.
	Name  finding.Passage
	Suite string
	// Lines is its failure message. It may be empty.
	Lines []finding.Passage
	// Message, if not zero, is how many of those the test runner gave as the message.
	Message int
	// Output returns the end of what it logged. It may be nil.
	Output     func() []finding.Passage
	Start, End time.Time
}

// A Result is what a Failure comes to. It is small, so that thousands can be kept.
type Result struct {
	report.Test
	// Key is for the caller to know the test by; its name here is redacted and cut.
	Key, Suite string
	Start, End time.Time
	Lead       lead.Lead
	// Tally is set for a test that an aggregated job judged over many runs.
	Tally *Tally
}

const (
	// reach is how far into a message a signature still counts as part of the assertion.
	reach = 60
	// nameLength and messageLength are for lists of tests; titleName leaves room for a message.
	nameLength, messageLength, titleName = 400, 200, 70
)

// Judge returns the lead that the failure gives. It returns false for a test that does not block its suite.
func (f *Failure) Judge(c *signatures.Catalogue, scope signatures.Scope) (Result, bool) {
	name := finding.Brief(f.Name.Text, nameLength)
	r := Result{Test: report.Test{Name: name, File: f.Name.File, Line: f.Name.Line}, Suite: f.Suite, Start: f.Start, End: f.End}
	if len(f.Lines) > 0 && strings.Contains(f.Lines[0].Text, "NON-BLOCKING FAILURE") {
		return r, false
	}
	byName := f.byName(c, scope)
	if r.Tally = tally(f.Lines); r.Tally != nil {
		r.Lead = f.aggregated(c, scope, byName, r.Tally)
	} else {
		r.Lead = f.lead(c, scope, byName)
	}
	l := &r.Lead
	if len(f.Lines) > 0 {
		r.Message = finding.Shorten(l.Evidence[0].Text, messageLength)
	}
	l.Tests, l.About = []string{name}, cmp.Or(l.About, lead.Operator(f.Name.Text))
	if l.Fingerprint != byName.Fingerprint {
		l.LedTo = []string{byName.Fingerprint}
	}
	if l.Category == report.Unknown {
		l.Category = report.Tests
	}
	l.Component = cmp.Or(l.Component, l.About, submatch(namespace, name))
	l.Owner = cmp.Or(l.Owner, finding.Shorten(submatch(ownerTag, name), titleName), c.Owner(l.Component))
	return r, true
}

var (
	ownerTag  = regexp.MustCompile(`\[(?:(?i:jira): ?"?|bz-)([^\]"]+)"?\]`)
	namespace = regexp.MustCompile(`\bns/([a-z0-9-]+)`)
	tags      = regexp.MustCompile(`\[[^\]]*\]`)
	// monitor matches the tests that judge a whole run afterwards.
	monitor = regexp.MustCompile(`^\[(?:Monitor:|bz-)|\[invariant\]`)
)

func submatch(re *regexp.Regexp, s string) string {
	if m := re.FindStringSubmatch(s); m != nil && !strings.EqualFold(m[1], "unknown") {
		return m[1]
	}
	return ""
}

// Short returns a test's name without its [tags].
func Short(name string) string {
	return cmp.Or(strings.Join(strings.Fields(tags.ReplaceAllString(name, " ")), " "), name)
}

// byName returns the lead that says only which test failed.
func (f *Failure) byName(c *signatures.Catalogue, scope signatures.Scope) lead.Lead {
	hits := finding.Applying(c.Match(f.Name.Text), scope)
	// A name describes a failure that must not happen, so only a symptom is taken from it.
	hits = slices.DeleteFunc(hits, func(h signatures.Hit) bool {
		whole := h.End-h.Start == len(f.Name.Text)
		return h.Signature.Role != signatures.Symptom || h.Signature.Category != report.Tests && !whole
	})
	if l, ok := lead.FromHits(c, hits, f.Name, nil); ok {
		return l
	}
	short := Short(finding.Brief(f.Name.Text, nameLength))
	l := lead.FromMessage(finding.Passage{Text: "Test " + strings.ReplaceAll(short, ": ", " ")})
	l.Title, l.Generic, l.Shallow = "Test failed: "+finding.Brief(short, 2*titleName), false, true
	l.Evidence, l.Next = []report.Evidence{f.Name.Whole()}, "Read the test's own output."
	return l
}

func (f *Failure) lead(c *signatures.Catalogue, scope signatures.Scope, byName lead.Lead) lead.Lead {
	l := byName
	if len(f.Lines) > 0 {
		a := findAssertion(c, f.Lines[:cmp.Or(f.Message, len(f.Lines))])
		var known bool
		if l, known = f.known(c, scope, a); !known || l.Generic && l.Shallow && byName.Signature != nil {
			l = f.unknown(a, byName)
		}
		l.Cite(a.quotes(f.Lines)...)
		if (!known || l.Generic) && f.Output != nil && gaveUp.MatchString(a.message.Text) {
			l = awaited(c, scope, l, f.Output())
		}
	}
	l.Standing = lead.Assertion
	if monitor.MatchString(f.Name.Text) || strings.Contains(f.Name.File, "monitor-tests") {
		l.Standing = lead.Monitor
	}
	return l
}

// gaveUp matches an assertion that only says that a wait ended.
var gaveUp = regexp.MustCompile(`Interrupted by User|[Tt]imed out waiting for the condition$|context deadline exceeded$|timeout occurred`)

// awaited returns the lead of the error that a test kept logging until it gave
// up, or else l.
func awaited(c *signatures.Catalogue, scope signatures.Scope, l lead.Lead, output []finding.Passage) lead.Lead {
	if end := slices.IndexFunc(output, func(p finding.Passage) bool { return verdictLine.MatchString(p.Text) }); end >= 0 {
		output = output[:end]
	}
	output = output[max(0, len(output)-reach):]
	for i, p := range slices.Backward(output[max(0, len(output)-assertionLines):]) {
		i += max(0, len(output)-assertionLines)
		repeated := func(earlier finding.Passage) bool { return finding.Repeats(earlier.Text, p.Text) }
		if !failing.MatchString(p.Text) || finding.FromMessage(p).Generic || !slices.ContainsFunc(output[:i], repeated) {
			continue
		}
		p = finding.InContext(output, i)
		if known, ok := lead.FromHits(c, finding.Applying(c.Match(p.Text), scope), p, nil); ok && !known.Generic {
			known.Cite(l.Evidence...)
			return known
		}
		l.Evidence = slices.Insert(l.Evidence, 1, p.Whole())
		break
	}
	return l
}

// verdictLine matches where Ginkgo's output turns from the test to its failure.
var verdictLine = regexp.MustCompile(`^\s*\[(?:FAILED|INTERRUPTED|TIMEDOUT)\] `)

// known returns the lead of the best signature in the message. Far from the
// assertion only a cause counts, since tests log many errors that they survive.
func (f *Failure) known(c *signatures.Catalogue, scope signatures.Scope, a assertion) (lead.Lead, bool) {
	var best []signatures.Hit
	var others [][]signatures.Hit
	at := -1
	for i := max(0, a.first-reach); i < min(len(f.Lines), a.first+reach); i++ {
		hits := slices.DeleteFunc(finding.Applying(c.Match(f.Lines[i].Text), scope), func(h signatures.Hit) bool {
			s := h.Signature
			lasting := !s.Transient && !s.Generic && !a.logged
			return (i < a.first || i > a.last) && !lasting && (s.Role != signatures.Cause || s.Transient && (a.logged || i < a.first))
		})
		if others = append(others, hits); len(hits) == 0 {
			continue
		}
		h, ok := finding.Best(c, hits)
		if old, had := finding.Best(c, best); ok && (!had || finding.Deeper(c, h.Signature, old.Signature)) {
			best, at = hits, i
		}
	}
	if at < 0 {
		return lead.Lead{}, false
	}
	l, ok := lead.FromHits(c, best, finding.InContext(f.Lines, at), func() []finding.Passage { return f.Lines[at+1:] })
	for n, hits := range others {
		i := max(0, a.first-reach) + n
		if !ok || i == at || i < a.first || i > a.last {
			continue
		}
		if outer, found := lead.FromHits(c, hits, f.Lines[i], nil); found && outer.Signature != l.Signature {
			l.Effects, l.Blames = append(l.Effects, outer.Cause), append(l.Blames, outer.Blames...)
		}
	}
	return l, ok
}

// unknown returns the lead of an assertion that no signature knows. Where its
// words could be any test's, the test's name tells the failure apart.
func (f *Failure) unknown(a assertion, byName lead.Lead) lead.Lead {
	l := lead.FromMessage(a.message)
	if byName.Signature != nil {
		byName.Evidence = a.quotes(f.Lines)[:1]
		return byName
	}
	if l.Generic && f.Name.Text != "" {
		l.Fingerprint, l.Basis, l.Generic = byName.Fingerprint, byName.Basis, false
	}
	l.Evidence = a.quotes(f.Lines)[:1]
	if operator := lead.Operator(f.Name.Text); operator != "" && conditionPrefix.MatchString(a.message.Text) {
		// The test only passes on the operator's own condition.
		l.Title = "Operator " + operator + " says: " + finding.Title(conditionPrefix.ReplaceAllString(finding.Brief(a.message.Text, nameLength), ""))
		l.Next = "Read the log of the " + operator + " operator."
		return l
	}
	if name := Short(finding.Brief(f.Name.Text, nameLength)); name != "" {
		l.Title = finding.Shorten(finding.Shorten(name, titleName)+": "+l.Title, 2*titleName+20)
	}
	l.Next = "Read the test's output before this assertion"
	if where := submatch(location, f.Lines[a.first].Text); where != "" {
		l.Next += ", and the test at " + finding.Brief(where, titleName)
	}
	l.Next += "."
	return l
}

var (
	location = regexp.MustCompile(`([\w.-]+\.go:\d+)[\]:]`)
	// conditionPrefix matches a condition's type and reason, and the controllers that its message names.
	conditionPrefix = regexp.MustCompile(`^Operator \w+=\w+ \([^)]*\): (?:\w+(?:Degraded|Available): )*`)
)
