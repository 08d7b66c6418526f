package history

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/prow-lookout/lookout/internal/base/redact"
	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/report"
)

// A Correction is what a person says of an answer whose first cause is wrong.
type Correction struct {
	// Post names the message that held the answer. A second correction of it replaces the first.
	Post string
	// AnswerID is as in Vote. Forget deletes the correction with that run or bug.
	AnswerID string
	By       string
	// Cause is the real cause: another finding of the report, or only a Title in the person's
	// words. It is zero if they do not know.
	Cause report.Cause
}

// A storedCorrection is a row of history_corrections.
type storedCorrection struct {
	Correction
	url         string
	restriction report.Restriction
	made        int64
}

// AddCorrection stores a correction of r's first cause. It is as restricted as r.
func (h *History) AddCorrection(ctx context.Context, r *report.Report, c Correction) error {
	if r.Top() == nil {
		return errors.New("store the correction: the answer names no cause")
	}
	var url string
	if r.Run != nil {
		url = r.Run.URL
	}
	v := correctionKey(r)
	err := h.updateRegrouped(ctx, func(tx *sql.Tx, check rulesCheck) error {
		if check != foreignRules { // the answer may be older than the rules
			v.fingerprint = h.currentFingerprint(v.fingerprint, v.basis)
		}
		b := batch{tx: tx}
		b.exec(ctx, `DELETE FROM history_corrections WHERE post = $1`, storable(c.Post))
		b.exec(ctx, `INSERT INTO history_corrections (post, subject, url, restriction, fingerprint, basis, qualifier,
				title, category, chosen, chosen_basis, author, made)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)`,
			storable(c.Post), storable(c.AnswerID), storable(url), r.Restriction, v.fingerprint, v.basis, v.qualifier,
			storable(redact.String(c.Cause.Title)), c.Cause.Category, storable(c.Cause.Fingerprint),
			storable(c.Cause.Basis), storable(c.By), h.Now().UnixNano())
		return b.err
	})
	return wrap("store the correction", err)
}

// UndoCorrection deletes a correction, so that the one before it is in force again. It returns
// the Post on which it was made, or ErrNotFound if it has been undone or replaced.
func (h *History) UndoCorrection(ctx context.Context, c *report.Correction) (post string, err error) {
	err = update(ctx, h.db, func(tx *sql.Tx) error {
		return tx.QueryRowContext(ctx, `DELETE FROM history_corrections WHERE author = $1 AND made = $2 RETURNING post`,
			storable(c.By), c.At.UnixNano()).Scan(&post)
	})
	if errors.Is(err, sql.ErrNoRows) {
		return "", ErrNotFound
	}
	return post, wrap("delete the correction", err)
}

// correctionKey returns what the failures have in common for which a correction of r holds. That
// is what the runs of a group have in common, so the correction of a generic cause does not spread.
func correctionKey(r *report.Report) variant {
	v := variantOf(r)
	if v.qualifier != "" && r.Run == nil { // with no step or test to go by, the quotes must be the same
		found := r.Top()
		if found.Correction != nil {
			found = &found.Correction.Replaces
		}
		facts := []string{found.Title}
		for _, e := range found.Evidence {
			facts = append(facts, e.Text)
		}
		v.qualifier = shortID(facts...)
	}
	return v
}

// currentFingerprint makes a stored fingerprint again from its basis, if it has one.
func (h *History) currentFingerprint(stored, basis string) string {
	if basis == "" {
		return stored
	}
	return storable(h.rules().fingerprint(basis))
}

// Correct applies to r's first cause the latest correction that the audience may see. A restricted
// correction makes r restricted. A cause that is already corrected is left alone.
func (h *History) Correct(ctx context.Context, r *report.Report, audience report.Clearance) error {
	if r.Top() == nil || r.Top().Correction != nil {
		return nil
	}
	if err := h.Regroup(ctx); err != nil {
		return err
	}
	v := correctionKey(r)
	p := params{v.fingerprint, v.basis, v.qualifier}
	// The basis finds the correction even if other rules than this process's made its fingerprint.
	query := `SELECT url, restriction, title, category, chosen, chosen_basis, author, made FROM history_corrections
		WHERE (fingerprint = $1 OR (basis = $2 AND basis <> '')) AND qualifier = $3
		AND ` + p.visible("restriction", narrowedTo(r, audience)) + ` ORDER BY made DESC, post LIMIT 1`
	var c storedCorrection
	err := h.db.Reader.QueryRowContext(ctx, query, p...).Scan(&c.url, &c.restriction,
		&c.Cause.Title, &c.Cause.Category, &c.Cause.Fingerprint, &c.Cause.Basis, &c.By, &c.made)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	if err != nil {
		return wrap("look for a correction", err)
	}
	c.Cause.Title = redact.String(c.Cause.Title)
	c.Cause.Fingerprint = h.currentFingerprint(c.Cause.Fingerprint, c.Cause.Basis)
	c.applyTo(r)
	return nil
}

// narrowedTo returns the part of a clearance whose material may go into r, which can have only one restriction.
func narrowedTo(r *report.Report, audience report.Clearance) report.Clearance {
	if r.Restriction == "" {
		return audience
	}
	return slices.DeleteFunc(slices.Clone(audience), func(other report.Restriction) bool { return other != r.Restriction })
}

