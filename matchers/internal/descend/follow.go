package descend

import (
	"slices"

	"github.com/prow-lookout/lookout/matchers/internal/account"
	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/matchers/internal/rank"
)

// A follower finds the candidates in one section of a log.
type follower struct {
	*observer
	*Section
	// cascades group the failures that are neither tests nor conditions. A cascade is an
	// error and the failures that it set off, such as a compiler's error and then make's.
	cascades [][]*account.Failure
	// deciding is the cascade that decided the outcome, or nil.
	deciding []*account.Failure
}

// follow returns a section with its candidates, from its tools' failures and from the signature
// matches in its text.
func (o *observer) follow(s *account.Section, found *search) *Section {
	f := follower{observer: o, Section: &Section{Section: s, counts: found.counts}}
	f.picked = o.hasProse || (o.pasted && s.Outcome == account.Unknown)
	var tail []finding.Passage
	if !f.picked {
		tail = f.Tail()
		f.ReadTraces(tail)
	}
	f.groupFailures()
	f.followCascades()
	if f.picked {
		f.addPickedLines()
	} else {
		f.followTail(tail)
		best := found.ranker.Best(errorLinesAsked)
		f.addRankedLines(best)
		f.keepErrorLines(best)
	}
	f.addMatches(found.matches)
	f.excuseByPlace()
	// Release the text, which is no longer needed.
	s.Failures, s.Tail = nil, nil
	return f.Section
}

const (
	// cascadeGap is the most lines between two failures of one cascade.
	cascadeGap = 12
	// trapLines is how many lines a script's clean-up may print before the script ends.
	trapLines = 150
)

// groupFailures reads the tests and the operators' reports, and puts the other failures in cascades.
func (f *follower) groupFailures() {
	var previous *account.Failure
	for _, failure := range f.Failures {
		switch {
		case !failure.Counts():
			continue
		case failure.Kind == account.Test:
			f.Tests = append(f.Tests, f.Test(failure))
			continue
		case failure.Kind == account.OperatorCondition && failure.Condition.InTable && f.picked:
			continue // the cluster's checks read a pasted table
		case failure.Kind == account.OperatorCondition:
			f.addCondition(failure)
			continue
		case failure.Kind == account.End && !failure.Decides && f.LastLine-failure.Line > account.NearLines:
			continue // a subshell's exit, which the script survived
		case previous != nil && f.continues(failure, previous):
			f.cascades[len(f.cascades)-1] = append(f.cascades[len(f.cascades)-1], failure)
		default:
			f.cascades = append(f.cascades, []*account.Failure{failure})
		}
		previous = failure
	}
}

// continues reports whether a failure belongs to the same cascade as the one before it.
func (f *follower) continues(failure, previous *account.Failure) bool {
	gap := failure.Line - previous.Line
	endsBetween := func(attempt account.LineRange) bool {
		return previous.Line <= attempt.To && attempt.To < failure.Line
	}
	switch {
	case failure.Wraps:
		return true
	case slices.ContainsFunc(f.Retries, endsBetween):
		return false
	case failure.Kind == account.End:
		return gap <= trapLines || previous.Decides
	case previous.Kind == account.Crash, previous.Kind == account.Diagnostic:
		return gap <= account.NearLines
	}
	return gap <= cascadeGap+len(previous.Message)
}

func (f *follower) addCondition(failure *account.Failure) {
	c := f.FromCondition(failure.Condition)
	gaveUp := slices.ContainsFunc(f.Failures, func(other *account.Failure) bool {
		return other.Kind == account.Fatal && other.Counts()
	})
	origin := fromAccount
	switch {
	case f.picked && !gaveUp:
		c.Tie, origin = rank.Pasted, fromPerson
	case !failure.Condition.Interval:
		c.Tie = rank.EndState
	}
	f.add(c, origin, failure.Line, failure.Condition.Line.Text)
}

func (f *follower) add(c rank.Candidate, origin origin, line int, text string) {
	if c.Operator == "" && f.inReport(line) {
		return // the operator's condition is the candidate
	}
	f.candidates = append(f.candidates, locatedCandidate{Candidate: c, origin: origin, line: line, key: lineKey(text)})
}

// maxCascades bounds the cascades that are followed. Half are the first, and half the last.
const maxCascades = 6

