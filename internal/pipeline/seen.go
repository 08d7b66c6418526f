package pipeline

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/internal/base/testname"
	"github.com/prow-lookout/lookout/internal/bugs"
	"github.com/prow-lookout/lookout/report"
)

// compareWithHistory adds what the recorded runs say about a report's tests and, for a paste or a
// bug, about its text.
func (p *Pipeline) compareWithHistory(
	ctx context.Context, r *report.Report, about bugs.Subject, audience report.Clearance,
) error {
	text := about.Text
	if about.Bug != nil {
		text = about.Bug.Title + "\n" + about.Bug.Body
	}
	isOnlyText := r.Run == nil && r.Verdict != report.Healthy
	if isOnlyText && len(r.FailedTests) == 0 && text != "" {
		var err error
		if r.NamedTests, err = p.History.NamedTests(ctx, text, audience); err != nil {
			return err
		}
	}
	if err := p.History.FillTests(ctx, r, audience); err != nil {
		return err
	}
	r.NamedTests = slices.DeleteFunc(r.NamedTests, func(t report.Test) bool { return t.History == nil })
	dropComplaints(r)
	if isOnlyText && r.Seen == nil && len(r.NamedTests) == 0 {
		return p.History.FillSeenText(ctx, r, text, audience)
	}
	return nil
}

// dropComplaints removes the causes that only say that a named test fails. The matchers take such a
// line for an error, since they do not know the names of tests.
func dropComplaints(r *report.Report) {
	if len(r.NamedTests) == 0 || len(r.Causes) == 0 || r.Seen != nil {
		return
	}
	r.Causes = slices.DeleteFunc(r.Causes, func(c report.Cause) bool {
		isAbout := func(t report.Test) bool { return isComplaint(c.Evidence[0].Text, t.Name) }
		return c.Signature == "" && len(c.Evidence) > 0 && slices.ContainsFunc(r.NamedTests, isAbout)
	})
	if len(r.Causes) == 0 {
		r.Verdict, r.Chain = report.Inconclusive, nil
	}
}

var (
	saysFailing = regexp.MustCompile(`(?i)\b(?:fail|flak)`)
	saysWhy     = regexp.MustCompile(`(?i)\bfail\w* (?:to|with|because|due)\b`)
)

// isComplaint reports whether a line says that a test fails, and not why.
func isComplaint(line, test string) bool {
	before, after, isNamed := strings.Cut(testname.Short(line), testname.Short(test))
	rest := before + after
	return isNamed && saysFailing.MatchString(rest) && !saysWhy.MatchString(rest) && !strings.Contains(after, ":")
}