func (c storedCorrection) applyTo(r *report.Report) {
	found := r.Causes[0]
	mark := &report.Correction{
		By: c.By, At: time.Unix(0, c.made).UTC(), URL: c.url,
		Replaces: found, Chain: r.Chain, Suspects: r.Suspects,
	}
	cause := report.Cause{Title: c.Cause.Title, Category: cmp.Or(c.Cause.Category, found.Category)}
	others := findings(r)[1:]
	if i := slices.IndexFunc(others, c.chose); i >= 0 {
		cause = others[i]
		mark.Chosen = cause.Fingerprint
	}
	cause.Confidence = report.Medium
	if c.Cause.Title == "" {
		cause.Title = found.Title
		cause.Confidence = report.Low
	}
	cause.Fingerprint, cause.Basis, cause.Generic = found.Fingerprint, found.Basis, found.Generic
	cause.Shallow = false
	cause.Correction = mark

	r.Causes = append([]report.Cause{cause}, r.Causes[1:]...) // another report may share the list
	r.Chain, r.Suspects = nil, nil
	r.Restriction = cmp.Or(r.Restriction, c.restriction)
}

// chose reports whether the person chose this finding, in this run or in another.
func (c storedCorrection) chose(finding report.Cause) bool {
	sameBasis := finding.Basis != "" && finding.Basis == c.Cause.Basis
	sameFingerprint := finding.Fingerprint != "" && finding.Fingerprint == c.Cause.Fingerprint
	return sameBasis || (sameFingerprint && !finding.Generic)
}

// Recorrect brings the corrections in a report that was kept, and in those that it links, up to date.
func (h *History) Recorrect(ctx context.Context, r *report.Report, audience report.Clearance) error {
	if top := r.Top(); top != nil && top.Correction != nil {
		r.Chain, r.Suspects = top.Correction.Chain, top.Correction.Suspects
		*top = top.Correction.Replaces
	}
	if err := h.Correct(ctx, r, audience); err != nil {
		return err
	}
	for _, linked := range r.Linked {
		if err := h.Recorrect(ctx, linked, narrowedTo(r, audience)); err != nil {
			return err
		}
		r.Restriction = cmp.Or(r.Restriction, linked.Restriction)
	}
	return nil
}

// CorrectedCauses returns the corrected cause of each group of these runs that has one, by the
// group's id. The cause is that of the group's latest run.
func (h *History) CorrectedCauses(
	ctx context.Context, runs []FailedRun, audience report.Clearance,
) (map[string]*report.Cause, error) {
	groups, err := store.Column[string](ctx, h.db.Reader, `SELECT DISTINCT grp FROM history_corrections c
		JOIN history_variants v ON v.fingerprint = c.fingerprint AND v.qualifier = c.qualifier`)
	if err != nil {
		return nil, wrap("list the corrected groups", err)
	}
	causes := map[string]*report.Cause{}
	for _, group := range groups {
		var latest FailedRun
		for _, run := range runs {
			if run.Group == group && !run.Inferred && run.Finished.After(latest.Finished) {
				latest = run
			}
		}
		if latest.Group == "" {
			continue
		}
		r, err := h.Report(ctx, latest.Name, latest.BuildID, audience)
		if errors.Is(err, ErrNotFound) { // forgotten a moment ago
			continue
		}
		if err == nil {
			err = h.Correct(ctx, r, audience)
		}
		if err != nil {
			return nil, err
		}
		if top := r.Top(); top != nil && top.Correction != nil {
			causes[group] = top
		}
	}
	return causes, nil
}

// refingerprintCorrections gives corrections their new fingerprints.
func refingerprintCorrections(ctx context.Context, tx *sql.Tx, fingerprint func(basis string) string) error {
	bases, err := store.Column[string](ctx, tx, `SELECT DISTINCT basis FROM history_corrections WHERE basis <> ''`)
	b := batch{tx: tx, err: err}
	for _, basis := range bases {
		b.exec(ctx, `UPDATE history_corrections SET fingerprint = $2 WHERE basis = $1`, basis, fingerprint(basis))
	}
	return b.err
}

// redactCorrections applies the current rules of redaction to the text of corrections.
func (h *History) redactCorrections(ctx context.Context, tx *sql.Tx, x *redactor) error {
	type row struct{ post, fingerprint, basis, title, chosenBasis string }
	scan := func(rows *sql.Rows, c *row) error {
		return rows.Scan(&c.post, &c.fingerprint, &c.basis, &c.title, &c.chosenBasis)
	}
	all, err := store.Collect(ctx, tx, scan,
		`SELECT post, fingerprint, basis, title, chosen_basis FROM history_corrections`)
	b := batch{tx: tx, err: err}
	for _, stored := range all {
		c := stored
		x.texts(&c.basis, &c.title, &c.chosenBasis)
		if c != stored {
			b.exec(ctx, `UPDATE history_corrections SET fingerprint = $2, basis = $3, title = $4, chosen_basis = $5
				WHERE post = $1`, c.post, h.currentFingerprint(c.fingerprint, c.basis), c.basis, c.title, c.chosenBasis)
		}
	}
	return b.err
}

// pruneCorrections deletes the corrections that were made before a time, and that hold for no recorded run.
func (b *batch) pruneCorrections(ctx context.Context, before time.Time) {
	b.exec(ctx, `DELETE FROM history_corrections WHERE made < $1 AND NOT EXISTS (SELECT 1 FROM history_variants v
		WHERE v.fingerprint = history_corrections.fingerprint AND v.qualifier = history_corrections.qualifier)`,
		before.UnixNano())
}
