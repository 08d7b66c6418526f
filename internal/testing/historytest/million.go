package historytest

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/internal/record/textindex"
	"github.com/prow-lookout/lookout/report"
)

// The shape of Million.
const (
	runsADay     = 30000
	days         = 34
	jobCount     = 3000
	commonCauses = 400
	oneOff       = "One-off: "
)

// Million records 1,020,000 runs: 34 days of 30,000, in 3,000 jobs of which a
// quarter upgrade. Three in ten fail. Their causes follow Zipf's law, so that
// the largest group has about 60,000 runs, and one in twenty has a cause that is
// never seen again. It returns a run of that largest group.
//
// The last day is recorded as any run is. The others are copies of it, made in SQL, but are
// indexed with error lines of their own.
func (f *Fixture) Million() *report.Report {
	f.t.Helper()
	random := rand.New(rand.NewPCG(1, 2))
	zipf := rand.NewZipf(random, 1.1, 1, commonCauses-1)
	catalogue := f.Library.Catalogue().All()
	var largest *report.Report
	printer := newPrinter()
	for i := range runsADay {
		job := random.IntN(jobCount)
		to := 16 + job%7
		variant := fmt.Sprintf("%s-ovn-%s", []string{"aws", "gcp", "azure", "vsphere", "metal"}[job%5], word(job))
		ago := time.Duration(runsADay-i) * history.Day / (runsADay + 1)
		r := f.Pass(fmt.Sprintf("4.%d", to-job%2), fmt.Sprintf("4.%d", to), variant, ago)
		if job >= jobCount/4 {
			r.Run.Job = strings.ReplaceAll(r.Run.Job, "upgrade", "suite")
			r.Run.FromVersion = ""
		}
		if random.Float64() < 0.3 {
			cause := int(zipf.Uint64())
			message := fmt.Sprintf("operator %s cannot reconcile its operand", word(cause))
			if random.Float64() < 0.05 {
				message = fmt.Sprintf("%soperand %s cannot find its operator", oneOff, word(i))
			} else if cause == 0 {
				largest = r
			}
			f.Failing(report.Cluster, message)(r)
			printer.print(r)
			r.Causes[0].Signature = catalogue[cause%len(catalogue)].ID
			for i := range 6 {
				r.Causes[0].LedTo = append(r.Causes[0].LedTo, word(cause+i))
				r.Symptoms = append(r.Symptoms, r.Causes[0])
			}
		}
		f.Add(r)
	}
	f.indexEarlierDays(printer)
	f.copyToEarlierDays()
	return largest
}

// indexEarlierDays adds texts to the index for each copy that copyToEarlierDays will make of a failed run.
func (f *Fixture) indexEarlierDays(printer *printer) {
	f.t.Helper()
	ctx := f.t.Context()
	scan := func(rows *sql.Rows, r *textindex.Run) error { return rows.Scan(&r.ID, &r.Job, &r.Finished) }
	runs, err := store.Collect(ctx, f.DB.Reader, scan,
		`SELECT id, job, finished FROM history_runs WHERE grp IS NOT NULL ORDER BY finished`)
	for n := int64(days - 1); n > 0 && err == nil; n-- {
		documents := make([]textindex.Document, len(runs))
		for i, r := range runs {
			texts := printer.errorLines()
			for _, t := range printer.failedTests() {
				texts = append(texts, t.Name, t.Message)
			}
			r.ID, r.Finished = r.ID-n, r.Finished-n*86400
			documents[i] = textindex.Document{Run: r, Recorded: r.Finished, Texts: texts}
		}
		err = f.DB.Update(ctx, func(tx *sql.Tx) error {
			_, err := textindex.Add(ctx, tx, documents...)
			return err
		})
	}
	if err != nil {
		f.t.Fatal(err)
	}
}

// copyToEarlierDays copies the recorded day to each of the days before it.
func (f *Fixture) copyToEarlierDays() {
	f.t.Helper()
	exec := func(query string, args ...any) {
		if _, err := f.DB.Writer.ExecContext(f.t.Context(), query, args...); err != nil {
			f.t.Fatal(err)
		}
	}
	exec(`CREATE TABLE earlier (n BIGINT)`)
	for n := 1; n < days; n++ {
		exec(`INSERT INTO earlier VALUES ($1)`, n)
	}
	exec(`INSERT INTO history_reports SELECT run - n, signatures, body FROM history_reports CROSS JOIN earlier`)
	exec(`INSERT INTO history_runs SELECT id - n, job, build_id || '0' || n, url, restriction, result,
			finished - n * 86400, recorded - n * 86400,
			type, pull, release, path, from_version, to_version, parent, phase, title, category, explained, variant,
			CASE WHEN title LIKE '` + oneOff + `%' THEN grp || n ELSE grp END, symptom, host, incomplete, serial,
			text_block
		FROM history_runs CROSS JOIN earlier ORDER BY job, n DESC`)
	exec(`INSERT INTO history_hits SELECT signature, day - n * 86400, restriction, failed, passed
		FROM history_hits CROSS JOIN earlier`)
	exec(`INSERT INTO history_signature_runs SELECT signature, finished - n * 86400, id - n, result, restriction
		FROM history_signature_runs CROSS JOIN earlier`)
	exec(`INSERT INTO history_tests SELECT run - n, test, job, finished - n * 86400
		FROM history_tests CROSS JOIN earlier`)
	exec(`UPDATE history_jobs SET runs = runs * $1`, days)
	exec(`DROP TABLE earlier`)
	if f.DB.Postgres {
		exec(`VACUUM ANALYZE`) // as autovacuum would have by then
	} else {
		exec(`PRAGMA wal_checkpoint(TRUNCATE)`)
	}
}

// word spells a number in letters, which no fingerprint masks.
func word(n int) string {
	w := ""
	for range 3 {
		w += string("bdfgklmnprstvz"[n%14]) + string("aeiou"[n/14%5])
		n /= 70
	}
	return w
}
