// Package digests sends the configured digests to Slack, once for each time in
// their schedules.
package digests

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/prow-lookout/lookout/bot/internal/outbox"
	"github.com/prow-lookout/lookout/bot/internal/queue"
	"github.com/prow-lookout/lookout/bot/internal/slackpost"
	"github.com/prow-lookout/lookout/internal/base/config"
	"github.com/prow-lookout/lookout/internal/base/store"
	"github.com/prow-lookout/lookout/internal/record/digest"
	"github.com/prow-lookout/lookout/internal/record/history"
)

const (
	// maxCatchUp bounds how much of an outage the next digest makes up for.
	maxCatchUp = 7 * 24 * time.Hour
	// startupDelay holds back a digest that fell due during an outage, so that the
	// runs that ended meanwhile are recorded first.
	startupDelay = 10 * time.Minute
)

// Schedule has q send every digest of the configuration.
func Schedule(q *queue.Queue, o *outbox.Outbox, db *store.DB, maker *digest.Maker, cfg *config.Config) error {
	started := q.Now()
	for _, d := range cfg.Digests {
		cron, zone, err := d.Times()
		if err != nil {
			return fmt.Errorf("digest %s: %w", d.Name, err)
		}
		s := &sender{
			Digest:    d,
			times:     wallClock{cron, zone},
			outbox:    o,
			db:        db,
			maker:     maker,
			audiences: cfg.Audiences,
		}
		q.At("digest/"+d.Name, s.times, func(ctx context.Context, due time.Time) error {
			wait := started.Add(startupDelay).Sub(q.Now())
			if due.Before(started) && wait > 0 {
				return queue.Snooze(wait)
			}
			return s.send(ctx, due)
		})
	}
	return nil
}

// A sender makes and posts one configured digest.
type sender struct {
	config.Digest
	times     wallClock
	outbox    *outbox.Outbox
	db        *store.DB
	maker     *digest.Maker
	audiences config.Audiences
}

// send posts the digest that ends at due. The digest starts where the previous one
// ended, so that no run is missed when the schedule or the clocks change.
func (s *sender) send(ctx context.Context, due time.Time) error {
	sentKey := "digest/" + s.Name        // state: when the last digest ended
	batchKey := "digest-batch/" + s.Name // state: the last digest's history.Batch
	stored, err := s.db.State(ctx, sentKey)
	if err != nil {
		return err
	}
	from := s.times.previous(due)
	if lastSent, err := time.Parse(time.RFC3339, stored); err == nil {
		if !due.After(lastSent) {
			return nil
		}
		from = latest(from.Add(-maxCatchUp), lastSent)
	}
	batch, err := s.nextBatch(ctx, batchKey, from)
	if err != nil {
		return err
	}
	batch.Since = batch.Since.UTC() // JSON drops the seconds of a zone's offset
	encoded, err := json.Marshal(batch)
	if err != nil {
		return err
	}
	query := digest.Query{Name: s.Name, Jobs: s.Jobs, From: from, To: due.In(s.times.zone), Batch: &batch}
	d, err := s.maker.Make(ctx, query, s.audiences.Clearance(slackpost.To(s.Channel)))
	if err != nil {
		return err
	}
	dueText := due.UTC().Format(time.RFC3339)
	return s.db.Update(ctx, func(tx *sql.Tx) error {
		for _, post := range Posts(d, s.Channel, sentKey+"/"+dueText) {
			if err := s.outbox.PutTx(ctx, tx, post); err != nil {
				return err
			}
		}
		if err := store.SetState(ctx, tx, batchKey, string(encoded)); err != nil {
			return err
		}
		return store.SetState(ctx, tx, sentKey, dueText)
	})
}

// nextBatch returns the batch for the digest that starts at from. It continues
// the batch that is stored under stateKey, if there is one.
func (s *sender) nextBatch(ctx context.Context, stateKey string, from time.Time) (history.Batch, error) {
	serial, err := s.maker.Serial(ctx)
	if err != nil {
		return history.Batch{}, err
	}
	stored, err := s.db.State(ctx, stateKey)
	if err != nil || stored == "" {
		return history.Batch{Previous: serial, Last: serial, Since: from}, err
	}
	var last history.Batch
	if err := json.Unmarshal([]byte(stored), &last); err != nil {
		return history.Batch{}, fmt.Errorf("state %s: %w", stateKey, err)
	}
	// Leave out runs from the distant past, which a backfill may have recorded since the last digest.
	since := latest(last.Since, s.times.previous(from).Add(-maxCatchUp))
	return history.Batch{Previous: last.Last, Last: serial, Since: since}, nil
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// Posts returns a digest's posts: one message in the channel, and the rest in that message's thread.
func Posts(d *digest.Digest, channel, key string) []outbox.Post {
	var posts []outbox.Post
	for i, m := range d.Messages() {
		post := outbox.Post{To: slackpost.To(channel), Key: key, Body: slackpost.Body(m.Slack())}
		if i > 0 {
			post.Key = fmt.Sprintf("%s/%d", key, i)
			post.ParentKey = key
		}
		for _, g := range m.Groups {
			for _, run := range g.Examples() {
				post.About = append(post.About, outbox.Run(run.Name, run.BuildID))
			}
			for _, bug := range g.Bugs {
				post.About = append(post.About, outbox.Bug(bug.ID))
			}
		}
		posts = append(posts, post)
	}
	return posts
}
