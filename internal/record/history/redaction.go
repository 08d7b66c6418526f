package history

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/internal/base/redact"
	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/report"
)

// redactionState holds a version of the rules of redaction, and the id of the
// last run to which they have been applied.
const redactionState = "history/redaction"

// allRuns stands for the last run in redactionState once every run is done.
const allRuns = math.MaxInt64

// A redactor applies the current rules to text that may have been stored under older ones.
type redactor struct {
	// changed is set once any text has been altered.
	changed bool
}

func (x *redactor) texts(texts ...*string) {
	for _, text := range texts {
		if safe := redact.String(*text); safe != *text {
			*text = safe
			x.changed = true
		}
	}
}

func (x *redactor) cause(c *report.Cause) {
	x.texts(&c.Title, &c.Basis, &c.Component, &c.Next)
	for i := range c.Evidence {
		e := &c.Evidence[i]
		x.context(e)
		x.texts(&e.Text, &e.Full)
	}
}

// context redacts the lines around a quote as the matchers do. The lines after
// it go together with the quote, since a credential may start there.
func (x *redactor) context(e *report.Evidence) {
	quote := strings.ReplaceAll(e.Text, "\n", " ")
	before := redact.ContextLines(e.Before)
	after := redact.ContextLines(append([]string{quote}, e.After...))[1:]
	if !slices.Equal(before, e.Before) || !slices.Equal(after, e.After) {
		e.Before, e.After = before, after
		x.changed = true
	}
}

func (x *redactor) report(r *report.Report) {
	for _, causes := range [][]report.Cause{r.Causes, r.Symptoms, r.Notes} {
		for i := range causes {
			x.cause(&causes[i])
		}
	}
	for _, tests := range [][]report.Test{r.FailedTests, r.FlakyTests, r.NamedTests} {
		for i := range tests {
			x.texts(&tests[i].Name, &tests[i].Message, &tests[i].Full)
		}
	}
	for _, lines := range [][]string{r.Chain, r.Remarks, r.ErrorLines, r.NodesLeftOut} {
		for i := range lines {
			x.texts(&lines[i])
		}
	}
	for i := range r.Timeline {
		x.texts(&r.Timeline[i].Subject, &r.Timeline[i].Text)
	}
	for i := range r.Hits {
		x.texts(&r.Hits[i].Text)
	}
	for i := range r.Unread {
		x.texts(&r.Unread[i].What, &r.Unread[i].Why)
	}
	if r.SeenText != nil {
		x.texts(&r.SeenText.Text)
	}
	if r.Run != nil {
		x.texts(&r.Run.Description)
	}
}

// Redact applies the current rules of redaction to the text that was stored under earlier ones. It does
// nothing if that is done already, or if another process has claimed the history. It can be
// interrupted and resumed. Until it is done, reports are redacted as they are read.
func (h *History) Redact(ctx context.Context) error {
	after, err := h.redactedUpTo(ctx)
	if err != nil || after == allRuns {
		return err
	}
	claimed, err := h.isClaimedByAnother(ctx)
	if err != nil || claimed {
		return err
	}
	var x redactor
	for after != allRuns {
		after, err = h.redactBatch(ctx, &x, after)
		if err != nil {
			return fmt.Errorf("redact the history again: %w", err)
		}
	}
	if x.changed {
		return wrap("scrub the database", h.db.Scrub(ctx))
	}
	return nil
}

// redactedUpTo returns the id of the last run that the current rules have been applied to, or -1.
func (h *History) redactedUpTo(ctx context.Context) (int64, error) {
	state, err := h.db.State(ctx, redactionState)
	var version, run int64
	_, _ = fmt.Sscan(state, &version, &run) // an empty state is version 0
	switch {
	case version < redact.Version:
		return -1, err
	case version > redact.Version:
		return allRuns, err
	}
	return run, err
}

// redactBatch redacts some of the runs after an id, and returns the last id that it has dealt with.
func (h *History) redactBatch(ctx context.Context, x *redactor, after int64) (last int64, err error) {
	// Most reports need no change, which is found out before the write lock is taken.
	due, last, err := h.findUnredacted(ctx, after)
	if err != nil {
		return 0, err
	}
	return last, h.updateRegrouped(ctx, func(tx *sql.Tx, check rulesCheck) error {
		for _, id := range due {
			if err := rewrite(ctx, tx, id, check, func(r *report.Report) { h.redactRun(x, r) }); err != nil {
				return err
			}
		}
		if last == allRuns {
			if err := errors.Join(h.redactFeedback(ctx, tx, x), x.pastes(ctx, tx)); err != nil {
				return err
			}
			if err := h.redactCorrections(ctx, tx, x); err != nil {
				return err
			}
		}
		return store.SetState(ctx, tx, redactionState, fmt.Sprint(redact.Version, last))
	})
}

// findUnredacted reads the next batch of reports after an id. It returns the ids of those that the
// current rules would change, and the last id read, which is allRuns if there are no more.
func (h *History) findUnredacted(ctx context.Context, after int64) (due []int64, last int64, err error) {
	const batchSize = 100
	read := 0
	scan := func(rows *sql.Rows) error {
		var body []byte
		if err := rows.Scan(&last, &body); err != nil {
			return err
		}
		read++
		var dryRun redactor
		if r, err := unpackReport(body); err == nil {
			dryRun.report(r)
		}
		if dryRun.changed {
			due = append(due, last)
		}
		return nil
	}
	err = store.EachRow(ctx, h.db.Reader, scan,
		`SELECT run, body FROM history_reports WHERE run > $1 ORDER BY run LIMIT $2`, after, batchSize)
	if read < batchSize {
		last = allRuns
	}
	return due, last, err
}

// redactRun redacts a report, and makes a new fingerprint for a first cause whose basis has changed.
func (h *History) redactRun(x *redactor, r *report.Report) {
	before := slices.Clone(r.Causes)
	x.report(r)
	if top := r.Top(); top != nil && top.Basis != before[0].Basis {
		top.Fingerprint = h.rules().fingerprint(top.Basis)
	}
}

// redactFeedback redacts the text of the causes that people have voted on or muted.
func (h *History) redactFeedback(ctx context.Context, tx *sql.Tx, x *redactor) error {
	bases, err := store.Column[string](ctx, tx, `SELECT basis FROM history_votes UNION SELECT basis FROM history_mutes`)
	if err != nil {
		return err
	}
	b := batch{tx: tx}
	found := false
	for _, stored := range bases {
		if safe := redact.String(stored); safe != stored {
			found = true
			x.changed = true
			b.exec(ctx, `UPDATE history_votes SET basis = $2 WHERE basis = $1`, stored, safe)
			b.exec(ctx, `UPDATE history_mutes SET basis = $2 WHERE basis = $1`, stored, safe)
		}
	}
	if b.err != nil || !found {
		return b.err
	}
	return refingerprintFeedback(ctx, tx, h.rules().fingerprint)
}
