// Package history records every run that Lookout sees, puts the failures that
// share a cause in one group, and answers questions about the record.
package history

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/matchers"
	"github.com/prow-lookout/lookout/report"
	"github.com/prow-lookout/lookout/signatures"
)

// ErrNotFound is returned for something that is not recorded, and also for
// something that the audience may not see.
var ErrNotFound = errors.New("not recorded")

// Day is the length of the UTC days by which runs are counted.
const Day = 24 * time.Hour

// A History is the record of runs. It is safe for concurrent use, also by
// several processes.
type History struct {
	// Now is the clock. Set it before first use, if at all.
	Now func() time.Time

	db    *store.DB
	rules func() rules
	// indexBatchSize is how many runs of an older version are indexed at a time.
	indexBatchSize int
	// claimed says that this process has called Claim.
	claimed atomic.Bool
}

// rules are one version of the way that fingerprints are made.
type rules struct {
	version     string
	fingerprint func(basis string) string
}

// New returns the history in db, grouped by the library's current catalogue.
func New(db *store.DB, library *signatures.Library) *History {
	return &History{Now: time.Now, db: db, indexBatchSize: indexBatchSize, rules: func() rules {
		c := library.Catalogue()
		return rules{matchers.Version(c), func(basis string) string { return matchers.Fingerprint(c, basis) }}
	}}
}

// update runs change in a transaction, as the only writer of the history. Writes take about a
// millisecond, and serializing them keeps counters and groups exact across replicas.
func update(ctx context.Context, db *store.DB, change func(*sql.Tx) error) error {
	return db.Update(ctx, func(tx *sql.Tx) error {
		if db.Postgres { // writing this row locks it; SQLite has only one writer anyway
			if err := store.SetState(ctx, tx, "history/lock", ""); err != nil {
				return err
			}
		}
		return change(tx)
	})
}

// hash returns a stable, non-negative id for a list of strings.
func hash(parts ...string) int64 {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return int64(binary.BigEndian.Uint64(sum[:]) >> 1)
}

// storable returns s as both databases accept it: valid UTF-8 with no NUL.
func storable(s string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
}

func unix(seconds int64) time.Time { return time.Unix(seconds, 0).UTC() }

// wrap prefixes err with what was being done. It returns nil if err is nil.
func wrap(action string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", action, err)
}

// params collects the arguments of a query while its text is put together.
type params []any

// add returns the placeholder of v.
func (p *params) add(v any) string {
	*p = append(*p, v)
	return fmt.Sprintf("$%d", len(*p))
}

// visible returns the SQL condition that the restriction in column is one that c may see.
func (p *params) visible(column string, c report.Clearance) string {
	allowed := []string{"''"}
	for _, r := range c {
		allowed = append(allowed, p.add(string(r)))
	}
	return column + " IN (" + strings.Join(allowed, ", ") + ")"
}

// A batch runs statements in a transaction. After one fails, it keeps that error and skips the rest.
type batch struct {
	tx  *sql.Tx
	err error
}

func (b *batch) exec(ctx context.Context, query string, args ...any) {
	if b.err == nil {
		_, b.err = b.tx.ExecContext(ctx, query, args...)
	}
}
