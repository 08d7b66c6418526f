package bugs

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/prow-lookout/lookout/fetchers/tracker"
	"github.com/prow-lookout/lookout/internal/bugs/rank"
	"github.com/prow-lookout/lookout/report"
)

const (
	// noisy is how many bugs, clones and known duplicates aside, may share a
	// fingerprint, a run or a test before it links nothing.
	noisy = 30
	// maxCauses bounds how many of a report's findings are looked up.
	maxCauses = 12
	// nearest is how many of the best by text are read in full.
	nearest = 15
)

// A proof is a kind of evidence for a link. A later one is stronger.
type proof int

const (
	nearby proof = iota + 1 // only worth listing on request
	resembles
	namesTest
	sharesFinding
	namesRun
	// From here on, the cause is held to be the same.
	readsAlike
	sameRun
	sameCause
	bySignature
	byTracker
	byPerson
)

// A lead is a bug that may bear on the question, with the best reason to think so.
type lead struct {
	id    string
	bug   *record // nil if only its id is known
	proof proof
	why   string
	open  bool        // work goes on in the bug, its canonical one or a backport
	match *rank.Match // nil if it shares no text
}

// An inquiry follows every route from one question.
type inquiry struct {
	*reader
	*question
	model    *rank.Model
	leads    map[string]*lead
	rejected []string
}

func (in *inquiry) note(id string, p proof, why string) {
	l := in.leads[id]
	if l == nil {
		l = &lead{id: id, bug: in.byID[id]}
		in.leads[id] = l
	}
	if p > l.proof {
		l.proof, l.why = p, why
	}
}

func (in *inquiry) follow() error {
	in.causes, in.others = in.causes[:min(len(in.causes), maxCauses)], in.others[:min(len(in.others), maxCauses)]
	if err := in.followNames(); err != nil {
		return err
	}
	// Gather the bugs that each route points at, and then read them together.
	findings := specific(slices.Concat(in.causes, in.others))
	var keys []rank.Term
	for _, c := range findings {
		keys = append(keys, fingerprintKey(c.Fingerprint))
	}
	for _, run := range in.runs {
		keys = append(keys, runKey(run))
	}
	holders, err := in.view.Holders(keys)
	if err != nil {
		return err
	}
	for _, name := range in.tests {
		found, err := in.view.WithAll(testPhrase(name))
		if err != nil {
			return err
		}
		holders = append(holders, found)
	}
	var nums []int64
	telling := map[string]bool{}
	for i, list := range holders {
		originals := slices.DeleteFunc(slices.Clone(list), func(m rank.Meta) bool { return m.Echo })
		if len(originals) > noisy {
			continue
		}
		for _, m := range slices.Concat(originals, list[:min(len(list), noisy)]) {
			nums = append(nums, m.Bug)
		}
		switch {
		case i < len(findings):
			telling[findings[i].Fingerprint] = true
		case i < len(keys):
			telling[in.runs[i-len(findings)]] = true
		default:
			telling[in.tests[i-len(keys)]] = true
		}
	}
	matches, err := in.search(nums)
	if err != nil {
		return err
	}
	top := matches[:min(len(matches), max(nearest, 2*in.limit))]
	for _, m := range top {
		nums = append(nums, m.Bug)
	}
	if len(nums) == 0 {
		return nil
	}
	candidates, err := in.records(`num IN ` + sqlList(nums))
	if err != nil {
		return err
	}

	byID := map[string]*rank.Match{}
	for i := range matches {
		byID[matches[i].ID] = &matches[i]
	}
	for _, b := range candidates {
		in.compareFindings(b, byID[b.ID], telling)
		in.compareMentions(b, byID[b.ID], telling)
	}
	in.compareTexts(matches, len(top))
	for id, l := range in.leads {
		l.match = byID[id]
	}
	return nil
}

// followNames takes the bugs that a person, the tracker or a signature names.
func (in *inquiry) followNames() error {
	// existed is a time by which the bug had been filed.
	name := func(id string, existed time.Time, p proof, why string) error {
		b, err := in.record(id)
		hidden := in.withheld[id]
		if err == nil && b == nil && !hidden {
			hidden, err = in.leftOut(id, existed)
		}
		// Nothing tells when a bug that the index lacks was filed.
		if err == nil && !hidden && (b != nil || in.asOf.IsZero()) {
			in.note(id, p, why)
		}
		return err
	}
	for i, c := range in.causes {
		// A bug for a lesser cause, or for a note, is not the failure's own.
		grade := func(p proof, why string) (proof, string) {
			if i > 0 {
				return sharesFinding, fmt.Sprintf("%s, for “%s”", why, quoteOf(&c))
			}
			return p, why
		}
		verdicts, err := in.verdicts(c.Fingerprint)
		if err != nil {
			return err
		}
		for _, v := range verdicts {
			if v.Ruling == Rejected {
				in.rejected = append(in.rejected, v.Bug)
				continue
			}
			p, why := grade(byPerson, fmt.Sprintf("confirmed by %s on %s", v.Who, v.At.Format("2 Jan 2006")))
			if err := name(v.Bug, v.At, p, why); err != nil {
				return err
			}
		}
		if s := in.rules.catalogue.Get(c.Signature); s != nil {
			for _, id := range s.Bugs {
				p, why := grade(bySignature, "linked by the signature "+s.ID)
				if err := name(tracker.ID(id), time.Time{}, p, why); err != nil {
					return err
				}
			}
		}
	}
	if in.self != nil && in.self.DuplicateOf != "" {
		return name(in.self.DuplicateOf, in.self.Resolved, byTracker, in.self.ID+" was closed as its duplicate")
	}
	return nil
}

