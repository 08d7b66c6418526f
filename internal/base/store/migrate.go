package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

// migrations are applied in the order of their names, and a database's version
// is how many it has had. Once released, a migration never changes.
//
//go:embed migrations/*.sql
var migrations embed.FS

// migrationLock is an advisory lock of PostgreSQL: "lookouts" in ASCII.
const migrationLock = 0x6c6f6f6b6f757473

// migrate applies all that is missing in one transaction, so that an upgrade
// happens whole or not at all. A database that is up to date is only read.
func (db *DB) migrate(ctx context.Context, files fs.FS) error {
	names, err := fs.Glob(files, "migrations/*.sql")
	if err != nil {
		return err
	}
	missing, err := db.missing(ctx, db.Reader, names)
	if err != nil {
		return err
	}
	if !db.Postgres {
		if err := db.useWAL(ctx); err != nil {
			return err
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return db.Update(ctx, func(tx *sql.Tx) error { return db.applyMissing(ctx, tx, files, names) })
}

// applyMissing locks out other migrating processes, and applies the named migrations that are still missing.
func (db *DB) applyMissing(ctx context.Context, tx *sql.Tx, files fs.FS, names []string) error {
	if db.Postgres { // SQLite's transaction is a lock already
		if _, err := tx.ExecContext(ctx, `SELECT pg_advisory_xact_lock($1)`, int64(migrationLock)); err != nil {
			return err
		}
	}
	missing, err := db.missing(ctx, tx, names) // another process may have come first
	if err != nil || len(missing) == 0 {
		return err
	}
	for _, name := range missing {
		statements, err := fs.ReadFile(files, name)
		if err == nil {
			_, err = tx.ExecContext(ctx, db.inDialect(string(statements)))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	_, err = tx.ExecContext(ctx, `UPDATE schema_version SET version = $1`, len(names))
	return err
}

// inDialect returns a migration as this database runs it. A line that starts with "-- postgres:" is a
// statement for PostgreSQL, and a comment for SQLite.
func (db *DB) inDialect(migration string) string {
	if !db.Postgres {
		return migration
	}
	return strings.ReplaceAll(migration, "\n-- postgres:", "\n")
}

// missing returns those of the named migrations that the database has not had.
func (db *DB) missing(ctx context.Context, q Querier, names []string) ([]string, error) {
	tables, err := db.allTables(ctx, q)
	switch {
	case err != nil:
		return nil, err
	case slices.Contains(tables, "schema_version"):
	case len(tables) > 0 && !db.Postgres:
		return nil, errors.New("it holds another program's tables, and was left as it is")
	default:
		return names, nil
	}
	var version uint
	if err := q.QueryRowContext(ctx, `SELECT version FROM schema_version`).Scan(&version); err != nil {
		return nil, fmt.Errorf("schema_version: %w", err)
	}
	if version > uint(len(names)) {
		return nil, fmt.Errorf("a newer Lookout wrote it (schema %d; this one knows %d), "+
			"so it was left as it is: upgrade, or restore a backup", version, len(names))
	}
	return names[version:], nil
}

// SchemaVersion returns the version that Open brings a database to.
func SchemaVersion() int {
	names, _ := migrations.ReadDir("migrations") // embedded, so it is there
	return len(names)
}

// Tables returns the tables that hold Lookout's data, oldest first, so that none
// refers to a later one. River's tables are left out: the queue replaces their jobs when they are lost.
func (db *DB) Tables(ctx context.Context) ([]string, error) {
	tables, err := db.allTables(ctx, db.Reader)
	return slices.DeleteFunc(tables, func(name string) bool {
		return name == "schema_version" || strings.HasPrefix(name, "river_") || strings.HasPrefix(name, "sqlite_")
	}), err
}

func (db *DB) allTables(ctx context.Context, q Querier) ([]string, error) {
	query := `SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY rowid`
	if db.Postgres {
		query = `SELECT c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
			WHERE c.relkind = 'r' AND n.nspname = current_schema() ORDER BY c.oid`
	}
	return Column[string](ctx, q, query)
}
