package releasewatch

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/prow-lookout/lookout/internal/base/config"
	"github.com/prow-lookout/lookout/internal/base/payloadtag"
)

// streamTimeout bounds the requests for one stream, so that a controller that hangs does not hold up the others.
const streamTimeout = time.Minute

func (w *watcher) poll(ctx context.Context) error {
	var errs []error
	for _, route := range w.Config.Releases.Watch {
		if err := w.pollRoute(ctx, route); err != nil {
			errs = append(errs, fmt.Errorf("stream %s: %w", route.Stream, err))
		}
	}
	return errors.Join(errs...)
}

// pollRoute stores what it has learnt of a stream, and queues the updates that follow from it, in one transaction.
func (w *watcher) pollRoute(ctx context.Context, route config.StreamRoute) error {
	now := w.Queue.Now()
	state, err := loadState(ctx, w.DB, route, now)
	if err != nil {
		return err
	}
	due, lookErr := w.look(ctx, route, state, now)
	return errors.Join(lookErr, w.DB.Update(ctx, func(tx *sql.Tx) error {
		for _, u := range due {
			if err := w.updates.RequeueTx(ctx, tx, u.Channel+" "+u.key(), u); err != nil {
				return err
			}
		}
		return state.save(ctx, tx, route)
	}))
}

// look brings a state up to date with the controller, and returns the updates that
// are due, oldest payload first. With an error it returns those that it knows of.
func (w *watcher) look(
	ctx context.Context, route config.StreamRoute, state *streamState, now time.Time,
) (due []update, err error) {
	ctx, cancel := context.WithTimeout(ctx, streamTimeout)
	defer cancel()
	payloads := w.Pipeline.Payloads()
	stream, err := payloads.Source.Stream(ctx, route.Stream)
	if err != nil {
		return nil, err
	}
	var errs []error
	for i, listed := range slices.Backward(stream.Tags) {
		tag := payloadtag.Tag{Name: listed.Name, Stream: route.Stream}
		p := state.follow(tag, listed.Phase, now)
		if p == nil {
			continue
		}
		release, err := payloads.Results(ctx, route.Stream, listed)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", tag.Name, err))
			continue
		}
		if p.note(release, stream.Tags[:i], now) {
			due = append(due, update{Channel: route.Channel, Tag: tag, Phase: release.Phase, Opened: p.Opened})
		}
	}
	state.endPoll(now)
	return due, errors.Join(errs...)
}
