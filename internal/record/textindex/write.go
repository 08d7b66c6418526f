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

// A Document is a run to be indexed.
type Document struct {
	Run
	// Recorded is when the run was recorded, in Unix seconds.
	Recorded int64
	// Texts must be redacted.
	Texts []string
}

// Add indexes runs that are not in the index, and returns the id of the block that holds each.
// Like every change of the index, it needs a transaction that is the only writer.
func Add(ctx context.Context, tx *sql.Tx, documents ...Document) (blocks []int64, err error) {
	var all templateSet
	texts := make([][]splitText, len(documents))
	for i, d := range documents {
		texts[i] = all.addRun(d.Texts)
	}
	if err := all.store(ctx, tx); err != nil {
		return nil, err
	}
	b, err := readBlock(ctx, tx, `ORDER BY id DESC LIMIT 1`)
	if err != nil {
		return nil, err
	}
	for i, d := range documents {
		if b.id == 0 || b.isFull() {
			b = &block{id: b.id + 1}
		}
		b.add(newEntry(d.Run, texts[i]))
		b.recorded = max(b.recorded, d.Recorded)
		blocks = append(blocks, b.id)
		if b.isFull() || i == len(documents)-1 {
			if err := b.write(ctx, tx); err != nil {
				return nil, err
			}
		}
	}
	return blocks, nil
}

// A splitText is one text of a run that is being added.
type splitText struct {
	template  *template
	variables string
}

func newEntry(run Run, texts []splitText) entry {
	e := entry{Run: run}
	variables := make([]string, len(texts))
	for i, text := range texts {
		e.templates = binary.AppendUvarint(e.templates, uint64(text.template.id))
		variables[i] = text.variables
	}
	e.variables = strings.Join(variables, "\t")
	return e
}

// A template is a row of history_templates. Its id is 0 until it has been stored.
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

func insertTemplates(ctx context.Context, tx *sql.Tx, templates []*template) error {
	const rowsPerStatement = 100
	if len(templates) == 0 {
		return nil
	}
	var lastID int64
	if err := tx.QueryRowContext(ctx, `SELECT COALESCE(MAX(id), 0) FROM history_templates`).Scan(&lastID); err != nil {
		return err
	}
	for chunk := range slices.Chunk(templates, rowsPerStatement) {
		var rows []string
		var texts []any
		for _, t := range chunk {
			lastID++
			t.id = lastID
			texts = append(texts, t.text)
			rows = append(rows, fmt.Sprintf("(%d, %d, %d, $%d)", t.id, t.hash, t.added, len(texts)))
		}
		query := `INSERT INTO history_templates (id, hash, runs, template) VALUES ` + strings.Join(rows, ", ")
		if _, err := tx.ExecContext(ctx, query, texts...); err != nil {
			return err
		}
	}
	return nil
}

// Remove takes a run out of its block, and deletes the templates that no other run uses.
func Remove(ctx context.Context, tx *sql.Tx, blockID, run int64) error {
	return removeFrom(ctx, tx, blockID, func(r Run) bool { return r.ID == run })
}

// Expire removes the blocks whose runs were all recorded before a time, in Unix seconds.
// It catches the runs that an older version has deleted without knowing of this index.
func Expire(ctx context.Context, tx *sql.Tx, before int64) error {
	ids, err := store.Column[int64](ctx, tx, `SELECT id FROM history_text_blocks WHERE recorded < $1`, before)
	if err != nil {
		return err
	}
	for _, id := range ids {
		if err := removeFrom(ctx, tx, id, func(Run) bool { return true }); err != nil {
			return err
		}
	}
	return nil
}

func removeFrom(ctx context.Context, tx *sql.Tx, blockID int64, isRemoved func(Run) bool) error {
	old, err := readBlock(ctx, tx, `WHERE id = $1`, blockID)
	if err != nil {
		return err
	}
	kept := &block{id: old.id, recorded: old.recorded}
	lost := map[int64]int{} // how many runs each template loses
	err = old.each(func(e entry) {
		if !isRemoved(e.Run) {
			kept.add(e)
			return
		}
		for _, id := range e.distinctTemplates() {
			lost[id]++
		}
	})
	if err != nil {
		return err
	}
	if err := releaseTemplates(ctx, tx, lost); err != nil {
		return err
	}
	return kept.write(ctx, tx)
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
	ids := store.IntList(slices.Collect(maps.Keys(lost)))
	_, err := tx.ExecContext(ctx, `DELETE FROM history_templates WHERE runs <= 0 AND id IN `+ids)
	return err
}
