package history

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/report"
)

// A Vote says whether one person found one answer right. It replaces that person's earlier vote on the answer.
type Vote struct {
	// AnswerID identifies what was answered: RunAnswerID for a run, a bug's id, or any other unique string.
	AnswerID string
	Voter    string
	Cause    report.Cause
	Right    bool
	// Restriction is that of the report.
	Restriction report.Restriction
}

// RunAnswerID returns the AnswerID of the votes on a run. Forget deletes those votes with the run.
func RunAnswerID(job, buildID string) string { return job + "/" + buildID }

// Vote stores a vote.
func (h *History) Vote(ctx context.Context, v Vote) error {
	err := h.updateRegrouped(ctx, func(tx *sql.Tx, _ rulesCheck) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO history_votes
				(subject, voter, fingerprint, basis, signature, restriction, correct, voted)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
			ON CONFLICT (subject, voter) DO UPDATE SET fingerprint = excluded.fingerprint, basis = excluded.basis,
				signature = excluded.signature, restriction = excluded.restriction,
				correct = excluded.correct, voted = excluded.voted`,
			storable(v.AnswerID), storable(v.Voter), storable(v.Cause.Fingerprint), storable(v.Cause.Basis),
			v.Cause.Signature, v.Restriction, store.Bit(v.Right), h.Now().Unix())
		return err
	})
	return wrap("store the vote", err)
}

// Votes counts the votes on the answers that named a cause.
func (h *History) Votes(
	ctx context.Context, fingerprint string, audience report.Clearance,
) (right, wrong int, err error) {
	p := params{storable(fingerprint)}
	query := `SELECT COUNT(CASE WHEN correct = 1 THEN 1 END), COUNT(CASE WHEN correct = 0 THEN 1 END)
		FROM history_votes WHERE fingerprint = $1 AND ` + p.visible("restriction", audience)
	err = h.db.Reader.QueryRowContext(ctx, query, p...).Scan(&right, &wrong)
	return right, wrong, wrap("count votes", err)
}

// ForgetVotes deletes the votes on an answer, and its corrections.
func (h *History) ForgetVotes(ctx context.Context, answerID string) error {
	return forgetVotes(ctx, h.db, answerID)
}

func forgetVotes(ctx context.Context, db *store.DB, answerID string) error {
	err := db.Update(ctx, func(tx *sql.Tx) error {
		b := batch{tx: tx}
		b.exec(ctx, `DELETE FROM history_votes WHERE subject = $1`, storable(answerID))
		b.exec(ctx, `DELETE FROM history_corrections WHERE subject = $1`, storable(answerID))
		return b.err
	})
	return wrap("delete votes and corrections", err)
}

// A Mute stops the posts about a cause that nobody asked for.
type Mute struct {
	By    string    `json:"by"`
	Until time.Time `json:"until"`
}

// Mute mutes a cause, in place of any earlier mute.
func (h *History) Mute(ctx context.Context, cause report.Cause, m Mute) error {
	err := h.updateRegrouped(ctx, func(tx *sql.Tx, _ rulesCheck) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO history_mutes (fingerprint, basis, muter, until) VALUES ($1, $2, $3, $4)
			ON CONFLICT (fingerprint) DO UPDATE SET basis = excluded.basis, muter = excluded.muter, until = excluded.until`,
			storable(cause.Fingerprint), storable(cause.Basis), storable(m.By), m.Until.Unix())
		return err
	})
	return wrap("store the mute", err)
}

// Unmute ends a cause's mute, if it has one.
func (h *History) Unmute(ctx context.Context, fingerprint string) error {
	_, err := h.db.Writer.ExecContext(ctx, `DELETE FROM history_mutes WHERE fingerprint = $1`, storable(fingerprint))
	return wrap("delete the mute", err)
}

// Muted returns the mute that a cause is under now, or nil.
func (h *History) Muted(ctx context.Context, fingerprint string) (*Mute, error) {
	if err := h.Regroup(ctx); err != nil {
		return nil, err
	}
	var (
		m     Mute
		until int64
	)
	err := h.db.Reader.QueryRowContext(ctx, `SELECT muter, until FROM history_mutes WHERE fingerprint = $1 AND until > $2`,
		storable(fingerprint), h.Now().Unix()).Scan(&m.By, &until)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("read the mute: %w", err)
	}
	m.Until = unix(until)
	return &m, nil
}

// Mutes returns the mutes that are in force, by fingerprint.
func (h *History) Mutes(ctx context.Context) (map[string]Mute, error) {
	mutes := map[string]Mute{}
	scan := func(rows *sql.Rows) error {
		var fingerprint, by string
		var until int64
		if err := rows.Scan(&fingerprint, &by, &until); err != nil {
			return err
		}
		mutes[fingerprint] = Mute{By: by, Until: unix(until)}
		return nil
	}
	err := store.EachRow(ctx, h.db.Reader, scan,
		`SELECT fingerprint, muter, until FROM history_mutes WHERE until > $1`, h.Now().Unix())
	return mutes, wrap("list mutes", err)
}

// refingerprintFeedback gives votes, corrections and mutes their new fingerprints.
func refingerprintFeedback(ctx context.Context, tx *sql.Tx, fingerprint func(basis string) string) error {
	if err := refingerprintVotes(ctx, tx, fingerprint); err != nil {
		return err
	}
	if err := refingerprintCorrections(ctx, tx, fingerprint); err != nil {
		return err
	}
	return refingerprintMutes(ctx, tx, fingerprint)
}

func refingerprintVotes(ctx context.Context, tx *sql.Tx, fingerprint func(basis string) string) error {
	scan := func(rows *sql.Rows, v *Vote) error { return rows.Scan(&v.AnswerID, &v.Voter, &v.Cause.Basis) }
	votes, err := store.Collect(ctx, tx, scan, `SELECT subject, voter, basis FROM history_votes WHERE basis <> ''`)
	if err != nil {
		return err
	}
	b := batch{tx: tx}
	for _, v := range votes {
		b.exec(ctx, `UPDATE history_votes SET fingerprint = $3 WHERE subject = $1 AND voter = $2`,
			v.AnswerID, v.Voter, fingerprint(v.Cause.Basis))
	}
	return b.err
}

// refingerprintMutes keeps the longer of two mutes that get the same fingerprint.
func refingerprintMutes(ctx context.Context, tx *sql.Tx, fingerprint func(basis string) string) error {
	type row struct {
		muter, basis string
		until        int64
	}
	scan := func(rows *sql.Rows, m *row) error { return rows.Scan(&m.muter, &m.basis, &m.until) }
	mutes, err := store.Collect(ctx, tx, scan, `DELETE FROM history_mutes WHERE basis <> '' RETURNING muter, basis, until`)
	if err != nil {
		return err
	}
	b := batch{tx: tx}
	for _, m := range mutes {
		b.exec(ctx, `INSERT INTO history_mutes (fingerprint, basis, muter, until) VALUES ($1, $2, $3, $4)
			ON CONFLICT (fingerprint) DO UPDATE SET basis = excluded.basis, muter = excluded.muter, until = excluded.until
			WHERE excluded.until > history_mutes.until`, fingerprint(m.basis), m.basis, m.muter, m.until)
	}
	return b.err
}
