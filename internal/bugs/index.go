// Package bugs keeps the index of prior bugs and says which of them bear on a failure.
package bugs

import (
	"context"
	"errors"
	"time"

	"github.com/prow-lookout/lookout/fetchers/tracker"
	"github.com/prow-lookout/lookout/internal/config"
	"github.com/prow-lookout/lookout/internal/store"
	"github.com/prow-lookout/lookout/report"
	"github.com/prow-lookout/lookout/signatures"
)

// SyncEvery is how often a server should call Sync.
const SyncEvery = 10 * time.Minute

// ErrNotFound means that the index has no such bug, or none that may be shown.
var ErrNotFound = errors.New("not in the bug index")

// An Index is the local copy of the trackers' bugs. It is safe for concurrent use.
type Index struct{}

// New returns the index in db.
func New(*store.DB, *signatures.Library, *config.Config) *Index { return &Index{} }

// A Subject is what a report is about, if that is a bug or a paste.
type Subject struct {
	Bug  *tracker.Bug
	Text string
}

// Annotate sets r.Bugs, and remarks on an index that is empty or stale.
func (ix *Index) Annotate(context.Context, *report.Report, Subject, report.Clearance) error {
	return nil
}

// Known returns the bugs that are tied to a cause, without ranking any text.
func (ix *Index) Known(context.Context, report.Cause, report.Clearance) ([]report.Bug, error) {
	return nil, nil
}

// Search returns the bugs that best match some words.
func (ix *Index) Search(context.Context, string, int, report.Clearance) ([]report.Bug, error) {
	return nil, nil
}

// Get returns one bug.
func (ix *Index) Get(context.Context, string, report.Clearance) (report.Bug, error) {
	return report.Bug{}, ErrNotFound
}

// Confirm records that a cause is this bug.
func (ix *Index) Confirm(ctx context.Context, cause report.Cause, id, who string) error { return nil }

// Reject records that a cause is not this bug.
func (ix *Index) Reject(ctx context.Context, cause report.Cause, id, who string) error { return nil }

// Undo takes back the last Confirm or Reject.
func (ix *Index) Undo(ctx context.Context, cause report.Cause, id, who string) error { return nil }

// SyncOptions adjust a Sync.
type SyncOptions struct{}

// Sync brings the index up to date.
func (ix *Index) Sync(context.Context, []tracker.Source, SyncOptions) error { return nil }

// Status describes the index.
type Status struct {
	Bugs   int
	Synced time.Time
}

// Status returns the size and age of the index.
func (ix *Index) Status(context.Context) (Status, error) { return Status{}, nil }

// Forget removes a bug, and reports whether anything was stored about it.
func (ix *Index) Forget(context.Context, string) (bool, error) { return false, nil }
