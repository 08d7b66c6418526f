package bugs

import (
	"context"
	"sync"
	"time"

	"github.com/prow-lookout/lookout/report"
)

const (
	// A merge changes nothing in the tracker, so a sync cannot see it. The state
	// of a fix is asked for when it is shown, and kept for a while.
	pullFresh   = 30 * time.Minute
	pullTimeout = 2 * time.Second
	maxPulls    = 6
)

// checkFixes fills in whether each fix has merged. An answer is worth having
// without that, so on any failure the state stays as it was last known.
func (ix *Index) checkFixes(ctx context.Context, found []report.Bug) {
	ctx, cancel := context.WithTimeout(ctx, pullTimeout)
	defer cancel()
	var wg sync.WaitGroup
	asked := 0
	for _, b := range found {
		for i := range b.Fixes {
			fix := &b.Fixes[i]
			var checked int64
			if fix.State != "merged" {
				_ = ix.db.Reader.QueryRowContext(ctx, `SELECT state, checked_at FROM bug_pulls WHERE url = $1`, fix.URL).Scan(&fix.State, &checked)
			}
			if ix.Pulls == nil || fix.State == "merged" || asked == maxPulls || ix.now().Sub(time.Unix(checked, 0)) < pullFresh {
				continue
			}
			asked++
			wg.Go(func() {
				if state, err := ix.Pulls.PullState(ctx, fix.URL); err == nil && state != "" {
					fix.State = state
					_, _ = ix.db.Writer.ExecContext(ctx, `INSERT INTO bug_pulls (url, state, checked_at) VALUES ($1, $2, $3)
						ON CONFLICT (url) DO UPDATE SET state = excluded.state, checked_at = excluded.checked_at`, fix.URL, state, ix.now().Unix())
				}
			})
		}
	}
	wg.Wait()
}
