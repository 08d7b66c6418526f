package history

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/report"
)

// A Paste is the answer to a pasted text, kept so that it can be passed on. The text itself is not kept.
type Paste struct {
	Report  *report.Report
	Expires time.Time
}

// KeepPaste stores a public answer, with its prior bugs, and returns an id that cannot be guessed.
// subjects are the names, without spaces, by which ForgetPastesAbout finds it.
func (h *History) KeepPaste(ctx context.Context, p Paste, subjects []string) (id string, err error) {
	if p.Report.Restriction != "" {
		return "", errors.New("a restricted answer is not kept")
	}
	body, err := packPaste(p.Report)
	if err != nil {
		return "", err
	}
	// A server that is offline runs no scheduled work, so this is its only chance to prune.
	if err := h.PrunePastes(ctx); err != nil {
		return "", err
	}
	id = rand.Text()
	err = h.db.Update(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO history_pastes (id, expires, subjects, body) VALUES ($1, $2, $3, $4)`,
			id, p.Expires.Unix(), storable(" "+strings.Join(subjects, " ")+" "), body)
		return err
	})
	return id, wrap("keep the answer", err)
}

// Paste returns a kept answer, or ErrNotFound if there is none or it has expired.
func (h *History) Paste(ctx context.Context, id string) (Paste, error) {
	var (
		expires int64
		body    []byte
	)
	err := h.db.Reader.QueryRowContext(ctx, `SELECT expires, body FROM history_pastes WHERE id = $1 AND expires > $2`,
		storable(id), h.Now().Unix()).Scan(&expires, &body)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return Paste{}, ErrNotFound
	case err != nil:
		return Paste{}, fmt.Errorf("read the kept answer: %w", err)
	}
	p := Paste{Report: new(report.Report), Expires: unix(expires)}
	if err := unpack(body, p.Report); err != nil {
		return Paste{}, err
	}
	new(redactor).answer(p.Report)
	return p, nil
}

// PrunePastes deletes the answers that have expired.
func (h *History) PrunePastes(ctx context.Context) error {
	_, err := deletePastes(ctx, h.db, `expires <= $1`, h.Now().Unix())
	return err
}

// ForgetPaste deletes a kept answer, and reports whether there was one.
func (h *History) ForgetPaste(ctx context.Context, id string) (found bool, err error) {
	return deletePastes(ctx, h.db, `id = $1`, storable(id))
}

// ForgetPastesAbout deletes the kept answers that show a subject.
func ForgetPastesAbout(ctx context.Context, db *store.DB, subject string) error {
	_, err := deletePastes(ctx, db, `REPLACE(subjects, $1, '') <> subjects`, storable(" "+subject+" "))
	return err
}

func deletePastes(ctx context.Context, db *store.DB, condition string, value any) (found bool, err error) {
	err = db.Update(ctx, func(tx *sql.Tx) error {
		deleted, err := store.Exec(ctx, tx, `DELETE FROM history_pastes WHERE `+condition, value)
		found = deleted > 0
		return err
	})
	return found, wrap("delete kept answers", err)
}

func packPaste(r *report.Report) ([]byte, error) {
	data, err := json.Marshal(r)
	return s2.EncodeBetter(nil, data), err
}

// answer redacts a report together with the parts that a run's record lacks.
func (x *redactor) answer(r *report.Report) {
	x.report(r)
	x.texts(&r.Input)
	x.bugs(r.Bugs)
	x.suspects(r.Suspects)
	for i := range r.NamedTests {
		x.texts(&r.NamedTests[i].Name)
	}
	if r.SeenText != nil {
		x.texts(&r.SeenText.Text)
	}
	for _, linked := range r.Linked {
		x.answer(linked)
	}
	if r.Payload != nil {
		x.payload(r.Payload)
	}
}

func (x *redactor) bugs(bugs []report.Bug) {
	for i := range bugs {
		x.texts(&bugs[i].Title, &bugs[i].Why)
	}
}

func (x *redactor) payload(p *report.Payload) {
	for _, failure := range p.Failures {
		if failure.Cause != nil {
			x.cause(failure.Cause)
		}
	}
	for i := range p.Incidents {
		x.cause(&p.Incidents[i].Cause)
		x.bugs(p.Incidents[i].Bugs)
	}
	x.suspects(p.Suspects)
}

func (x *redactor) suspects(suspects []report.Suspect) {
	for i := range suspects {
		x.texts(&suspects[i].Title, &suspects[i].Why)
	}
}

// pastes redacts the kept answers.
func (x *redactor) pastes(ctx context.Context, tx *sql.Tx) error {
	rewritten := map[string][]byte{}
	scan := func(rows *sql.Rows) (err error) {
		var (
			id   string
			body []byte
			r    report.Report
			this redactor
		)
		if err := rows.Scan(&id, &body); err != nil {
			return err
		}
		if unpack(body, &r) == nil {
			this.answer(&r)
		}
		if this.changed {
			rewritten[id], err = packPaste(&r)
		}
		return err
	}
	b := batch{tx: tx, err: store.EachRow(ctx, tx, scan, `SELECT id, body FROM history_pastes`)}
	for id, body := range rewritten {
		x.changed = true
		b.exec(ctx, `UPDATE history_pastes SET body = $2 WHERE id = $1`, id, body)
	}
	return b.err
}
