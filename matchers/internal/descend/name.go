// Package descend turns the failures that package account read into candidates
// for the ranker. It follows each failure to the message that gives its reason,
// such as from "exit status 1" to the error before it, and matches that message
// against the signatures.
package descend

import (
	"cmp"
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/matchers/internal/account"
	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/matchers/internal/message"
	"github.com/prow-lookout/lookout/matchers/internal/rank"
	"github.com/prow-lookout/lookout/matchers/internal/re"
	"github.com/prow-lookout/lookout/report"
	"github.com/prow-lookout/lookout/signatures"
)

// A Namer makes candidates of the messages found in one place.
type Namer struct {
	Catalogue *signatures.Catalogue
	Scope     signatures.Scope
}

// hitsIn returns the hits in lines[i] that apply here and are in a message.
func (n Namer) hitsIn(lines []finding.Passage, i int) []signatures.Hit {
	near := func() string {
		return finding.JoinLines(lines[max(0, i-signatures.NearLines):min(len(lines), i+1+signatures.NearLines)]).Text
	}
	hits := finding.Applying(n.Catalogue.MatchNear(lines[i].Text, near), n.Scope)
	return slices.DeleteFunc(hits, func(h signatures.Hit) bool {
		lineStart := strings.TrimSpace(lines[i].Text[:h.Start])
		isExpected := i > 0 && account.IsExpected(strings.TrimSpace(lines[i-1].Text)+" "+lineStart+" ")
		return isExpected || account.NotMessage(lines[i].Text, h.Start) != ""
	})
}

// Name returns the candidate for one message. It is titled by the signature that matches, or else
// in the message's own words.
func (n Namer) Name(p finding.Passage) rank.Candidate {
	if c, ok := n.fromHits(n.hitsIn([]finding.Passage{p}, 0), p, nil); ok {
		return c
	}
	return fromMessage(p)
}

func fromMessage(p finding.Passage) rank.Candidate {
	c, _ := readMessage(p)
	return c
}

func readMessage(p finding.Passage) (rank.Candidate, message.Chain) {
	cause, parsed := finding.ReadMessage(p)
	cause.Next = "No signature knows this message. Look at what prints it, and at the lines before it."
	return rank.Candidate{Cause: cause, Match: message.WithoutHeader(p.Text)}, parsed
}

// maxEffects bounds the other signatures of one message that are kept as its effects.
const maxEffects = 6

// fromHits returns the candidate for a message with hits: its best hit, with the
// others as its effects. following gives the lines after it, for a crash's stack;
// it may be nil. It returns false if the hits are only wrappers and noise.
func (n Namer) fromHits(
	hits []signatures.Hit, p finding.Passage, following func() []finding.Passage,
) (rank.Candidate, bool) {
	best, ok := finding.Best(n.Catalogue, hits)
	if !ok || best.Signature.Role == signatures.Wrapper {
		return rank.Candidate{}, false
	}
	var frame []report.Evidence
	if following != nil && best.Signature.WantsFunction() {
		var function string
		function, frame = crashedIn(append([]finding.Passage{p.From(best.End)}, following()...))
		best = finding.WithCapture(best, signatures.FunctionCapture, function)
	}
	c := rank.Candidate{
		Cause: finding.FromHit(n.Catalogue, best, p), Signature: best.Signature, Match: p.Text[best.Start:best.End],
	}
	c.Evidence = append(c.Evidence, frame...)
	isBroad := c.Shallow || best.Signature.Generic
	if isBroad && goesDeeper(p.Text, hits) {
		c = n.unwrapKnown(c, p)
	} else if best.Signature.Generic && c.Shallow {
		c.With(rank.NamesSubject, message.Parse(c.Title).IsSpecific() && hasOwnWords(p.Text, best))
	}
	n.addEffects(&c, hits, p)
	return c, true
}

// addEffects adds a message's other hits to its candidate, and the operators that they wait for.
func (n Namer) addEffects(c *rank.Candidate, hits []signatures.Hit, p finding.Passage) {
	for _, h := range hits {
		if role := h.Signature.Role; role != signatures.Cause && role != signatures.Symptom {
			continue
		}
		c.WaitsFor = append(c.WaitsFor, awaitedBy(h)...)
		isListed := slices.ContainsFunc(c.Effects, func(e report.Cause) bool { return e.Signature == h.Signature.ID })
		if h.Signature != c.Signature && !isListed && len(c.Effects) < maxEffects {
			effect := finding.FromHit(n.Catalogue, h, p)
			effect.Title = finding.SignatureTitle(h) // the message's details belong in the cause's title
			c.Effects = append(c.Effects, effect)
		}
	}
	c.WaitsFor = narrowest(c.WaitsFor)
}

