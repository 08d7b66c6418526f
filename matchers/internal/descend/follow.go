package descend

import (
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/matchers/internal/account"
	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/matchers/internal/message"
	"github.com/prow-lookout/lookout/matchers/internal/rank"
	"github.com/prow-lookout/lookout/report"
)

// A follower works out the offers of one section.
type follower struct {
	*observer
	*Section
	// cascades are the failures, other than tests and reports, in groups that belong together.
	cascades [][]*account.Failure
	// deciding is the cascade that decided the outcome, or nil.
	deciding []*account.Failure
}

// follow returns what a section offers, from its accounts and from what was found in its text.
func (o *observer) follow(s *account.Section, found *search) *Section {
	f := follower{observer: o, Section: &Section{Section: s, counts: found.counts}}
	f.picked = o.hasProse || o.pasted && s.Outcome == account.Unknown
	var tail []finding.Passage
	if !f.picked {
		tail = f.Tail()
		f.ReadTraces(tail)
	}
	f.groupFailures()
	f.followCascades()
	if f.picked {
		f.offerPickedLines()
	} else {
		f.followTail(tail)
		f.offerRankedLines(found.ranker)
	}
	f.offerMatches(found.matches)
	f.excuseByPlace()
	// The text that the accounts hold has served its purpose.
	s.Failures, s.Tail = nil, nil
	return f.Section
}

const (
	// cascadeGap is the most lines between a failure and one that passes it on at once.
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
		case failure.Kind == account.Report && failure.Condition.InTable && f.picked:
			continue // the cluster's checks read a pasted table
		case failure.Kind == account.Report:
			f.offerCondition(failure)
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
	switch {
	case failure.Wraps:
		return true
	case slices.ContainsFunc(f.Retries, func(attempt account.LineRange) bool { return previous.Line <= attempt.To && attempt.To < failure.Line }):
		return false
	case failure.Kind == account.End:
		return gap <= trapLines || previous.Decides
	case previous.Kind == account.Crash, previous.Kind == account.Diagnostic:
		return gap <= account.NearLines
	}
	return gap <= cascadeGap+len(previous.Message)
}

func (f *follower) offerCondition(failure *account.Failure) {
	c := f.FromCondition(failure.Condition)
	gaveUp := slices.ContainsFunc(f.Failures, func(other *account.Failure) bool { return other.Kind == account.Fatal && other.Counts() })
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
		return // the operator's report stands for it
	}
	f.offers = append(f.offers, offer{Candidate: c, origin: origin, line: line, key: lineKey(text)})
}

// maxCascades bounds the cascades that are followed. The first and the last ones are.
const maxCascades = 6