func (f *follower) followCascades() {
	// The first cascade that fails the whole job decides the outcome. Without one, the last does.
	deciding := slices.IndexFunc(f.cascades, isDecisive)
	isDecided := deciding >= 0
	if !isDecided {
		deciding = len(f.cascades) - 1
	}
	for i, cascade := range f.cascades {
		if i == deciding {
			f.deciding = cascade
		}
		if i == deciding || i < maxCascades/2 || i >= len(f.cascades)-maxCascades/2 {
			f.followCascade(cascade, i == deciding, isDecided && i > deciding)
		}
	}
}

// isDecisive reports whether a cascade fails the whole job, whatever follows it.
func isDecisive(cascade []*account.Failure) bool {
	return slices.ContainsFunc(cascade, func(failure *account.Failure) bool {
		return failure.Decides && failure.Kind != account.End
	})
}

// maxMessages bounds the messages of one cascade that are read.
const maxMessages = 8

func (f *follower) followCascade(cascade []*account.Failure, isDeciding, isLater bool) {
	start := len(f.candidates)
	for i, failure := range cascade[:min(len(cascade), maxMessages)] {
		f.followFailure(failure, i == 0)
	}
	f.linkCascade(f.candidates[start:])
	last := cascade[len(cascade)-1]
	endedSomething := slices.ContainsFunc(cascade, endsCommand)
	wasSurvived := !endedSomething && f.LastLine-last.Line > account.NearLines && !f.picked
	for i := start; i < len(f.candidates); i++ {
		o := &f.candidates[i]
		if wasSurvived {
			o.Tie = f.tieIfSurvived(o)
		}
		o.With(rank.Deciding, isDeciding && !wasSurvived)
		o.With(rank.AfterDeciding, isLater && o.Tie != rank.TimeLimit && o.Tie != rank.CIReason)
		o.With(rank.BeforeTests, (!f.RanTests && endedSomething) || cascade[0].Kind == account.Diagnostic)
	}
}

// endsCommand reports whether a failure ended a command, a step or the job.
func endsCommand(failure *account.Failure) bool {
	kind := failure.Kind
	return failure.Decides || kind == account.Exit || kind == account.End || kind == account.CIError
}

// tieIfSurvived returns the tie of a failure after which the step went on for long.
func (f *follower) tieIfSurvived(o *locatedCandidate) rank.Tie {
	if o.origin == fromCrash && o.Tie == rank.Account && !f.RanTests && o.IsKnownCause() {
		return rank.EarlierCrash
	}
	return min(o.Tie, rank.SameStep)
}

// linkCascade makes a cascade's first specific error the cause of its later failures that give no reason.
func (f *follower) linkCascade(candidates []locatedCandidate) {
	first := slices.IndexFunc(candidates, func(o locatedCandidate) bool { return o.Tie == rank.Account && !o.Shallow })
	if first < 0 {
		return
	}
	for _, o := range candidates[first+1:] {
		if o.lacksReason && o.Signature != nil {
			candidates[first].Effects = append(candidates[first].Effects, o.Cause)
		}
	}
}

// addMatches adds every signature match of the section. A match that was already added as part
// of a failure is merged with it by the ranker.
func (f *follower) addMatches(matches []*match) {
	for _, m := range matches {
		c, ok := f.fromHits(m.hits, m.sample, func() []finding.Passage { return m.following })
		if !ok {
			continue
		}
		best, _ := finding.Best(f.Catalogue, m.hits)
		origin := fromAnywhere
		c.Excuse = account.NotMessage(m.sample.Text, best.Start)
		withLevel(&c, m.sample)
		switch condition := account.ParseCondition([]finding.Passage{m.sample}, ""); {
		case c.Excuse != "":
		case best.Signature.ReportedByCI() && f.Summary:
			c.Tie, c.Facts = rank.CIReason, nil
		case condition != nil && !condition.IsBad():
			c.Excuse = "it is in a condition of the " + condition.Operator + " operator that is no failure"
		case condition != nil:
			continue // the operator's condition is the candidate
		case f.picked:
			c.Tie, origin = rank.Pasted, fromPerson
		case !f.RanTests && !isQuiet(m.level):
			c.Tie = rank.SameStep
		}
		f.add(c, origin, m.line, m.sample.Text)
	}
}

// inReport reports whether a line of the section is a part of an operator's report.
func (f *follower) inReport(line int) bool {
	return slices.ContainsFunc(f.Failures, func(failure *account.Failure) bool {
		return failure.Kind == account.OperatorCondition && failure.Line <= line && line < failure.Line+len(failure.Message)
	})
}
