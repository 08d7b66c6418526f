package outbox

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/prow-lookout/lookout/internal/base/store"
)

// Edit gives a new body to the post that a service knows by id, for a person who is waiting.
// It does nothing if the post is not ours or was retracted.
func (o *Outbox) Edit(ctx context.Context, to, id, body string, about []Subject) error {
	return o.db.Update(ctx, func(tx *sql.Tx) error {
		var marker string
		err := tx.QueryRowContext(ctx,
			`SELECT marker FROM posts WHERE destination = $1 AND remote = $2 AND remote <> ''`, to, id).Scan(&marker)
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("outbox: %w", err)
		}
		changed, err := o.changePosts(ctx, tx, delivery{Asked: true}, `
			UPDATE posts SET body = $2, perishable = 0, version = version + 1, updated = $3
			WHERE marker = $1 AND body <> '' AND body <> $2
			RETURNING marker`, marker, storable(body), o.queue.Now().UnixMilli())
		if err != nil || changed == 0 {
			return err
		}
		return addSubjects(ctx, tx, marker, about)
	})
}

// ThreadBodies returns the stored bodies of our posts in a thread, and of the post that starts
// it if that is ours. The post that was created last comes first.
func (o *Outbox) ThreadBodies(ctx context.Context, to, thread string) ([]string, error) {
	bodies, err := store.Column[string](ctx, o.db.Reader, `SELECT body FROM (
			SELECT body, remote FROM posts WHERE destination = $1 AND thread = $2
			UNION ALL SELECT body, remote FROM posts WHERE destination = $1 AND remote = $2
		) AS found WHERE body <> '' ORDER BY remote = '' DESC, remote DESC`, to, thread)
	if err != nil {
		return nil, fmt.Errorf("outbox: %w", err)
	}
	return bodies, nil
}