func (f *follower) followCascades() {
	// A job fails with the first part that it cannot do without. Otherwise the last attempt decides.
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

// isDecisive reports whether a cascade fails the whole, whatever follows it.
func isDecisive(cascade []*account.Failure) bool {
	return slices.ContainsFunc(cascade, func(failure *account.Failure) bool { return failure.Decides && failure.Kind != account.End })
}

// maxMessages bounds the messages of one cascade that are read.
const maxMessages = 8

func (f *follower) followCascade(cascade []*account.Failure, isDeciding, isLater bool) {
	start := len(f.offers)
	for i, failure := range cascade[:min(len(cascade), maxMessages)] {
		f.followFailure(failure, i == 0)
	}
	f.linkCascade(f.offers[start:])
	last := cascade[len(cascade)-1]
	endedSomething := slices.ContainsFunc(cascade, func(failure *account.Failure) bool {
		return failure.Decides || failure.Kind == account.Exit || failure.Kind == account.End || failure.Kind == account.CIError
	})
	wasSurvived := !endedSomething && f.LastLine-last.Line > account.NearLines && !f.picked
	for i := start; i < len(f.offers); i++ {
		o := &f.offers[i]
		switch {
		case wasSurvived && o.origin == fromCrash && o.Tie == rank.Account && !f.RanTests && o.IsKnownCause():
			o.Tie = rank.EarlierCrash
		case wasSurvived:
			o.Tie = min(o.Tie, rank.SameStep)
		}
		o.With(rank.Deciding, isDeciding && !wasSurvived)
		o.With(rank.AfterDeciding, isLater && o.Tie != rank.TimeLimit && o.Tie != rank.CIReason)
		o.With(rank.BeforeTests, !f.RanTests && endedSomething || cascade[0].Kind == account.Diagnostic)
	}
}

// linkCascade makes the first reason that a cascade gives the cause of what its later tools only pass on.
func (f *follower) linkCascade(offers []offer) {
	first := slices.IndexFunc(offers, func(o offer) bool { return o.Tie == rank.Account && !o.Shallow })
	if first < 0 {
		return
	}
	for _, o := range offers[first+1:] {
		if o.passesOn && o.Signature != nil {
			offers[first].Effects = append(offers[first].Effects, o.Cause)
		}
	}
}

// followFailure offers a failure's message, and what the part printed before it if that may say more.
func (f *follower) followFailure(failure *account.Failure, opensCascade bool) {
	r := f.read(failure.Message)
	c, origin := r.Candidate, fromAccount
	passesOn := r.passesOn || failure.GivesNoReason && r.Signature == nil
	switch failure.Kind {
	case account.Timeout:
		f.followTimeout(failure, c)
		return
	case account.Exit, account.End:
		passesOn = !r.IsKnownCause()
	case account.Crash, account.Fatal:
		origin = fromCrash
	}
	c.Tie = rank.Account
	switch {
	case c.Signature != nil && c.Signature.ReportedByCI() && f.Summary:
		c.Tie = rank.CIReason
	case failure.Kind == account.PodEvent && c.Signature == nil && !c.Shallow:
		c.Tie, c.Category, c.Title = rank.CIReason, report.Infra, r.said.After("A CI pod did not start")
	case passesOn:
		c = withoutReason(failure, r)
	case failure.Kind == account.CIError && c.Shallow:
		c.Tie = rank.Output // it names the step, whose own output says more
	case failure.Kind == account.Task && c.Signature == nil:
		c.Title = r.said.After(subjectOf(failure) + " failed")
	case failure.Kind == account.Fatal && failure.Name.Text != "":
		c.Title = message.Chain(strings.Split(c.Title, ": ")).After(subjectOf(failure))
		c.With(rank.NamesPart, true)
	}
	c.With(rank.Conclusive, c.Tie == rank.Account && isConclusive(r))
	var effects []report.Cause
	if c.Signature != nil || !passesOn || opensCascade {
		f.offers = append(f.offers, offer{Candidate: c, origin: origin, line: failure.Line, key: lineKey(failure.Message[0].Text), passesOn: failure.GivesNoReason})
		if passesOn && !c.Generic {
			effects = append(effects, c.Cause)
		}
	}
	if failure.Output == nil || !opensCascade && failure.Kind != account.Task || r.IsKnownCause() && !passesOn {
		return
	}
	output := failure.Output()
	if r.said.IsTimeout() {
		f.offerAwaited(output, failure, c)
	}
	if passesOn || failure.Kind == account.Fatal || failure.Kind == account.Task {
		f.offerOutput(output, failure, passesOn, effects)
	}
}

// withoutReason returns the candidate for a failure whose message only says that something failed.
func withoutReason(failure *account.Failure, r reading) rank.Candidate {
	c := r.Candidate
	c.Tie = rank.Output
	if c.Signature != nil {
		return c
	}
	onlyEnds := failure.Kind == account.Exit || failure.Kind == account.End || failure.Kind == account.CIError && failure.GivesNoReason
	c.Shallow, c.Generic = true, !r.said.IsSpecific() || onlyEnds
	c.With(rank.NoReason, onlyEnds || r.said.Detail() == 0)
	c.Next = "The log does not give the reason. Read the failed command's own log, or run it with more output."
	if onlyEnds && failure.Kind != account.Exit {
		c.Tie = rank.Guess // every failed job ends so
	}
	switch subject := subjectOf(failure); {
	case subject != "" && failure.Kind == account.Exit:
		c.Title = finding.Title(subject + " failed and gave no reason")
	case subject != "":
		c.Title = r.said.After(subject + " failed")
	case onlyEnds:
		c.Title = "A command failed and gave no reason"
	}
	return c
}

// subjectOf names the part that failed, or returns "" if its tool did not.
func subjectOf(failure *account.Failure) string {
	const longest = 50
	if failure.Name.Text == "" {
		return ""
	}
	name := message.Shorten(message.Tidy(finding.Brief(failure.Name.Text, nameLength)), longest)
	switch failure.Kind {
	case account.Task:
		return `Task "` + name + `"`
	case account.Exit:
		return "Target " + name
	}
	return name
}

// offerOutput offers the errors that a part printed before it failed. effects are what such an error led to.
func (f *follower) offerOutput(output []finding.Passage, failure *account.Failure, passesOn bool, effects []report.Cause) {
	origin := fromAccount
	if failure.Kind == account.End {
		origin = fromEnd
	}
	for _, e := range f.errorsIn(output, maxErrors) {
		distance := len(output) - e.index
		c := e.Candidate
		c.Tie = outputTie(c, distance)
		// A message that gives a reason of its own yields only to the errors right before it.
		if !passesOn && (distance > cascadeGap || !c.Has(rank.Labelled)) && failure.Kind != account.Task {
			c.Tie = min(c.Tie, rank.SameStep)
		}
		if c.Tie == rank.Output && !c.Has(rank.InfoLevel) && !c.Generic {
			c.Effects = append(c.Effects, effects...)
		}
		line := failure.Line - distance
		if failure.Kind == account.Task {
			line = failure.Line
			if c.Signature == nil {
				c.Title = message.Parse(c.Basis).After(subjectOf(failure) + " failed")
			}
		}
		f.add(c, origin, line, output[e.index].Text)
		if c.Tie == rank.Output && c.Has(rank.NearestError) && !c.IsKnownCause() && message.Parse(c.Basis).IsTimeout() {
			f.offerAwaited(output[:e.index], failure, c)
		}
	}
}

// outputTie returns the tie of an error that stands some lines before the end of a failed part's output.
func outputTie(c rank.Candidate, distance int) rank.Tie {
	isPlain := c.Has(rank.Labelled) || c.Signature != nil
	switch {
	case distance <= account.NearLines && (isPlain || c.Has(rank.NearestError)):
		return rank.Output
	case isPlain && c.Has(rank.NearestError):
		return rank.Output
	case isPlain:
		return rank.SameStep
	}
	return rank.Guess
}

// offerMatches offers each known message of the section. Where it stands on the
// failure's path it has been offered already, and the two will be merged.
func (f *follower) offerMatches(matches []*match) {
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
			continue // its operator's report stands for it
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
		return failure.Kind == account.Report && failure.Line <= line && line < failure.Line+len(failure.Message)
	})
}
