package outbox

import (
	"context"
	"database/sql"
	"time"

	"github.com/prow-lookout/lookout/bot/internal/queue"
)

// Spend counts one use of an hourly allowance, whose hour starts with its first
// use. It returns the uses so far, this one included, and when the hour ends.
func (o *Outbox) Spend(ctx context.Context, tx *sql.Tx, allowance string) (used int, ends time.Time, err error) {
	now := o.queue.Now()
	var end int64
	err = tx.QueryRowContext(ctx, `INSERT INTO allowances (name, ends, used) VALUES ($1, $2, 1) ON CONFLICT (name) DO UPDATE SET
		used = CASE WHEN allowances.ends > $3 THEN allowances.used + 1 ELSE 1 END,
		ends = CASE WHEN allowances.ends > $3 THEN allowances.ends ELSE excluded.ends END
		RETURNING used, ends`, allowance, now.Add(time.Hour).UnixMilli(), now.UnixMilli()).Scan(&used, &end)
	return used, time.UnixMilli(end), err
}

// Notice is Put for the one post that says that a budget is spent, and so is not held to it.
func (o *Outbox) Notice(ctx context.Context, p Post) error {
	return o.db.Update(ctx, func(tx *sql.Tx) error {
		if err := o.PutTx(ctx, tx, p); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `UPDATE posts SET exempt = 1 WHERE marker = $1`, marker(p.To, p.Key))
		return err
	})
}

// afford charges one write to p's destination. If the budget is spent it drops
// or postpones p, and the caller returns the error as it is.
func (o *Outbox) afford(ctx context.Context, p *post) (ok bool, err error) {
	if o.opts.Budget == nil || p.exempt {
		return true, nil
	}
	var used, overdrafts int
	var ends time.Time
	budget := o.opts.Budget(p.destination)
	err = o.db.Update(ctx, func(tx *sql.Tx) error {
		if used, ends, err = o.Spend(ctx, tx, p.destination); err != nil || used <= budget {
			return err
		}
		overdrafts, _, err = o.Spend(ctx, tx, p.destination+" spent until "+ends.UTC().Format(time.RFC3339))
		return err
	})
	if err != nil || used <= budget {
		return err == nil, err
	}
	if overdrafts == 1 {
		o.opts.Logger.Warn("write budget spent", "to", p.destination, "budget", budget, "until", ends)
		if o.opts.Spent != nil {
			o.opts.Spent(ctx, p.destination, ends)
		}
	}
	if p.perishable && p.remote == "" {
		o.opts.Logger.Info("post dropped: write budget spent", "to", p.destination, "marker", p.Marker)
		return false, o.done(ctx, p)
	}
	return false, queue.Later(ends.Sub(o.queue.Now()))
}

// refund takes back the charge for a write that failed, so that an outage does
// not use up the budget.
func (o *Outbox) refund(ctx context.Context, p *post) {
	if o.opts.Budget != nil && !p.exempt {
		// If this fails too, the budget errs towards silence.
		_, _ = o.db.Writer.ExecContext(ctx, `UPDATE allowances SET used = used - 1 WHERE name = $1 AND used > 0`, p.destination)
	}
}

// A pause is a service's wish to be left alone. The posts that wait for it are
// given turns, so that they do not all come back at once.
type pause struct{ until, nextTurn time.Time }

const turn = 250 * time.Millisecond

// pause notes a Retry-After, and returns how long the post that met it waits.
func (o *Outbox) pause(destination string, d time.Duration) time.Duration {
	o.mu.Lock()
	defer o.mu.Unlock()
	p := o.pauses[destination]
	if p == nil {
		p = new(pause)
		o.pauses[destination] = p
	}
	now := o.queue.Now()
	p.until = now.Add(d)
	return p.take(now)
}

// paused returns how long a post to destination must wait, if at all.
func (o *Outbox) paused(destination string) time.Duration {
	o.mu.Lock()
	defer o.mu.Unlock()
	p, now := o.pauses[destination], o.queue.Now()
	if p == nil || !now.Before(p.until) {
		return 0
	}
	return p.take(now)
}

func (p *pause) take(now time.Time) time.Duration {
	if p.nextTurn.Before(p.until) {
		p.nextTurn = p.until
	}
	wait := p.nextTurn.Sub(now)
	p.nextTurn = p.nextTurn.Add(turn)
	return wait
}
