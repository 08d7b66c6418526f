package history

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"time"

	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/report"
)

const (
	// testsWithHistory is how many of a report's failed tests, and of its named ones, get a History.
	testsWithHistory = 3
	// testWindow is how far before and after a failure other runs count as recent.
	testWindow = 14 * Day
	// minInARow is the fewest failures in a row that are not put down to chance.
	minInARow = 3
	// maxEarlierRate is how often a test may have failed before those, for them to be a regression.
	maxEarlierRate = 0.2
)

// FillTests sets the History of a report's first few failed tests and named tests, from the
// recorded runs that the audience may see. A test of which those say nothing gets none.
func (h *History) FillTests(ctx context.Context, r *report.Report, audience report.Clearance) error {
	if len(r.FailedTests)+len(r.NamedTests) == 0 {
		return nil
	}
	// While runs remain to be indexed, an old failure could be taken for a new one.
	if remaining, err := h.indexSome(ctx, audience); err != nil || remaining > 0 {
		return err
	}
	jobs, err := h.jobs(ctx, audience)
	if err != nil {
		return err
	}
	for _, tests := range [][]report.Test{r.FailedTests, r.NamedTests} {
		for i := range min(len(tests), testsWithHistory) {
			q := testQuery{db: h.db, test: testID(tests[i].Name), jobs: jobs, audience: audience}
			if tests[i].History, err = q.history(ctx, r.Run); err != nil {
				return fmt.Errorf("count a test's failures: %w", err)
			}
			checkAgainstPassingRuns(&tests[i])
		}
	}
	return nil
}

// checkAgainstPassingRuns withdraws the claim that a test always fails if a passing run's JUnit says
// otherwise. Where only the runs that people ask about are recorded, all recorded runs are failures.
func checkAgainstPassingRuns(t *report.Test) {
	hasPassed := t.InPassingRuns != nil && t.InPassingRuns.Passed+t.InPassingRuns.Flaked > 0
	if hasPassed && t.History != nil && t.History.Pattern == report.TestAlwaysFails {
		t.History.Pattern = ""
	}
}

// A testQuery reads the history of one test.
type testQuery struct {
	db       *store.DB
	test     int64
	jobs     map[int64]Job // all that the audience may see
	audience report.Clearance
}

// history returns the test's history around a run or, if run is nil, up to its last failure.
func (q testQuery) history(ctx context.Context, run *report.Run) (*report.TestHistory, error) {
	t := new(report.TestHistory)
	var err error
	if t.First, err = q.outermostFailure(ctx, "ASC"); err != nil || t.First.Finished.IsZero() {
		return nil, err
	}
	if t.Last, err = q.outermostFailure(ctx, "DESC"); err != nil {
		return nil, err
	}
	around := t.Last.Finished
	if run != nil && !run.Finished.IsZero() {
		t.Job, around = run.Job, run.Finished
	}
	from, to := around.Add(-testWindow), around.Add(testWindow)
	if err := q.countOtherJobs(ctx, t, from, to); err != nil {
		return nil, err
	}
	attempts, err := q.attempts(ctx, t.Job, from, to)
	if err != nil {
		return nil, err
	}
	t.From, t.To = from.UTC(), latest(t.To, around.UTC())
	countAttempts(t, attempts)
	isOnlyFailure := t.First == t.Last && t.Failed+t.OtherRuns == 1
	if run != nil && (t.Failed == 0 || (isOnlyFailure && t.Runs == 1)) {
		return nil, nil // the run is not recorded, or nothing else is
	}
	setPattern(t, thatRanTheTest(attempts))
	if run != nil && isOnlyFailure {
		t.Pattern = report.TestFailsFirstNow
	}
	return t, nil
}

// outermostFailure returns the test's first failure for the order "ASC", and its last for "DESC".
// It is zero if there is none.
func (q testQuery) outermostFailure(ctx context.Context, order string) (report.TestFailure, error) {
	var f report.TestFailure
	scan := func(rows *sql.Rows) error {
		var end int64
		var version string
		err := rows.Scan(&end, &version)
		f = report.TestFailure{Finished: unix(end), Payload: payloadName(version)}
		return err
	}
	p := params{q.test}
	query := `SELECT t.finished, to_version FROM history_tests t JOIN history_runs r ON r.id = t.run
		WHERE test = $1 AND ` + p.visible("restriction", q.audience) + ` ORDER BY t.finished ` + order + ` LIMIT 1`
	err := store.EachRow(ctx, q.db.Reader, scan, query, p...)
	return f, err
}

