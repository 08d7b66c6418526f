package source

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"log/slog"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/prow-lookout/lookout/internal/base/store"
)

// A cache holds JSON values by name. Everything in it can be fetched again, so its errors are only logged.
type cache struct{ db *store.DB }

// load returns the value that is stored under a name, or nil.
func load[T any](ctx context.Context, c cache, name string) *T {
	if c.db == nil {
		return nil
	}
	var body []byte
	value := new(T)
	err := c.db.Reader.QueryRowContext(ctx, `SELECT body FROM payload_cache WHERE name = $1 AND expires > $2`,
		name, time.Now().Unix()).Scan(&body)
	if err == nil {
		body, err = s2.Decode(nil, body)
	}
	if err == nil {
		err = json.Unmarshal(body, value)
	}
	if err == nil {
		return value
	}
	if !errors.Is(err, sql.ErrNoRows) && ctx.Err() == nil {
		slog.WarnContext(ctx, "the payload cache could not be read", "name", name, "error", err)
	}
	return nil
}

// save stores a value for some time.
func save[T any](ctx context.Context, c cache, name string, value *T, keep time.Duration) {
	if c.db == nil {
		return
	}
	body, err := json.Marshal(value)
	if err == nil {
		_, err = c.db.Writer.ExecContext(ctx, `INSERT INTO payload_cache (name, expires, body) VALUES ($1, $2, $3)
			ON CONFLICT (name) DO UPDATE SET expires = excluded.expires, body = excluded.body`,
			name, time.Now().Add(keep).Unix(), s2.EncodeBetter(nil, body))
	}
	if err != nil && ctx.Err() == nil {
		slog.WarnContext(ctx, "the payload cache could not be written", "name", name, "error", err)
	}
}

// prune deletes what has expired.
func (c cache) prune(ctx context.Context) {
	if c.db == nil {
		return
	}
	_, err := c.db.Writer.ExecContext(ctx, `DELETE FROM payload_cache WHERE expires <= $1`, time.Now().Unix())
	if err != nil && ctx.Err() == nil {
		slog.WarnContext(ctx, "the payload cache could not be pruned", "error", err)
	}
}

// fetchOnce returns a value that never changes: the stored one, or else the result of fetch.
// Callers that ask at the same time share one fetch.
func fetchOnce[T any](
	ctx context.Context, s *Source, name string, keep time.Duration, fetch func() (*T, error),
) (*T, error) {
	if s.storedOnly {
		if stored := load[T](ctx, s.cache, name); stored != nil {
			return stored, nil
		}
		return nil, ErrNotStored
	}
	value, err, _ := s.flights.Do(name, func() (any, error) {
		if stored := load[T](ctx, s.cache, name); stored != nil {
			return stored, nil
		}
		fetched, err := fetch()
		if err == nil {
			save(ctx, s.cache, name, fetched, keep)
		}
		return fetched, err
	})
	return value.(*T), err
}

// refresh fetches a value that can change, and stores it. If that fails, it returns
// the error together with the stored value, which is nil if there is none.
func refresh[T any](ctx context.Context, s *Source, name string, fetch func() (*T, error)) (*T, error) {
	if s.storedOnly {
		return fetchOnce(ctx, s, name, s.retention, fetch)
	}
	fetched, err := fetch()
	if err != nil {
		return load[T](ctx, s.cache, name), err
	}
	save(ctx, s.cache, name, fetched, s.retention)
	return fetched, nil
}
