package bugs

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/prow-lookout/lookout/fetchers/tracker"
	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/internal/bugs/rank"
	"github.com/prow-lookout/lookout/report"
)

const (
	// maxSharing is how many bugs may share a fingerprint, a run or a test before it is
	// too common to be evidence. Clones and known duplicates do not count.
	maxSharing = 30
	// maxCauses bounds how many of a report's findings are looked up.
	maxCauses = 12
	// minTextMatches is how many of the best matches by text are read in full, at least.
	minTextMatches = 15
)

// A search collects the candidates for one query.
type search struct {
	*reader
	*query
	model      *rank.Model
	candidates map[string]*candidate
	// rejected holds the ids of the bugs that a person said are not the cause.
	rejected []string
}

// add makes a bug a candidate, or strengthens the evidence for one.
func (s *search) add(id string, kind matchKind, why string) {
	c := s.candidates[id]
	if c == nil {
		c = &candidate{id: id, bug: s.byID[id]}
		s.candidates[id] = c
	}
	if kind > c.kind {
		c.kind = kind
		c.why = why
	}
}

// collect finds candidates in three ways: by id, by a shared fingerprint, run or test, and by text.
func (s *search) collect() error {
	s.causes = s.causes[:min(len(s.causes), maxCauses)]
	s.symptoms = s.symptoms[:min(len(s.symptoms), maxCauses)]
	if err := s.addNamedBugs(); err != nil {
		return err
	}
	s.causes = asCorrected(s.causes)
	keys, err := s.lookUpKeys()
	if err != nil {
		return err
	}
	matches, err := s.rankByText(keys.bugs)
	if err != nil {
		return err
	}
	top := matches[:min(len(matches), max(minTextMatches, 2*s.limit))]

	// Read the bugs that the keys and the text point at in one query.
	nums := keys.bugs
	for _, m := range top {
		nums = append(nums, m.Bug)
	}
	if len(nums) == 0 {
		return nil
	}
	records, err := s.records(`num IN ` + store.IntList(nums))
	if err != nil {
		return err
	}

	matchByID := map[string]*rank.Match{}
	for i := range matches {
		matchByID[matches[i].ID] = &matches[i]
	}
	for _, b := range records {
		s.compareFindings(b, matchByID[b.ID], keys)
		s.compareMentions(b, matchByID[b.ID], keys)
	}
	s.compareTexts(matches, len(top))
	for id, c := range s.candidates {
		c.match = matchByID[id]
	}
	return nil
}

// asCorrected gives each corrected cause the fingerprint of the finding that the person chose, or
// none. A bug that quotes what the person called wrong is then no longer said to have the same cause.
func asCorrected(causes []report.Cause) []report.Cause {
	causes = slices.Clone(causes)
	for i, c := range causes {
		if c.Correction != nil {
			causes[i].Fingerprint = c.Correction.Chosen
			causes[i].Generic = false
		}
	}
	return causes
}

// A namedBug is a bug that a person, the tracker or a signature names by its id.
type namedBug struct {
	id   string
	kind matchKind
	why  string
	// existed is a time by which the bug had been filed, or zero.
	existed time.Time
}

func (s *search) addNamedBugs() error {
	for i, cause := range s.causes {
		named, err := s.namedFor(cause)
		if err != nil {
			return err
		}
		for _, n := range named {
			if i > 0 { // a bug for a lesser cause, or for a note, is not the bug for the failure
				n.kind = matchFinding
				n.why = fmt.Sprintf("%s, for “%s”", n.why, quoteOf(&cause))
			}
			if err := s.addNamed(n); err != nil {
				return err
			}
		}
	}
	if s.self == nil || s.self.DuplicateOf == "" {
		return nil
	}
	why := s.self.ID + " was closed as its duplicate"
	return s.addNamed(namedBug{id: s.self.DuplicateOf, kind: matchTracker, why: why, existed: s.self.Resolved})
}

