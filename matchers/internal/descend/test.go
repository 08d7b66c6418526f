package descend

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/internal/base/redact"
	"github.com/prow-lookout/lookout/matchers/internal/account"
	"github.com/prow-lookout/lookout/matchers/internal/finding"
	"github.com/prow-lookout/lookout/matchers/internal/message"
	"github.com/prow-lookout/lookout/matchers/internal/rank"
	"github.com/prow-lookout/lookout/matchers/internal/re"
	"github.com/prow-lookout/lookout/report"
	"github.com/prow-lookout/lookout/signatures"
)

// A Test is a failed test with its candidate. It is small, so that thousands can be kept.
type Test struct {
	report.Test
	Suite      string
	Start, End time.Time
	Candidate  rank.Candidate
	// Runs is set for a test that a job judged over other jobs' runs.
	Runs *account.Runs
	// NoReason says that neither its message nor its output gives one, as when its program has died.
	NoReason bool
	// CommandFailed says that all it gives is the exit status of a command that it ran.
	CommandFailed bool
	// SharedTitle is its candidate's title without the test's name, for a reason that several tests give.
	SharedTitle string
}

const (
	nameLength, messageLength = 400, 200
	// A title keeps at least this many characters for the test's name, and for the reason.
	nameInTitle, reasonInTitle = 40, 50
)

// Test follows a failed test's message to its reason.
func (n Namer) Test(f *account.Failure) Test {
	name := finding.Redacted(f.Name.Text, nameLength)
	t := Test{
		Test:  report.Test{Name: name, File: f.Name.File, Line: f.Name.Line},
		Suite: f.Suite, Start: f.Start, End: f.End, Runs: f.Runs,
	}
	byName := n.byName(f, name)
	switch {
	case f.Runs != nil:
		t.Candidate = n.overRuns(f, byName)
	case len(f.Message) == 0:
		t.Candidate, t.NoReason = byName, true
	default:
		n.readTest(&t, f, byName)
	}

	c := &t.Candidate
	if len(f.Message) > 0 {
		quote := c.Evidence[0]
		t.Message = finding.Shorten(quote.Text, messageLength)
		if full := cmp.Or(quote.Full, quote.Text); full != t.Message {
			t.Full = full
		}
	}
	c.Tie = rank.Account
	if f.Monitor && f.Runs == nil {
		c.Tie = rank.Monitor
	}
	c.With(rank.Unconfirmed, f.Unconfirmed)
	if name != "" {
		c.Tests = []string{name}
	}
	if name != "" && c.Fingerprint != byName.Fingerprint {
		c.LedTo = append(c.LedTo, byName.Fingerprint)
	}
	if c.Category == report.Unknown {
		c.Category = report.Tests
	}
	c.Component = cmp.Or(c.Component, account.OperatorIn(name), submatch(namespaceInName, name))
	taggedOwner := finding.Shorten(submatch(ownerTag, name), message.TitleLength)
	c.Owner = cmp.Or(c.Owner, taggedOwner, n.Catalogue.Owner(c.Component))
	return t
}

var (
	ownerTag        = re.New(`\[(?:(?i:jira): ?"?|bz-)([^\]"]+)"?\]`)
	namespaceInName = re.New(`\bns/([a-z0-9-]+)`)
	sourceInMessage = re.New(`([\w.-]+\.go:\d+)[\]:]`)
)

func submatch(pattern *re.Regexp, s string) string {
	if m := pattern.FindStringSubmatch(s); m != nil && !strings.EqualFold(m[1], "unknown") {
		return m[1]
	}
	return ""
}

// byName returns the candidate that says only which test failed. A test's name often quotes the
// error that must not happen, so signatures of causes are not matched against it. Only a symptom
// that was written for a test's name is.
func (n Namer) byName(f *account.Failure, name string) rank.Candidate {
	hits := slices.DeleteFunc(finding.Applying(n.Catalogue.Match(f.Name.Text), n.Scope), func(h signatures.Hit) bool {
		isWholeName := h.End-h.Start == len(f.Name.Text)
		return h.Signature.Role != signatures.Symptom || (h.Signature.Category != report.Tests && !isWholeName)
	})
	c := rank.Candidate{Cause: finding.Named("Test "+message.TestName(name), f.Name.Whole()), Match: name}
	c.Title = fmt.Sprintf("Test %q failed", message.ShortTestName(name, message.TitleLength-len(`Test "" failed`)))
	c.Next, c.TestInTitle = "Read the test's own output.", true
	if best, ok := finding.Best(n.Catalogue, hits); ok {
		c.Cause = finding.FromHit(n.Catalogue, best, f.Name)
		c.Signature = best.Signature
		c.TestInTitle = false
	}
	if operator := account.OperatorIn(name); operator != "" {
		c.WaitsFor = []string{operator}
	}
	return c
}

