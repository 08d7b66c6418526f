package rank

import (
	"cmp"
	"math"
	"slices"
)

// BM25's parameters.
const (
	saturation      = 1.2  // k1
	lengthEffect    = 0.75 // b
	querySaturation = 8    // k3
)

const (
	maxQueryTerms = 200
	shortlistSize = 100
	// A word is distinctive if at most this number, or this share, of the bugs have it.
	fewBugs, fewBugsShare = 30, 0.003
)

// MaxBody is how much of a body, in bytes, is compared once a bug is on the shortlist.
const MaxBody = 4000

// A Document is a query, or a bug on the shortlist.
type Document struct {
	ID, Title, Body, Component string
	Versions                   []string
}

// A Query asks for the bugs that are most like a document.
type Query struct {
	Document
	// Time is when the failure happened or the bug was filed, in Unix time.
	Time int64
	// Except is the number of a bug to leave out.
	Except int64
	// Also lists bugs to be scored even if their text would not put them on the shortlist.
	Also []int64
}

// A Match is a bug and how well its text fits a query.
type Match struct {
	Meta
	ID       string
	Features Features
	// Score orders matches. It has no meaning from one query to the next.
	Score float64
	// Shared lists the rarest words that both have, as the query spells them.
	Shared []string
	// Distinctive says that one of them is in few other bugs.
	Distinctive bool
	// Coverage is TextOverlap without its damping of short queries: it is 1 if the bug has all
	// the query's words, however common. It plays no part in Score.
	Coverage float64
}

// TitleOverlap is the share, from 0 to 1, of the query's title that the bug has
// anywhere, with rare words counting most.
func (m *Match) TitleOverlap() float64 { return m.Features[queryTitleInBug] }

// TextOverlap is the share, from 0 to 1, of the query's whole text that the bug has.
func (m *Match) TextOverlap() float64 { return m.Features[queryInBug] }

// Search ranks in two steps. Posting lists give a shortlist by BM25F and
// recency; then read is asked for those bugs, and model weighs their texts
// against the query's.
func (v *View) Search(q *Query, model *Model, read func(bugs []int64) (map[int64]Document, error)) ([]Match, error) {
	p := newQueryProfile(q)
	scores, err := v.score(p, q.Except)
	if err != nil {
		return nil, err
	}
	found := v.shortlist(scores, q)
	numbers := make([]int64, len(found))
	bestBM25 := 0.0
	for i, f := range found {
		numbers[i] = f.Bug
		bestBM25 = max(bestBM25, f.bm25)
	}
	documents, err := read(numbers)
	if err != nil {
		return nil, err
	}
	matches := make([]Match, 0, len(found))
	for _, f := range found {
		if d, ok := documents[f.Bug]; ok {
			m := p.compare(q, &d, f, bestBM25)
			m.Score = model.Rank.dot(&m.Features)
			matches = append(matches, m)
		}
	}
	SortByScore(matches)
	return matches, nil
}

// SortByScore puts the best match first.
func SortByScore(matches []Match) {
	slices.SortFunc(matches, func(a, b Match) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.ID, b.ID))
	})
}

// score returns the BM25F of every entry, and sets the rarity of p's terms.
func (v *View) score(p *queryProfile, except int64) ([]float32, error) {
	// A norm of 0 marks a hidden entry.
	norms := make([]float32, 0, v.starts[len(v.sources)])
	var visible, total float64
	for _, s := range v.sources {
		entries := s.Entries()
		for i := range entries {
			var length float32
			if m := &entries[i]; m.Bug != except && v.filter.allows(m) {
				length = float32(m.length) + 1
				visible++
				total += float64(length)
			}
			norms = append(norms, length)
		}
	}
	norm := func(length float64) float64 {
		return saturation * (1 - lengthEffect + lengthEffect*length*visible/total)
	}
	for i, length := range norms {
		if length > 0 {
			norms[i] = float32(norm(float64(length)))
		}
	}
	var frequency [256]float32
	for c := range frequency {
		frequency[c] = float32((counts(c) & v.fields()).frequency())
	}

	terms := make([]Term, len(p.terms))
	for i, t := range p.terms {
		terms[i] = t.term
	}
	scores := make([]float32, len(norms))
	err := v.postings(terms, func(i int, list []posting) {
		visiblePostings := list[:0]
		for _, h := range list {
			if norms[h.entry] > 0 && frequency[h.counts] > 0 {
				visiblePostings = append(visiblePostings, h)
			}
		}
		t := &p.terms[i]
		n := float64(len(visiblePostings))
		t.known = n > 0
		t.distinctive = n <= max(fewBugs, visible*fewBugsShare)
		t.rarity = math.Log(1+(visible-n+0.5)/(n+0.5)) / math.Log(2*visible+4)
		f := t.counts.frequency()
		weight := t.rarity * f * (querySaturation + 1) / (f + querySaturation)
		if t.known {
			p.ownScore += weight * f / (f + norm(p.length))
		}
		for _, h := range visiblePostings {
			f := frequency[h.counts]
			scores[h.entry] += float32(float32(weight) * f / (f + norms[h.entry]))
		}
	})
	return scores, err
}

// A candidate is an entry on the shortlist.
type candidate struct {
	Meta
	// priority is bm25 with a bonus for recency.
	bm25, priority float64
}

// shortlist returns the entries with the highest priority, and those in q.Also.
func (v *View) shortlist(scores []float32, q *Query) []candidate {
	const recencyBonus, recencyDays = 0.6, 60
	var top, also []candidate
	var cutoff float64
	trim := func() {
		slices.SortFunc(top, func(a, b candidate) int {
			return cmp.Or(cmp.Compare(b.priority, a.priority), cmp.Compare(b.Bug, a.Bug))
		})
		if len(top) > shortlistSize {
			top = top[:shortlistSize]
			cutoff = top[shortlistSize-1].priority
		}
	}
	wanted := slices.Sorted(slices.Values(q.Also))
	for s, source := range v.sources {
		entries := source.Entries()
		for i, score := range scores[v.starts[s]:v.starts[s+1]] {
			if score == 0 {
				continue
			}
			m := &entries[i]
			bm25 := float64(score)
			if _, ok := slices.BinarySearch(wanted, m.Bug); ok {
				also = append(also, candidate{*m, bm25, 0})
			}
			if bm25*(1+recencyBonus) < cutoff {
				continue
			}
			bonus := recencyBonus * recencyDays / (recencyDays + days(m.Created, q.Time))
			top = append(top, candidate{*m, bm25, bm25 * (1 + bonus)})
			if len(top) == 4*shortlistSize {
				trim()
			}
		}
	}
	trim()
	seen := map[int64]bool{} // a bug's restricted comments are entries of their own
	return slices.DeleteFunc(append(top, also...), func(c candidate) bool {
		again := seen[c.Bug]
		seen[c.Bug] = true
		return again
	})
}

func days(from, to int64) float64 { return math.Abs(float64(to-from)) / 86400 }
