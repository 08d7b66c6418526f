package queue

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"
)

// Retention is how long a request is remembered after it ended.
const Retention = 14 * 24 * time.Hour

// A State is where a request stands.
type State string

// The states.
const (
	Waiting  State = "waiting"
	Running  State = "running"
	Finished State = "done"
	Failed   State = "failed" // set aside
)

// An Entry describes a request.
type Entry struct {
	Kind, ID string
	State    State
	Created  time.Time
	// Due is when a waiting request may start, or when an ended one ended.
	Due      time.Time
	Failures int
	Error    string
}

// List returns up to limit requests in a state, of any kind, newest first.
func (q *Queue) List(ctx context.Context, state State, limit int) ([]Entry, error) {
	return collect(ctx, q.db.Reader, func(rows *sql.Rows, e *Entry) error {
		var created, due int64
		err := rows.Scan(&e.Kind, &e.ID, &e.State, &created, &due, &e.Failures, &e.Error)
		e.Created, e.Due = time.UnixMilli(created).UTC(), time.UnixMilli(due).UTC()
		return err
	}, `SELECT kind, id, state, created, due, failures, error FROM requests WHERE state = $1 ORDER BY created DESC, kind, id LIMIT $2`, string(state), limit)
}

// Retry gives a request that was set aside a fresh start, and reports whether there was one.
func (q *Queue) Retry(ctx context.Context, kind, id string) (bool, error) {
	defer q.nudge()
	n, err := exec(ctx, q.db.Writer,
		`UPDATE requests SET state = 'waiting', due = $1, failures = 0 WHERE state = 'failed' AND kind = $2 AND id = $3`, q.now(), kind, id)
	return n > 0, err
}

// Await works on one request, or waits for whoever does, until it has ended. A
// request that was set aside before gets a fresh start. It serves commands,
// which must leave the rest of the queue alone.
func (k *Kind[T]) Await(ctx context.Context, id string) error {
	if _, err := k.q.Retry(ctx, k.name, id); err != nil {
		return err
	}
	for {
		var state State
		var why string
		if err := errors.Join(k.q.reclaim(ctx), k.q.work(ctx, k.name, id)); err != nil && ctx.Err() == nil {
			return err
		}
		err := k.q.db.Reader.QueryRowContext(context.WithoutCancel(ctx),
			`SELECT state, error FROM requests WHERE kind = $1 AND id = $2`, k.name, id).Scan(&state, &why)
		switch {
		case state == Finished, errors.Is(err, sql.ErrNoRows):
			return nil
		case err != nil:
			return err
		case state == Failed:
			return errors.New(why)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%s; it stays queued for lookout serve", cmp.Or(why, "the "+k.name+" has to wait"))
		case <-time.After(tick):
		}
	}
}

// A Backlog counts one kind's requests in one state.
type Backlog struct {
	Kind  string
	State State
	Count int
	// Age is how long the oldest waiting request has been due.
	Age time.Duration
}

// Backlogs counts the requests of the defined kinds that are due, running or set aside.
func (q *Queue) Backlogs(ctx context.Context) ([]Backlog, error) {
	now := q.now()
	known, args := q.known(now)
	return collect(ctx, q.db.Reader, func(rows *sql.Rows, b *Backlog) error {
		var oldest int64
		err := rows.Scan(&b.Kind, &b.State, &b.Count, &oldest)
		if b.State == Waiting {
			b.Age = time.Duration(now-oldest) * time.Millisecond
		}
		return err
	}, `SELECT kind, state, COUNT(*), MIN(due) FROM requests
		WHERE (state = 'waiting' AND due <= $1 OR state IN ('running', 'failed')) AND `+known+` GROUP BY kind, state ORDER BY kind, state`, args...)
}

// Prune drops the requests that ended more than Retention ago.
func (q *Queue) Prune(ctx context.Context) error {
	_, err := exec(ctx, q.db.Writer, `DELETE FROM requests WHERE state IN ('done', 'failed') AND due < $1`, q.now()-Retention.Milliseconds())
	return err
}
