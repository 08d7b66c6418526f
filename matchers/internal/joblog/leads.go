package joblog

import (
	"cmp"
	"slices"

	"github.com/prow-lookout/lookout/matchers/internal/lead"
	"github.com/prow-lookout/lookout/report"
)

const (
	// endLines is how near its end a step says why it stopped.
	endLines = 25
	// atEnd and likeliest are the standing that a line gains by being there, and
	// by being the best suspect. Later suspects gain less.
	atEnd, likeliest = 5, 8
	// onset is what the first cause in a step's output gains: a script that goes on
	// after it trips over what is missing.
	onset  = 6
	quoted = 5
)

// Leads returns what the stretches, which are copies or parts of one step's
// output, offer as the reason for its failure. What most passing runs print as
// often is discounted.
func Leads(stretches []*Stretch, passing []*Printed) []lead.Lead {
	var suspects []Suspect
	var leads []lead.Lead
	for _, s := range stretches {
		for _, found := range s.suspects {
			if usual, unseen := s.Printed.compare(found.line, passing); !usual {
				found.New = unseen
				suspects = append(suspects, found)
			}
		}
		first := true
		for _, t := range s.tallies {
			l := t.lead
			usual, unseen := s.Printed.compare(t.line, passing)
			late := s.lastLine-t.lastLine <= endLines
			switch l.New = unseen; {
			case usual, l.Signature.Transient && !t.loud && !late:
				l.Standing = lead.Background
			case late:
				l.Standing = lead.Logged + atEnd
			default:
				l.Standing = lead.Logged
			}
			if first && !l.Shallow && !l.Generic && l.Standing > lead.Background {
				l.Standing, first = l.Standing+onset, false
			}
			leads = append(leads, l)
		}
	}
	inRun := slices.ContainsFunc(stretches, func(s *Stretch) bool { return s.inRun })
	alarmed := slices.ContainsFunc(suspects, speaksOfFailure)
	if !inRun && !alarmed && !slices.ContainsFunc(stretches, func(s *Stretch) bool { return s.Printed.lines > 0 }) {
		return leads // nothing says that this text is of a failure at all
	}
	if inRun && alarmed {
		// A step cleans up after it fails, so being near its end does not make a line suspect.
		suspects = slices.DeleteFunc(suspects, func(s Suspect) bool { return !speaksOfFailure(s) })
	}
	if inRun {
		slices.SortStableFunc(suspects, func(a, b Suspect) int { return cmp.Compare(b.Score, a.Score) })
	}
	return WithSuspects(leads, suspects)
}

func speaksOfFailure(s Suspect) bool { return s.Standing > lead.Background }

// WithSuspects adds the suspects, best first, to the leads that signatures gave
// for the same text. A suspect that a signature knows raises that lead. The best
// one leads with the others as its further evidence.
func WithSuspects(leads []lead.Lead, suspects []Suspect) []lead.Lead {
	var quotes []report.Evidence
	for rank, s := range suspects[:min(len(suspects), 2*quoted)] {
		if rank == 0 || s.Signature == nil || !s.Signature.Transient {
			quotes = append(quotes, s.Evidence[0])
		}
		standing := s.Standing + likeliest/lead.Standing(1+rank)
		i := slices.IndexFunc(leads, func(l lead.Lead) bool {
			return s.Signature != nil && (l.Fingerprint == s.Fingerprint || s.Guess && l.Signature == s.Signature)
		})
		switch {
		case i >= 0 && rank < quoted:
			leads[i].Standing = max(leads[i].Standing, standing)
		case rank == 0:
			s.Standing, s.Guess = standing, true
			s.Next = "No signature knows this failure. Read the log around these lines."
			if standing < lead.Condition {
				s.Title, s.Generic = "No line says what went wrong", true
			}
			leads = append(leads, s.Lead)
		}
	}
	for i := range leads {
		if l := &leads[i]; l.Standing > lead.Background && (l.Guess || l.Shallow || l.Generic) {
			l.Cite(quotes...)
		}
	}
	return leads
}