// namedFor returns the bugs that people confirmed for a cause and those that its signature lists.
// It adds the bugs that people rejected to s.rejected.
func (s *search) namedFor(cause report.Cause) ([]namedBug, error) {
	verdicts, err := s.verdicts(cause.Fingerprint)
	if err != nil {
		return nil, err
	}
	var named []namedBug
	for _, v := range verdicts {
		if v.Ruling == Rejected {
			s.rejected = append(s.rejected, v.Bug)
			continue
		}
		why := fmt.Sprintf("confirmed by %s on %s", v.Who, v.At.Format("2 Jan 2006"))
		named = append(named, namedBug{id: v.Bug, kind: matchPerson, why: why, existed: v.At})
	}
	if signature := s.rules.catalogue.Get(cause.Signature); signature != nil {
		why := "linked by the signature " + signature.ID
		for _, id := range signature.Bugs {
			named = append(named, namedBug{id: tracker.ID(id), kind: matchSignature, why: why})
		}
	}
	return named, nil
}

// addNamed adds a named bug even if the index lacks it, unless the reader must not learn of it.
func (s *search) addNamed(n namedBug) error {
	b, err := s.record(n.id)
	if err != nil || s.withheld[n.id] {
		return err
	}
	if b == nil {
		leftOut, err := s.leftOut(n.id, n.existed)
		if err != nil || leftOut {
			return err
		}
		if !s.asOf.IsZero() { // it is unknown whether the bug had been filed by then
			return nil
		}
	}
	s.add(n.id, n.kind, n.why)
	return nil
}

// rareKeys holds those of a query's fingerprints, runs and tests that are rare enough to be evidence.
type rareKeys struct {
	fingerprints, runs, tests map[string]bool
	// bugs holds the numbers of the bugs that have any of them.
	bugs []int64
}

func (s *search) lookUpKeys() (*rareKeys, error) {
	var fingerprints []string
	for _, c := range specific(slices.Concat(s.causes, s.symptoms)) {
		fingerprints = append(fingerprints, c.Fingerprint)
	}
	byFingerprint, err := s.bugsWithKeys(fingerprints, fingerprintKey)
	if err != nil {
		return nil, err
	}
	byRun, err := s.bugsWithKeys(s.runs, runKey)
	if err != nil {
		return nil, err
	}
	byTest := make([][]rank.Meta, len(s.tests))
	for i, name := range s.tests {
		if byTest[i], err = s.view.WithAll(testPhrase(name)); err != nil {
			return nil, err
		}
	}
	keys := new(rareKeys)
	keys.fingerprints = keys.keepRare(fingerprints, byFingerprint)
	keys.runs = keys.keepRare(s.runs, byRun)
	keys.tests = keys.keepRare(s.tests, byTest)
	return keys, nil
}

// bugsWithKeys returns, for each value, the bugs that are indexed under its key.
func (s *search) bugsWithKeys(values []string, key func(string) rank.Term) ([][]rank.Meta, error) {
	keys := make([]rank.Term, len(values))
	for i, value := range values {
		keys[i] = key(value)
	}
	return s.view.WithKeys(keys)
}

// keepRare returns the values that at most maxSharing bugs have, and adds their bugs to k.bugs.
// bugs[i] lists the bugs that have values[i], newest first.
func (k *rareKeys) keepRare(values []string, bugs [][]rank.Meta) map[string]bool {
	rare := map[string]bool{}
	for i, all := range bugs {
		originals := slices.DeleteFunc(slices.Clone(all), func(m rank.Meta) bool { return m.IsDuplicate })
		if len(originals) > maxSharing {
			continue
		}
		rare[values[i]] = true
		newest := all[:min(len(all), maxSharing)]
		for _, m := range slices.Concat(originals, newest) {
			k.bugs = append(k.bugs, m.Bug)
		}
	}
	return rare
}

// rankByText returns the bugs whose text is nearest to the query's. The bugs in also are always scored.
func (s *search) rankByText(also []int64) ([]rank.Match, error) {
	if s.text.Title == "" && s.text.Body == "" {
		return nil, nil
	}
	q := &rank.Query{Document: s.text, Time: s.when.Unix(), Also: also}
	if s.self != nil {
		own, err := s.record(s.self.ID)
		if err != nil {
			return nil, err
		}
		if own != nil {
			q.Except = own.num
		}
	}
	return s.view.Search(q, s.model, s.documents)
}

