package render

import (
	"fmt"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/report"
)

const dateLayout = "2 Jan 2006"

func date(t time.Time) string { return t.UTC().Format(dateLayout) }

// TestHistories adds whether the first failed test is a flake or a regression, and the same for the
// tests that a text names.
func (d *Doc) TestHistories(r *report.Report) {
	if len(r.FailedTests) > 0 {
		label := "Test history:"
		if len(r.FailedTests) > 1 {
			label = "History of the first test:"
		}
		if text := TestHistory(r.FailedTests[0], r.Run); text != "" {
			d.Add(Sentence, Bold(label), Plain(" "+text))
		}
	}
	for _, t := range r.NamedTests {
		d.Add(Sentence, Bold("Test:"), Plain(" "+Clip(testName(t), titleWidth)))
		d.Add(Sentence, Plain(TestHistory(t, r.Run)))
	}
}

// TestHistory says in a few sentences how a test did in other runs. It is "" if nothing is known.
// run is that of the report, or nil.
func TestHistory(t report.Test, run *report.Run) string {
	var sentences []string
	if h := t.History; h != nil {
		sentences = append(sentences, patternSentence(h), countSentence(h, run), onsetSentence(h))
	}
	if t.InPassingRuns != nil {
		sentences = append(sentences, passingSentence(*t.InPassingRuns))
	}
	return strings.Join(strings.Fields(strings.Join(sentences, " ")), " ")
}

func patternSentence(h *report.TestHistory) string {
	switch h.Pattern {
	case report.TestRegressed:
		return fmt.Sprintf("Looks like a regression: %d failures in a row since %s.", h.InARow, failureTime(h.Since))
	case report.TestFlakes:
		return "Looks like a flake: it passes between its failures."
	case report.TestAlwaysFails:
		return "Looks like a lasting failure: no recent recorded run of the job passed it."
	case report.TestFailsFirstNow:
		return "This is its first recorded failure."
	}
	return ""
}

func countSentence(h *report.TestHistory, run *report.Run) string {
	job := "this job"
	if run == nil || run.Job != h.Job {
		job = Clip(h.Job, titleWidth)
	}
	others := "in no other job"
	if h.OtherRuns > 0 {
		others = fmt.Sprintf("in %s of %s", Count(h.OtherRuns, "run"), Count(h.OtherJobs, "other job"))
	}
	return fmt.Sprintf("In the %s to %s it failed in %s of %s of %s, and %s.",
		Count(int(h.To.Sub(h.From).Round(day)/day), "day"), date(h.To), number(h.Failed), Count(h.Runs, "run"), job, others)
}

const day = 24 * time.Hour

// onsetSentence says when the test first failed, unless its pattern has said so.
func onsetSentence(h *report.TestHistory) string {
	isSaid := h.Pattern == report.TestFailsFirstNow || (h.Pattern == report.TestRegressed && h.Since == h.First)
	if isSaid {
		return ""
	}
	return "Its first recorded failure was on " + failureTime(h.First) + "."
}

func failureTime(f report.TestFailure) string {
	if f.Payload == "" {
		return date(f.Finished)
	}
	return date(f.Finished) + " (" + Clip(f.Payload, 80) + ")"
}

func passingSentence(p report.PassingRuns) string {
	runs := fmt.Sprintf("the job's last %d passing runs", p.Runs)
	if p.Runs == 1 {
		runs = "the job's last passing run"
	}
	in := func(n int) string {
		if n == p.Runs {
			return " in " + runs
		}
		return fmt.Sprintf(" in %d of %s", n, runs)
	}
	switch {
	case p.Failed > 0:
		return "It also failed" + in(p.Failed) + "."
	case p.Flaked > 0:
		return "It failed and then passed" + in(p.Flaked) + "."
	case p.Passed > 0:
		return "It passed" + in(p.Passed) + "."
	}
	return "It did not run in " + runs + "."
}

// seenText adds how many recorded runs hold a text of the input.
func (d *Doc) seenText(s *report.SeenText) {
	if s == nil {
		return
	}
	when := "on " + date(s.First)
	if date(s.First) != date(s.Last) {
		when = "first " + when + " and last on " + date(s.Last)
	}
	d.Add(Sentence, Bold("Seen:"), Plainf(" “%s” is in %s of %s, %s",
		Clip(s.Text, titleWidth), Count(s.Runs, "recorded run"), Count(s.Jobs, "job"), when))
}

// failedTest adds a test to a list, with its history unless the summary has given that.
func (d *Doc) failedTest(t report.Test, r *report.Report) {
	d.Add(Item, Plain(t.Name))
	if t.History != nil && t != r.FailedTests[0] {
		d.Add(Under, Plain(TestHistory(t, r.Run)))
	}
}
