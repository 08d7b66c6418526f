package bugs

import (
	"cmp"
	"context"
	"database/sql"
	"iter"
	"maps"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/prow-lookout/lookout/fetchers/tracker"
)

// What one transaction stores at most, so that others can write in between.
const (
	batchBugs  = 2000
	batchBytes = 8 << 20
)

// A Tally counts what happened to the bugs of an import or a sync.
type Tally struct {
	Added, Updated, Unchanged int
	// Restricted bugs are left out, as no audience may see them.
	Restricted int
	// Removed bugs were in the index and are now restricted, moved or gone.
	Removed int
}

// Seen returns how many bugs were read.
func (t Tally) Seen() int { return t.Added + t.Updated + t.Unchanged + t.Restricted }

// Import stores bugs, in place of those with the same ids, and tells progress
// after each batch. What it stored before an error stays.
func (ix *Index) Import(ctx context.Context, bugs iter.Seq[*tracker.Bug], progress func(Tally)) (Tally, error) {
	var tally Tally
	batches := make(chan []*tracker.Bug)
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() error {
		for batch := range batches {
			if err := ix.store(ctx, "", batch, &tally, nil); err != nil {
				return err
			}
			if progress != nil {
				progress(tally)
			}
		}
		return nil
	})
	g.Go(func() error {
		defer close(batches)
		for batch := range batched(bugs) {
			select {
			case batches <- batch:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
	err := g.Wait()
	return tally, err
}

func batched(bugs iter.Seq[*tracker.Bug]) iter.Seq[[]*tracker.Bug] {
	return func(yield func([]*tracker.Bug) bool) {
		var batch []*tracker.Bug
		size := 0
		for b := range bugs {
			batch, size = append(batch, b), size+len(b.Body)
			for _, c := range b.Comments {
				size += len(c.Body)
			}
			if len(batch) == batchBugs || size >= batchBytes {
				if !yield(batch) {
					return
				}
				batch, size = nil, 0
			}
		}
		if len(batch) > 0 {
			yield(batch)
		}
	}
}

// store writes a batch from a source, "" for an import, and whatever also adds,
// in one transaction. The slow work is done before it begins.
func (ix *Index) store(ctx context.Context, source string, batch []*tracker.Bug, tally *Tally, also func(*writer) error) error {
	latest := map[string]*tracker.Bug{}
	var ids []string
	for _, b := range batch {
		id := clean(b.ID)
		if latest[id] == nil {
			ids = append(ids, id)
		}
		latest[id] = b
	}
	stored, err := ix.stamps(ctx, ids)
	if err == nil && source == "" {
		err = ix.keepRestrictions(ctx, latest, slices.Collect(maps.Keys(stored)))
	}
	if err != nil {
		return err
	}

	after := *tally
	var drafts []draft
	var withdrawn []string
	for _, id := range ids {
		old, known := stored[id]
		if !ix.admitted.Allows(latest[id].Restriction) {
			if after.Restricted++; known {
				withdrawn = append(withdrawn, id)
			}
			continue
		}
		r := &record{Bug: *latest[id].Cleared(ix.admitted), source: source}
		if r.ID = id; source == "" {
			r.source = old.source // so that its sync still notices when it goes
		}
		if r.digest, err = digestOf(&r.Bug); err != nil {
			return err
		}
		switch {
		case known && old == stamp{r.source, r.digest}:
			after.Unchanged++
			continue
		case known:
			after.Updated++
		default:
			after.Added++
		}
		drafts = append(drafts, draft{record: r})
	}
	if len(drafts)+len(withdrawn) > 0 || also != nil {
		with := ix.rules()
		onAllCores(len(drafts), func(i int) {
			d := &drafts[i]
			d.Bug = redacted(&d.Bug)
			d.read(with)
			d.indexed = d.entries()
		})
		err = ix.write(ctx, func(w *writer) error {
			removed, err := w.remove(ctx, withdrawn...)
			if err != nil {
				return err
			}
			moved, err := w.removeMoved(ctx, drafts)
			if err != nil {
				return err
			}
			after.Removed += removed + moved
			if err := w.put(ctx, drafts); err != nil || also == nil {
				return err
			}
			return also(w)
		})
	}
	if err == nil {
		*tally = after
	}
	return err
}

// keepRestrictions gives imported bugs that have no restriction the one that they
// are stored under, as an export may simply lack the column.
func (ix *Index) keepRestrictions(ctx context.Context, imported map[string]*tracker.Bug, stored []string) error {
	return forIDs(stored, func(list string, args []any) error {
		records, err := selectRecords(ctx, ix.db.Reader, `id IN `+list+` AND details LIKE '%"restriction"%'`, args...)
		for _, old := range records {
			b := *imported[old.ID]
			b.Restriction = cmp.Or(b.Restriction, old.Restriction)
			imported[old.ID] = &b
		}
		return err
	})
}

// A stamp is what tells whether a stored bug needs writing again.
type stamp struct {
	source string
	digest int64
}

func (ix *Index) stamps(ctx context.Context, ids []string) (map[string]stamp, error) {
	stamps := map[string]stamp{}
	return stamps, forIDs(ids, func(list string, args []any) error {
		return eachRow(ctx, ix.db.Reader, func(rows *sql.Rows) error {
			var id string
			var s stamp
			err := rows.Scan(&id, &s.source, &s.digest)
			stamps[id] = s
			return err
		}, `SELECT id, source, digest FROM bugs WHERE id IN `+list, args...)
	})
}

// removeMoved removes the bugs that have come back under other ids.
func (w *writer) removeMoved(ctx context.Context, drafts []draft) (int, error) {
	var moved []string
	for _, d := range drafts {
		if d.Serial == "" {
			continue
		}
		old, err := column[string](ctx, w.tx, `SELECT id FROM bugs WHERE serial = $1 AND id <> $2`, d.Serial, d.ID)
		if err != nil {
			return 0, err
		}
		for _, id := range old {
			if err := w.rename(ctx, id, d.ID); err != nil {
				return 0, err
			}
		}
		moved = append(moved, old...)
	}
	return w.remove(ctx, moved...)
}

func onAllCores(n int, do func(i int)) {
	var wg sync.WaitGroup
	workers := runtime.GOMAXPROCS(0)
	for worker := range min(workers, n) {
		wg.Go(func() {
			for i := worker; i < n; i += workers {
				do(i)
			}
		})
	}
	wg.Wait()
}

// Refresh reads again, from their stored text, the bugs and verdicts that were
// read with other signatures or by another version of Lookout. It returns how
// many bugs those were, and can be interrupted and resumed.
func (ix *Index) Refresh(ctx context.Context, progress func(done int)) (int, error) {
	with, done := ix.rules(), 0
	for after := int64(0); ; {
		records, err := selectRecords(ctx, ix.db.Reader, `num > $1 AND rules <> $2 ORDER BY num LIMIT $3`, after, with.version, batchBugs/2)
		if err != nil {
			return done, err
		}
		if len(records) == 0 {
			return done, ix.refreshVerdicts(ctx, with)
		}
		after = records[len(records)-1].num
		if err := ix.refresh(ctx, records, with); err != nil {
			return done, err
		}
		if done += len(records); progress != nil {
			progress(done)
		}
	}
}

func (ix *Index) refresh(ctx context.Context, records []*record, with rules) error {
	drafts, nums := make([]draft, len(records)), make([]int64, len(records))
	onAllCores(len(records), func(i int) {
		r := records[i]
		before, format := r.Findings, formatOf(r.rules)
		r.read(with)
		drafts[i], nums[i] = draft{record: r}, r.num
		if format != formatOf(r.rules) || !slices.Equal(before, r.Findings) {
			drafts[i].indexed = r.entries()
		}
	})
	return ix.write(ctx, func(w *writer) error {
		// A bug that was stored again meanwhile has another num, and is left alone.
		present, err := column[int64](ctx, w.tx, `UPDATE bugs SET rules = $1 WHERE num IN `+sqlList(nums)+` RETURNING num`, with.version)
		if err != nil {
			return err
		}
		return w.put(ctx, slices.DeleteFunc(drafts, func(d draft) bool { return d.indexed == nil || !slices.Contains(present, d.num) }))
	})
}
