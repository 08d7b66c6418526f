// Package lead weighs what might be the cause of a failure. A lead's weight is
// how directly it is tied to the failure, plus how deep it goes, plus what else
// it explains. Of ours it imports finding, signatures and report.
package lead

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/report"
	"github.com/prow-lookout/lookout/signatures"
)

// A Standing is how directly a lead is tied to the failure.
type Standing float64

// The standings, on the scale of the depths in rank.go.
const (
	// Reason is what Prow or ci-operator gave as the reason, where no step ran to give one.
	Reason Standing = 70
	// Stopped is a time limit or an interrupt that ended the step, whatever else failed in it.
	Stopped Standing = 62
	// Fault is what the cluster's own records show to be wrong at the time.
	Fault Standing = 54
	// Assertion is the message of a failed test.
	Assertion Standing = 50
	// Monitor is that of a test that watches the whole run, and so sees more than what failed it.
	Monitor Standing = 44
	// Logged is a line in the log of the step that failed, or in a paste.
	Logged Standing = 40
	// Condition is something that still held when the run ended.
	Condition Standing = 35
	// Background is in the log, with nothing to tie it to the failure.
	Background Standing = 10
)

// A Lead is a finding that may be the cause.
type Lead struct {
	report.Cause
	// Signature is nil if none matched.
	Signature *signatures.Signature
	Standing  Standing
	// Count is how many tests or lines show it.
	Count int
	// Match is the text that the signature matched, or the message.
	Match string
	// About is the operator whose state the lead describes; Blames are those that it only names.
	About  string
	Blames []string
	// Tests are the names of the tests that failed with it.
	Tests []string
	// Effects are the shallower findings in the same message.
	Effects []report.Cause
	// Guess marks a line that was picked only for looking like a failure.
	Guess bool
	// Judged marks a finding whose confidence the cluster's judge has set.
	Judged bool
}

var operator = regexp.MustCompile(`clusteroperators?/([a-z-]+)|Cluster operator ([a-z-]+) \w+ is \w+ with|` +
	`[oO]perator (?:conditions|upgrade|install) ([a-z-]+)$`)

// Operator returns the cluster operator that a line or a test's name is about, or "".
func Operator(text string) string {
	if !strings.Contains(text, "perator") {
		return ""
	}
	if m := operator.FindStringSubmatch(text[:min(len(text), 2000)]); m != nil {
		return cmp.Or(m[1:]...)
	}
	return ""
}

// FromHits returns the lead of one message: its best hit, with the others as its
// effects. following, if not nil, gives the lines after it, for a crash's stack. It returns
// false if the hits are only wrappers and noise.
func FromHits(c *signatures.Catalogue, hits []signatures.Hit, p finding.Passage, following func() []finding.Passage) (Lead, bool) {
	best, ok := finding.Best(c, hits)
	if !ok || best.Signature.Role == signatures.Wrapper {
		return Lead{}, false
	}
	var frame []report.Evidence
	if following != nil && slices.Contains(best.Signature.Identity, signatures.FunctionCapture) {
		var function string
		function, frame = crashed(append([]finding.Passage{p.Slice(best.End, len(p.Text))}, following()...))
		best = finding.WithFunction(best, function)
	}
	l := Lead{Cause: finding.FromHit(c, best, p), Signature: best.Signature, Count: 1, Match: p.Text[best.Start:best.End], About: Operator(p.Text)}
	l.Evidence = append(l.Evidence, frame...)
	if l.Component == "" && l.About != "" {
		l.Component, l.Owner = l.About, cmp.Or(l.Owner, c.Owner(l.About))
	}
	for _, h := range hits {
		if h.Signature.Role != signatures.Cause && h.Signature.Role != signatures.Symptom {
			continue
		}
		if names := h.Captures["operator"]; names != "" && names != l.About {
			l.Blames = append(l.Blames, strings.Split(names, ", ")...)
		}
		if h.Signature != best.Signature && len(l.Effects) < maxEffects && !slices.ContainsFunc(l.Effects, func(e report.Cause) bool { return e.Signature == h.Signature.ID }) {
			l.Effects = append(l.Effects, finding.FromHit(c, h, p))
		}
	}
	// In a chain of wrapped errors the outermost comes first, and is the last effect.
	slices.SortStableFunc(l.Effects, func(a, b report.Cause) int { return order(c, a, b) })
	return l, true
}

const maxEffects = 6

// FromMessage returns the lead of a message that no signature knows.
func FromMessage(p finding.Passage) Lead {
	return Lead{Cause: finding.FromMessage(p), Count: 1, Match: finding.Message(p.Text), About: Operator(p.Text)}
}

// frame matches a call in a Go stack, outside the standard library, whose import paths have no dot.
var frame = regexp.MustCompile(`(?:^|\s)(?:[\w-]+(?:\.[\w-]+)+/(?:[\w.-]+/)*([\w%-]+\.[\w.()*\[\]]*\w)|(main\.[\w.()*]*\w))\(`)

var (
	// recovery matches the frames that only pass a panic on.
	recovery = regexp.MustCompile(`apimachinery/pkg/util/runtime|/ginkgo|/gomega|controller-runtime/pkg/internal/controller\..*Reconcile\.func`)
	closure  = regexp.MustCompile(`(?:\.func\d+|\.\d+)+$`)
)

// crashed returns the first function of a stack that is the program's own.
func crashed(stack []finding.Passage) (string, []report.Evidence) {
	for _, p := range stack {
		for _, m := range frame.FindAllStringSubmatchIndex(p.Text, 8) {
			if !recovery.MatchString(p.Text[m[0]:m[1]]) {
				name := p.Text[max(m[2], m[4]):max(m[3], m[5])]
				return closure.ReplaceAllString(name, ""), []report.Evidence{p.Quote(m[1]-len(name)-1, m[1])}
			}
		}
	}
	return "", nil
}

// maxEvidence is how many quotes a finding keeps.
const maxEvidence = 5

// Cite adds quotes that say something new to the lead's evidence.
func (l *Lead) Cite(more ...report.Evidence) {
	l.Evidence = slices.Clip(l.Evidence)
	for _, e := range more {
		if len(l.Evidence) < maxEvidence && !slices.ContainsFunc(l.Evidence, func(have report.Evidence) bool { return repeats(have, e) }) {
			l.Evidence = append(l.Evidence, e)
		}
	}
}

// repeats reports whether b adds nothing to a: it says the same, or is a longer cut of the same place.
func repeats(a, b report.Evidence) bool {
	return finding.Repeats(a.Text, b.Text) || a.File == b.File && a.Line == b.Line && strings.HasSuffix(strings.TrimRight(b.Text, `'"`), a.Text)
}
