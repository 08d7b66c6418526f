package matchers

import (
	"regexp"
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/matchers/internal/cluster"
	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/matchers/internal/joblog"
	"github.com/prow-lookout/lookout/matchers/internal/lead"
	"github.com/prow-lookout/lookout/matchers/internal/paste"
	"github.com/prow-lookout/lookout/matchers/internal/suspect"
	"github.com/prow-lookout/lookout/report"
	"github.com/prow-lookout/lookout/signatures"
)

// pasted is what was found in a text that a person wrote or pasted.
type pasted struct {
	known    []lead.Lead
	suspects []joblog.Suspect
	links    []string
}

const (
	// maxKnown bounds the findings of one paste.
	maxKnown = 200
	// stackLines is how far after a crash its stack is looked for.
	stackLines = 40
	// chosen is the standing of a known message in a paste: somebody picked it out.
	chosen = lead.Logged + 5
)

var link = regexp.MustCompile(`(?:https?|gs)://[^\s<>"|\]}]+`)

func readPaste(c *signatures.Catalogue, name, text string) *pasted {
	lines := paste.Lines(name, text)
	p := &pasted{known: knownIn(c, name, text, lines)}
	var flat strings.Builder
	for _, line := range lines {
		flat.WriteString(strings.ReplaceAll(line.Text, "\n", " ") + "\n")
	}
	p.links = link.FindAllString(flat.String(), maxKnown)
	for _, line := range suspect.Rank(flat.String(), 12) {
		if s, ok := joblog.Judge(c, signatures.Scope{}, line, lines[line.Number-1]); ok && line.Alarming {
			p.suspects = append(p.suspects, s)
		}
	}
	return p
}

// knownIn returns a lead for each message in a paste that a signature knows.
func knownIn(c *signatures.Catalogue, name, text string, lines []finding.Passage) []lead.Lead {
	var leads []lead.Lead
	captured := map[*signatures.Signature]int{} // one more than the most that a hit has captured
	add := func(lines []finding.Passage, i int, hits []signatures.Hit) {
		for _, h := range hits {
			captured[h.Signature] = max(captured[h.Signature], 1+len(h.Captures))
		}
		for _, group := range messages(lines[i].Text, hits) {
			l, ok := lead.FromHits(c, group, finding.InContext(lines, i), func() []finding.Passage { return lines[i+1 : min(len(lines), i+stackLines)] })
			if ok && len(leads) < maxKnown {
				l.Standing = chosen
				leads = append(leads, l)
			}
		}
	}
	for i, line := range lines {
		add(lines, i, finding.Applying(c.MatchNear(line.Text, func() string { return near(lines, i) }), signatures.Scope{}))
	}

	// A message may have been wrapped in a way that left no trace. Most texts can
	// be seen to hold none without looking for paragraphs.
	if len(leads)+len(c.Match(strings.Join(strings.Fields(text), " ")))+len(c.Match(unbroken.Replace(text))) == 0 {
		return nil
	}
	for _, guess := range paste.Guesses(name, text) {
		hits := slices.DeleteFunc(finding.Applying(c.Match(guess.Text), signatures.Scope{}), func(h signatures.Hit) bool {
			return len(h.Captures) < captured[h.Signature]
		})
		leads = slices.DeleteFunc(leads, func(l lead.Lead) bool {
			return slices.ContainsFunc(hits, func(h signatures.Hit) bool { return h.Signature == l.Signature })
		})
		add([]finding.Passage{guess}, 0, hits)
	}
	return leads
}

var unbroken = strings.NewReplacer("\r", "", "\n", "")

// messages parts the hits in a text by the line that they are on: one message
// can hold many, escaped, which have nothing to do with each other.
func messages(text string, hits []signatures.Hit) [][]signatures.Hit {
	var groups [][]signatures.Hit
	slices.SortStableFunc(hits, func(a, b signatures.Hit) int { return a.Start - b.Start })
	for i, h := range hits {
		if i == 0 || strings.Contains(text[hits[i-1].Start:h.Start], "\n") {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], h)
	}
	return groups
}

func near(lines []finding.Passage, i int) string {
	return finding.Join(lines[max(0, i-signatures.NearLines):min(len(lines), i+1+signatures.NearLines)]).Text
}

// pasteLeads returns the leads of the pastes, and adds to the report's notes those that are over.
func (f *Facts) pasteLeads(state *cluster.Judgement, r *report.Report) []lead.Lead {
	var all []lead.Lead
	for _, file := range f.files {
		if file.paste == nil {
			continue
		}
		var leads []lead.Lead
		for _, l := range file.paste.known {
			switch {
			case (state.Verdict != report.Healthy || !l.Shallow) && !state.Over(file.path, l.Match):
				leads = append(leads, l)
			case !l.Generic && len(r.Notes) < maxNotes:
				l.Confidence = report.Low
				r.Notes = append(r.Notes, l.Cause)
			}
		}
		suspects := slices.DeleteFunc(slices.Clone(file.paste.suspects), func(s joblog.Suspect) bool {
			return state.Verdict == report.Healthy || state.Over(file.path, s.Match)
		})
		all = append(all, withGuess(leads, suspects)...)
	}
	return all
}

const maxNotes = 6

// withGuess adds a paste's suspects, which may be its author's prose, below all that signatures know well.
func withGuess(known []lead.Lead, suspects []joblog.Suspect) []lead.Lead {
	suspects = slices.DeleteFunc(suspects, func(s joblog.Suspect) bool { return s.Signature != nil })
	guess := joblog.WithSuspects(nil, suspects)
	for i := range guess {
		guess[i].Standing = lead.Logged
	}
	return append(known, guess...)
}
