package history

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/internal/record/textindex"
	"github.com/prow-lookout/lookout/report"
)

// Keep records the report of a finished run, replacing any earlier one. If the earlier
// report is more complete, it stays and Keep returns ErrLessComplete. Partial reports and
// reports that are not of a finished run are ignored. Prior bugs are not stored:
// they change, and depend on who asks.
func (h *History) Keep(ctx context.Context, r *report.Report) error {
	if r.Partial || !finished(r.Run) {
		return nil
	}
	body, err := pack(r)
	if err != nil {
		return err
	}
	err = h.updateRegrouped(ctx, func(tx *sql.Tx, check rulesCheck) error {
		if err := checkComplete(ctx, tx, r); err != nil {
			return err
		}
		return insert(ctx, tx, r, body, check, h.Now())
	})
	if err != nil {
		return fmt.Errorf("record %s/%s: %w", r.Run.Job, r.Run.BuildID, err)
	}
	return nil
}

func finished(run *report.Run) bool {
	return run != nil && run.Job != "" && run.BuildID != "" && run.Result != "" && run.Result != report.Pending
}

// failed reports whether a result counts as a failure. An aborted run was
// stopped from outside, and is neither a pass nor a failure.
func failed(r report.Result) bool { return r == report.Failure || r == report.Errored }

// insert stores a report and its packed body, replacing the run's earlier record.
func insert(ctx context.Context, tx *sql.Tx, r *report.Report, body []byte, check rulesCheck, now time.Time) error {
	run := r.Run
	id := hash(run.Job, run.BuildID)
	end := cmp.Or(run.Finished, run.Started, now).Unix()

	// Join the variant before removing the earlier record, so that a group whose only run this is keeps its id.
	var variant, group sql.NullString
	if failed(run.Result) {
		v := variantOf(r)
		v.stale = check == foreignRules
		if err := v.join(ctx, tx, now); err != nil {
			return err
		}
		variant = sql.NullString{String: v.id, Valid: true}
		group = sql.NullString{String: v.group, Valid: true}
	}
	serial, err := serialOf(ctx, tx, id)
	if err != nil {
		return err
	}
	if _, err := remove(ctx, tx, id, variant.String); err != nil {
		return err
	}

	b := batch{tx: tx}
	jobID := b.countJobRun(ctx, run.Job, r.Restriction)
	summary := summarize(r)
	b.exec(ctx, `INSERT INTO history_runs (id, job, build_id, url, restriction, result, finished, recorded,
			type, pull, release, path, from_version, to_version,
			parent, phase, title, category, explained,
			variant, grp, symptom, incomplete, serial)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8,
			$9, $10, $11, $12, $13, $14,
			COALESCE((SELECT parent FROM history_children WHERE child = $1), 0), $15, $16, $17, $18,
			$19, $20, $21, $22, $23)`,
		id, jobID, storable(run.BuildID), storable(run.URL), r.Restriction, run.Result, end, now.Unix(),
		storable(run.Type), pullName(run.Pull), release(run), upgradePath(run),
		storable(run.FromVersion), storable(run.ToVersion),
		run.Phase, storable(summary.title), summary.category, store.Bit(summary.explained),
		variant, group, symptomOf(r), incompleteColumn(r), serial)
	signatures := signaturesOf(r)
	b.exec(ctx, `INSERT INTO history_reports (run, signatures, body) VALUES ($1, $2, $3)`,
		id, strings.Join(signatures, "\n"), body)
	b.countHits(ctx, signatures, end, r.Restriction, run.Result, +1)
	for _, signature := range signatures {
		b.exec(ctx, `INSERT INTO history_signature_runs (signature, finished, id, result, restriction)
			VALUES ($1, $2, $3, $4, $5)`, signature, end, id, run.Result, r.Restriction)
	}
	b.linkChildren(ctx, id, run.Children)
	if b.err == nil && run.Result != report.Success {
		b.err = index(ctx, tx, indexedRun{textindex.Run{ID: id, Job: jobID, Finished: end}, now.Unix(), r})
	}
	if b.err != nil {
		return b.err
	}
	return linkSymptoms(ctx, tx, r, id, end)
}

