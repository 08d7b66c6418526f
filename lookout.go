// Package lookout names the likely cause of an OpenShift or Kubernetes CI
// failure, and finds the prior bugs that share it.
//
// It is the entry point of the command, of the bot and of other programs:
// [Open] puts the parts together, [Lookout.Triage] turns an input into a
// [report.Report], and [Render] prints one.
package lookout

import (
	"context"
	"log/slog"

	"github.com/prow-lookout/lookout/fetchers/tracker"
	"github.com/prow-lookout/lookout/internal/base/config"
	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/internal/bugs"
	"github.com/prow-lookout/lookout/internal/pipeline"
	"github.com/prow-lookout/lookout/internal/record/history"
	"github.com/prow-lookout/lookout/signatures"
)

// Options are the settings of [Open]. Each has the meaning of the command's flag of the same name.
type Options struct {
	// DB is an SQLite file, which is created if need be, or a postgres:// address.
	// The default is $LOOKOUT_DB, or else lookout.db in the user's data folder.
	DB string
	// Config is a configuration file. Without one, every setting has its default.
	Config string
	// Signatures is a folder of signatures that add to or replace the built-in ones.
	Signatures string
	// Offline contacts no service. Links are listed in the report as unread.
	Offline bool
	// Explain fills in each report's Ranking, which shows why the causes are in their order.
	Explain bool
	// Unfinished triages a run that has not ended, from what its steps have uploaded. It is not recorded.
	Unfinished bool
}

// A Lookout triages failures, and records the runs that it triages. It is safe for concurrent use.
type Lookout struct {
	pipeline *pipeline.Pipeline
}

// Open loads the configuration and the signatures, and opens the database.
// Credentials come from the environment, as for the command.
func Open(ctx context.Context, opts Options) (*Lookout, error) {
	cfg, err := config.Load(opts.Config)
	if err != nil {
		return nil, err
	}
	library, err := signatures.Open(opts.Signatures)
	if err != nil {
		return nil, err
	}
	address, err := config.DatabaseAddress(opts.DB)
	if err != nil {
		return nil, err
	}
	db, err := store.Open(ctx, address)
	if err != nil {
		return nil, err
	}
	l, err := New(pipeline.Deps{
		Config: cfg, Signatures: library, DB: db,
		Offline: opts.Offline, Explain: opts.Explain, Unfinished: opts.Unfinished,
	})
	if err != nil {
		_ = db.Close() // nothing was written
		return nil, err
	}
	if err := l.pipeline.History.Redact(ctx); err != nil {
		slog.Warn("stored reports were not redacted again, but they are when they are read", "err", err)
	}
	return l, nil
}

// New is [Open] for Lookout's own bot, which is handed a configuration, signatures
// and a database that are already open. It adds the history, the bug index and
// the trackers' clients to deps. Other programs call Open.
func New(deps pipeline.Deps) (*Lookout, error) {
	trackers, err := tracker.Open(deps.Config)
	if err != nil {
		return nil, err
	}
	deps.Trackers = trackers
	deps.History = history.New(deps.DB, deps.Signatures)
	deps.Bugs = bugs.New(deps.DB, deps.Signatures, deps.Config)
	deps.Bugs.Trackers = trackers
	if !deps.Offline {
		deps.Bugs.Pulls = trackers.GitHub
	}
	return &Lookout{pipeline.New(deps)}, nil
}

// Pipeline gives Lookout's own commands and bot the parts that were put together,
// for their work other than triage. Its result is no part of the public API.
func (l *Lookout) Pipeline() *pipeline.Pipeline { return l.pipeline }

// Close closes the database.
func (l *Lookout) Close() error { return l.pipeline.DB.Close() }
