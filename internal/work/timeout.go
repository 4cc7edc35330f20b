package work

import (
	"context"
	"sync"
	"time"
)

type timeoutKey struct{}

// A timeout is a timer that can be paused.
type timeout struct {
	outer *timeout

	mu     sync.Mutex
	timer  *time.Timer
	due    time.Time
	left   time.Duration // While it is paused.
	pauses int
}

// WithTimeout is like context.WithTimeoutCause, but PauseTimeouts can stop its clock.
func WithTimeout(ctx context.Context, d time.Duration, cause error) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	t := &timeout{due: time.Now().Add(d), timer: time.AfterFunc(d, func() { cancel(cause) })}
	t.outer, _ = ctx.Value(timeoutKey{}).(*timeout)
	return context.WithValue(ctx, timeoutKey{}, t), func() { t.timer.Stop(); cancel(nil) }
}

// PauseTimeouts stops the clock of every WithTimeout that ctx is under, until resume is called.
func PauseTimeouts(ctx context.Context) (resume func()) {
	t, _ := ctx.Value(timeoutKey{}).(*timeout)
	t.pause(+1)
	return func() { t.pause(-1) }
}

func (t *timeout) pause(delta int) {
	if t == nil {
		return
	}
	t.outer.pause(delta)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.pauses == 0 {
		t.timer.Stop()
		t.left = time.Until(t.due)
	}
	if t.pauses += delta; t.pauses == 0 {
		t.due = time.Now().Add(t.left)
		t.timer.Reset(t.left)
	}
}
