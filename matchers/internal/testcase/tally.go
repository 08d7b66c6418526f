package testcase

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/matchers/internal/lead"
	"github.com/prow-lookout/lookout/report"
	"github.com/prow-lookout/lookout/signatures"
)

// A Tally is an aggregated job's verdict on one test.
type Tally struct {
	Passed, Failed int
	// Runs links the children in which the test failed.
	Runs []string
}

var (
	counts = regexp.MustCompile(`Passed (\d+) times, failed (\d+) times`)
	// ChildLink matches the link to a child run in an aggregator's output.
	ChildLink = regexp.MustCompile(`humanurl: (https://\S+)`)
)

func tally(lines []finding.Passage) *Tally {
	if len(lines) == 0 {
		return nil
	}
	m := counts.FindStringSubmatch(lines[0].Text)
	if m == nil {
		return nil
	}
	t := new(Tally)
	t.Passed, _ = strconv.Atoi(m[1]) // digits; one too large to be a count reads as the largest
	t.Failed, _ = strconv.Atoi(m[2])
	failures := false
	for _, p := range lines {
		if !strings.HasPrefix(p.Text, " ") && !strings.HasPrefix(p.Text, "-") {
			failures = p.Text == "failures:"
		}
		if link := ChildLink.FindStringSubmatch(p.Text); failures && link != nil {
			t.Runs = append(t.Runs, link[1])
		}
	}
	return t
}

// rateWeight is the standing that a test gains by failing in every child.
const rateWeight = 20

// aggregated returns the lead of a test that failed over many runs. Why it did is
// in those runs, so the lead is shallow.
func (f *Failure) aggregated(c *signatures.Catalogue, scope signatures.Scope, byName lead.Lead, t *Tally) lead.Lead {
	verdict := finding.InContext(f.Lines, 0)
	if l, ok := lead.FromHits(c, finding.Applying(c.Match(verdict.Text), scope), verdict, nil); ok && t.Failed <= t.Passed {
		l.Standing = lead.Assertion + rateWeight/4 // the job fails on this alone, whatever the few runs showed
		return l
	}
	l := byName
	runs := max(t.Passed+t.Failed, 1)
	l.Title = fmt.Sprintf("%q failed in %d of %d child runs", finding.Shorten(Short(finding.Brief(f.Name.Text, nameLength)), 2*titleName), t.Failed, runs)
	l.Evidence = []report.Evidence{f.Name.Whole(), verdict.Whole()}
	l.Next = "Triage a child run in which it failed."
	l.Standing = lead.Assertion - rateWeight/2 + rateWeight*lead.Standing(t.Failed)/lead.Standing(runs)
	if l.About = lead.Operator(f.Name.Text); l.About != "" || l.Signature != nil {
		l.Standing++ // a name that says which part is at fault is worth more than another
	}
	return l
}