// awaitedBy returns the operators that a hit says the failure waited for.
func awaitedBy(h signatures.Hit) []string {
	if names := h.Captures["operator"]; names != "" {
		return strings.Split(names, ", ")
	}
	return h.Signature.WaitsFor
}

// narrowest drops "any operator" from a list that names some.
func narrowest(operators []string) []string {
	named := slices.DeleteFunc(slices.Clone(operators), func(name string) bool { return name == rank.AnyOperator })
	if len(named) > 0 {
		return named
	}
	return operators
}

// clauseReach is how far after a match the next clause may begin and still be what the match wraps.
const clauseReach = 80

// goesDeeper reports whether a message continues after its last signature match with a specific
// error, as in "KNOWN: the real reason".
func goesDeeper(text string, hits []signatures.Hit) bool {
	end := slices.MaxFunc(hits, func(a, b signatures.Hit) int { return cmp.Compare(a.End, b.End) }).End
	rest, _, _ := strings.Cut(text[max(0, end-len(": ")):], "\n")
	before, tail, ok := strings.Cut(rest, ": ")
	if !ok || len(before) > clauseReach || strings.Contains(before, "(") || strings.Contains(before, ". ") {
		return false // what follows is a remark or a new sentence, and no wrapped error
	}
	parsed := message.Parse(tail)
	return parsed.IsSpecific() && !parsed.LacksReason() && message.SaysFailure(parsed.String())
}

// hasOwnWords reports whether a line says anything specific before its hit.
func hasOwnWords(text string, h signatures.Hit) bool {
	return message.Parse(text[strings.LastIndexByte(text[:h.Start], '\n')+1 : h.Start]).IsSpecific()
}

// unwrapKnown returns the candidate for a message that goes deeper than the known one that wraps it.
func (n Namer) unwrapKnown(known rank.Candidate, p finding.Passage) rank.Candidate {
	c := fromMessage(p)
	c.Component = known.Component
	c.Owner = known.Owner
	c.Category = known.Category
	c.Effects = []report.Cause{known.Cause}
	return c
}

// onlyWraps reports whether a line's signatures mark it as noise, or as a wrapper around another
// error.
func onlyWraps(line string, hits []signatures.Hit) bool {
	for _, h := range hits {
		if h.Signature.Role == signatures.Cause || h.Signature.Role == signatures.Symptom {
			return false
		}
	}
	isNoise := slices.ContainsFunc(hits, func(h signatures.Hit) bool { return h.Signature.Role == signatures.Noise })
	if isNoise || len(hits) == 0 {
		return isNoise
	}
	rest := line[hits[len(hits)-1].End:]
	return !message.Parse(rest).IsSpecific() && !goesDeeper(line, hits)
}

var (
	// stackFrame matches a call in a Go stack, outside the standard library, whose import paths have no dot.
	stackFrame = re.New(`(?:^|\s)(?:[\w-]+(?:\.[\w-]+)+/(?:[\w.-]+/)*([\w%-]+\.[\w.()*\[\]]*\w)|(main\.[\w.()*]*\w))\(`)
	// recovery matches the frames that only recover a panic and raise it again.
	recovery = re.New(`apimachinery/pkg/util/runtime|/ginkgo|/gomega` +
		`|controller-runtime/pkg/internal/controller\..*Reconcile\.func`)
	closure = re.New(`(?:\.func\d+|\.\d+)+$`)
)

// crashedIn returns the first function of a stack that is the program's own.
func crashedIn(stack []finding.Passage) (string, []report.Evidence) {
	for i, p := range stack {
		if len(p.After) == 0 && i+1 < len(stack) { // a frame's file and line stand below it
			p.After = []string{stack[i+1].Text}
		}
		for _, m := range stackFrame.FindAllStringSubmatchIndex(p.Text, 8) {
			if !recovery.MatchString(p.Text[m[0]:m[1]]) {
				name := p.Text[max(m[2], m[4]):max(m[3], m[5])]
				return closure.ReplaceAllString(name, ""), []report.Evidence{p.Quote(m[1]-len(name)-1, m[1])}
			}
		}
	}
	return "", nil
}
