package textindex

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/prow-lookout/lookout/internal/base/store"
)

// A template is a row of history_templates, with its text. Its id is 0 until it has been stored.
type template struct {
	id, hash int64
	text     string
	// added counts the runs being added that use it.
	added int
}

// A templateSet holds the templates of the runs that are being added.
type templateSet struct {
	byHash  map[int64]*template
	inOrder []*template
}

// addRun splits the distinct texts of one run, and counts the run for each of their templates.
func (s *templateSet) addRun(texts []string) []splitText {
	var distinct []splitText
	isListed, isCounted := map[string]bool{"": true}, map[*template]bool{}
	for _, text := range texts {
		text = Fold(text)
		if isListed[text] {
			continue
		}
		isListed[text] = true
		constant, variables := split(text)
		t := s.get(constant)
		if !isCounted[t] {
			isCounted[t] = true
			t.added++
		}
		distinct = append(distinct, splitText{t, variables})
	}
	return distinct
}

func (s *templateSet) get(text string) *template {
	sum := sha256.Sum256([]byte(text))
	hash := int64(binary.BigEndian.Uint64(sum[:]) >> 1)
	if s.byHash == nil {
		s.byHash = map[int64]*template{}
	}
	if s.byHash[hash] == nil {
		s.byHash[hash] = &template{hash: hash, text: text}
		s.inOrder = append(s.inOrder, s.byHash[hash])
	}
	return s.byHash[hash]
}

// store adds the runs to the counts of the known templates, stores the new ones, and gives all their ids.
func (s *templateSet) store(ctx context.Context, tx *sql.Tx) error {
	hashesByAdded := map[int][]int64{}
	for _, t := range s.inOrder {
		hashesByAdded[t.added] = append(hashesByAdded[t.added], t.hash)
	}
	setID := func(rows *sql.Rows) error {
		var hash, id int64
		if err := rows.Scan(&hash, &id); err != nil {
			return err
		}
		s.byHash[hash].id = id
		return nil
	}
	for added, hashes := range hashesByAdded {
		query := `UPDATE history_templates SET runs = runs + $1 WHERE hash IN ` + store.IntList(hashes) +
			` RETURNING hash, id`
		if err := store.EachRow(ctx, tx, setID, query, added); err != nil {
			return err
		}
	}
	return insertTemplates(ctx, tx, slices.DeleteFunc(s.inOrder, func(t *template) bool { return t.id != 0 }))
}

// insertTemplates adds new templates to the last page and to those after it, which gives them their ids.
func insertTemplates(ctx context.Context, tx *sql.Tx, templates []*template) error {
	if len(templates) == 0 {
		return nil
	}
	p, err := readPage(ctx, tx, `ORDER BY id DESC LIMIT 1`)
	if err != nil {
		return err
	}
	for len(templates) > 0 {
		if p.id == 0 || len(p.templates) == pageTemplates {
			p = &page{id: p.id + 1}
		}
		added := templates[:min(len(templates), pageTemplates-len(p.templates))]
		templates = templates[len(added):]
		var rows []string
		for _, t := range added {
			t.id = p.id*pageTemplates + int64(len(p.templates))
			p.templates = append(p.templates, t.text)
			rows = append(rows, fmt.Sprintf("(%d, %d, %d)", t.id, t.hash, t.added))
		}
		_, err := tx.ExecContext(ctx, `INSERT INTO history_templates (id, hash, runs) VALUES `+strings.Join(rows, ", "))
		if err != nil {
			return err
		}
		if err := p.write(ctx, tx); err != nil {
			return err
		}
	}
	return nil
}

// releaseTemplates lowers the templates' counts of runs, and deletes those that have none left.
func releaseTemplates(ctx context.Context, tx *sql.Tx, lost map[int64]int) error {
	idsByLost := map[int][]int64{}
	for id, runs := range lost {
		idsByLost[runs] = append(idsByLost[runs], id)
	}
	for runs, ids := range idsByLost {
		_, err := tx.ExecContext(ctx, `UPDATE history_templates SET runs = runs - $1 WHERE id IN `+store.IntList(ids), runs)
		if err != nil {
			return err
		}
	}
	unused, err := store.Column[int64](ctx, tx, `DELETE FROM history_templates
		WHERE runs <= 0 AND id IN `+store.IntList(slices.Collect(maps.Keys(lost)))+` RETURNING id`)
	if err != nil {
		return err
	}
	return eraseTemplates(ctx, tx, unused)
}

// eraseTemplates removes the texts of deleted templates from their pages.
func eraseTemplates(ctx context.Context, tx *sql.Tx, ids []int64) error {
	byPage := map[int64][]int64{}
	for _, id := range ids {
		byPage[id/pageTemplates] = append(byPage[id/pageTemplates], id%pageTemplates)
	}
	for pageID, positions := range byPage {
		p, err := readPage(ctx, tx, `WHERE id = $1`, pageID)
		if err != nil {
			return err
		}
		for i := range p.templates {
			if slices.Contains(positions, int64(i)) {
				p.templates[i] = ""
			}
		}
		if err := p.write(ctx, tx); err != nil {
			return err
		}
	}
	return nil
}
