package rank

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// The features of a query and a bug. A share weighs each word by its rarity.
const (
	bm25OfBest        = iota // BM25F against the best on the shortlist
	bm25OfOwn                // BM25F against what the query's own text would get
	queryInBug               // share of the query that the bug has
	queryTitleInBug          // share of the query's title that the bug has
	titleInTitle             // share of the query's title that the bug's title has
	bugTitleInTitle          // share of the bug's title that the query's title has
	bugTitleInQuery          // share of the bug's title that the query has
	openingInOpening         // share of the query's title and first prose that the bug's have
	bugOpeningInQuery        // share of the bug's title and first prose that the query has
	rarestInTitles           // rarity of the rarest word in both titles
	nameInTitles             // rarity of the rarest identifier in both titles
	nameInOneTitle           // rarity of the rarest identifier in one title and the other's text
	nameMissed               // rarity of the rarest identifier in the query's title that the bug lacks
	rarestMissed             // rarity of the rarest word in the query's title that the bug lacks
	otherName                // the bug's title has an identifier that the query lacks
	rareInCommon             // how many rare words both have
	cited                    // the query names the bug, so its author knew it and still filed
	justResolved
	sharedPairs      // pairs of neighbouring words in common
	sharedTitlePairs // the same, in titles
	sharedLines      // quoted lines in common
	age              // log of the days between them
	sameWeek
	unresolved  // the bug was open at the time of the query
	resolvedFor // log of the days for which it had been resolved
	sameComponent
	otherComponent
	sameVersion
	sameProject
	bugLength
	featureCount
)

// Features describe how a bug compares with a query.
type Features [featureCount]float64

// featureNames are the keys of a stored model.
var featureNames = [featureCount]string{
	"bm25_of_best", "bm25_of_own", "query_in_bug", "query_title_in_bug", "title_in_title", "bug_title_in_title", "bug_title_in_query",
	"opening_in_opening", "bug_opening_in_query", "rarest_in_titles", "name_in_titles", "name_in_one_title", "name_missed",
	"rarest_missed", "other_name", "rare_in_common", "cited", "just_resolved",
	"shared_pairs", "shared_title_pairs", "shared_lines", "age", "same_week", "unresolved", "resolved_for",
	"same_component", "other_component", "same_version", "same_project", "bug_length",
}

// openingWords is how much of the first prose is taken to state the problem.
const openingWords = 30

// A place is where in a document a word stands.
type place uint8

const (
	anywhere place = 1 << iota
	opening
	title
)

// A visitor is told a document's words, pairs of words and quoted lines.
type visitor struct {
	word func(word, place)
	pair func(Term, place)
	line func(Term)
}

func (v visitor) visit(d *Document, body string) {
	read := func(line string, where func() place) (all Term, n int) {
		var last Term
		words(line, func(w word) {
			p := where()
			v.word(w, p)
			if !w.name && !isDigit(w.text[0]) {
				if last != 0 {
					v.pair(last*31+w.term, p)
				}
				last, all, n = w.term, all*31+w.term, n+1
			}
		})
		return all, n
	}
	read(d.Title, func() place { return anywhere | opening | title })
	left := openingWords
	lines(body, func(line string, prose bool) {
		all, n := read(line, func() place {
			if prose && left > 0 {
				left--
				return anywhere | opening
			}
			return anywhere
		})
		if !prose && n >= 4 {
			v.line(all)
		}
	})
}

type queryTerm struct {
	word
	counts      counts
	place       place
	rarity      float64 // from 0 to 1
	distinctive bool
	known       bool // some bug has it
}

type queryProfile struct {
	terms            []queryTerm
	index            map[Term]int
	pairs            map[Term]place
	titlePairs       int
	lines            map[Term]bool
	length, ownScore float64
}

func newQueryProfile(q *Query) *queryProfile {
	p := &queryProfile{index: map[Term]int{}, pairs: map[Term]place{}, lines: map[Term]bool{}}
	visitor{
		word: func(w word, where place) {
			i, ok := p.index[w.term]
			if !ok {
				if i = len(p.terms); i == maxQueryTerms {
					return
				}
				p.index[w.term], p.terms = i, append(p.terms, queryTerm{word: w})
			}
			t, field := &p.terms[i], inBody
			if where&title != 0 {
				field = inTitle
			}
			t.counts, t.place, t.name = t.counts.add(field), t.place|where, t.name || w.name
		},
		pair: func(t Term, where place) {
			if where&title != 0 {
				p.titlePairs++
			}
			p.pairs[t] |= where
		},
		line: func(t Term) { p.lines[t] = true },
	}.visit(&q.Document, q.Body[:min(len(q.Body), 4*MaxBody)])
	for _, t := range p.terms {
		p.length += t.counts.frequency()
	}
	return p
}

// A share is a part of a whole, which leans to 0 while the whole is small.
type share struct{ part, whole float64 }

func (s *share) add(weight float64, shared bool) {
	s.whole += weight
	if shared {
		s.part += weight
	}
}

func (s *share) value() float64 { return s.part / (s.whole + 0.1) }

