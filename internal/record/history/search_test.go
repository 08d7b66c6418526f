package history_test

import (
	"bytes"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/internal/testing/historytest"
	"github.com/prow-lookout/lookout/report"
)

func printing(lines ...string) historytest.Change {
	return func(r *report.Report) { r.ErrorLines = lines }
}

func failingTests(names ...string) historytest.Change {
	return func(r *report.Report) {
		for _, name := range names {
			r.FailedTests = append(r.FailedTests, report.Test{Name: name, Message: "expected true"})
		}
	}
}

func (f fixture) search(q history.Search, audience ...report.Restriction) *history.Sightings {
	f.t.Helper()
	s, err := f.Search(f.t.Context(), q, audience)
	check(f.t, err)
	return s
}

func (f fixture) count(text string, audience ...report.Restriction) int {
	f.t.Helper()
	return f.search(history.Search{Text: text}, audience...).Count
}

// templates returns all the text that the index holds.
func (f fixture) templates() string {
	f.t.Helper()
	all, err := store.Column[[]byte](f.t.Context(), f.DB.Reader, `SELECT templates FROM history_template_pages`)
	check(f.t, err)
	return string(bytes.Join(all, nil))
}

func TestSearch(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		const line = "0/6 nodes are available: 3 Insufficient cpu"
		quoted := f.Add(f.failure("aws", time.Hour, line))
		printed := f.Add(f.failure("aws", 2*time.Hour, "the widget broke", printing(line), failingTests(dnsTest)))
		oldest := f.Add(f.failure("gcp", 3*history.Day, "the widget broke", printing(line)))
		f.Add(f.failure("gcp", 5*history.Day, line, historytest.Restricted), f.Pass("4.22", "5.0", "aws", time.Hour))

		s := f.search(history.Search{Text: "insufficient CPU", Limit: 2})
		equal(t, "count, and runs searched", []int{s.Count, s.Searched}, []int{3, 4})
		equal(t, "ends", []time.Time{s.First, s.Last}, []time.Time{oldest.Run.Finished, quoted.Run.Finished})
		equal(t, "the first run", *s.FirstRun, history.Sighting{Job: oldest.Run.Job, BuildID: oldest.Run.BuildID,
			URL: oldest.Run.URL, Finished: oldest.Run.Finished, Text: line, Payload: oldest.Run.ToVersion})
		equal(t, "jobs", s.Jobs, []history.JobRuns{{Job: quoted.Run.Job, Runs: 2}, {Job: oldest.Run.Job, Runs: 1}})
		equal(t, "the trend's end", s.Trend[26:], []history.DayCount{
			{Day: f.Time.AddDate(0, 0, -3), Runs: 1}, {Day: f.Time.AddDate(0, 0, -2)},
			{Day: f.Time.AddDate(0, 0, -1), Runs: 2}, {Day: f.Time}})
		equal(t, "texts", []string{s.Runs[0].Text, s.Runs[1].Text}, []string{"error: " + line, line})
		equal(t, "causes that have the text", []bool{s.Runs[0].Cause != nil, s.Runs[1].Cause != nil}, []bool{true, false})

		rest := f.search(history.Search{Text: "cpu", Offset: 2, Limit: 2})
		equal(t, "the rest", rest.Runs, []history.Sighting{*s.FirstRun})
		equal(t, "in one job", f.search(history.Search{Text: "cpu", Jobs: regexp.MustCompile("gcp")}).Count, 1)
		recent := f.search(history.Search{Text: "cpu", Since: f.Time.Add(-history.Day)})
		equal(t, "recent runs, and their days", []int{recent.Count, len(recent.Trend)}, []int{2, 2})
		equal(t, "for a cleared audience", f.count("cpu", "bucket:private"), 4)
		equal(t, "by a test", []int{f.count("should resolve"), f.count("expected true")}, []int{1, 1})

		printed.ErrorLines = []string{"the disk is full"}
		f.Add(printed)
		equal(t, "recorded again", []int{f.count("cpu"), f.count("disk is full")}, []int{2, 1})
		_, err := f.Forget(t.Context(), printed.Run.Job, printed.Run.BuildID)
		check(t, err)
		if f.count("disk is full") != 0 || strings.Contains(f.templates(), "disk") {
			t.Errorf("a forgotten run has left %q", f.templates())
		}
	})
}

