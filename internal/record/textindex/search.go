package textindex

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/prow-lookout/lookout/internal/base/store"
)

// Search returns the runs that finished at or after since, in Unix seconds, and have a text that
// holds the given one, in no order. Both are compared as Fold gives them.
//
// The text may start and end within a word. But if it has only one or two words, a part of a
// variable must include a digit: "pv6" finds "IPv6", and "ipv" does not.
func Search(ctx context.Context, db *sql.DB, text string, since int64) ([]Run, error) {
	s := &search{piece: newPiece(Fold(text)), since: since}
	if !s.isOneVariable() {
		found, err := scanInParallel(ctx, db, `SELECT id, templates FROM history_template_pages WHERE TRUE`, s.scanPage)
		if err != nil || len(found) == 0 {
			return nil, err
		}
		s.setTemplates(found)
	}
	variables := "NULL"
	if s.isOneVariable() || len(s.undecided) > 0 {
		variables = "variables"
	}
	query := fmt.Sprintf(`SELECT entries, %s FROM history_text_blocks WHERE finished >= %d`, variables, since)
	return scanInParallel(ctx, db, query, s.scanBlock)
}

// maxReaders bounds the connections that one search uses at a time.
const maxReaders = 4

// scanInParallel divides the rows of a query among several connections by their ids, and returns
// all that scan has appended for them. The query must end in a condition.
func scanInParallel[T any](
	ctx context.Context, db *sql.DB, query string, scan func(*sql.Rows, []T) ([]T, error),
) ([]T, error) {
	shares := make([][]T, min(runtime.GOMAXPROCS(0), maxReaders))
	g, ctx := errgroup.WithContext(ctx)
	for i := range shares {
		g.Go(func() error {
			return store.EachRow(ctx, db, func(rows *sql.Rows) (err error) {
				shares[i], err = scan(rows, shares[i])
				return err
			}, fmt.Sprintf("%s AND id %% %d = %d", query, len(shares), i))
		})
	}
	err := g.Wait()
	return slices.Concat(shares...), err
}

// A search is the state of one call of Search.
type search struct {
	piece
	since int64
	// fits has the fit of each template by its id, up to the highest id that may match.
	fits []fit
	// undecided has the text of each template whose fit depends on its variables, by its id.
	// It is empty if there is none.
	undecided [][]byte
}

// A candidate is a template that holds a form of the piece.
type candidate struct {
	id  int64
	fit fit
	// text is kept only if the fit depends on the variables.
	text []byte
}

// scanPage appends the candidates in a row of history_template_pages.
func (s *search) scanPage(rows *sql.Rows, found []candidate) ([]candidate, error) {
	var pageID int64
	var lines sql.RawBytes
	if err := rows.Scan(&pageID, &lines); err != nil || !bytes.Contains(lines, s.core) {
		return found, err
	}
	id := pageID * pageTemplates
	for template := range bytes.SplitSeq(lines, []byte("\n")) {
		if bytes.Contains(template, s.core) {
			switch s.fit(template) {
			case always:
				found = append(found, candidate{id, always, nil})
			case depends:
				found = append(found, candidate{id, depends, bytes.Clone(template)})
			}
		}
		id++
	}
	return found, nil
}

func (s *search) setTemplates(found []candidate) {
	var lastID int64
	for _, c := range found {
		lastID = max(lastID, c.id)
	}
	s.fits = make([]fit, lastID+1)
	if slices.ContainsFunc(found, func(c candidate) bool { return c.fit == depends }) {
		s.undecided = make([][]byte, lastID+1)
	}
	for _, c := range found {
		s.fits[c.id] = c.fit
		if c.fit == depends {
			s.undecided[c.id] = c.text
		}
	}
}

// scanBlock appends the matching runs in a row of history_text_blocks.
func (s *search) scanBlock(rows *sql.Rows, found []Run) ([]Run, error) {
	var b block
	if err := rows.Scan((*sql.RawBytes)(&b.entries), (*sql.RawBytes)(&b.variables)); err != nil {
		return found, err
	}
	err := b.each(func(e entry) {
		if e.Finished >= s.since && s.matches(e) {
			found = append(found, e.Run)
		}
	})
	return found, err
}

// matches reports whether one of an entry's texts holds the piece.
func (s *search) matches(e entry) bool {
	if s.isOneVariable() {
		return bytes.Contains(e.variables, s.variables)
	}
	// rest holds the variables of the texts from position next on.
	rest, next := e.variables, 0
	for position, id := range e.texts {
		if id >= int64(len(s.fits)) || s.fits[id] == never {
			continue
		}
		if s.fits[id] == always {
			return true
		}
		var variables []byte
		for ; next <= position; next++ {
			variables, rest = cutAt(rest, '\t')
		}
		if bytes.Contains(variables, s.variables) && s.isIn(s.undecided[id], variables) {
			return true
		}
	}
	return false
}
