package history_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/internal/testing/historytest"
	"github.com/prow-lookout/lookout/report"
)

func hitting(signatures ...string) historytest.Change {
	return func(r *report.Report) {
		r.Hits = nil
		for _, id := range signatures {
			r.Hits = append(r.Hits, report.Hit{Signature: id})
		}
	}
}

// signatureRuns returns the build ids on the first page of a signature's public runs.
func (f fixture) signatureRuns(signature string, outcome history.Outcome) []string {
	runs, err := f.SignatureRuns(f.t.Context(), signature, outcome, 1, nil)
	check(f.t, err)
	var builds []string
	for _, r := range runs {
		builds = append(builds, r.BuildID)
	}
	return builds
}

func TestASignatureListsItsRunsAsRecordedAndAsMigrated(t *testing.T) {
	migration, err := os.ReadFile("../../base/store/migrations/00010_pages.sql")
	check(t, err)
	each(t, func(t *testing.T, f fixture) {
		add := func(hoursAgo time.Duration, changes ...historytest.Change) *report.Report {
			return f.Add(f.Pass("4.21", "4.22", "aws-ovn", hoursAgo*time.Hour, changes...))
		}
		failed := add(2, f.Failing(report.Upgrade, historytest.Drain), hitting("dns", "dns-timeout", "etcd"))
		passed := add(1, hitting("dns"))
		add(3)
		add(4, hitting("dns"), historytest.Restricted)
		forgotten := add(5, hitting("dns", "etcd"))
		_, err := f.Forget(t.Context(), forgotten.Run.Job, forgotten.Run.BuildID)
		check(t, err)
		readAgain := add(6, hitting("dns", "etcd"))
		hitting("etcd")(readAgain)
		f.Add(readAgain)

		verify := func(when string) {
			for _, c := range []struct {
				signature string
				outcome   history.Outcome
				want      []string
			}{
				{"dns", history.PassedOrFailed, []string{passed.Run.BuildID, failed.Run.BuildID}},
				{"dns", history.Passed, []string{passed.Run.BuildID}},
				{"dns", history.Failed, []string{failed.Run.BuildID}},
				{"dns-timeout", history.PassedOrFailed, []string{failed.Run.BuildID}},
				{"etcd", history.PassedOrFailed, []string{failed.Run.BuildID, readAgain.Run.BuildID}},
			} {
				equal(t, fmt.Sprintln(when, c.signature, c.outcome), f.signatureRuns(c.signature, c.outcome), c.want)
			}
			equal(t, when+" rows", f.column(`SELECT COUNT(*) FROM history_signature_runs`), []string{"6"})
		}
		verify("recorded")
		_, err = f.DB.Writer.Exec(`DROP TABLE history_pastes; DROP TABLE history_signature_runs;
			DROP INDEX history_child_runs_of_group;` + string(migration))
		check(t, err)
		verify("migrated")

		_, err = f.DB.Writer.Exec(`UPDATE history_runs SET restriction = 'bucket:private'`)
		check(t, err)
		equal(t, "runs that an older version restricted", len(f.signatureRuns("dns", history.PassedOrFailed)), 0)
	})
}