// countOtherJobs counts the test's failures in other jobs than t.Job. If that is not set, it becomes
// the job with the most failures. t.To becomes the end of the last failure.
func (q testQuery) countOtherJobs(ctx context.Context, t *report.TestHistory, from, to time.Time) error {
	byName := map[string]int{}
	scan := func(rows *sql.Rows) error {
		var id, last int64
		var runs int
		if err := rows.Scan(&id, &runs, &last); err != nil {
			return err
		}
		if job, isVisible := q.jobs[id]; isVisible {
			byName[job.Name] += runs
			t.To = latest(t.To, unix(last))
		}
		return nil
	}
	err := store.EachRow(ctx, q.db.Reader, scan, `SELECT job, COUNT(*), MAX(finished) FROM history_tests
		WHERE test = $1 AND finished BETWEEN $2 AND $3 GROUP BY job`, q.test, from.Unix(), to.Unix())
	for _, count := range mostRunsFirst(byName) {
		switch t.Job {
		case "":
			t.Job = count.Job
		case count.Job:
		default:
			t.OtherRuns += count.Runs
			t.OtherJobs++
		}
	}
	return err
}

// countAttempts adds the runs of t.Job to t.
func countAttempts(t *report.TestHistory, attempts []attempt) {
	for _, a := range attempts {
		t.Runs++
		t.Failed += store.Bit(a.failed)
		t.To = latest(t.To, a.when.Finished)
	}
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// An attempt is one run of a job, as far as it bears on one test.
type attempt struct {
	when report.TestFailure
	pull string
	// phase is the one in which the run failed, if that is known.
	phase report.Phase
	// failed says that the test failed, and anyFailed that it or another test did.
	failed, anyFailed bool
	runPassed         bool
}

// phaseOrder says how far a run got that failed in a phase. It is 0 if the phase is not known.
var phaseOrder = map[report.Phase]int{
	report.Setup: 1, report.Installing: 2, report.BeforeUpgrade: 3, report.DuringUpgrade: 4,
	report.Testing: 4, report.AfterUpgrade: 5, report.Teardown: 6,
}

// thatRanTheTest leaves out the attempts that may have ended before the test. A failed install,
// for one, has failed tests of its own, but has not passed those that come after it.
func thatRanTheTest(attempts []attempt) []attempt {
	testsPhase := 0
	for _, a := range attempts {
		if a.failed {
			testsPhase = max(testsPhase, phaseOrder[a.phase])
		}
	}
	return slices.DeleteFunc(attempts, func(a attempt) bool {
		switch phase := phaseOrder[a.phase]; {
		case a.failed || a.runPassed:
			return false
		case phase == 0 || testsPhase == 0 || phase == testsPhase:
			return !a.anyFailed
		default:
			return phase < testsPhase
		}
	})
}

// attempts returns a job's runs in a period, oldest first. An aborted run counts only if the test failed in it.
func (q testQuery) attempts(ctx context.Context, job string, from, to time.Time) ([]attempt, error) {
	var ids []int64
	for id, j := range q.jobs {
		if j.Name == job {
			ids = append(ids, id)
		}
	}
	scan := func(rows *sql.Rows, a *attempt) error {
		var end int64
		var version string
		err := rows.Scan(&end, &version, &a.pull, (*string)(&a.phase), &a.failed, &a.anyFailed, &a.runPassed)
		a.when = report.TestFailure{Finished: unix(end), Payload: payloadName(version)}
		return err
	}
	return store.Collect(ctx, q.db.Reader, scan, `SELECT r.finished, to_version, pull, phase, t.run IS NOT NULL,
			EXISTS (SELECT 1 FROM history_tests other WHERE other.run = r.id), result = 'success'
		FROM history_runs r LEFT JOIN history_tests t ON t.run = r.id AND t.test = $1
		WHERE r.job IN `+store.IntList(ids)+` AND r.finished BETWEEN $2 AND $3
			AND (result <> 'aborted' OR t.run IS NOT NULL)
		ORDER BY r.finished, r.id`, q.test, from.Unix(), to.Unix())
}

// setPattern sets the Pattern, InARow and Since of t, from the job's runs that ran the test.
func setPattern(t *report.TestHistory, attempts []attempt) {
	start := len(attempts)
	for start > 0 && attempts[start-1].failed {
		start--
	}
	earlier, inARow := attempts[:start], attempts[start:]
	if t.InARow = len(inARow); t.InARow > 0 {
		t.Since = inARow[0].when
	}
	earlierFailures := t.Failed - t.InARow
	isLasting := t.InARow >= minInARow && !isOfOnePull(inARow)
	switch {
	case isLasting && len(earlier) == 0:
		t.Pattern = report.TestAlwaysFails
	case isLasting && float64(earlierFailures) <= maxEarlierRate*float64(len(earlier)):
		t.Pattern = report.TestRegressed
	case !isLasting && countOnsets(attempts) > 1 && !isOfOnePull(attempts):
		t.Pattern = report.TestFlakes
	}
}

// countOnsets counts how often a test began to fail, at the start or after a pass.
func countOnsets(attempts []attempt) (n int) {
	for i, a := range attempts {
		if a.failed && (i == 0 || !attempts[i-1].failed) {
			n++
		}
	}
	return n
}

// isOfOnePull reports whether all failures tested the same pull request, which may have caused them.
func isOfOnePull(attempts []attempt) bool {
	pulls := map[string]bool{}
	for _, a := range attempts {
		if a.failed {
			pulls[a.pull] = true
		}
	}
	return len(pulls) == 1 && !pulls[""]
}