func TestRetentionRemovesTexts(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		f.Add(f.failure("aws", time.Hour, "the widget broke", printing("disk sda7 is full"), failingTests(dnsTest)))
		f.Time = f.Time.Add(10 * history.Day)
		f.Add(f.failure("aws", time.Hour, "the widget broke"))
		_, err := f.Prune(t.Context(), 5*history.Day)
		check(t, err)

		equal(t, "runs found", []int{f.count("widget broke"), f.count("is full"), f.count("sda7")}, []int{1, 0, 0})
		if left := f.templates(); strings.Contains(left, "disk") || strings.Contains(left, "dns") {
			t.Errorf("an expired run has left %q", left)
		}
	})
}

func TestErrorLinesAreRedactedAgain(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		f.Add(f.failure("aws", time.Hour, "the widget broke", printing("login failed with password=opensesame")))
		if text := f.search(history.Search{Text: "login failed"}).LastRun.Text; strings.Contains(text, "opensesame") {
			t.Errorf("a search shows %q", text)
		}
		check(t, f.Redact(t.Context()))
		if f.count("login failed") != 1 || strings.Contains(f.templates(), "opensesame") {
			t.Errorf("the index holds %q", f.templates())
		}
	})
}

func TestRunsOfAnOlderVersionAreIndexedInBatches(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		f.UseIndexBatches(2)
		for i := range 5 {
			f.Add(f.failure("aws", time.Duration(i)*time.Hour, "the widget broke", func(r *report.Report) {
				r.Causes[0].Evidence[0].Before = []string{"assembling with token=opensesame"}
			}))
		}
		_, err := f.DB.Writer.ExecContext(t.Context(), `UPDATE history_runs SET text_block = 0;
			DELETE FROM history_templates; DELETE FROM history_template_pages; DELETE FROM history_text_blocks`)
		check(t, err)

		s := f.search(history.Search{Text: "widget broke"})
		equal(t, "found and left", []int{s.Count, s.Unindexed}, []int{2, 3})
		equal(t, "the last", s.Last, f.Time)
		check(t, f.Index(t.Context()))
		equal(t, "found by a line beside the quote", f.count("assembling with"), 5)
		equal(t, "found by a credential", f.count("opensesame"), 0)
	})
}

func TestAPasteIsFoundByItsText(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		f.Add(f.failure("aws", time.Hour, "the widget broke",
			printing("cannot attach the shared volume to node 7: it is busy")))
		cause := func(message string) []report.Cause {
			return []report.Cause{{Basis: message, Confidence: report.Medium}}
		}
		for _, c := range []struct {
			text   string
			causes []report.Cause
			want   string
		}{
			{"shared volume\n", nil, "shared volume"},
			{"Jobs are red\nThey say {{attach the shared volume}} now.", nil, "attach the shared volume"},
			{"a\nb", cause("cannot attach the shared volume to node 9: it is busy"), "cannot attach the shared volume to node"},
			{"a\nb", cause("cannot attach the shared 1 but for quite another reason, and 2 more of them"), ""},
			{"a\nb", []report.Cause{{Basis: "cannot attach the shared volume", Generic: true}}, ""},
			{"a\nb", []report.Cause{{Signature: "volume", Title: "A volume is stuck: it is busy",
				Evidence: []report.Evidence{{Text: "volume 3: it is busy"}}}}, "it is busy"},
			{"volume", nil, ""},
		} {
			r := &report.Report{Causes: c.causes}
			check(t, f.FillSeenText(t.Context(), r, c.text, nil))
			got := ""
			if r.SeenText != nil {
				got = r.SeenText.Text
			}
			equal(t, c.text, got, c.want)
		}
	})
}