// countJobRun adds a run to its job's count, stores the job if it is new, and returns the job's id.
func (b *batch) countJobRun(ctx context.Context, name string, restriction report.Restriction) int64 {
	id := hash(string(restriction), name)
	job := parseJob(storable(name))
	b.exec(ctx, `INSERT INTO history_jobs (id, name, restriction, release, platform, network, topology, architecture, runs)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, 1)
		ON CONFLICT (id) DO UPDATE SET runs = history_jobs.runs + 1, platform = excluded.platform,
			network = excluded.network, topology = excluded.topology, architecture = excluded.architecture`,
		id, job.Name, restriction, job.release, job.Platform, job.Network, job.Topology, job.Architecture)
	return id
}

// linkChildren makes an aggregated run the parent of the runs at links, whether or not they are recorded yet.
func (b *batch) linkChildren(ctx context.Context, parent int64, links []string) {
	for _, link := range links {
		child := idOfLink(link)
		if child == parent {
			continue
		}
		b.exec(ctx, `INSERT INTO history_children (child, parent) VALUES ($1, $2)
			ON CONFLICT (child) DO UPDATE SET parent = excluded.parent`, child, parent)
		b.exec(ctx, `UPDATE history_runs SET parent = $2 WHERE id = $1`, child, parent)
	}
}

// countHits adds a run to the daily counts of the signatures that it hit, or removes it if sign is -1.
func (b *batch) countHits(
	ctx context.Context, signatures []string, finished int64, r report.Restriction, result report.Result, sign int,
) {
	for _, signature := range signatures {
		b.exec(ctx, `INSERT INTO history_hits (signature, day, restriction, failed, passed) VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT (signature, day, restriction) DO UPDATE
			SET failed = history_hits.failed + excluded.failed, passed = history_hits.passed + excluded.passed`,
			signature, dayOf(finished), r, sign*store.Bit(failed(result)), sign*store.Bit(result == report.Success))
	}
}

// remove deletes a run, and the rows that no other run uses. The variant keepVariant stays even if unused.
func remove(ctx context.Context, tx *sql.Tx, id int64, keepVariant string) (found bool, err error) {
	var (
		job, end    int64
		restriction report.Restriction
		result      report.Result
		variant     sql.NullString
		symptom     sql.NullInt64
		release     string
		signatures  string
		textBlock   int64
	)
	err = tx.QueryRowContext(ctx, `SELECT job, finished, restriction, result, variant, symptom, release, text_block
		FROM history_runs WHERE id = $1`, id).
		Scan(&job, &end, &restriction, &result, &variant, &symptom, &release, &textBlock)
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	b := batch{tx: tx}
	b.err = tx.QueryRowContext(ctx, `DELETE FROM history_reports WHERE run = $1 RETURNING signatures`, id).
		Scan(&signatures)
	b.countHits(ctx, strings.Fields(signatures), end, restriction, result, -1)
	for _, signature := range strings.Fields(signatures) {
		b.exec(ctx, `DELETE FROM history_signature_runs WHERE signature = $1 AND finished = $2 AND id = $3`,
			signature, end, id)
	}
	b.countExplanations(ctx, -1, `id = $1`, id)
	if symptom.Valid {
		b.leaveCohort(ctx, cohortKey{symptom.Int64, dayOf(end), release})
	}
	b.exec(ctx, `DELETE FROM history_runs WHERE id = $1`, id)
	b.exec(ctx, `UPDATE history_jobs SET runs = runs - 1 WHERE id = $1`, job)
	b.exec(ctx, `DELETE FROM history_jobs WHERE id = $1 AND runs = 0`, job)
	b.exec(ctx, `UPDATE history_runs SET parent = 0
		WHERE id IN (SELECT child FROM history_children WHERE parent = $1)`, id)
	b.exec(ctx, `DELETE FROM history_children WHERE parent = $1`, id)
	b.exec(ctx, `DELETE FROM history_effects WHERE run = $1`, id)
	b.unindex(ctx, id, textBlock)
	if b.err == nil && variant.Valid && variant.String != keepVariant {
		b.err = removeIfUnused(ctx, tx, variant.String)
	}
	return true, b.err
}

// removeIfUnused deletes a variant that no run has any more.
func removeIfUnused(ctx context.Context, tx *sql.Tx, variant string) error {
	deleted, err := store.Exec(ctx, tx, `DELETE FROM history_variants WHERE id = $1
		AND NOT EXISTS (SELECT 1 FROM history_runs WHERE variant = $1)`, variant)
	if err != nil || deleted == 0 {
		return err
	}
	return resetInferredRuns(ctx, tx, variant)
}

