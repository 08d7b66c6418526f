package history

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/klauspost/compress/s2"

	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/report"
)

// Forget deletes what is stored about a run, and what the reports of aggregated
// jobs quote of it. It reports whether there was anything.
func (h *History) Forget(ctx context.Context, job, buildID string) (found bool, err error) {
	return Forget(ctx, h.db, job, buildID)
}

// Forget is History.Forget for a caller that has no signatures. Forgetting needs none.
func Forget(ctx context.Context, db *store.DB, job, buildID string) (found bool, err error) {
	id := hash(job, buildID)
	folder := "/" + job + "/" + buildID + "/"
	parents, err := runsLinkingTo(ctx, db.Reader, id, folder)
	if err != nil {
		return false, fmt.Errorf("look for quotes of the run: %w", err)
	}
	err = update(ctx, db, func(tx *sql.Tx) error {
		wasQuoted := false
		for _, parent := range parents {
			dropped, err := forgetInParent(ctx, tx, parent, folder)
			if err != nil {
				return err
			}
			wasQuoted = wasQuoted || dropped
		}
		if err := forgetMute(ctx, tx, id); err != nil {
			return err
		}
		wasRecorded, err := remove(ctx, tx, id, "")
		found = wasRecorded || wasQuoted
		return err
	})
	if err != nil {
		return false, fmt.Errorf("delete the run from the history: %w", err)
	}
	return found, forgetVotes(ctx, db, RunAnswerID(job, buildID))
}

// forgetMute deletes a mute that keeps the text of a cause which only this run has.
func forgetMute(ctx context.Context, tx *sql.Tx, run int64) error {
	_, err := tx.ExecContext(ctx, `DELETE FROM history_mutes WHERE basis <> '' AND basis IN (
		SELECT basis FROM history_variants v WHERE v.id = (SELECT variant FROM history_runs WHERE id = $1)
		AND NOT EXISTS (SELECT 1 FROM history_runs WHERE variant = v.id AND id <> $1))`, run)
	return err
}

// runsLinkingTo returns the runs, other than child, whose reports hold the child's folder.
//
// It searches the reports themselves, because history_children keeps only the last parent of a child,
// and any number of aggregated jobs may have judged it. Forgetting is rare, and this takes no write lock.
func runsLinkingTo(ctx context.Context, q store.Querier, child int64, folder string) (runs []int64, err error) {
	var data []byte
	scan := func(rows *sql.Rows) error {
		var run int64
		var body sql.RawBytes
		if err := rows.Scan(&run, &body); err != nil {
			return err
		}
		data, _ = s2.Decode(data[:cap(data)], body) // a damaged report decodes to nothing
		if bytes.Contains(data, []byte(folder)) {
			runs = append(runs, run)
		}
		return nil
	}
	err = store.EachRow(ctx, q, scan, `SELECT id, body FROM history_runs JOIN history_reports ON run = id
		WHERE id <> $1 AND result <> $2`, child, report.Success)
	return runs, err
}

// forgetInParent removes from an aggregated job's report the cause that came from a child run.
// folder is the part of a link that shows it to be to one of the child's files.
func forgetInParent(ctx context.Context, tx *sql.Tx, parent int64, folder string) (wasQuoted bool, err error) {
	r, err := storedReport(ctx, tx, parent)
	if err != nil || r == nil || r.Top() == nil {
		return false, err
	}
	isFromChild := func(e report.Evidence) bool { return strings.Contains(e.URL, folder) }
	if !slices.ContainsFunc(r.Top().Evidence, isFromChild) {
		return false, nil
	}
	b := batch{tx: tx, err: forgetMute(ctx, tx, parent)}
	b.exec(ctx, `DELETE FROM history_votes WHERE subject = $1 AND basis = $2`,
		RunAnswerID(r.Run.Job, r.Run.BuildID), storable(r.Top().Basis))
	b.exec(ctx, `DELETE FROM history_corrections WHERE subject = $1`, RunAnswerID(r.Run.Job, r.Run.BuildID))
	if b.err != nil {
		return false, b.err
	}
	// The rules that made the aggregator's own fingerprint are not known, so foreignRules marks it as stale.
	return true, rewrite(ctx, tx, parent, foreignRules, dropChildsCause)
}

// dropChildsCause undoes matchers.Aggregate: what the aggregator said is the first cause again.
func dropChildsCause(r *report.Report) {
	ledTo := r.Top().LedTo
	r.Causes = r.Causes[1:]
	r.Chain = nil
	if len(r.Symptoms) > 0 && slices.Contains(ledTo, r.Symptoms[0].Fingerprint) {
		r.Causes = slices.Insert(r.Causes, 0, r.Symptoms[0])
		r.Symptoms = r.Symptoms[1:]
	}
	r.Remarks = slices.DeleteFunc(r.Remarks, func(remark string) bool {
		return strings.HasPrefix(remark, "the cause is that of ")
	})
	r.Remarks = append(r.Remarks, "the child run whose cause was shown here has been forgotten")
}
