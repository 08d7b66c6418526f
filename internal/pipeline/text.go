package pipeline

import (
	"context"
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/fetchers/ref"
	"github.com/prow-lookout/lookout/internal/bugs"
	"github.com/prow-lookout/lookout/internal/input"
	"github.com/prow-lookout/lookout/matchers"
	"github.com/prow-lookout/lookout/report"
)

const (
	// A request is a text that only asks about its links. It has at most maxRequestWords other words.
	maxRequestWords = 40
	// A line that only introduces a link has at most maxIntroWords other words.
	maxIntroWords = 12
)

func wordsBesideLinks(text string) int { return len(strings.Fields(text)) - len(ref.Links(text)) }

// dropCauses removes causes from a report. The chain belongs to the first cause, and goes with it.
func dropCauses(r *report.Report, drop func(report.Cause) bool) {
	if r.Top() == nil {
		return
	}
	if drop(*r.Top()) {
		r.Chain = nil
	}
	r.Causes = slices.DeleteFunc(r.Causes, drop)
	if len(r.Causes) == 0 {
		r.Verdict = report.Inconclusive
	}
}

// dropIntroductions removes causes such as "The upgrade failed: LINK". They have
// the form of an error, but only say where to look. For request, see linksOf.
func dropIntroductions(r *report.Report, request bool) {
	dropCauses(r, func(c report.Cause) bool {
		if c.Signature != "" || len(c.Evidence) == 0 {
			return false
		}
		quote := c.Evidence[0].Text
		return wordsBesideLinks(quote) <= maxIntroWords && len(linksOf(ref.Links(quote), quote, request)) > 0
	})
}

// linksOf chooses which of an input's links to follow. paste is the input's text, if it is small.
// Links to runs are always followed. Links to bugs and to groups' pages are followed only in a
// request, since logs and bug reports also mention unrelated bugs. A request that names nothing
// else may be about a payload.
func linksOf(found []string, paste string, request bool) []string {
	for word := range strings.FieldsSeq(paste) {
		if run, err := ref.ParseRun(word); err == nil && !strings.Contains(word, "://") {
			found = append(found, run.String()) // it was written without its scheme
		}
	}
	links := runLinks(found)
	if !request {
		return links
	}
	others := ref.Links(strings.Join(found, "\n"))
	for _, link := range others {
		if _, ok := ref.ParseGroup(link); ok && !slices.Contains(links, link) {
			links = append(links, link)
		}
	}
	for _, b := range ref.Bugs(strings.Join(others, "\n")) {
		links = append(links, b.String())
	}
	if len(links) == 0 {
		return input.Payloads(others, paste)
	}
	return links
}

// completeText adds to a text's report what its links show, and what the database knows.
func (p *Pipeline) completeText(
	ctx context.Context, r *report.Report, found []string, paste string, opts Options,
) *report.Report {
	about := bugs.Subject{Text: paste}
	isShort := paste != "" && wordsBesideLinks(paste) <= maxRequestWords
	if paste != "" {
		dropIntroductions(r, isShort)
	}
	request := isShort && (r.Top() == nil || r.Top().Confidence == report.Low)
	var linked []*report.Report
	if links := linksOf(found, paste, request); len(links) > 0 {
		p.answerEarly(ctx, r, about, opts)
		linked = p.linked(ctx, r, links, p.limits.LinkedRuns, opts)
	}
	if !request || len(linked) == 0 {
		matchers.Join(r, linked)
		p.annotate(ctx, r, about, opts)
		return r
	}
	only := linked[0]
	_, notBug := ref.ParseBug(only.Input)
	if len(linked) == 1 && (notBug == nil || only.Payload != nil) {
		// Its own report is the answer. A bug's prior bugs were searched with the bug's text.
		only.Unread = append(only.Unread, r.Unread...)
		return only
	}
	// Without a signature, a cause found in a request is only a guess at the person's words.
	dropCauses(r, func(c report.Cause) bool { return c.Signature == "" })
	p.answerRequest(ctx, r, linked, opts)
	return r
}
