// Package source fetches payloads and changelogs from the release controller, and the
// diffs of pull requests from GitHub. It keeps the answers in the database.
package source

import (
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/google/go-github/v57/github"
	"golang.org/x/sync/singleflight"

	"github.com/prow-lookout/lookout/internal/base/config"
	"github.com/prow-lookout/lookout/internal/base/httpclient"
	"github.com/prow-lookout/lookout/internal/base/store"
)

// The errors of a Source wrap these where they apply. Their text is for the user.
var (
	ErrNotFound    = errors.New("the release controller does not have it")
	ErrUnavailable = errors.New("the release controller is not available")
	ErrNotStored   = errors.New("it was not fetched before, and no service is contacted now")
)

// A Source is safe for concurrent use.
type Source struct {
	controller string
	http       *http.Client
	github     *github.Client
	cache      cache
	flights    *singleflight.Group
	// busyUntil is the Unix time until which the controller asked not to be sent requests for changelogs.
	busyUntil *atomic.Int64
	// retention is how long payloads and changelogs are kept.
	retention  time.Duration
	storedOnly bool
}

// New returns a Source. Without db it keeps nothing, and without gh it fetches no diffs.
func New(cfg config.History, gh *github.Client, db *store.DB) *Source {
	s := &Source{
		controller: cfg.ReleaseController,
		http:       httpclient.New("release-controller"),
		github:     gh,
		cache:      cache{db},
		flights:    new(singleflight.Group),
		busyUntil:  new(atomic.Int64),
		retention:  cfg.Retention(),
	}
	if s.retention == 0 {
		const century = 100 * 365 * 24 * time.Hour
		s.retention = century
	}
	return s
}

// StoredOnly returns a Source that answers from the database, and contacts no service.
func (s *Source) StoredOnly() *Source {
	stored := *s
	stored.storedOnly = true
	return &stored
}
