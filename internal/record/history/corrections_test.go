package history_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/internal/testing/historytest"
	"github.com/prow-lookout/lookout/internal/testing/redacttest"
	"github.com/prow-lookout/lookout/report"
)

// say corrects a run's cause to some words, a second later than the last time.
func (f fixture) say(r *report.Report, words string) {
	f.t.Helper()
	f.Time = f.Time.Add(time.Second)
	id := history.RunAnswerID(r.Run.Job, r.Run.BuildID)
	check(f.t, f.AddCorrection(f.t.Context(), r, history.Correction{
		Post: id, AnswerID: id, By: "ann", Cause: report.Cause{Title: words},
	}))
}

// shows fails unless an audience is given this title for a report. It returns the corrected copy.
func (f fixture) shows(r *report.Report, want string, audience ...report.Restriction) *report.Report {
	f.t.Helper()
	r = new(*r)
	check(f.t, f.Correct(f.t.Context(), r, audience))
	if got := r.Top().Title; got != want {
		f.t.Errorf("the cause is %q, want %q", got, want)
	}
	return r
}

func TestUndoBringsBackTheEarlierCorrection(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		first, second := f.failure("aws", time.Hour, "disk full"), f.failure("gcp", time.Hour, "disk full")
		f.say(first, "a log is not rotated")
		f.say(second, "the disk is too small")
		latest := f.shows(first, "the disk is too small").Top().Correction
		_, err := f.UndoCorrection(t.Context(), latest)
		check(t, err)
		f.shows(second, "a log is not rotated")
		if _, err := f.UndoCorrection(t.Context(), latest); !errors.Is(err, history.ErrNotFound) {
			t.Errorf("a second undo: %v", err)
		}
	})
}

func TestTheCorrectionOfAGenericCauseStaysInItsGroup(t *testing.T) {
	each(t, func(_ *testing.T, f fixture) {
		inStep := func(step string) *report.Report {
			return f.failure("aws", time.Hour, "timed out", func(r *report.Report) {
				r.Causes[0].Generic = true
				r.Run.FailedStep = step
			})
		}
		f.say(inStep("install"), "no quota")
		f.shows(inStep("install"), "no quota")
		f.shows(inStep("test"), "timed out")
		paste := inStep("install")
		paste.Run = nil
		f.shows(paste, "timed out")
	})
}

func TestARestrictedCorrectionRestrictsTheReport(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		private := f.failure("aws", time.Hour, "disk full", historytest.Restricted)
		f.say(private, "the customer's disk")
		public := f.failure("gcp", time.Hour, "disk full")
		f.shows(public, "disk full")
		if got := f.shows(public, "the customer's disk", private.Restriction).Restriction; got != private.Restriction {
			t.Errorf("the corrected report's restriction is %q", got)
		}
		public.Restriction = "bucket:other"
		f.shows(public, "disk full", private.Restriction, public.Restriction)
	})
}

func TestACorrectionFollowsNewRules(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		r := f.Add(f.failure("aws", time.Hour, "disk full"))
		f.say(r, "a log is not rotated")
		f.UseRules("first word", func(basis string) string { return strings.Fields(basis)[0] })
		later := f.failure("aws", time.Hour, "disk is full", func(r *report.Report) { r.Causes[0].Fingerprint = "disk" })
		f.shows(later, "a log is not rotated")

		plants := redacttest.Plants(1)[:1]
		_, err := f.DB.Writer.Exec(`UPDATE history_corrections SET title = $1`, plants[0].Text)
		check(t, err)
		check(t, f.Redact(t.Context()))
		redacttest.Absent(t, plants, "the table", f.column(`SELECT title FROM history_corrections`)[0])
	})
}

func TestACorrectionGoesWithItsRuns(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		forgotten := f.Add(f.failure("aws", time.Hour, "no quota"))
		f.say(forgotten, "a leaked cluster")
		_, err := f.Forget(t.Context(), forgotten.Run.Job, forgotten.Run.BuildID)
		check(t, err)
		f.shows(forgotten, "no quota")

		old := f.Add(f.failure("aws", time.Hour, "disk full"))
		f.say(old, "a log is not rotated")
		prune := func() {
			_, err := f.Prune(t.Context(), history.Day)
			check(t, err)
		}
		f.Time = f.Time.Add(2 * history.Day)
		f.Add(f.failure("aws", time.Hour, "disk full"))
		prune()
		f.shows(old, "a log is not rotated")
		f.Time = f.Time.Add(2 * history.Day)
		prune()
		f.shows(old, "disk full")
	})
}
