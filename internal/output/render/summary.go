package render

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/report"
)

// How much the summary shows of each list.
const (
	summaryBugs    = 3
	summaryGuesses = 3
	summaryUnread  = 2
	summaryRemarks = 3
	chainLinks     = 5
	titleWidth     = 200
	pathWidth      = 110
)

// Summary returns the answer that reads in five seconds: what failed, why,
// what that led to, the prior bugs, how often it is seen, and what to do.
func Summary(r *report.Report) Doc {
	if len(r.Linked) > 0 {
		return linkedSummary(r)
	}
	if r.Payload != nil {
		return payloadSummary(r)
	}
	var d Doc
	d.answer(r)
	d.caveats(r)
	if run := r.Run; run != nil && run.BuildID != "" {
		d.Add(Aside, Link("Run "+run.BuildID, run.URL))
	}
	return d
}

// answer adds a summary without its small print.
func (d *Doc) answer(r *report.Report) {
	d.Add(Sentence, headline(r)...)
	d.cause(r)
	d.consequences(r)
	d.priorBugs(r.Bugs)
	d.seen(r)
	d.seenText(r.SeenText)
	*d = append(*d, Suspects(r.Suspects)...)
	d.next(r.Top())
}

func (d *Doc) priorBugs(bugs []report.Bug) {
	if len(bugs) > 0 {
		d.Add(Sentence, append([]Span{Bold("Prior bugs:"), Plain(" ")}, Bugs(bugs, summaryBugs)...)...)
	}
}

// Claim returns what a cause says, in words that match its confidence.
func Claim(c *report.Cause) []Span {
	title := Plain(" " + Clip(c.Title, titleWidth))
	if c.Confidence == report.Low || c.Shallow || c.Correction != nil {
		return []Span{Bold(ClaimLabel(c) + ":"), title}
	}
	return []Span{Bold(fmt.Sprintf("%s (%s):", ClaimLabel(c), c.Confidence)), title}
}

// ClaimLabel introduces a cause: as likely, as a guess, as only a symptom, or as a person's word.
func ClaimLabel(c *report.Cause) string {
	switch {
	case c.Correction != nil:
		return correctionLabel(c)
	case c.Shallow:
		return "Symptom, with no cause found"
	case c.Confidence == report.Low:
		return "No clear cause. Best guess"
	}
	return "Likely cause"
}

// Evidence returns a quote with its file and line, linked to the file.
func Evidence(e report.Evidence) Line {
	l := Line{Quote, []Span{Plain(e.Text)}}
	if e.File == "" {
		return l
	}
	source := Span{Text: clipPath(e.File, pathWidth), Short: Clip(shortFile(e.File), 100), URL: e.URL}
	if e.Line > 0 {
		source.Text += fmt.Sprintf(":%d", e.Line)
		source.Short += fmt.Sprintf(":%d", e.Line)
	}
	l.Spans = append(l.Spans, source)
	if !e.Time.IsZero() {
		l.Spans = append(l.Spans, Plain(" at "+clock(e.Time)))
	}
	return l
}

func clock(t time.Time) string { return t.UTC().Format("15:04:05Z") }

func (d *Doc) cause(r *report.Report) {
	top := r.Top()
	switch {
	case top == nil && r.Verdict == report.Failed && r.Partial:
		d.Add(Sentence, Bold("No cause found yet."))
	case top == nil && r.Verdict == report.Failed:
		spans := []Span{Bold("No cause found"), Plain(" in what could be read.")}
		if r.Run != nil && r.Run.Description != "" {
			spans = append(spans, Plain(" Prow says: "+Clip(r.Run.Description, titleWidth)))
		}
		d.Add(Sentence, spans...)
	case top == nil:
	case top.Correction != nil:
		d.correction(top)
	case top.Confidence == report.Low && len(top.Evidence) > 0:
		d.guess(r)
	default:
		spans := Claim(top)
		if top.New {
			spans = append(spans, Plain(" (passing runs do not show this)"))
		}
		d.Add(Sentence, spans...)
		if len(top.Evidence) > 0 {
			*d = append(*d, Evidence(top.Evidence[0]))
		}
	}
}