// rewrite changes the report of a run, if it is recorded, and keeps the time of its recording.
func rewrite(ctx context.Context, tx *sql.Tx, id int64, check rulesCheck, change func(*report.Report)) error {
	r, err := storedReport(ctx, tx, id)
	if r == nil || err != nil {
		return err
	}
	var recorded int64
	if err := tx.QueryRowContext(ctx, `SELECT recorded FROM history_runs WHERE id = $1`, id).Scan(&recorded); err != nil {
		return err
	}
	change(r)
	body, err := pack(r)
	if err != nil {
		return err
	}
	return insert(ctx, tx, r, body, check, unix(recorded))
}

// Prune deletes the runs that were recorded more than retention ago, whenever they
// ran, and returns how many it deleted. A retention of zero keeps everything.
func (h *History) Prune(ctx context.Context, retention time.Duration) (int, error) {
	if retention <= 0 {
		return 0, nil
	}
	now := h.Now()
	pruned := 0
	for {
		var deleted int
		err := update(ctx, h.db, func(tx *sql.Tx) (err error) {
			deleted, err = pruneBatch(ctx, tx, now, retention)
			return err
		})
		if err != nil {
			return pruned, fmt.Errorf("prune history: %w", err)
		}
		pruned += deleted
		if deleted < pruneBatchSize {
			return pruned, nil
		}
	}
}

// pruneBatchSize is small enough to keep other writers waiting for milliseconds only.
const pruneBatchSize = 200

// pruneBatch deletes up to pruneBatchSize expired runs. The last batch also deletes empty counters,
// ended mutes and unused corrections.
func pruneBatch(ctx context.Context, tx *sql.Tx, now time.Time, retention time.Duration) (deleted int, err error) {
	ids, err := store.Column[int64](ctx, tx, `SELECT id FROM history_runs WHERE recorded < $1 LIMIT $2`,
		now.Add(-retention).Unix(), pruneBatchSize)
	if err != nil {
		return 0, err
	}
	for _, id := range ids {
		if _, err := remove(ctx, tx, id, ""); err != nil {
			return 0, err
		}
	}
	b := batch{tx: tx}
	if len(ids) < pruneBatchSize {
		b.err = textindex.Expire(ctx, tx, now.Add(-retention).Unix())
		b.exec(ctx, `DELETE FROM history_hits WHERE failed = 0 AND passed = 0`)
		b.exec(ctx, `DELETE FROM history_cohorts WHERE runs = 0`)
		b.exec(ctx, `DELETE FROM history_explanations WHERE runs <= 0`)
		b.exec(ctx, `DELETE FROM history_mutes WHERE until < $1`, now.Unix())
		b.pruneCorrections(ctx, now.Add(-retention))
	}
	return len(ids), b.err
}

// A summary is what lists show of a failed run.
type summary struct {
	title     string
	category  report.Category
	explained bool
}

func summarize(r *report.Report) summary {
	switch top := r.Top(); {
	case !failed(r.Run.Result):
		return summary{}
	case top != nil:
		isVague := top.Generic && top.Shallow
		return summary{top.Title, cmp.Or(top.Category, report.Unknown), top.Confidence != report.Low && !isVague}
	case r.Run.FailedStep != "":
		return summary{title: "No cause found for step " + r.Run.FailedStep, category: report.Unknown}
	default:
		return summary{title: "No cause found", category: report.Unknown}
	}
}

func findings(r *report.Report) []report.Cause { return slices.Concat(r.Causes, r.Symptoms, r.Notes) }

func signaturesOf(r *report.Report) []string {
	var ids []string
	for _, c := range findings(r) {
		if c.Signature != "" {
			ids = append(ids, c.Signature)
		}
	}
	for _, hit := range r.Hits {
		ids = append(ids, hit.Signature)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func pullName(p *report.Pull) string {
	if p == nil {
		return ""
	}
	return storable(fmt.Sprintf("%s/%s#%d", p.Org, p.Repo, p.Number))
}

// idOfLink returns the id of the run at a link that ends in JOB/BUILD_ID.
func idOfLink(link string) int64 {
	if u, err := url.Parse(link); err == nil {
		link = u.Path
	}
	job, build := path.Split(path.Clean(link))
	return hash(path.Base(job), build)
}
