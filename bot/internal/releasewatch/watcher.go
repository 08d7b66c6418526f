// Package releasewatch follows release streams without being asked. Each rejected
// payload gets one message in its stream's channel, which is edited for a few days.
//
// A periodic poll notes what the release controller lists, and queues a triage for each
// payload whose answer may have changed. Only a triage writes to the channel.
package releasewatch

import (
	"log/slog"
	"time"

	"github.com/prow-lookout/lookout/bot/internal/outbox"
	"github.com/prow-lookout/lookout/bot/internal/queue"
	"github.com/prow-lookout/lookout/internal/base/config"
	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/internal/pipeline"
)

const (
	// maxNewsAge keeps old rejections out of the channel when the bot catches up after an outage.
	maxNewsAge = 24 * time.Hour
	// followFor is how long after a payload was built its message is kept up to date.
	followFor = 72 * time.Hour
	// refreshEvery is how often a payload is triaged although its stream looks the same.
	// That finds corrections, new bugs, and diffs for which GitHub had no quota before.
	refreshEvery = time.Hour
	// retryTime is how long a failed job is given to be started again. The
	// controller's answer does not say whether a job has attempts left.
	retryTime = 20 * time.Minute
)

// Deps are the watcher's dependencies.
type Deps struct {
	Config   *config.Config
	DB       *store.DB
	Queue    *queue.Queue
	Outbox   *outbox.Outbox
	Pipeline *pipeline.Pipeline
	Logger   *slog.Logger
}

type watcher struct {
	Deps
	updates *queue.Kind[update]
}

// Schedule has the queue watch the streams of a valid configuration.
func Schedule(deps Deps) {
	w := &watcher{Deps: deps}
	w.updates = queue.Define(deps.Queue, queue.Spec[update]{
		Name:    "release-triage",
		Lane:    queue.Background,
		Timeout: pipeline.Timeout(deps.Config.Limits),
		Work:    w.update,
	})
	if releases := deps.Config.Releases; len(releases.Watch) > 0 {
		deps.Queue.Every("release-poll", releases.Poll, w.poll)
	}
}