// guess adds the lines that may be related, for a report whose first cause has low confidence.
func (d *Doc) guess(r *report.Report) {
	top := r.Top()
	quotes, _ := guessQuotes(r)
	intro := " These lines may be related:"
	if len(quotes) == 1 {
		intro = " This line may be related:"
	}
	if top.Signature != "" {
		intro = " " + endSentence("Perhaps: "+Clip(top.Title, titleWidth)) + intro
	}
	d.Add(Sentence, Bold("No clear cause."), Plain(intro))
	for _, e := range quotes {
		*d = append(*d, Evidence(e))
	}
}

// guessQuotes returns the quotes to show when there is no clear cause, and how many causes they come from.
// It takes the best quote of each leading guess, then more quotes of the first guess.
func guessQuotes(r *report.Report) (quotes []report.Evidence, causes int) {
	for _, c := range first(r.Causes, summaryGuesses) {
		if c.Confidence != report.Low || len(c.Evidence) == 0 {
			break
		}
		quotes = append(quotes, c.Evidence[0])
	}
	return first(distinct(append(quotes, r.Top().Evidence...)), summaryGuesses), len(quotes)
}

func distinct(evidence []report.Evidence) []report.Evidence {
	var kept []report.Evidence
	for _, e := range evidence {
		if !slices.ContainsFunc(kept, func(k report.Evidence) bool { return k.Text == e.Text }) {
			kept = append(kept, e)
		}
	}
	return kept
}

// testsFailed matches the end of a chain that reaches the failed tests.
var testsFailed = regexp.MustCompile(
	`^(?:[\d,]+ tests failed|\d+ of the \d+ failed tests|test ".*" failed|test failed: .*)$`)

// consequences adds what the cause led to, and the failed tests.
func (d *Doc) consequences(r *report.Report) {
	endsAtTests := d.chain(r)
	d.tests(r, endsAtTests)
	d.TestHistories(r)
}

// chain adds what the cause led to, and reports whether that ends at failed tests.
func (d *Doc) chain(r *report.Report) (toTests bool) {
	chain := r.Chain
	// A guess has no consequences.
	if top := r.Top(); len(chain) == 0 || top == nil || top.Confidence == report.Low {
		return false
	}
	toTests = len(r.FailedTests) > 0 && testsFailed.MatchString(chain[len(chain)-1])
	if toTests && len(chain) == 1 {
		return false // the line on failed tests says it all
	}
	var links []string
	for i, link := range chain {
		if i < chainLinks-2 || i == len(chain)-1 || len(chain) <= chainLinks {
			links = append(links, Clip(link, 110))
		} else if i == chainLinks-2 {
			links = append(links, "…")
		}
	}
	d.Add(Sentence, Bold("Led to:"), Plain(" "+strings.Join(links, " → ")))
	return toTests
}

// tests names the failed tests, leaving out what the chain has said of them.
func (d *Doc) tests(r *report.Report, inChain bool) {
	failed, flaky := len(r.FailedTests), len(r.FlakyTests)
	if failed == 0 {
		if flaky > 0 && r.Verdict == report.Healthy {
			d.Add(Sentence, Plain(Count(flaky, "test")+" flaked: failed, then passed."))
		}
		return
	}
	name := testName(r.FailedTests[0])
	if top := r.Top(); failed == 1 && (inChain || (top != nil && repeats(top.Title, name))) {
		return
	}
	label := Count(failed, "test") + " failed:"
	if inChain {
		label = "Failed tests:"
	}
	spans := []Span{Bold(label), Plain(" " + Clip(name, 140))}
	if failed > 1 {
		spans = append(spans, Plain(" and "+number(failed-1)+" more"))
	}
	d.Add(Sentence, spans...)
}

// Bugs returns at most limit bugs on a line, each with its status and relation.
func Bugs(bugs []report.Bug, limit int) []Span {
	var spans []Span
	for i, b := range first(bugs, limit) {
		if i > 0 {
			spans = append(spans, Plain(" · "))
		}
		spans = append(spans, Link(Clip(b.ID, 80), b.URL), Plain(" ("+bugStatus(b)+")"))
	}
	if len(bugs) > limit {
		spans = append(spans, Plain(" · "+number(len(bugs)-limit)+" more"))
	}
	return spans
}

