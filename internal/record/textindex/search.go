package textindex

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/prow-lookout/lookout/internal/base/store"
)

// Search returns the runs that finished at or after since, in Unix seconds, and have a text that
// holds piece, in no order. Both are compared as Fold gives them.
//
// The piece may start and end within a word. But if it has only one or two words, a part of a
// variable must include a digit: "pv6" finds "IPv6", and "ipv" does not.
func Search(ctx context.Context, db *store.DB, piece string, since int64) ([]Run, error) {
	var runs []Run
	// Both tables are read at one moment, because the id of a deleted template may be used again.
	err := db.View(ctx, func(tx *sql.Tx) error {
		s := newSearch(Fold(piece))
		if err := s.findTemplates(ctx, tx, db.Postgres); err != nil || len(s.fits) == 0 {
			return err
		}
		return s.readBlocks(ctx, tx, since, func(e entry) {
			if e.Finished >= since && s.matches(e) {
				runs = append(runs, e.Run)
			}
		})
	})
	return runs, err
}

// A fit says whether the texts of a template hold the piece.
type fit byte

const (
	never fit = iota
	always
	// depends is for a template whose variables decide.
	depends
)

// A search is the state of one call of Search.
type search struct {
	piece string
	// forms are the ways in which the piece may appear in a template. All contain core.
	forms []string
	core  string
	// variables are those that every text which holds the piece has among its own, in this order.
	variables string

	// fits has the fit of each template by its id, up to the highest id that may match.
	fits []fit
	// undecided has the text of each template whose fit depends on its variables.
	undecided map[int64]string
	// text is a buffer in which texts are put together.
	text []byte
}

func newSearch(piece string) *search {
	s := &search{piece: piece, undecided: map[int64]string{}}
	first, middle, last := cutEdges(piece)
	if !strings.ContainsFunc(middle, func(r rune) bool { return 'a' <= r && r <= 'z' }) {
		s.core, s.variables = split(piece)
		s.forms = []string{s.core}
		return s
	}
	s.core, s.variables = split(middle)
	for _, start := range edgeForms(first) {
		for _, end := range edgeForms(last) {
			s.forms = append(s.forms, start+s.core+end)
		}
	}
	if hasDigit(first) {
		s.variables = strings.TrimSpace(first + " " + s.variables)
	}
	if hasDigit(last) {
		s.variables = strings.TrimSpace(s.variables + " " + last)
	}
	return s
}

// cutEdges returns the words with which a piece starts and ends, and what is between them.
func cutEdges(piece string) (first, middle, last string) {
	start, end := wordEnd(piece, 0), len(piece)
	for end > start && isWordByte(piece[end-1]) {
		end--
	}
	return piece[:start], piece[start:end], piece[end:]
}

// edgeForms returns what a template may have in place of a piece's first or last word. That may
// be only a part of a word, whose digit was cut off.
func edgeForms(word string) []string {
	switch {
	case word == "":
		return []string{""}
	case hasDigit(word):
		return []string{placeholder}
	}
	return []string{word, placeholder}
}

// findTemplates sets fits and undecided.
func (s *search) findTemplates(ctx context.Context, tx *sql.Tx, isPostgres bool) error {
	position := "instr"
	if isPostgres {
		position = "strpos"
	}
	args := []any{s.piece, s.core}
	var hasForm []string
	for _, form := range s.forms {
		args = append(args, form)
		hasForm = append(hasForm, fmt.Sprintf("%s(template, $%d) > 0", position, len(args)))
	}
	// A template that holds the piece itself needs no further look, so its text is not fetched.
	query := `SELECT id, CASE WHEN ` + position + `(template, $1) > 0 THEN '' ELSE template END
		FROM history_templates WHERE ` + position + `(template, $2) > 0 AND (` + strings.Join(hasForm, " OR ") + `)`
	var id int64
	var template string
	scan := func(rows *sql.Rows) error {
		if err := rows.Scan(&id, &template); err != nil {
			return err
		}
		if missing := int(id) + 1 - len(s.fits); missing > 0 {
			s.fits = append(s.fits, make([]fit, missing)...)
		}
		s.fits[id] = always
		if template != "" {
			s.fits[id] = depends
			s.undecided[id] = template
		}
		return nil
	}
	return store.EachRow(ctx, tx, scan, query, args...)
}

// readBlocks calls visit for the entries of each block that has a run which finished at or after since.
func (s *search) readBlocks(ctx context.Context, tx *sql.Tx, since int64, visit func(entry)) error {
	variables := "NULL"
	if len(s.undecided) > 0 {
		variables = "variables"
	}
	scan := func(rows *sql.Rows) error {
		var b block
		if err := rows.Scan((*sql.RawBytes)(&b.entries), (*sql.RawBytes)(&b.variables)); err != nil {
			return err
		}
		return b.each(visit)
	}
	return store.EachRow(ctx, tx, scan,
		`SELECT entries, `+variables+` FROM history_text_blocks WHERE finished >= $1`, since)
}

// matches reports whether one of an entry's texts holds the piece.
func (s *search) matches(e entry) bool {
	// rest holds the variables of the texts from position next on.
	rest, next := e.variables, 0
	for position, id := range e.texts {
		if id >= int64(len(s.fits)) || s.fits[id] == never {
			continue
		}
		if s.fits[id] == always {
			return true
		}
		var variables string
		for ; next <= position; next++ {
			variables, rest, _ = strings.Cut(rest, "\t")
		}
		if !strings.Contains(variables, s.variables) {
			continue
		}
		s.text = appendText(s.text[:0], s.undecided[id], variables)
		if bytes.Contains(s.text, []byte(s.piece)) {
			return true
		}
	}
	return false
}
