package pipeline

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/prow-lookout/lookout/report"
)

// shared does a piece of work once for all who ask for it at the same time, and
// keeps the latest results for a while. Unlike with singleflight, the work goes
// on while anyone waits for it, and all of them follow its progress.
type shared[T any] struct {
	room int
	ttl  time.Duration

	mu    sync.Mutex
	tasks map[string]*task[T]
	kept  []*task[T] // oldest first
}

type task[T any] struct {
	bulletin
	key     string
	waiting int
	cancel  context.CancelFunc
	expires time.Time // zero unless the result is kept

	done   chan struct{}
	result T
	err    error
}

// work returns a result, and whether it will still be true later.
type work[T any] func(context.Context, *bulletin) (result T, final bool, err error)

func (s *shared[T]) keep(results int, ttl time.Duration) {
	s.room, s.ttl, s.tasks = results, ttl, map[string]*task[T]{}
}

// do returns the result of the work named key, and passes its news on to opts.
func (s *shared[T]) do(ctx context.Context, key string, opts Options, w work[T]) (result T, err error) {
	t := s.join(ctx, key, w)
	defer s.leave(t)
	for {
		doing, early, changed := t.read()
		select {
		case <-t.done:
			return t.result, t.err
		default:
		}
		if doing != "" {
			opts.doing(doing)
		}
		if early != nil && opts.Partial != nil {
			opts.Partial(early)
			opts.Partial = nil
		}
		select {
		case <-changed:
		case <-t.done:
		case <-ctx.Done():
			return result, context.Cause(ctx)
		}
	}
}

func (s *shared[T]) join(ctx context.Context, key string, w work[T]) *task[T] {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.kept) > s.room || len(s.kept) > 0 && time.Now().After(s.kept[0].expires) {
		s.drop(s.kept[0])
		s.kept[0], s.kept = nil, s.kept[1:]
	}
	t := s.tasks[key]
	if t == nil {
		t = &task[T]{key: key, done: make(chan struct{}), bulletin: bulletin{changed: make(chan struct{})}}
		ctx, t.cancel = context.WithCancel(context.WithoutCancel(ctx))
		s.tasks[key] = t
		go s.run(ctx, t, w)
	}
	t.waiting++
	return t
}

func (s *shared[T]) run(ctx context.Context, t *task[T], w work[T]) {
	var final bool
	defer func() {
		if v := recover(); v != nil {
			slog.Error("triage crashed", "input", t.key, "panic", v, "stack", string(debug.Stack()))
			t.err = fmt.Errorf("%w: %v", ErrCrashed, v)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if final && t.err == nil && ctx.Err() == nil {
			t.expires, s.kept = time.Now().Add(s.ttl), append(s.kept, t)
		} else {
			s.drop(t)
		}
		close(t.done)
	}()
	t.result, final, t.err = w(ctx, &t.bulletin)
}

// leave stops the work when the last who waited for it has gone.
func (s *shared[T]) leave(t *task[T]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t.waiting--; t.waiting == 0 {
		t.cancel()
		if t.expires.IsZero() {
			s.drop(t)
		}
	}
}

func (s *shared[T]) drop(t *task[T]) {
	if s.tasks[t.key] == t {
		delete(s.tasks, t.key)
	}
}

// A bulletin holds the latest news of a piece of work.
type bulletin struct {
	mu      sync.Mutex
	doing   string
	early   *report.Report
	changed chan struct{}
}

// post says what is being done now, and with that the first answer, if not nil.
func (b *bulletin) post(doing string, early *report.Report) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.doing = doing; early != nil {
		b.early = early
	}
	close(b.changed)
	b.changed = make(chan struct{})
}

func (b *bulletin) read() (doing string, early *report.Report, changed <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.doing, b.early, b.changed
}
