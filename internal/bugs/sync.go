package bugs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prow-lookout/lookout/fetchers/tracker"
	"github.com/prow-lookout/lookout/internal/store"
	"github.com/prow-lookout/lookout/report"
)

// SyncEvery is how often a server should call Sync.
const SyncEvery = 10 * time.Minute

const (
	// overlap is asked for again, as trackers' searches lag and clocks differ.
	overlap = 15 * time.Minute
	// sweepEvery bounds how long a bug that was hidden from us stays in the index.
	sweepEvery = time.Hour
)

// SyncOptions adjust a Sync.
type SyncOptions struct {
	// Sweep looks for bugs that are gone even if that was done within the hour.
	Sweep bool
	// Full fetches every bug again.
	Full bool
	// Progress is told a source's tally after each page, and Done when it has ended well.
	Progress, Done func(source string, t Tally)
}

// A cursor is how far a source has been synced.
type cursor struct {
	// Scope describes the restrictions under which it was. When they change,
	// bugs that did not may have to be added or removed.
	Scope string `json:"scope"`
	// Synced is when the last listing that reached its end began.
	Synced time.Time `json:"synced,omitzero"`
	Swept  time.Time `json:"swept,omitzero"`

	// These describe a listing that is under way or broke off.
	Began  time.Time `json:"began,omitzero"`
	Since  time.Time `json:"since,omitzero"`
	Resume time.Time `json:"resume,omitzero"`
}

// sourceOf names the source that would list a bug, or is "" if its id does not tell.
func sourceOf(id string) string {
	if repo, _, numbered := strings.Cut(id, "#"); strings.Contains(repo, "/") {
		return "github:" + repo
	} else if project, _, ok := strings.Cut(id, "-"); ok && !numbered {
		return "jira:" + project
	}
	return ""
}

func cursorState(source string) string { return "bugs.cursor." + source }

func (ix *Index) cursor(ctx context.Context, source string) (c cursor, err error) {
	text, err := ix.db.State(ctx, cursorState(source))
	if text != "" {
		err = json.Unmarshal([]byte(text), &c)
	}
	return c, err
}

func (w *writer) setCursor(ctx context.Context, source string, c cursor) error {
	text, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return store.SetState(ctx, w.tx, cursorState(source), string(text))
}

// Sync fetches what changed in each source, and then refreshes. One source's
// failure does not stop the others, and the next Sync resumes where it failed.
func (ix *Index) Sync(ctx context.Context, sources []tracker.Source, options SyncOptions) error {
	var errs []error
	for _, s := range sources {
		if err := ix.sync(ctx, s, options); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", s.Name(), err))
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	_, err := ix.Refresh(ctx, nil)
	return errors.Join(append(errs, err)...)
}

func (ix *Index) sync(ctx context.Context, s tracker.Source, options SyncOptions) error {
	restriction, err := s.Probe(ctx)
	if err != nil {
		return err
	}
	c, err := ix.cursor(ctx, s.Name())
	if err != nil {
		return err
	}
	first := c == cursor{}
	switch scope := ix.scope(s.Name(), restriction); {
	case scope != c.Scope || options.Full:
		c = cursor{Scope: scope, Synced: c.Synced, Began: ix.now()}
	case c.Began.IsZero():
		c.Began, c.Since = ix.now(), c.Synced.Add(-overlap)
	}

	var tally Tally
	err = s.Changes(ctx, c.Since, c.Resume, func(page tracker.Page) error {
		c.Resume = page.Resume
		err := ix.store(ctx, s.Name(), page.Bugs, &tally, func(w *writer) error { return w.setCursor(ctx, s.Name(), c) })
		if err == nil && options.Progress != nil {
			options.Progress(s.Name(), tally)
		}
		return err
	})
	if err != nil {
		return err
	}
	c = cursor{Scope: c.Scope, Synced: c.Began, Swept: c.Swept}

	gone := map[string]string{}
	if first {
		c.Swept = c.Synced // all that is stored was just listed
	} else if options.Sweep || ix.now().Sub(c.Swept) >= sweepEvery {
		c.Swept = ix.now()
		if gone, err = ix.sweep(ctx, s); err != nil {
			return err
		}
	}
	err = ix.write(ctx, func(w *writer) error {
		for id, now := range gone {
			if now != "" {
				if err := w.rename(ctx, id, now); err != nil {
					return err
				}
			}
			if _, err := w.remove(ctx, id); err != nil {
				return err
			}
		}
		return errors.Join(w.tidy(ctx), w.setCursor(ctx, s.Name(), c))
	})
	if tally.Removed += len(gone); err == nil && options.Done != nil {
		options.Done(s.Name(), tally)
	}
	return err
}

// scope describes a source's own restriction and those admitted from its tracker.
func (ix *Index) scope(source string, own report.Restriction) string {
	kind, _, _ := strings.Cut(source, ":")
	admitted := slices.DeleteFunc(slices.Clone(ix.admitted), func(r report.Restriction) bool { return !strings.HasPrefix(string(r), kind+":") })
	slices.Sort(admitted)
	return fmt.Sprintf("%q %q", own, slices.Compact(admitted))
}

// sweep finds the bugs that have left a source, which no listing of changes
// shows, and the new ids of those that were moved. It takes no listing's word
// for it: each is asked for by itself.
func (ix *Index) sweep(ctx context.Context, s tracker.Source) (map[string]string, error) {
	stored, err := column[string](ctx, ix.db.Reader, `SELECT id FROM bugs WHERE source = $1`, s.Name())
	if err != nil || len(stored) == 0 {
		return nil, err
	}
	listed, err := s.IDs(ctx)
	if err != nil {
		return nil, err
	}
	const tooManyToVanish = 20
	if len(listed) == 0 && len(stored) >= tooManyToVanish {
		return nil, fmt.Errorf("none of its %d bugs is listed any more, so none was removed: check the account's permissions", len(stored))
	}
	slices.Sort(listed)
	gone := map[string]string{}
	for _, id := range stored {
		if _, ok := slices.BinarySearch(listed, id); ok {
			continue
		}
		now, err := s.Locate(ctx, id)
		if err != nil && !errors.Is(err, tracker.ErrNotFound) {
			return nil, err
		}
		if now != id {
			gone[id] = now
		}
	}
	if len(gone) > 0 { // lapsed credentials hide bugs too
		_, err = s.Probe(ctx)
	}
	return gone, err
}
