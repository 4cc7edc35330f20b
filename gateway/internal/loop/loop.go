// Package loop runs the gateway's steps, one at a time, on the one goroutine
// that owns the live state.
package loop

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"postern/internal/panics"
	"postern/internal/record"
	"postern/internal/work"
)

const (
	// inboxSize bounds the tasks that wait in the inbox. When it is full, Enqueue blocks.
	inboxSize = 512
	// shutdownGrace is how long cancelled goroutines get to end before Stop returns.
	shutdownGrace = 2 * time.Second
)

// A Task is a piece of the loop's work.
type Task struct {
	// Step runs again for as long as the store fails, so it must change nothing
	// before its commit has succeeded. Its context ends with the loop.
	Step func(ctx context.Context) error
	// Failed, if set, is a step that ends the work that Step was for, once Step has
	// panicked or met an error that will not pass. The loop then goes on with other work.
	Failed func(ctx context.Context, cause error) error
}

// A Loop hands tasks to the goroutine that calls Next and Run. Any goroutine
// may call its other methods.
type Loop struct {
	log        *slog.Logger
	panics     *panics.Reporter
	repair     Repair
	inbox      chan Task // What Discord delivers, in order.
	requests   chan Task // Results and requests, which must not wait behind a burst.
	wake       chan struct{}
	stopped    chan struct{}
	fault      atomic.Pointer[error]
	goroutines sync.WaitGroup
	stopping   sync.Mutex // Keeps Go from adding to goroutines once Stop waits for them.
}

// A Repair stores the replacement of a damaged row. It is a step.
type Repair func(ctx context.Context, damage *record.DamagedError) error

// New returns a Loop with nothing to do.
func New(log *slog.Logger, reporter *panics.Reporter, repair Repair) *Loop {
	return &Loop{
		log: log, panics: reporter, repair: repair, inbox: make(chan Task, inboxSize), requests: make(chan Task),
		wake: make(chan struct{}, 1), stopped: make(chan struct{}),
	}
}

// Next waits for a task. It returns none after Wake, or once ctx has ended.
func (l *Loop) Next(ctx context.Context) (t Task, ok bool) {
	select {
	case t = <-l.requests:
	case t = <-l.inbox:
	case <-l.wake:
	case <-ctx.Done():
	}
	return t, t.Step != nil
}

// Wake makes Next return, so that its caller looks at the shared state. It never blocks.
func (l *Loop) Wake() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// InboxEmpty reports whether all that was enqueued has been handed out.
func (l *Loop) InboxEmpty() bool { return len(l.inbox) == 0 }

// Run does a task. While the store fails, nothing else can start or be sent and
// messages stay with Discord, so nothing is lost.
func (l *Loop) Run(ctx context.Context, t Task) {
	err := l.retry(ctx, func(ctx context.Context) error { return l.Once(ctx, t.Step) })
	if err == nil || ctx.Err() != nil {
		return
	}
	l.log.Error("a step has failed for good; other work goes on", "err", err)
	if t.Failed != nil {
		_ = l.retry(ctx, func(ctx context.Context) error { return t.Failed(ctx, err) })
	}
}

// Once runs a step without waiting for the store. Each damaged row that the
// step meets is repaired, and the step runs again.
func (l *Loop) Once(ctx context.Context, step func(context.Context) error) error {
	for repaired := ""; ; {
		err := step(ctx)
		damage, ok := errors.AsType[*record.DamagedError](err)
		if !ok || damage.Row == repaired {
			return err
		}
		if err := l.repair(ctx, damage); err != nil {
			return err
		}
		repaired = damage.Row
	}
}

func (l *Loop) retry(ctx context.Context, step func(context.Context) error) error {
	failing := func(err error) {
		if l.fault.Swap(&err) == nil {
			l.log.Error("the database is failing; no turn starts until it works again (is the disk full?)", "err", err)
		}
	}
	err := l.panics.Catch("core", func() error { return record.Retry(ctx, failing, func() error { return step(ctx) }) })
	if ctx.Err() == nil && l.fault.Swap(nil) != nil {
		l.log.Info("the database works again")
	}
	return err
}

// Fault returns why the store fails, while a step waits for it.
func (l *Loop) Fault() error {
	if err := l.fault.Load(); err != nil {
		return *err
	}
	return nil
}

// Go runs fn beside the loop. A panic ends fn alone.
func (l *Loop) Go(fn func()) {
	run := func() { _ = l.panics.Catch("core", func() error { fn(); return nil }) }
	l.stopping.Lock()
	defer l.stopping.Unlock()
	select {
	case <-l.stopped:
		go run()
	default:
		l.goroutines.Go(run)
	}
}

// Stop refuses all further tasks, and waits briefly for the goroutines begun so far. It
// does not wait out a request to Discord: the next process finds out what became of that.
func (l *Loop) Stop() {
	l.stopping.Lock()
	close(l.stopped)
	l.stopping.Unlock()
	ctx, done := context.WithCancel(context.Background())
	go func() { l.goroutines.Wait(); done() }()
	Sleep(ctx, shutdownGrace)
}

// Enqueue adds a task to the inbox, waiting for room. It fails only if ctx ends:
// once the loop has ended it drops the task, and catch-up will bring its message again.
func (l *Loop) Enqueue(ctx context.Context, t Task) error {
	_ = l.send(ctx, l.inbox, t)
	return ctx.Err()
}

// Submit hands over a task ahead of the inbox, and waits until the loop has taken it.
func (l *Loop) Submit(ctx context.Context, t Task) error { return l.send(ctx, l.requests, t) }

// Report submits the result of a goroutine's work. If the loop has ended, the
// store still shows the work as begun, and the next process takes it up.
func (l *Loop) Report(t Task) { _ = l.Submit(context.Background(), t) }

func (l *Loop) send(ctx context.Context, to chan<- Task, t Task) error {
	select {
	case to <- t:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-l.stopped:
		return work.ErrShutdown
	}
}

// Call runs fn as a step and returns its result.
func Call[T any](ctx context.Context, l *Loop, fn func(context.Context) (T, error)) (zero T, _ error) {
	var value T
	done := make(chan error, 1)
	err := l.Submit(ctx, Task{
		Step: func(ctx context.Context) (err error) {
			if value, err = fn(ctx); err == nil {
				done <- nil
			}
			return err
		},
		Failed: func(_ context.Context, cause error) error { done <- cause; return nil },
	})
	if err != nil {
		return zero, err
	}
	select {
	case err = <-done:
	case <-ctx.Done():
		return zero, context.Cause(ctx)
	case <-l.stopped:
		if len(done) == 0 {
			return zero, work.ErrShutdown
		}
		err = <-done
	}
	if err != nil {
		return zero, err
	}
	return value, nil
}

// Ask is like Call, but does not wait for a store that is failing.
func Ask[T any](ctx context.Context, l *Loop, fn func(context.Context) (T, error)) (zero T, _ error) {
	if err := l.Fault(); err != nil {
		return zero, err
	}
	return Call(ctx, l, fn)
}

// WaitFor waits for a state of the loop's. It runs check on the loop, which
// returns nil in that state, and otherwise a channel that says when to check again.
func (l *Loop) WaitFor(ctx context.Context, check func() <-chan struct{}) error {
	for {
		changed, err := Call(ctx, l, func(context.Context) (<-chan struct{}, error) { return check(), nil })
		if changed == nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-l.stopped:
			return work.ErrShutdown
		}
	}
}

// Sleep reports whether all of d passed before ctx ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
