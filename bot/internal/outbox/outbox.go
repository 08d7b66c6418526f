// Package outbox posts once and afterwards edits. A caller stores what a post
// should say; a queued delivery makes the service agree, through crashes,
// throttling and answers that never arrive, and within each destination's
// budget.
package outbox

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/prow-lookout/lookout/bot/internal/queue"
	"github.com/prow-lookout/lookout/internal/base/store"
)

// retention is how long after its last change a post can be edited or retracted.
const retention = 400 * 24 * time.Hour

// A Post is what one message or comment should say.
type Post struct {
	// To is "slack:CHANNEL_ID", "jira:PROJECT" or "github:ORG/REPO". It names
	// the service, the audience and the budget.
	To string
	// Key names the request that this post answers. It is unique within To.
	Key string
	// Thread is the place within To: a thread's ts, an issue's key or a pull
	// request's number. It is fixed by the first Put.
	Thread string
	// ParentKey, instead of Thread, is the Key of another post to To. This post joins that post's thread.
	ParentKey string
	// Body is redacted, escaped and in the service's own form. Package slackpost
	// makes Slack's.
	Body string
	// About lists what the post draws on, so that Forget can retract it.
	About []Subject
	// Interim marks a placeholder, such as "Looking at…". An interim body never
	// replaces a final one, and replacing an interim body costs no budget.
	Interim bool
	// DropIfOverBudget drops a new post when the budget is spent. Without it, the post waits for the next hour.
	DropIfOverBudget bool
	// Asked marks a post that a person is waiting for. Such posts have their own
	// workers, go first after a Retry-After, and may use the budget's reserve.
	Asked bool
}

// A delivery is the arguments of the request that delivers a post.
type delivery struct {
	Asked bool `json:"asked,omitempty"`
}

func (d delivery) lane() queue.Lane {
	if d.Asked {
		return queue.Reply
	}
	return queue.Quick
}

// Options adjust an Outbox. The zero value has a default for everything.
type Options struct {
	// DryRun logs what would be written and calls no service.
	DryRun bool
	// Budget returns how many writes a destination may get in an hour. Nil means no limit.
	Budget func(destination string) int
	// Reserve returns how many of the budget's last writes are kept for Asked posts.
	Reserve func(destination string) int
	// Spent is called, at most once an hour, when a destination's budget has run out.
	Spent func(ctx context.Context, destination string, until time.Time)
	// ReserveReached is called, at most once an hour, when only the reserve is left.
	ReserveReached func(ctx context.Context, destination string, until time.Time)

	Logger *slog.Logger
}

// An Outbox stores posts and delivers them.
type Outbox struct {
	db         *store.DB
	queue      *queue.Queue
	opts       Options
	deliveries *queue.Kind[delivery]
	services   map[string]Destination

	mu     sync.Mutex
	pauses map[string]*pause // by destination
}

// New returns an outbox whose deliveries run on q.
func New(db *store.DB, q *queue.Queue, opts Options) *Outbox {
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	o := &Outbox{
		db:       db,
		queue:    q,
		opts:     opts,
		services: map[string]Destination{},
		pauses:   map[string]*pause{},
	}
	o.deliveries = queue.Define(q, queue.Spec[delivery]{
		Name:     "post",
		LaneOf:   delivery.lane,
		Timeout:  time.Minute,
		Attempts: 3000, // outlasts a day's outage
		Work:     o.deliver,
	})
	return o
}

// Register makes d serve the destinations that begin with service and a colon.
// Call it before the queue runs.
func (o *Outbox) Register(service string, d Destination) { o.services[service] = d }

// Put stores a post and has it delivered: created the first time, edited when
// its body has changed, and otherwise left alone. So it is safe to repeat.
func (o *Outbox) Put(ctx context.Context, p Post) error {
	return o.db.Update(ctx, func(tx *sql.Tx) error { return o.PutTx(ctx, tx, p) })
}

// PutTx is Put as part of tx.
func (o *Outbox) PutTx(ctx context.Context, tx *sql.Tx, p Post) error {
	if p.Body == "" || p.Key == "" || !strings.Contains(p.To, ":") {
		return fmt.Errorf("outbox: post %q to %q needs a destination, a key and a body", p.Key, p.To)
	}
	marker := markerOf(p.To, p.Key)
	parent := ""
	if p.ParentKey != "" {
		parent = markerOf(p.To, p.ParentKey)
	}
	changed, err := o.changePosts(ctx, tx, delivery{Asked: p.Asked}, `
		INSERT INTO posts (marker, destination, thread, parent, body, interim, perishable, version, updated)
		VALUES ($1, $2, $3, $4, $5, $6, $7, 1, $8)
		ON CONFLICT (marker) DO UPDATE
		SET body = excluded.body, interim = excluded.interim, perishable = excluded.perishable,
			version = posts.version + 1, updated = excluded.updated
		WHERE posts.closed = 0 AND posts.body <> excluded.body AND excluded.interim <= posts.interim
		RETURNING marker`,
		marker, p.To, p.Thread, parent, storable(p.Body), store.Bit(p.Interim), store.Bit(p.DropIfOverBudget),
		o.queue.Now().UnixMilli())
	if err != nil || changed == 0 {
		return err
	}
	return addSubjects(ctx, tx, marker, p.About)
}

