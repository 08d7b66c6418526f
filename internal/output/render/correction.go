package render

import (
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/report"
)

// CorrectedBy says who corrected a cause, as in "corrected by ann on 3 Mar 2026".
func CorrectedBy(c *report.Cause) string {
	verb := "corrected"
	if c.Confidence == report.Low {
		verb = "marked wrong"
	}
	return verb + " by " + Clip(Clean(c.Correction.By), 80) + " on " + c.Correction.At.UTC().Format("2 Jan 2006")
}

func correctionLabel(c *report.Cause) string {
	text := CorrectedBy(c)
	return strings.ToUpper(text[:1]) + text[1:]
}

// CorrectionNote says what a person's correction has replaced. It is "" for a cause that is not corrected.
func CorrectionNote(c *report.Cause) string {
	switch {
	case c.Correction == nil:
		return ""
	case c.Confidence == report.Low:
		return "The real cause is not known."
	}
	found := Clip(c.Correction.Replaces.Title, titleWidth)
	return "This is a person's correction, not evidence. Lookout had said: " + found
}

// correction adds a corrected cause. It has a quote only if the person chose one of the report's findings.
func (d *Doc) correction(c *report.Cause) {
	d.Add(Sentence, Claim(c)...)
	d.firstQuote(c)
	d.Add(Aside, Plain(CorrectionNote(c)))
}

// WithoutChosen returns r without the finding that a person has made its first cause, so that it is shown once.
func WithoutChosen(r *report.Report) *report.Report {
	top := r.Top()
	if top == nil || top.Correction == nil || top.Correction.Chosen == "" {
		return r
	}
	without := func(list []report.Cause) []report.Cause {
		isChosen := func(c report.Cause) bool { return c.Correction == nil && c.Fingerprint == top.Correction.Chosen }
		return slices.DeleteFunc(slices.Clone(list), isChosen)
	}
	rest := *r
	rest.Causes, rest.Symptoms, rest.Notes = without(r.Causes), without(r.Symptoms), without(r.Notes)
	return &rest
}
