package textindex

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"slices"
)

// A Run is what the index knows of a run besides its texts.
type Run struct {
	ID, Job int64
	// Finished is in Unix seconds.
	Finished int64
}

// An entry is one run of a block.
type entry struct {
	Run
	// templates holds the id of each text's template, as a varint.
	templates []byte
	// variables holds the variables of each text, with a tab between two texts.
	variables []byte
}

// A block is a row of history_text_blocks.
type block struct {
	id, finished, recorded int64
	// entries has a header for each run, followed by the run's template ids.
	entries []byte
	// variables has a line for each run. It is a column of its own because many searches do not need it.
	variables []byte
}

const (
	// blockBytes is the size at which a block takes no more runs. Recording a run writes its
	// whole block, and a search pays for each block that it reads.
	blockBytes = 32 << 10
	// headerBytes holds the three fields of a Run, and the length of its template ids.
	headerBytes = 3*8 + 4
)

var errDamaged = errors.New("a block of the text index is damaged")

func (b *block) isFull() bool { return len(b.entries)+len(b.variables) >= blockBytes }

func (b *block) add(e entry) {
	for _, field := range []int64{e.ID, e.Job, e.Finished} {
		b.entries = binary.LittleEndian.AppendUint64(b.entries, uint64(field))
	}
	b.entries = binary.LittleEndian.AppendUint32(b.entries, uint32(len(e.templates)))
	b.entries = append(b.entries, e.templates...)
	b.variables = append(append(b.variables, e.variables...), '\n')
	b.finished = max(b.finished, e.Finished)
}

// each calls visit for every entry. If the block was read without its variables, they are empty.
func (b *block) each(visit func(entry)) error {
	variables := b.variables
	for rest := b.entries; len(rest) > 0; {
		if len(rest) < headerBytes {
			return errDamaged
		}
		field := func(i int) int64 { return int64(binary.LittleEndian.Uint64(rest[8*i:])) }
		e := entry{Run: Run{ID: field(0), Job: field(1), Finished: field(2)}}
		end := headerBytes + int(binary.LittleEndian.Uint32(rest[3*8:]))
		if end > len(rest) {
			return errDamaged
		}
		e.templates, rest = rest[headerBytes:end], rest[end:]
		e.variables, variables = cutAt(variables, '\n')
		visit(e)
	}
	return nil
}

// cutAt is bytes.Cut for one byte, which is faster.
func cutAt(text []byte, separator byte) (before, after []byte) {
	if i := bytes.IndexByte(text, separator); i >= 0 {
		return text[:i], text[i+1:]
	}
	return text, nil
}

// texts yields the position and the template id of each of the entry's texts.
func (e entry) texts(yield func(position int, template int64) bool) {
	for position, rest := 0, e.templates; len(rest) > 0; position++ {
		id, size := binary.Uvarint(rest)
		if size <= 0 || !yield(position, int64(id)) {
			return
		}
		rest = rest[size:]
	}
}

// distinctTemplates returns the ids of the entry's templates, each once.
func (e entry) distinctTemplates() []int64 {
	var ids []int64
	for _, id := range e.texts {
		ids = append(ids, id)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// readBlock returns the block that the end of a query selects, or one with the id 0 if there is none.
func readBlock(ctx context.Context, tx *sql.Tx, selection string, args ...any) (*block, error) {
	b := new(block)
	query := `SELECT id, finished, recorded, entries, variables FROM history_text_blocks ` + selection
	err := tx.QueryRowContext(ctx, query, args...).Scan(&b.id, &b.finished, &b.recorded, &b.entries, &b.variables)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return b, err
}

// write stores the block, or deletes it if it is empty.
func (b *block) write(ctx context.Context, tx *sql.Tx) error {
	if len(b.entries) == 0 {
		_, err := tx.ExecContext(ctx, `DELETE FROM history_text_blocks WHERE id = $1`, b.id)
		return err
	}
	_, err := tx.ExecContext(ctx, `INSERT INTO history_text_blocks (id, finished, recorded, entries, variables)
		VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (id) DO UPDATE SET finished = excluded.finished, recorded = excluded.recorded,
			entries = excluded.entries, variables = excluded.variables`,
		b.id, b.finished, b.recorded, b.entries, b.variables)
	return err
}
