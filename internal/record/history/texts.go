package history

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/internal/record/textindex"
	"github.com/prow-lookout/lookout/report"
)

// searchedTexts returns the texts by which a run that did not pass is found, the most telling first.
func searchedTexts(r *report.Report) []string {
	var quotes, titles, around []string
	for _, t := range r.FailedTests {
		quotes = append(quotes, t.Name, t.Message)
	}
	for _, c := range findings(r) {
		titles = append(titles, c.Title)
		for _, e := range c.Evidence {
			quotes = append(quotes, e.Text)
			around = slices.Concat(around, e.Before, e.After)
		}
	}
	if len(r.ErrorLines) > 0 {
		return slices.Concat(quotes, r.ErrorLines, titles)
	}
	// An older version kept no error lines. The lines around its quotes are the nearest thing to them.
	return slices.Concat(quotes, titles, around)
}

// An indexedRun is a recorded run that did not pass, with its report.
type indexedRun struct {
	textindex.Run
	recorded int64
	report   *report.Report
}

// index makes recorded runs searchable by their texts and their failed tests.
func index(ctx context.Context, tx *sql.Tx, runs ...indexedRun) error {
	documents := make([]textindex.Document, len(runs))
	for i, run := range runs {
		documents[i] = textindex.Document{Run: run.Run, Recorded: run.recorded, Texts: searchedTexts(run.report)}
	}
	blocks, err := textindex.Add(ctx, tx, documents...)
	if err != nil {
		return err
	}
	b := batch{tx: tx}
	for i, run := range runs {
		b.exec(ctx, `UPDATE history_runs SET text_block = $2 WHERE id = $1`, run.ID, blocks[i])
		b.storeFailedTests(ctx, run.Run, run.report.FailedTests)
	}
	return b.err
}

// unindex undoes index for one run.
func (b *batch) unindex(ctx context.Context, run, block int64) {
	if b.err == nil && block != 0 {
		b.err = textindex.Remove(ctx, b.tx, block, run)
		b.exec(ctx, `DELETE FROM history_tests WHERE run = $1`, run)
	}
}

// isUnindexed selects the runs that an older version recorded. It is the condition of the
// index history_unindexed_runs.
const isUnindexed = `text_block = 0 AND result <> 'success'`

// indexBatchSize is small enough to keep other writers waiting for a fraction of a second only.
const indexBatchSize = 200

// Unindexed counts the runs that the audience may see and that cannot be searched yet, because an
// older version recorded them.
func (h *History) Unindexed(ctx context.Context, audience report.Clearance) (n int, err error) {
	var p params
	query := `SELECT COUNT(*) FROM history_runs WHERE ` + isUnindexed + ` AND ` + p.visible("restriction", audience)
	err = h.db.Reader.QueryRowContext(ctx, query, p...).Scan(&n)
	return n, wrap("count the runs that are not indexed", err)
}

// Index makes the runs that an older version recorded searchable, the latest first.
// It can be interrupted and resumed.
func (h *History) Index(ctx context.Context) error {
	for {
		if mayHaveMore, err := h.indexBatch(ctx); err != nil || !mayHaveMore {
			return err
		}
	}
}

// indexBatch indexes the latest indexBatchSize runs that an older version recorded.
func (h *History) indexBatch(ctx context.Context) (mayHaveMore bool, err error) {
	// Reports are decoded and redacted before the write lock is taken.
	runs, err := h.readUnindexed(ctx)
	if err != nil || len(runs) == 0 {
		return false, wrap("read the runs that are not indexed", err)
	}
	mayHaveMore = len(runs) == h.indexBatchSize
	var ids []int64
	for _, run := range runs {
		ids = append(ids, run.ID)
	}
	err = update(ctx, h.db, func(tx *sql.Tx) error {
		// Meanwhile another process may have indexed a run, or deleted it.
		due, err := store.Column[int64](ctx, tx,
			`SELECT id FROM history_runs WHERE text_block = 0 AND id IN `+store.IntList(ids))
		if err != nil {
			return err
		}
		return index(ctx, tx, slices.DeleteFunc(runs, func(r indexedRun) bool { return !slices.Contains(due, r.ID) })...)
	})
	if err != nil {
		return false, fmt.Errorf("index earlier runs: %w", err)
	}
	return mayHaveMore, nil
}

func (h *History) readUnindexed(ctx context.Context) ([]indexedRun, error) {
	scan := func(rows *sql.Rows, run *indexedRun) error {
		var body []byte
		if err := rows.Scan(&run.ID, &run.Job, &run.Finished, &run.recorded, &body); err != nil {
			return err
		}
		run.report = new(report.Report)
		if r, err := unpackReport(body); err == nil { // a damaged report is indexed without texts
			new(redactor).report(r)
			run.report = r
		}
		return nil
	}
	return store.Collect(ctx, h.db.Reader, scan, `SELECT id, job, finished, recorded, body
		FROM history_runs JOIN history_reports ON run = id
		WHERE `+isUnindexed+` ORDER BY finished DESC LIMIT $1`, h.indexBatchSize)
}
