package descend

import (
	"slices"

	"github.com/prow-lookout/lookout/matchers/internal/account"
	"github.com/prow-lookout/lookout/matchers/internal/rank"
)

// A Section is the output of one step, with the candidates that were found in it.
type Section struct {
	*account.Section
	// Tests are the failed tests that count.
	Tests []Test

	candidates []locatedCandidate
	counts     LineCounts
	// errorLines are decoded, but not yet redacted.
	errorLines []string
	// picked says that a person picked its lines out.
	picked bool
	// endsInError says that one of the last lines is an error, although no tool has said that it failed.
	endsInError bool
}

// A locatedCandidate is a candidate with its place in the section.
type locatedCandidate struct {
	rank.Candidate
	origin origin
	line   int    // in the section
	key    uint64 // of the line, in LineCounts
	// lacksReason is set if the tool only reports a failure, and another gives its reason.
	lacksReason bool
}

// An origin is how a candidate was found. Its tie depends on that and on the Circumstances.
type origin int

const (
	// fromAccount is a tool's own account, or the output that led up to one.
	fromAccount origin = iota
	// fromCrash is the account of a program that died.
	fromCrash
	// fromEnd is an error near the end, or a line that only looks like one. It holds if the section failed.
	fromEnd
	// fromAnywhere is a known message, wherever it stands.
	fromAnywhere
	// fromPerson is a line that somebody picked out.
	fromPerson
)

// Circumstances are what is known of a failure from outside a section.
type Circumstances struct {
	// Failed says that the step is known to have failed.
	Failed bool
	// FailedTests counts the tests that failed in the step.
	FailedTests int
	// Died says that one of them gave no reason, as when its program crashed.
	Died bool
	// CommandsFailed says that each of them gave only the exit status of a command.
	CommandsFailed bool
	// Passing holds what passing runs printed.
	Passing []*LineCounts
}

// HasFailed reports whether the section itself shows that it failed.
func (s *Section) HasFailed() bool {
	return s.Outcome == account.Failed || (s.Outcome != account.Passed && s.endsInError)
}

// IsPicked reports whether a person picked the section's lines out.
func (s *Section) IsPicked() bool { return s.picked }

// Candidates returns the section's candidates, other than its tests.
func (s *Section) Candidates(in Circumstances) []rank.Candidate {
	failed := in.Failed || s.HasFailed() || s.picked
	var candidates []rank.Candidate
	for _, o := range s.candidates {
		c := o.Candidate
		usual, unseen := s.counts.compare(o.key, in.Passing)
		c.New = unseen
		switch {
		case c.Excuse != "", c.Tie == rank.CIReason, o.origin == fromPerson:
		case usual && c.Tie <= rank.Account:
			c.Excuse = "passing runs print it as often"
		case !failed:
			c.Tie = rank.Untied
		case in.FailedTests > 0:
			c.Tie = tieBesideTests(o, in)
		}
		if c.Signature != nil || c.Operator != "" || (c.Tie != rank.Untied && c.Excuse == "") {
			candidates = append(candidates, c)
		}
	}
	return candidates
}

// tieBesideTests returns the tie of a candidate in a step whose tests have failed.
// Tests provoke and survive many errors, so the tests' own messages are the better guide.
func tieBesideTests(o locatedCandidate, in Circumstances) rank.Tie {
	switch {
	case o.Tie == rank.TimeLimit, o.Tie == rank.EndState:
		return o.Tie
	case o.origin == fromCrash && in.Died && !o.Has(rank.NoReason):
		return rank.Account
	case o.origin == fromAccount && o.Tie == rank.Account && o.Has(rank.BeforeTests):
		return rank.Account
	case o.Has(rank.TopLine) && o.Tie == rank.Output && o.Has(rank.Labelled) && in.CommandsFailed:
		return rank.Output
	case o.Has(rank.TopLine) && o.Tie == rank.Output, o.Has(rank.RankedLine) && o.Has(rank.Labelled):
		return rank.Guess
	}
	return rank.Untied
}

// Known returns the section's signature matches, each with the given excuse.
func (s *Section) Known(excuse string) []rank.Candidate {
	var known []rank.Candidate
	for _, o := range s.candidates {
		if o.Signature != nil {
			o.Excuse = excuse
			known = append(known, o.Candidate)
		}
	}
	return slices.Clip(known)
}
