package suspect

import (
	"fmt"
	"strings"
)

const (
	// minPhrase is the least number of words in a row that are taken for a quotation.
	minPhrase = 4
	// wholePhrase is the number of telling words from which a quotation gets all its points.
	wholePhrase = 4
)

// A phraseIndex finds where in a failure's texts some words stand in a row.
type phraseIndex map[[minPhrase]string][]position

type position struct {
	text *text
	word int
}

func indexPhrases(texts []text) phraseIndex {
	index := phraseIndex{}
	for t := range texts {
		all := texts[t].stems
		for i := 0; i+minPhrase <= len(all); i++ {
			key := [minPhrase]string(all[i:])
			index[key] = append(index[key], position{&texts[t], i})
		}
	}
	return index
}

// A match is a run of words that a changed line shares with one of a failure's texts.
type match struct {
	position
	stems []string
	at    place
}

// matches returns every run of at least minPhrase words that the lines of a pull request share with the texts.
func (index phraseIndex) matches(c *change) []match {
	var all []match
	for _, f := range c.files {
		for i := range f.lines {
			l := &f.lines[i]
			for rest := l.stems; l.declares && len(rest) >= minPhrase; rest = rest[1:] {
				for _, p := range index[[minPhrase]string(rest)] {
					all = append(all, match{p, rest[:p.shared(rest)], place{f, l}})
				}
			}
		}
	}
	return all
}

// shared returns how many words the text has in common with stems from this position on.
func (p position) shared(stems []string) (n int) {
	said := p.text.stems[p.word:]
	for n < min(len(stems), len(said)) && stems[n] == said[n] {
		n++
	}
	return n
}

// phraseEvidence looks for the name of a failed test, or the words of an error, in the added lines.
func phraseEvidence(c *change, index phraseIndex) evidence {
	matches := index.matches(c)
	removed := map[position]int{} // the longest match in a removed line
	for _, m := range matches {
		if !m.at.line.added {
			removed[m.position] = max(removed[m.position], len(m.stems))
		}
	}
	var best evidence
	for _, m := range matches {
		if m.at.line.added {
			best = stronger(best, m.evidence(removed[m.position] >= len(m.stems)).times(m.at.file.weight))
		}
	}
	return best
}

// evidence weighs a match in an added line. wasThere says that a removed line had the same words.
func (m match) evidence(wasThere bool) evidence {
	said := m.text.words[m.word:]
	quote := m.text.raw[said[0].start:said[len(m.stems)-1].end]
	isTestFunction := strings.HasPrefix(quote, "Test") && m.at.line.stems[0] == "func"
	if strings.Count(quote, " ") < 2 && !isTestFunction { // a name, which nameEvidence weighs
		return evidence{}
	}
	telling := countTelling(m.stems)
	e := evidence{points: addsError, at: m.at, isSpecific: true}
	what := "the error's words"
	// A test's own part of its name is the end: its groups come before it.
	switch endsName := len(m.stems) == len(said); {
	case m.text.isTest && endsName && telling >= 2:
		e = evidence{points: addsTest, at: m.at, isDirect: true}
		what = "the failed test's name"
	case m.text.isTest:
		what = "a part of the failed test's name"
		fallthrough
	default:
		e = e.times(min(float64(telling)/wholePhrase, 1))
	}
	e.why = fmt.Sprintf("it adds %s, %q, at %s", what, quote, m.at)
	if wasThere {
		e.why = fmt.Sprintf("it edits the line with %s, %q, at %s", what, quote, m.at)
		e = e.times(editedLine)
	}
	return e.times(m.text.weight)
}
