package rank

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// A share is a weighted fraction. It is biased towards 0 while the whole is small.
type share struct{ part, whole float64 }

func (s *share) add(weight float64, shared bool) {
	s.whole += weight
	if shared {
		s.part += weight
	}
}

func (s *share) value() float64 { return s.part / (s.whole + 0.1) }

// A comparison gathers the text features of one query and one bug.
type comparison struct {
	query    *queryProfile
	features Features

	// places says, for each of the query's terms, where the bug has it.
	places []place
	// bugOnly holds the words of the bug's title and opening that the query lacks.
	bugOnly map[Term]bool

	// pairs and lines hold what both have. bugPairs and bugLines count all that the bug has.
	pairs              map[Term]place
	lines              map[Term]bool
	bugPairs, bugLines int

	// Each share is the feature of the same name.
	queryInBug, queryTitleInBug, titleInTitle, openingInOpening share
	bugTitleInTitle, bugTitleInQuery, bugOpeningInQuery         share
}

// compare returns the match, without a score, of a query and a bug on its shortlist.
func (p *queryProfile) compare(q *Query, d *Document, bug candidate, bestBM25 float64) Match {
	c := &comparison{
		query:   p,
		places:  make([]place, len(p.terms)),
		bugOnly: map[Term]bool{},
		pairs:   map[Term]place{},
		lines:   map[Term]bool{},
	}
	visitor{word: c.addBugWord, pair: c.addBugPair, line: c.addBugLine}.visit(d, d.Body[:min(len(d.Body), MaxBody)])

	m := Match{Meta: bug.Meta, ID: d.ID}
	var shared []*queryTerm
	for i, inBug := range c.places {
		t := &p.terms[i]
		c.addToShares(t, inBug)
		c.addToRarities(t, inBug)
		if inBug != 0 {
			shared = append(shared, t)
			m.Distinctive = m.Distinctive || t.distinctive
		}
	}
	m.Shared = rarest(shared)
	if c.queryInBug.whole > 0 {
		m.Coverage = c.queryInBug.part / c.queryInBug.whole
	}

	m.Features = c.finish()
	f := &m.Features
	f[bm25OfBest] = bug.bm25 / bestBM25
	f[bm25OfOwn] = math.Sqrt(min(bug.bm25/p.ownScore, 1))
	f[bugLength] = math.Log(float64(bug.length)+10) / 5
	setMetadataFeatures(f, q, d, &bug.Meta)
	return m
}

func (c *comparison) addBugWord(w word, where place) {
	if i, ok := c.query.index[w.term]; ok {
		c.places[i] |= where
		return
	}
	if where&opening == 0 || c.bugOnly[w.term] {
		return
	}
	c.bugOnly[w.term] = true
	// The rarity of a word that the query lacks is not looked up. These are typical values.
	const typicalWord, typicalName = 0.3, 0.5
	weight := typicalWord
	if w.name {
		weight = typicalName
	}
	c.bugOpeningInQuery.add(weight, false)
	if where&title != 0 {
		c.bugTitleInTitle.add(weight, false)
		c.bugTitleInQuery.add(weight, false)
		if w.name {
			c.features[otherName] = 1
		}
	}
}

func (c *comparison) addBugPair(t Term, where place) {
	c.bugPairs++
	if inQuery := c.query.pairs[t]; inQuery != 0 {
		c.pairs[t] |= where & inQuery
	}
}

func (c *comparison) addBugLine(t Term) {
	c.bugLines++
	if c.query.lines[t] {
		c.lines[t] = true
	}
}

// addToShares weighs one of the query's terms. inBug is where the bug has it, or 0.
func (c *comparison) addToShares(t *queryTerm, inBug place) {
	weight := t.rarity
	if !t.known {
		weight /= 2 // a word that no bug has is probably a pod's name or a typo
	}
	c.queryInBug.add(weight, inBug != 0)
	if t.place&opening != 0 {
		c.openingInOpening.add(weight, inBug&opening != 0)
	}
	if inBug&opening != 0 {
		c.bugOpeningInQuery.add(weight, true)
	}
	if inBug&title != 0 {
		c.bugTitleInTitle.add(weight, t.place&title != 0)
		c.bugTitleInQuery.add(weight, true)
	}
	if t.place&title != 0 {
		c.queryTitleInBug.add(weight, inBug != 0)
		c.titleInTitle.add(weight, inBug&title != 0)
	}
}

// addToRarities updates the features that measure the rarest shared or missed word.
func (c *comparison) addToRarities(t *queryTerm, inBug place) {
	f := &c.features
	raise := func(feature int, applies bool) {
		if applies {
			f[feature] = max(f[feature], t.rarity)
		}
	}
	inBothTitles := t.place&inBug&title != 0
	inEitherTitle := (t.place|inBug)&title != 0
	missed := t.known && t.place&title != 0 && inBug == 0
	raise(rarestInTitles, inBothTitles)
	raise(nameInTitles, t.name && inBothTitles)
	raise(nameInOneTitle, t.name && inBug != 0 && inEitherTitle)
	raise(nameMissed, t.name && missed)
	raise(rarestMissed, missed)
	if inBug != 0 {
		f[rareInCommon] += max(0, t.rarity-0.45)
	}
}

// finish turns the sums and counts into features.
func (c *comparison) finish() Features {
	f := c.features
	f[rareInCommon] = math.Log1p(2*f[rareInCommon]) / 2
	f[queryInBug] = c.queryInBug.value()
	f[queryTitleInBug] = c.queryTitleInBug.value()
	f[titleInTitle] = c.titleInTitle.value()
	f[bugTitleInTitle] = c.bugTitleInTitle.value()
	f[bugTitleInQuery] = c.bugTitleInQuery.value()
	f[openingInOpening] = c.openingInOpening.value()
	f[bugOpeningInQuery] = c.bugOpeningInQuery.value()

	f[sharedPairs] = math.Sqrt(float64(len(c.pairs)) / math.Sqrt(float64((len(c.query.pairs)+3)*(c.bugPairs+3))))
	for _, where := range c.pairs {
		if where&title != 0 {
			f[sharedTitlePairs]++
		}
	}
	f[sharedTitlePairs] /= float64(c.query.titlePairs + 1)
	f[sharedLines] = float64(len(c.lines)) / math.Sqrt(float64((len(c.query.lines)+1)*(c.bugLines+1)))
	return f
}

// setMetadataFeatures sets the features that come from dates, components, versions and ids.
func setMetadataFeatures(f *Features, q *Query, d *Document, m *Meta) {
	set := func(feature int, is bool) {
		if is {
			f[feature] = 1
		}
	}
	apart := days(m.Created, q.Time)
	f[age] = math.Log(apart+3) / 5
	f[sameWeek] = math.Exp(-apart / 7)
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

// rarest returns a few of the most informative words, without numbers and without parts of other words in the list.
func rarest(terms []*queryTerm) []string {
	const most = 5
	weight := func(t *queryTerm) float64 { return t.rarity * math.Sqrt(t.counts.frequency()) }
	slices.SortStableFunc(terms, func(a, b *queryTerm) int { return cmp.Compare(weight(b), weight(a)) })
	var out []string
	for _, t := range terms {
		if len(out) == most {
			break
		}
		if isDigit(t.text[0]) || slices.ContainsFunc(out, func(s string) bool { return strings.Contains(s, t.text) }) {
			continue
		}
		out = slices.DeleteFunc(out, func(s string) bool { return strings.Contains(t.text, s) })
		out = append(out, t.text)
	}
	return out
}