func (p *queryProfile) compare(q *Query, d *Document, c candidate, best float64) Match {
	m := Match{Meta: c.Meta, ID: d.ID}
	f := &m.Features

	// How rare the bug's other words are is not looked up. These are typical.
	const typicalWord, typicalName = 0.3, 0.5
	var bugTitleInT, bugTitleInQ, bugOpeningInQ share
	places := make([]place, len(p.terms))
	others, pairs, quoted := map[Term]bool{}, map[Term]place{}, map[Term]bool{}
	var pairCount, lineCount int
	visitor{
		word: func(w word, where place) {
			if i, ok := p.index[w.term]; ok {
				places[i] |= where
			} else if where&opening != 0 && !others[w.term] {
				others[w.term] = true
				weight := typicalWord
				if w.name {
					weight = typicalName
				}
				bugOpeningInQ.whole += weight
				if where&title != 0 {
					bugTitleInT.whole += weight
					bugTitleInQ.whole += weight
					if w.name {
						f[otherName] = 1
					}
				}
			}
		},
		pair: func(t Term, where place) {
			if pairCount++; p.pairs[t] != 0 {
				pairs[t] |= where & p.pairs[t]
			}
		},
		line: func(t Term) {
			if lineCount++; p.lines[t] {
				quoted[t] = true
			}
		},
	}.visit(d, d.Body[:min(len(d.Body), MaxBody)])

	var all, titleInB, titleInT, openings share
	var shared []*queryTerm
	for i := range p.terms {
		t, there := &p.terms[i], places[i]
		if there != 0 {
			shared, m.Distinctive = append(shared, t), m.Distinctive || t.distinctive
		}
		weight := t.rarity
		if !t.known {
			weight /= 2 // more likely a pod's name or a slip than the heart of the matter
		}
		all.add(weight, there != 0)
		if t.place&opening != 0 {
			openings.add(weight, there&opening != 0)
		}
		if there&opening != 0 {
			bugOpeningInQ.add(weight, true)
		}
		if there&title != 0 {
			bugTitleInT.add(weight, t.place&title != 0)
			bugTitleInQ.add(weight, true)
		}
		if t.place&title != 0 {
			titleInB.add(weight, there != 0)
			titleInT.add(weight, there&title != 0)
		}
		raise := func(feature int, applies bool) {
			if applies {
				f[feature] = max(f[feature], t.rarity)
			}
		}
		raise(rarestInTitles, t.place&there&title != 0)
		raise(nameInTitles, t.name && t.place&there&title != 0)
		raise(nameInOneTitle, t.name && there != 0 && (t.place|there)&title != 0)
		raise(nameMissed, t.name && t.known && t.place&title != 0 && there == 0)
		raise(rarestMissed, t.known && t.place&title != 0 && there == 0)
		if there != 0 {
			f[rareInCommon] += max(0, t.rarity-0.45)
		}
	}
	f[rareInCommon] = math.Log1p(2*f[rareInCommon]) / 2
	m.Shared = rarest(shared)

	f[bm25OfBest], f[bm25OfOwn] = c.bm25/best, math.Sqrt(min(c.bm25/p.ownScore, 1))
	f[queryInBug], f[queryTitleInBug], f[titleInTitle] = all.value(), titleInB.value(), titleInT.value()
	f[bugTitleInTitle], f[bugTitleInQuery] = bugTitleInT.value(), bugTitleInQ.value()
	f[openingInOpening], f[bugOpeningInQuery] = openings.value(), bugOpeningInQ.value()
	f[sharedPairs] = math.Sqrt(float64(len(pairs)) / math.Sqrt(float64((len(p.pairs)+3)*(pairCount+3))))
	for _, where := range pairs {
		if where&title != 0 {
			f[sharedTitlePairs]++
		}
	}
	f[sharedTitlePairs] /= float64(p.titlePairs + 1)
	f[sharedLines] = float64(len(quoted)) / math.Sqrt(float64((len(p.lines)+1)*(lineCount+1)))
	f[bugLength] = math.Log(float64(c.length)+10) / 5
	circumstances(f, q, d, &c.Meta)
	return m
}

// circumstances sets the features that do not come from the text.
func circumstances(f *Features, q *Query, d *Document, m *Meta) {
	set := func(feature int, is bool) {
		if is {
			f[feature] = 1
		}
	}
	apart := days(m.Created, q.Time)
	f[age], f[sameWeek] = math.Log(apart+3)/5, math.Exp(-apart/7)
	if m.Resolved == 0 || m.Resolved > q.Time {
		f[unresolved] = 1
	} else {
		f[resolvedFor] = math.Log(days(m.Resolved, q.Time)+1) / 5
		f[justResolved] = math.Exp(-days(m.Resolved, q.Time) / 7)
	}
	if q.Component != "" && d.Component != "" {
		set(sameComponent, strings.EqualFold(q.Component, d.Component))
		f[otherComponent] = 1 - f[sameComponent]
	}
	set(sameVersion, slices.ContainsFunc(q.Versions, func(v string) bool { return slices.Contains(d.Versions, v) }))
	set(cited, cites(q.Title, d.ID) || cites(q.Body, d.ID))
	set(sameProject, project(q.ID) == project(d.ID))
}

func cites(text, id string) bool {
	_, rest, found := strings.Cut(text, id)
	return found && (rest == "" || !isDigit(rest[0]))
}

func project(id string) string { return strings.TrimRight(id, "0123456789") }

// rarest returns a few of the words that say most, leaving out parts of others.
func rarest(terms []*queryTerm) []string {
	worth := func(t *queryTerm) float64 { return t.rarity * math.Sqrt(t.counts.frequency()) }
	slices.SortStableFunc(terms, func(a, b *queryTerm) int { return cmp.Compare(worth(b), worth(a)) })
	var out []string
	for _, t := range terms {
		if len(out) < 5 && !isDigit(t.text[0]) && !slices.ContainsFunc(out, func(s string) bool { return strings.Contains(s, t.text) }) {
			out = append(slices.DeleteFunc(out, func(s string) bool { return strings.Contains(t.text, s) }), t.text)
		}
	}
	return out
}
