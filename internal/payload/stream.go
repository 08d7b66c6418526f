package payload

import (
	"context"

	"github.com/prow-lookout/lookout/internal/payload/source"
)

// Results returns the jobs of a payload that a stream lists, with history.blocking applied.
// With an error it returns the stored ones, or nil.
func (t *Triager) Results(ctx context.Context, stream string, listed source.Listed) (*source.Release, error) {
	release, err := t.Source.ListedRelease(ctx, stream, listed)
	if release != nil {
		t.applyBlocking(release)
	}
	return release, err
}
