package textindex

import (
	"context"
	"database/sql"
	"errors"
	"strings"
)

// pageTemplates is how many templates a page holds. A template's id is its page's id times this,
// plus its position in the page.
const pageTemplates = 128

// A page is a row of history_template_pages, which has a line for each template.
type page struct {
	id int64
	// templates has "" in place of one that was deleted.
	templates []string
}

// readPage returns the page that the end of a query selects, or one with the id 0 if there is none.
func readPage(ctx context.Context, tx *sql.Tx, selection string, args ...any) (*page, error) {
	p := new(page)
	var lines []byte
	query := `SELECT id, templates FROM history_template_pages ` + selection
	err := tx.QueryRowContext(ctx, query, args...).Scan(&p.id, &lines)
	if errors.Is(err, sql.ErrNoRows) {
		return p, nil
	}
	p.templates = strings.Split(string(lines), "\n")
	return p, err
}

// write stores the page, or deletes it if all its templates have been deleted.
func (p *page) write(ctx context.Context, tx *sql.Tx) error {
	lines := strings.Join(p.templates, "\n")
	if strings.Trim(lines, "\n") == "" {
		_, err := tx.ExecContext(ctx, `DELETE FROM history_template_pages WHERE id = $1`, p.id)
		return err
	}
	_, err := tx.ExecContext(ctx, `INSERT INTO history_template_pages (id, templates) VALUES ($1, $2)
		ON CONFLICT (id) DO UPDATE SET templates = excluded.templates`, p.id, []byte(lines))
	return err
}
