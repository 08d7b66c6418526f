package descend

import (
	"slices"

	"github.com/prow-lookout/lookout/matchers/internal/account"
	"github.com/prow-lookout/lookout/matchers/internal/rank"
)

// A Section is what the output of one step offers as the reason for its failure.
type Section struct {
	*account.Section
	// Tests are the failed tests that count.
	Tests []Test

	offers []offer
	counts LineCounts
	// picked says that a person picked its lines out.
	picked bool
	// endsInError says that one of the last lines is an error, although no tool has said that it failed.
	endsInError bool
}

// An offer is a candidate, and where in its section it comes from.
type offer struct {
	rank.Candidate
	origin origin
	// line is where it stands in the section, and key is its line's in LineCounts.
	line int
	key  uint64
	// passesOn says that its tool only tells of a failure whose reason another gives.
	passesOn bool
}

// An origin is how an offer was found. It decides in which circumstances the offer holds.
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
	// FailedTests counts the tests that failed in the step, and Died says that one of them gave no reason.
	FailedTests int
	Died        bool
	// CommandsFailed says that each of them gave only the exit status of a command.
	CommandsFailed bool
	// Passing holds what passing runs printed.
	Passing []*LineCounts
}

// HasFailed reports whether the section itself shows that it failed.
func (s *Section) HasFailed() bool {
	return s.Outcome == account.Failed || s.Outcome != account.Passed && s.endsInError
}

// IsPicked reports whether a person picked the section's lines out.
func (s *Section) IsPicked() bool { return s.picked }

// Candidates returns what the section offers besides its tests.
func (s *Section) Candidates(in Circumstances) []rank.Candidate {
	failed := in.Failed || s.HasFailed() || s.picked
	var candidates []rank.Candidate
	for _, o := range s.offers {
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
		if c.Signature != nil || c.Operator != "" || c.Tie != rank.Untied && c.Excuse == "" {
			candidates = append(candidates, c)
		}
	}
	return candidates
}

// tieBesideTests returns the tie of an offer in a step whose tests have failed.
// Tests provoke and survive many errors, so the tests' own messages are the better guide.
func tieBesideTests(o offer, in Circumstances) rank.Tie {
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

// Known returns the section's known messages with an excuse that holds for all of it.
func (s *Section) Known(excuse string) []rank.Candidate {
	var known []rank.Candidate
	for _, o := range s.offers {
		if o.Signature != nil {
			o.Excuse = excuse
			known = append(known, o.Candidate)
		}
	}
	return slices.Clip(known)
}