func bugStatus(b report.Bug) string {
	relation := "similar"
	switch b.Relation {
	case report.Duplicate:
		relation = "same cause"
	case report.Regression:
		return "was fixed, so a regression"
	case report.MissingBackport:
		return "fixed only in a later release"
	case report.Clone:
		relation = "clone"
	}
	switch status := strings.ToLower(Clip(b.Status, 30)); status {
	case "":
		return relation
	case "new": // which would read as "recent"
		return "open, " + relation
	default:
		return status + ", " + relation
	}
}

func (d *Doc) seen(r *report.Report) {
	s := r.Seen
	// A run's own record says nothing new.
	if s == nil || s.Runs == 0 || (s.Runs == 1 && r.Run != nil) {
		return
	}
	text := " in " + Count(s.Runs, "run")
	if s.Runs > 1 {
		text += " of " + Count(s.Jobs, "job")
	}
	since := " on " + s.First.UTC().Format("2 Jan")
	if days := int(s.Last.Truncate(day).Sub(s.First.Truncate(day))/day) + 1; days > 1 {
		since = " in " + Count(days, "day") + ", first" + since + " and last on " + s.Last.UTC().Format("2 Jan")
	}
	text += since
	if s.Concentration != "" {
		text += "; " + s.Concentration
	}
	d.Add(Sentence, Bold("Seen"), Plain(text))
}

// retryAdvice matches advice whose rest can follow "a retry should help".
var retryAdvice = regexp.MustCompile(`^Retry(?:[.;]| when | once | after | later)`)

func (d *Doc) next(c *report.Cause) {
	if c == nil {
		return
	}
	advice := endSentence(Clip(c.Next, 400))
	if c.Retry {
		rest := ". " + advice
		if retryAdvice.MatchString(advice) {
			rest = strings.TrimPrefix(advice, "Retry")
		}
		advice = "a retry should help" + rest
	}
	var spans []Span
	if advice != "" {
		spans = append(spans, Bold("Next:"), Plain(" "+advice+" "))
	}
	if owner := Owner(c); owner != "" {
		spans = append(spans, Bold("Owner:"), Plain(" "+owner))
	}
	if len(spans) > 0 {
		d.Add(Sentence, spans...)
	}
}

// Owner returns the Jira component to name for a cause, or "". A guess has none.
func Owner(c *report.Cause) string {
	if c.Confidence == report.Low {
		return ""
	}
	return Clip(c.Owner, 100)
}

// caveats says what limits the answer.
func (d *Doc) caveats(r *report.Report) {
	if r.Partial {
		d.Add(Sentence, Plain("This is a first answer: large files are still being read."))
	}
	if reasons := byReason(r.Unread); len(reasons) <= summaryUnread {
		for _, u := range reasons {
			d.Add(Aside, append([]Span{Plain("Not read: ")}, unread(u)...)...)
		}
	} else {
		spans := append([]Span{Plain("Not read: ")}, unread(reasons[0])...)
		d.Add(Aside, append(spans, Plain(", and "+number(len(r.Unread)-len(reasons[0]))+" for other reasons"))...)
	}
	for _, remark := range first(r.Remarks, summaryRemarks) {
		remark = "Note: " + Clip(remark, 300)
		d.Add(Aside, Span{Text: remark, Brief: commandAdvice.ReplaceAllString(remark, ".")})
	}
}

// commandAdvice matches a last sentence that only someone at a terminal can act on.
var commandAdvice = regexp.MustCompile("\\. [^.`]*`lookout [^.]*\\.$")

// byReason groups the unread items that have the same reason.
func byReason(all []report.Unread) [][]report.Unread {
	var groups [][]report.Unread
	index := map[string]int{}
	for _, u := range all {
		if _, ok := index[u.Why]; !ok {
			index[u.Why] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[u.Why]] = append(groups[index[u.Why]], u)
	}
	return groups
}

func unread(alike []report.Unread) []Span {
	what := clipMiddle(alike[0].What, 160)
	if len(alike) > 1 {
		what += " and " + number(len(alike)-1) + " more"
	}
	return []Span{Plain(what), Plain(" (" + Clip(alike[0].Why, 300) + ")")}
}

func first[T any](s []T, n int) []T { return s[:min(len(s), n)] }