// readTest follows a test's message, and where that gives no reason its output.
func (n Namer) readTest(t *Test, f *account.Failure, byName rank.Candidate) {
	if c, ok := n.conditionIn(f); ok {
		t.Candidate = c
		return
	}
	r := n.read(f.Message)
	var output []finding.Passage
	if f.Output != nil && !r.IsKnownCause() && (r.Shallow || r.parsed.IsTimeout()) {
		output = beforeVerdict(f.Output())
	}
	deeper, ok := n.reasonInCommand(r, f.Message)
	if !ok {
		deeper, ok = n.reasonInOutput(r, output)
	}
	if ok {
		finding.Cite(&deeper.Cause, r.Evidence...)
		r = reading{Candidate: deeper, parsed: message.Parse(deeper.Basis)}
	} else {
		r.With(rank.Conclusive, isConclusive(r))
	}

	t.Candidate = r.Candidate
	t.SharedTitle = r.Title
	t.NoReason = r.lacksReason
	t.CommandFailed = r.lacksReason && r.parsed.IsExit()
	if len(r.WaitsFor) == 0 && r.Shallow {
		t.Candidate.WaitsFor = byName.WaitsFor
	}
	if t.Name != "" {
		t.addNameToTitle(f, r, byName, output)
	}
}

// addNameToTitle puts a test's name in the title of its candidate, unless the reason is specific enough alone.
func (t *Test) addNameToTitle(f *account.Failure, r reading, byName rank.Candidate, output []finding.Passage) {
	c := &t.Candidate
	isVague := r.Generic && r.Shallow && !r.Has(rank.NamesSubject)
	switch {
	case isVague && byName.Signature != nil:
		byName.Evidence = r.Evidence
		t.Candidate, t.SharedTitle = byName, ""
	case isVague && r.Signature == nil:
		// Those words could be any test's, so the test's name tells the failure apart.
		c.Cause = withIdentity(c.Cause, byName.Cause)
		c.Title, c.TestInTitle = vagueTitle(t.Name, r.parsed, lastStep(output)), true
		c.Next = nextForTest(f)
		t.SharedTitle = ""
	case r.Signature == nil && needsWholeTitle(r.parsed):
		c.Next = nextForTest(f)
	case r.Signature == nil:
		c.Title, c.TestInTitle = testTitle(t.Name, "failed", r.parsed), true
		c.Next = nextForTest(f)
	case r.Signature.Generic && r.Shallow && len(r.WaitsFor) == 0:
		c.Title, c.TestInTitle = testTitle(t.Name, "failed", message.Parse(r.Title)), true
	}
}

// isConclusive reports whether a message that no signature knows leaves nothing to look for.
func isConclusive(r reading) bool {
	const fullReasonWords = 5
	return r.Signature == nil && !r.lacksReason && !r.parsed.IsTimeout() &&
		r.parsed.Reason().Detail() >= fullReasonWords && message.SaysFailure(r.parsed.Reason().String())
}

// conditionIn returns the candidate of a test that only quotes an operator's condition.
func (n Namer) conditionIn(f *account.Failure) (rank.Candidate, bool) {
	operator := account.OperatorIn(f.Name.Text)
	for i := range min(len(f.Message), commonReach) {
		c := account.ParseCondition(slices.Concat(f.Message[i].Split(), f.Message[i+1:]), operator)
		if c == nil || onlyWraps(c.Line.Text, n.hitsIn(f.Message, i)) {
			continue
		}
		found := n.FromCondition(c)
		if !c.IsBad() && !c.Interval {
			// An operator that is only Progressing is waited for, and not at fault.
			found.Shallow = true
			found.Operator = ""
			found.WaitsFor = []string{c.Operator}
		}
		return found, true
	}
	return rank.Candidate{}, false
}

