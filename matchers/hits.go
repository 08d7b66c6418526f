package matchers

import (
	"slices"

	"github.com/prow-lookout/lookout/matchers/internal/rank"
	"github.com/prow-lookout/lookout/report"
)

// maxHits bounds a report's Hits.
const maxHits = 40

// hits returns the first match of each signature in the logs and the tests' messages.
func (a *analysis) hits() []report.Hit {
	var hits []report.Hit
	for _, c := range a.signatureMatches() {
		for _, found := range append([]report.Cause{c.Cause}, c.Effects...) {
			isListed := slices.ContainsFunc(hits, func(h report.Hit) bool { return h.Signature == found.Signature })
			if found.Signature == "" || len(found.Evidence) == 0 || isListed || len(hits) == maxHits {
				continue
			}
			quote := found.Evidence[0]
			hits = append(hits, report.Hit{Signature: found.Signature, File: quote.File, Line: quote.Line, Text: quote.Text})
		}
	}
	return hits
}

func (a *analysis) signatureMatches() []rank.Candidate {
	var all []rank.Candidate
	for _, file := range a.files {
		for _, log := range file.logs {
			for _, s := range log.Sections() {
				all = append(all, s.Known("the run passed")...)
			}
		}
	}
	for _, test := range a.tests.failed {
		all = append(all, test.Candidate)
	}
	return append(all, a.tests.excused...)
}
