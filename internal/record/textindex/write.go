package textindex

import (
	"context"
	"database/sql"
	"encoding/binary"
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
	e.variables = []byte(strings.Join(variables, "\t"))
	return e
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