var (
	// verdictLine matches where Ginkgo's output turns from the test to its failure, and to clean-up.
	verdictLine = re.New(`^\s*\[(?:FAILED|INTERRUPTED|TIMEDOUT|PANICKED)\] `)
	// frameworkStep matches the steps that Kubernetes' test framework takes around every test.
	frameworkStep = re.New(`^(?:Creating a kubernetes client|Building a namespace` +
		`|Waiting for (?:a default service account|kube-root-ca)|Destroying namespace)`)
	stepLine = re.New(`^\s*STEP: (.*?)(?: @ \S+ \S+| \d\d/\d\d/\d\d \S+)?$`)
)

func beforeVerdict(output []finding.Passage) []finding.Passage {
	if end := slices.IndexFunc(output, func(p finding.Passage) bool { return verdictLine.MatchString(p.Text) }); end >= 0 {
		return output[:end]
	}
	return output
}

// lastStep returns what a Ginkgo spec last said that it was doing, or "".
func lastStep(output []finding.Passage) string {
	for _, line := range slices.Backward(output) {
		if m := stepLine.FindStringSubmatch(line.Text); m != nil && !frameworkStep.MatchString(m[1]) {
			return finding.Redacted(m[1], nameLength)
		}
	}
	return ""
}

// reasonInCommand returns the error of a command whose output a test has put in its message.
func (n Namer) reasonInCommand(r reading, lines []finding.Passage) (rank.Candidate, bool) {
	if !r.lacksReason {
		return rank.Candidate{}, false
	}
	c, ok := n.openingError(lines[1:])
	c.Facts = nil
	return c, ok
}

// openingError returns the first of the errors that some output ends in.
func (n Namer) openingError(lines []finding.Passage) (rank.Candidate, bool) {
	for _, e := range n.errorsIn(lines, maxErrors) {
		if e.Has(rank.OpensErrors) {
			return e.Candidate, true
		}
	}
	return rank.Candidate{}, false
}

// reasonInOutput returns what a test's output shows where its message does not:
// the crash of its program, the error of its command, or what it kept logging until it gave up.
func (n Namer) reasonInOutput(r reading, output []finding.Passage) (rank.Candidate, bool) {
	if r.lacksReason {
		for i := range output {
			if c, ok := n.crashAt(output, i); ok {
				return c, true
			}
		}
	}
	if r.lacksReason && r.parsed.IsExit() {
		if c, ok := n.openingError(output); ok && c.Has(rank.Labelled) {
			c.Facts = nil
			return c, true
		}
	}
	if len(r.WaitsFor) > 0 || (!r.parsed.IsTimeout() && !r.lacksReason) {
		return rank.Candidate{}, false // it says what it waited for, or it did not wait
	}
	c, ok := n.repeatedError(output)
	return c, ok && c.IsMoreSpecificThan(&r.Candidate) && (c.IsKnownCause() || message.SaysFailure(c.Match))
}

var crashLine = re.New(`^(?:panic: |fatal error: |F\d{4} \d\d:|WARNING: DATA RACE)`)

func (n Namer) crashAt(lines []finding.Passage, i int) (rank.Candidate, bool) {
	if !crashLine.MatchString(lines[i].Text) {
		return rank.Candidate{}, false
	}
	if c, ok := n.fromHits(n.hitsIn(lines, i), lines[i], func() []finding.Passage { return lines[i+1:] }); ok {
		return c, true
	}
	return fromMessage(lines[i]), true
}

func nextForTest(f *account.Failure) string {
	next := "Read the test's output before this assertion"
	if where := submatch(sourceInMessage, f.Message[0].Text); where != "" {
		next += ", and the test at " + finding.Redacted(where, message.TitleLength)
	}
	return next + "."
}

// Excused returns the known messages of a test that does not count, each with the excuse.
func (n Namer) Excused(f *account.Failure) []rank.Candidate {
	var found []rank.Candidate
	for i := range min(len(f.Message), ownQuotes) {
		if c, ok := n.fromHits(n.hitsIn(f.Message, i), f.Message[i], nil); ok {
			c.Excuse = f.Excuse
			found = append(found, c)
		}
	}
	return found
}

// Listed returns a failed test as a report lists it, without following its message.
func Listed(f *account.Failure) report.Test {
	test := report.Test{Name: ListedName(f.Name.Text), File: f.Name.File, Line: f.Name.Line}
	if len(f.Message) > 0 {
		first := f.Message[0].Text
		if redact.IsTrace(first) {
			first = account.Unwrap(f.Message).Reason.Text
		}
		test.Message = finding.Redacted(first, messageLength)
	}
	return test
}

// ListedName returns a test's name as a report lists it.
func ListedName(name string) string { return finding.Redacted(name, nameLength) }