func (in *inquiry) search(also []int64) ([]rank.Match, error) {
	if in.text.Title == "" && in.text.Body == "" {
		return nil, nil
	}
	q := &rank.Query{Document: in.text, Time: in.when.Unix(), Also: also}
	if in.self != nil {
		own, err := in.record(in.self.ID)
		if err != nil {
			return nil, err
		}
		if own != nil {
			q.Except = own.num
		}
	}
	return in.view.Search(q, in.model, in.documents)
}

// compareFindings links a bug that quotes one of our findings. The cause is the
// same only if that finding is the main one on both sides.
func (in *inquiry) compareFindings(b *record, m *rank.Match, telling map[string]bool) {
	for _, theirs := range in.findings(b) {
		if !telling[theirs.Fingerprint] {
			continue
		}
		ours := len(in.causes) > 0 && in.causes[0].Fingerprint == theirs.Fingerprint
		switch {
		case ours && theirs.Main && in.corroborated(m):
			in.note(b.ID, sameCause, "same cause: "+theirs.Quote)
		case ours || theirs.Main:
			in.note(b.ID, sharesFinding, "also shows: "+theirs.Quote)
		}
	}
}

// corroborated reports whether a shared fingerprint can be believed. Without a
// signature it is only a line that looked like an error, so between two written
// texts the rest must agree somewhat too.
func (in *inquiry) corroborated(m *rank.Match) bool {
	const enough = 0.55
	return in.causes[0].Signature != "" || in.self == nil || m != nil && m.Resemblance() >= enough
}

// compareMentions links a bug that names one of our runs or failed tests.
func (in *inquiry) compareMentions(b *record, m *rank.Match, telling map[string]bool) {
	if len(in.runs)+len(in.tests) == 0 {
		return
	}
	text := b.Text()
	for _, run := range runsIn(text) {
		if !telling[run] {
			continue
		}
		// A run can fail in several ways, each with its own bug.
		p := namesRun
		if m != nil && m.Overlap() >= 0.5 {
			p = sameRun
		}
		in.note(b.ID, p, "links the same run, "+run[strings.LastIndexByte(run, '/')+1:])
	}
	if len(in.tests) > 0 {
		text = squeeze(text)
	}
	for _, name := range in.tests {
		const shortest = 12 // anything less could be chance
		if phrase := testPhrase(name); telling[name] && len(phrase) >= shortest && strings.Contains(text, squeeze(phrase)) {
			in.note(b.ID, namesTest, "names the failed test: "+cut(phrase, maxQuote))
		}
	}
}

var testTags = regexp.MustCompile(`^(\s*\[[^\]]*\])+|(\[[^\]]*\]\s*)+$`)

// testPhrase returns a test's name without the tags at its ends, which change
// between releases and which people leave out.
func testPhrase(name string) string { return oneLine(testTags.ReplaceAllString(name, "")) }

// squeeze leaves only letters and digits, so that wrapping and markup do not matter.
func squeeze(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, s)
}

// compareTexts links the first n matches as far as their text justifies.
func (in *inquiry) compareTexts(matches []rank.Match, n int) {
	for i := range matches[:n] {
		m := &matches[i]
		b := in.byID[m.ID]
		if b == nil {
			continue
		}
		why := "shares the words " + strings.Join(m.Shared, ", ")
		if len(m.Shared) == 0 {
			why = "its comments have some of the words"
		}
		switch {
		case i == 0 && in.written && in.model.Conviction(matches) > 0 && !in.contradicts(b):
			in.note(m.ID, readsAlike, "far the closest text; "+why)
		case in.resembles(m):
			in.note(m.ID, resembles, why)
		case in.listing && (!in.written || max(m.Overlap(), m.Resemblance()) >= 0.1):
			in.note(m.ID, nearby, why)
		}
	}
}

// resembles reports whether a match is close enough to be worth a reader's time.
// A cause's title is in our words, not a bug's, so a quote alone may do.
func (in *inquiry) resembles(m *rank.Match) bool {
	title, whole := m.Overlap(), m.Resemblance()
	return m.Distinctive && (whole >= 0.6 || title >= 0.6 && whole >= 0.4 || in.written && title >= 0.5 && whole >= 0.25)
}

// contradicts reports whether a bug is about a known failure other than ours,
// such as the same error in another component.
func (in *inquiry) contradicts(b *record) bool {
	ours, theirs := specific(in.causes), in.findings(b)
	return len(ours) > 0 && ours[0].Signature != "" && len(theirs) > 0 && theirs[0].Signature != "" &&
		!slices.ContainsFunc(theirs, func(f finding) bool { return f.Fingerprint == ours[0].Fingerprint })
}

// order sorts leads best first. Those with the same cause go by their proof, and
// then open bugs first. For the rest, evidence only adds to the score of the text.
func order(a, b *lead) int {
	same := func(l *lead) (p proof, open int) {
		if l.proof < readsAlike {
			return 0, 0
		}
		if l.open {
			open = 1
		}
		return l.proof, open
	}
	score := func(l *lead) (s float64) {
		if l.match != nil {
			s = l.match.Score
		}
		return s + [byPerson + 1]float64{namesTest: 2, sharesFinding: 1, namesRun: 4}[l.proof]
	}
	aProof, aOpen := same(a)
	bProof, bOpen := same(b)
	return cmp.Or(cmp.Compare(bProof, aProof), cmp.Compare(bOpen, aOpen), cmp.Compare(score(b), score(a)), cmp.Compare(a.id, b.id))
}

func (l *lead) relation() report.Relation {
	if l.proof >= readsAlike {
		return report.Duplicate
	}
	return report.Similar
}
