package source

import (
	"context"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/internal/base/store"
)

// StoredStreams returns the names of the streams whose lists are stored, the last to be fetched first.
func (s *Source) StoredStreams(ctx context.Context, limit int) ([]string, error) {
	if s.cache.db == nil {
		return nil, nil
	}
	names, err := store.Column[string](ctx, s.cache.db.Reader,
		`SELECT name FROM payload_cache WHERE name LIKE 'stream/%' AND expires > $1 ORDER BY expires DESC LIMIT $2`,
		time.Now().Unix(), limit)
	for i, name := range names {
		names[i] = strings.TrimPrefix(name, "stream/")
	}
	return names, err
}
