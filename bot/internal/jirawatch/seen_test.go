package jirawatch_test

import (
	"testing"
	"time"

	"github.com/prow-lookout/lookout/bot/internal/watchtest"
	"github.com/prow-lookout/lookout/internal/testing/historytest"
	"github.com/prow-lookout/lookout/internal/testing/jiratest"
	"github.com/prow-lookout/lookout/report"
)

func TestAnIssueThatOnlyNamesATestGetsItsHistory(t *testing.T) {
	scenario(t, func(t *testing.T, s *scene) {
		const name = "[sig-network] DNS should resolve a service"
		f := historytest.New(t, s.DB)
		fails := func(r *report.Report) {
			r.Run.Result, r.ErrorLines = report.Failure, []string{"warning: the lookup took longer than the limit"}
			r.FailedTests = []report.Test{{Name: name + " [Suite:k8s]"}}
		}
		f.Add(f.Pass("4.22", "5.0", "aws", 4*time.Hour), f.Pass("4.22", "5.0", "gcp", time.Hour, fails))
		for hours := range time.Duration(3) {
			f.Add(f.Pass("4.22", "5.0", "aws", (hours+1)*time.Hour, fails))
		}
		s.start()
		named := s.jira.Add(jiratest.Issue{Summary: "Test failure: " + name + " is failing", Description: "Please look."})
		quoted := s.file(`Our runs say "took longer than the limit" these days.`)
		s.jira.Add(jiratest.Issue{Summary: "[sig-network] DNS should resolve a pod", Description: "Please look."})
		s.Pass(time.Minute)
		watchtest.Holds(t, s.comment(named), "Looks like a regression: 3 failures in a row since 13 Jul 2026",
			"failed in 3 of 4 runs of ", "in 1 run of 1 other job", "!cause")
		watchtest.Holds(t, s.comment(quoted), "took longer than the limit", "4 recorded runs of 2 jobs")
		s.writes("POST", "POST")
	})
}
