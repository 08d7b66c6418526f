// Package store opens Lookout's database, SQLite or PostgreSQL, and brings its
// schema up to date. The packages that own tables hold their own queries, in
// the SQL that both databases share.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// A DB is an open database. Both pools are bounded, so never ask one for a
// connection while holding its transaction or its rows.
type DB struct {
	// Reader is a pool for queries.
	Reader *sql.DB
	// Writer takes every change. On SQLite it is one connection.
	Writer *sql.DB
	// Postgres is false for SQLite.
	Postgres bool
}

// IsPostgres reports whether address is that of a PostgreSQL database.
func IsPostgres(address string) bool {
	return strings.HasPrefix(address, "postgres://") || strings.HasPrefix(address, "postgresql://")
}

// connectionString matches an address that was not meant as a file's name, and may hold a password.
var connectionString = regexp.MustCompile(`://|^(?i:postgres(ql)?:)|(^|\s)(host|dbname|password)=`)

var errAddress = errors.New("a database is either the path of an SQLite file or postgres://USER@HOST/NAME")

// Open opens a postgres:// address or an SQLite file, which it creates if need
// be, and applies the migrations that it lacks. Any number of processes may do
// so at once. A database that a newer version has migrated is refused untouched.
// No error holds the address's password.
func Open(ctx context.Context, address string) (*DB, error) {
	var db *DB
	var err error
	name := "the PostgreSQL database"
	switch {
	case IsPostgres(address):
		db, err = openPostgres(address)
	case connectionString.MatchString(address):
		return nil, errAddress
	default:
		name = "the database " + address
		db, err = openSQLite(address)
	}
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", name, err)
	}
	if err := db.migrate(ctx, migrations); err != nil {
		_ = db.Close() // nothing was committed
		return nil, fmt.Errorf("open %s: %w", name, err)
	}
	return db, nil
}

// Update runs change in a transaction, and commits it if change returns nil.
func (db *DB) Update(ctx context.Context, change func(*sql.Tx) error) error {
	tx, err := db.Writer.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // does nothing after Commit
	if err := change(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// Close closes the database.
func (db *DB) Close() error {
	return errors.Join(db.Reader.Close(), db.Writer.Close())
}