// compareFindings adds a bug that quotes one of the query's findings.
// The cause is the same only if that finding is the main one on both sides.
func (s *search) compareFindings(b *record, m *rank.Match, keys *rareKeys) {
	for _, f := range s.findings(b) {
		if !keys.fingerprints[f.Fingerprint] {
			continue
		}
		mainInQuery := len(s.causes) > 0 && s.causes[0].Fingerprint == f.Fingerprint
		switch {
		case mainInQuery && f.Main && s.corroborated(m):
			s.add(b.ID, matchCause, "same cause: "+f.Quote)
		case mainInQuery || f.Main:
			s.add(b.ID, matchFinding, "also shows: "+f.Quote)
		}
	}
}

// corroborated reports whether a shared fingerprint can be trusted. Without a signature it comes
// only from a line that looked like an error, so two bugs must also share much of their other text.
func (s *search) corroborated(m *rank.Match) bool {
	const minOverlap = 0.55
	if s.causes[0].Signature != "" || s.self == nil {
		return true
	}
	return m != nil && m.TextOverlap() >= minOverlap
}

// compareMentions adds a bug that links one of the query's runs or names one of its failed tests.
func (s *search) compareMentions(b *record, m *rank.Match, keys *rareKeys) {
	if len(s.runs)+len(s.tests) == 0 {
		return
	}
	text := b.Text()
	for _, run := range runsIn(text) {
		if !keys.runs[run] {
			continue
		}
		// A run can fail in several ways, each with its own bug.
		kind := matchRun
		if m != nil && m.TitleOverlap() >= 0.5 {
			kind = matchRunAndText
		}
		s.add(b.ID, kind, "links the same run, "+run[strings.LastIndexByte(run, '/')+1:])
	}
	if len(s.tests) > 0 {
		text = alnumOnly(text)
	}
	for _, name := range s.tests {
		const minPhrase = 12 // a shorter one could match by chance
		phrase := testPhrase(name)
		if keys.tests[name] && len(phrase) >= minPhrase && strings.Contains(text, alnumOnly(phrase)) {
			s.add(b.ID, matchTest, "names the failed test: "+truncate(phrase, maxQuote))
		}
	}
}

var testTags = regexp.MustCompile(`^(\s*\[[^\]]*\])+|(\[[^\]]*\]\s*)+$`)

// testPhrase returns a test's name without the tags at its ends, which change
// between releases and which people leave out.
func testPhrase(name string) string { return oneLine(testTags.ReplaceAllString(name, "")) }

// alnumOnly keeps only letters and digits, in lower case, so that wrapping and markup do not matter.
func alnumOnly(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, s)
}

// compareTexts adds those of the first n matches whose text is close enough.
func (s *search) compareTexts(matches []rank.Match, n int) {
	for i := range matches[:n] {
		m := &matches[i]
		b := s.byID[m.ID]
		if b == nil {
			continue
		}
		why := "shares the words " + strings.Join(m.Shared, ", ")
		if len(m.Shared) == 0 {
			why = "its comments have some of the words"
		}
		switch {
		case i == 0 && s.byPerson && s.model.DuplicateMargin(matches) > 0 && !s.contradicts(b):
			s.add(m.ID, matchDuplicateText, "far the closest text; "+why)
		case m.Coverage < s.minCoverage: // too little of the text
		case s.isSimilar(m):
			s.add(m.ID, matchSimilarText, why)
		case s.listNearest && (!s.byPerson || max(m.TitleOverlap(), m.TextOverlap()) >= 0.1):
			s.add(m.ID, matchNearbyText, why)
		}
	}
}

// isSimilar reports whether a match is close enough to show in a report.
// A cause's title is Lookout's wording, which a bug need not share, so the quoted text alone can be enough.
func (s *search) isSimilar(m *rank.Match) bool {
	if !m.Distinctive {
		return false
	}
	title, text := m.TitleOverlap(), m.TextOverlap()
	return text >= 0.6 ||
		(title >= 0.6 && text >= 0.4) ||
		(s.byPerson && title >= 0.5 && text >= 0.25)
}

// contradicts reports whether a bug is about a different known failure than the query's,
// such as the same error in another component.
func (s *search) contradicts(b *record) bool {
	causes := specific(s.causes)
	findings := s.findings(b)
	if len(causes) == 0 || len(findings) == 0 {
		return false
	}
	bothKnown := causes[0].Signature != "" && findings[0].Signature != ""
	shared := slices.ContainsFunc(findings, func(f finding) bool { return f.Fingerprint == causes[0].Fingerprint })
	return bothKnown && !shared
}