// storable returns a body as both databases accept it: valid UTF-8 with no NUL.
func storable(body string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(body, "\x00", ""), "\ufffd")
}

func addSubjects(ctx context.Context, tx *sql.Tx, marker string, about []Subject) error {
	for _, subject := range about {
		_, err := tx.ExecContext(ctx,
			`INSERT INTO post_subjects (subject, marker) VALUES ($1, $2) ON CONFLICT DO NOTHING`,
			string(subject), marker)
		if err != nil {
			return fmt.Errorf("outbox: %w", err)
		}
	}
	return nil
}

// Send is Put for a process whose queue does not run. It delivers this one post
// and waits until that is done, the service refuses, or ctx ends.
func (o *Outbox) Send(ctx context.Context, p Post) error {
	if err := o.Put(ctx, p); err != nil {
		return err
	}
	return o.deliveries.Await(ctx, markerOf(p.To, p.Key))
}

// Retract queues the deletion of a post, if there is one. A later Put posts it again.
func (o *Outbox) Retract(ctx context.Context, to, key string) error {
	return o.db.Update(ctx, func(tx *sql.Tx) error {
		_, err := o.changePosts(ctx, tx, delivery{}, `
			UPDATE posts SET body = '', version = version + 1
			WHERE marker = $1 AND body <> ''
			RETURNING marker`, markerOf(to, key))
		return err
	})
}

// Forget wipes the posts about a subject, queues their deletion, and returns
// how many there are. A later Put does not bring them back.
func (o *Outbox) Forget(ctx context.Context, subject Subject) (n int, err error) {
	err = o.db.Update(ctx, func(tx *sql.Tx) error {
		changed, err := o.changePosts(ctx, tx, delivery{}, `
			UPDATE posts SET body = '', closed = 1, version = version + 1
			WHERE marker IN (SELECT marker FROM post_subjects WHERE subject = $1) AND body <> ''
			RETURNING marker`, string(subject))
		if err != nil {
			return err
		}
		n = changed
		_, err = tx.ExecContext(ctx, `DELETE FROM post_subjects WHERE subject = $1`, string(subject))
		return err
	})
	return n, err
}

// changePosts runs a statement that returns the markers of the posts that it
// changed. It queues a delivery for each of those posts, and returns their number.
func (o *Outbox) changePosts(ctx context.Context, tx *sql.Tx, d delivery, query string, args ...any) (int, error) {
	markers, err := store.Column[string](ctx, tx, query, args...)
	if err != nil {
		return 0, fmt.Errorf("outbox: %w", err)
	}
	for _, marker := range markers {
		if err := o.deliveries.RequeueTx(ctx, tx, marker, d); err != nil {
			return 0, err
		}
	}
	return len(markers), nil
}

// A Status says how far a post has got.
type Status struct {
	// Known is whether the post was ever Put.
	Known bool
	// Pending is whether the latest body has yet to reach the service.
	Pending bool
	// ID is the service's id for the post, once it has been created.
	ID string
}

// Status returns how far a post has got.
func (o *Outbox) Status(ctx context.Context, to, key string) (Status, error) {
	p, err := o.load(ctx, markerOf(to, key))
	if errors.Is(err, sql.ErrNoRows) {
		return Status{}, nil
	}
	if err != nil {
		return Status{}, err
	}
	return Status{Known: true, Pending: p.pending(), ID: p.remoteID}, nil
}

// Body returns the stored body of the post that a service knows by id, or "" if
// the post is not ours or was retracted.
func (o *Outbox) Body(ctx context.Context, to, id string) (body string, err error) {
	err = o.db.Reader.QueryRowContext(ctx,
		`SELECT body FROM posts WHERE destination = $1 AND remote = $2 AND remote <> ''`, to, id).Scan(&body)
	if errors.Is(err, sql.ErrNoRows) {
		return "", nil
	}
	return body, err
}

// Stored returns the body that a post was last given, and whether it was ever Put.
// The body is "" if the post was retracted, forgotten or deleted.
func (o *Outbox) Stored(ctx context.Context, to, key string) (body string, known bool, err error) {
	p, err := o.load(ctx, markerOf(to, key))
	if errors.Is(err, sql.ErrNoRows) {
		return "", false, nil
	}
	return p.Body, err == nil, err
}

// Prune drops old posts and allowances.
func (o *Outbox) Prune(ctx context.Context) error {
	now := o.queue.Now()
	_, err := o.db.Writer.ExecContext(ctx,
		`DELETE FROM posts WHERE updated < $1 AND sent = version`, now.Add(-retention).UnixMilli())
	if err != nil {
		return err
	}
	_, err = o.db.Writer.ExecContext(ctx, `DELETE FROM allowances WHERE ends < $1`, now.UnixMilli())
	return err
}

// markerOf returns a post's id: its key in the posts table, and what Destination.Find searches for.
func markerOf(to, key string) string {
	sum := sha256.Sum256([]byte(to + "\n" + key))
	return "lookout-" + hex.EncodeToString(sum[:10])
}
