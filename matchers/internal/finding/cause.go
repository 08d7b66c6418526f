package finding

import (
	"cmp"
	"maps"
	"strings"

	"github.com/prow-lookout/lookout/internal/redact"
	"github.com/prow-lookout/lookout/report"
	"github.com/prow-lookout/lookout/signatures"
)

const (
	titleLength = 140
	// basisReach is how much text on each side of a match a basis keeps.
	basisReach = 300
	// basisLength bounds the basis of a finding that no signature knows.
	basisLength = 1000
)

// FromHit returns the finding that a hit in p.Text stands for. Its confidence
// is Medium for a cause and Low for any other role; the judge may know better.
func FromHit(c *signatures.Catalogue, h signatures.Hit, p Passage) report.Cause {
	s := h.Signature
	around := p.Text[max(0, h.Start-margin):min(len(p.Text), h.End+margin)]
	if safe := redact.String(around); safe != around {
		h.Captures = maps.Clone(h.Captures)
		maps.DeleteFunc(h.Captures, func(_, value string) bool { return strings.Contains(around, value) && !strings.Contains(safe, value) })
	}
	cause := report.Cause{
		Title:       Brief(h.Expand(s.Title), titleLength),
		Signature:   s.ID,
		Fingerprint: OfHit(h),
		Basis:       strings.TrimSpace(s.ID+" "+h.Captures[signatures.FunctionCapture]) + "\n" + p.basis(h),
		Generic:     s.Generic || s.Role == signatures.Wrapper || s.Role == signatures.Noise,
		Component:   Brief(h.Expand(s.Component), titleLength),
		Category:    cmp.Or(s.Category, report.Unknown),
		Confidence:  report.Low,
		Shallow:     s.Role != signatures.Cause,
		Retry:       s.Retry,
		Evidence:    []report.Evidence{p.Quote(h.Start, h.End)},
		Next:        Brief(h.Expand(s.Next), report.MaxQuote),
	}
	if s.Role == signatures.Cause {
		cause.Confidence = report.Medium
	}
	cause.Owner = cmp.Or(s.Owner, c.Owner(cause.Component), c.Owner(h.Captures["namespace"]))
	return cause
}

// basis returns the redacted match with the text around it in its line.
func (p Passage) basis(h signatures.Hit) string {
	from := strings.LastIndexByte(p.Text[:h.Start], '\n') + 1
	after, _, _ := strings.Cut(p.Text[h.End:], "\n")
	line := redact.String(p.Text[max(from, h.Start-margin) : h.End+min(len(after), margin)])
	at := max(0, strings.Index(line, p.Text[h.Start:min(h.End, h.Start+40)]))
	return strings.ToValidUTF8(line[max(0, at-basisReach):min(len(line), at+h.End-h.Start+basisReach)], "")
}

// FromMessage returns a finding of Low confidence for a failure message that no
// signature knows. The message is its title and makes its fingerprint.
func FromMessage(p Passage) report.Cause {
	line, _, _ := strings.Cut(strings.TrimSpace(p.Text), "\n")
	basis := Brief(Message(line), basisLength)
	fingerprint, generic := ofMessage(basis)
	return report.Cause{
		Title:       Title(basis),
		Fingerprint: fingerprint,
		Basis:       basis,
		Generic:     generic,
		Category:    report.Unknown,
		Confidence:  report.Low,
		Evidence:    []report.Evidence{p.Whole()},
	}
}

// Title makes a title of a redacted message. Of a long chain of wrapped errors
// it keeps the end, which is the deepest.
func Title(message string) string {
	title := strings.Trim(level.ReplaceAllString(message, ""), ` :`)
	if strings.Count(title, `"`)%2 == 1 || strings.HasPrefix(title, `"`) && strings.HasSuffix(title, `"`) {
		title = strings.Trim(title, `"`)
	}
	if len(title) > titleLength {
		title = core(title)
	}
	return Shorten(cmp.Or(title, message), titleLength)
}

// Best returns the hit that says most about a text: a cause before a symptom,
// and among equals one that explains the other, then the later, which in a chain
// of wrapped errors is the deeper. It ignores noise and returns false if nothing is left.
func Best(c *signatures.Catalogue, hits []signatures.Hit) (best signatures.Hit, ok bool) {
	for _, h := range hits {
		if h.Signature.Role != signatures.Noise && (!ok || better(c, h, best)) {
			best, ok = h, true
		}
	}
	return best, ok
}

func better(c *signatures.Catalogue, a, b signatures.Hit) bool {
	x, y := a.Signature, b.Signature
	if ab, ba := c.Explains(x.ID, y.ID), c.Explains(y.ID, x.ID); ab != ba {
		return ab
	}
	if x == y {
		return false
	}
	return cmp.Or(cmp.Compare(Depth(x), Depth(y)), cmp.Compare(a.End, b.End), cmp.Compare(b.Start, a.Start), cmp.Compare(y.ID, x.ID)) > 0
}

// Deeper reports whether a explains b, or else says more than b.
func Deeper(c *signatures.Catalogue, a, b *signatures.Signature) bool {
	return c.Explains(a.ID, b.ID) || !c.Explains(b.ID, a.ID) && Depth(a) > Depth(b)
}

// Depth orders signatures by how much they explain: 0 for noise, up to 5 for a specific cause.
func Depth(s *signatures.Signature) int {
	specific := 1
	if s.Generic {
		specific = 0
	}
	switch s.Role {
	case signatures.Cause:
		return 4 + specific
	case signatures.Symptom:
		return 2 + specific
	case signatures.Wrapper:
		return 1
	default:
		return 0
	}
}
