package queue

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"
)

// Cancel ends and empties the unfinished requests of a kind whose arguments
// match, also those that were set aside. It returns when no worker has any of
// them, which may take a quarter of a lease. The kind need not be defined on q.
func Cancel[T any](ctx context.Context, q *Queue, kind string, match func(T) bool) error {
	type stored struct{ id, args string }
	all, err := collect(ctx, q.db.Reader, func(rows *sql.Rows, s *stored) error { return rows.Scan(&s.id, &s.args) },
		`SELECT id, args FROM requests WHERE state IN ('waiting', 'running', 'failed') AND kind = $1`, kind)
	if err != nil {
		return err
	}
	for _, s := range all {
		var args T
		if json.Unmarshal([]byte(s.args), &args) != nil || !match(args) {
			continue
		}
		// A worker stays the owner until it notices, or its lease ends.
		_, err := exec(ctx, q.db.Writer, `UPDATE requests SET state = 'done', args = '', error = '', again = 0, offered = 0
			WHERE kind = $1 AND id = $2 AND args = $3`, kind, s.id, s.args)
		if err != nil {
			return err
		}
	}
	for {
		var held int
		err := q.db.Reader.QueryRowContext(ctx, `SELECT COUNT(*) FROM requests WHERE state = 'done' AND due > $1 AND kind = $2 AND owner <> ''`,
			q.now(), kind).Scan(&held)
		if err != nil || held == 0 {
			return err
		}
		time.Sleep(tick)
	}
}
