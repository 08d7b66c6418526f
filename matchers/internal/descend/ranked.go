package descend

import (
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/internal/base/redact"
	"github.com/prow-lookout/lookout/matchers/internal/account"
	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/matchers/internal/linerank"
	"github.com/prow-lookout/lookout/matchers/internal/message"
	"github.com/prow-lookout/lookout/matchers/internal/rank"
	"github.com/prow-lookout/lookout/matchers/internal/re"
)

const (
	// rankedLines is how many of the line ranker's lines become candidates.
	rankedLines = 5
	// rankedAsked is how many are looked at, since wrappers are dropped.
	rankedAsked = 12
)

// isNoMessage reports whether a line cannot be the reason for a failure, however it ranks.
func isNoMessage(line string) bool {
	// One word with a digit is a value, and may be the rest of a credential that was wrapped.
	isValue := len(strings.Fields(line)) == 1 && strings.ContainsAny(line, "0123456789")
	// A variable's value may be a credential that no rule knows.
	isSetting := (redact.Context(line) != line || redact.IsEnvEntry(line)) && !message.SaysFailure(line)
	return isValue || isSetting || redact.IsTrace(line) || account.IsCommand(line) || account.IsSource(line) ||
		goFrame.MatchString(line) ||
		message.WithoutHeader(line) == "" || message.IsAdvice(line)
}

// goFrame matches a line of a Go stack.
var goFrame = re.New(`^\s*\S+\.(?:go|s):\d+(?: \+0x.*)?$|^\S+\.\S+\(.*\)$|^created by `)

// addRankedLines marks the candidates that the line ranker picks, and adds the lines that only
// it picks.
func (f *follower) addRankedLines(best []linerank.Line) {
	place := 0
	for _, ranked := range best[:min(len(best), rankedAsked)] {
		if place == rankedLines {
			break
		}
		c, ok := f.fromRankedLine(ranked)
		if !ok {
			continue
		}
		fact := rank.RankedLine
		place++
		if place == 1 {
			fact = rank.TopLine
			f.promoteTopLine(&c, ranked)
		}
		if !f.isAccount(ranked.Number) {
			f.add(c, fromEnd, ranked.Number, ranked.Text)
		}
		for i := range f.candidates {
			if o := &f.candidates[i]; o.line == ranked.Number || o.Fingerprint == c.Fingerprint {
				o.With(fact, !o.Has(rank.TopLine))
			}
		}
	}
}

// promoteTopLine treats the line ranker's first choice like an error near the end, if it reads as an error.
func (f *follower) promoteTopLine(c *rank.Candidate, ranked linerank.Line) {
	if !ranked.Alarming || c.Has(rank.InfoLevel) || f.isOfEarlierCommand(ranked.Number) {
		return
	}
	c.Tie = rank.Output
	c.With(rank.Deciding, true)
	isLate := f.LastLine-ranked.Number <= account.NearLines && f.Outcome == account.Unknown
	if isLate && c.Has(rank.Labelled) && !f.followsCleanup(ranked.Number) {
		f.endsInError = true
	}
}

// isOfEarlierCommand reports whether a line comes before the command that failed, and that command
// printed an error of its own.
func (f *follower) isOfEarlierCommand(line int) bool {
	return f.deciding != nil && line < f.deciding[0].Since &&
		slices.ContainsFunc(f.candidates, func(o locatedCandidate) bool { return o.givesReason() && o.Has(rank.Deciding) })
}

// isAccount reports whether a reader has taken a line for a tool's account of a failure.
func (f *follower) isAccount(line int) bool {
	return slices.ContainsFunc(f.Failures, func(failure *account.Failure) bool {
		return failure.Line == line && failure.Kind != account.Test
	})
}

func (f *follower) fromRankedLine(ranked linerank.Line) (rank.Candidate, bool) {
	line := f.passages([]linerank.Context{{Number: ranked.Number, Text: ranked.Text}})[0]
	for _, before := range ranked.Before {
		line.Before = append(line.Before, before.Text)
	}
	for _, after := range ranked.After {
		line.After = append(line.After, after.Text)
	}
	hits := f.hitsIn([]finding.Passage{line}, 0)
	if onlyWraps(line.Text, hits) || isNoMessage(line.Text) || account.ParseCondition(line.Split(), "") != nil {
		return rank.Candidate{}, false
	}
	c, known := f.fromHits(hits, line, nil)
	if !known {
		c = fromMessage(line)
		if c.Generic && len(ranked.After) > 0 {
			c = f.Name(finding.Join(append([]finding.Passage{line}, f.passages(ranked.After)...)))
		}
		if c.Signature == nil && message.Parse(c.Basis).LacksReason() {
			return rank.Candidate{}, false
		}
	}
	c.Tie = rank.Guess
	withLevel(&c, line)
	if c.Signature == nil {
		c.Next = "No tool says why it failed. Read the log around these lines."
	}
	return c, true
}

// passages returns the ranker's lines as they stand in their source.
func (f *follower) passages(lines []linerank.Context) []finding.Passage {
	var passages []finding.Passage
	for _, line := range lines {
		if f.lines != nil {
			passages = append(passages, f.lines[line.Number-1])
		} else {
			text := finding.Decode([]byte(line.Text))
			passages = append(passages, finding.Passage{File: f.Scope.File, Line: line.Number, Text: text})
		}
	}
	return passages
}
