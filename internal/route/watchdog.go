package route

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"postern/adapters"
	"postern/internal/setting"
	"postern/internal/work"
)

// A watchdog reports an attempt that makes no progress for AGENT_STALL_AFTER.
// It never ends one for silence alone, since a slow model looks the same.
type watchdog struct {
	route  *route
	after  time.Duration
	cancel context.CancelCauseFunc
	moves  chan struct{} // Has a value after any progress.

	mu      sync.Mutex
	tool    string
	waits   int // The open waits for an operator or for a permit, which are no silence.
	stalled bool
}

// startWatchdog returns the context of an attempt, which ends if the attempt is stalled on a server that is down.
func (t *Table) startWatchdog(ctx context.Context, c candidate) (context.Context, *watchdog) {
	w := &watchdog{route: c.route, after: c.profile.StallAfter, moves: make(chan struct{}, 1)}
	ctx, w.cancel = context.WithCancelCause(ctx)
	if drivers[c.config.adapter].Remote {
		c.watchdogs.Store(w, nil)
	}
	if w.after > 0 {
		go func() { _ = t.catch(func() { w.run(ctx) }) }()
	}
	return ctx, w
}

func (w *watchdog) stop() {
	w.route.watchdogs.Delete(w)
	w.cancel(nil)
}

func (w *watchdog) run(ctx context.Context) {
	timer := time.NewTimer(w.after)
	defer timer.Stop()
	for ctx.Err() == nil {
		select {
		case <-timer.C:
			w.reportStall(ctx)
		case <-w.moves:
		case <-ctx.Done():
		}
		timer.Reset(w.after)
	}
}

// reportStall reports a stall, unless the attempt is paused or has just made progress, and returns once the stall is over.
func (w *watchdog) reportStall(ctx context.Context) {
	w.mu.Lock()
	w.stalled = w.waits == 0 && len(w.moves) == 0
	stalled, tool := w.stalled, w.tool
	w.mu.Unlock()
	if !stalled {
		return
	}
	w.route.checkSoon()
	defer work.ReportStall(ctx, work.Stall{For: w.after, Tool: tool})()
	select {
	case <-w.moves:
	case <-ctx.Done():
	}
}

// abortStalled ends the attempts that are stalled, since their server has failed its checks with cause.
func (r *route) abortStalled(cause error) {
	for key := range r.watchdogs.Range {
		w := key.(*watchdog)
		w.mu.Lock()
		if w.stalled {
			w.cancel(fmt.Errorf("it made no progress for %s, and its health check fails too: %w", setting.Duration().Format(w.after), cause))
		}
		w.mu.Unlock()
	}
}

// update makes a change that counts as progress.
func (w *watchdog) update(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
	w.stalled = false
	select {
	case w.moves <- struct{}{}:
	default:
	}
}

func (w *watchdog) moved() { w.update(func() {}) }

// pause stops the clock until resume is called.
func (w *watchdog) pause() (resume func()) {
	w.update(func() { w.waits++ })
	return func() { w.update(func() { w.waits-- }) }
}

// watch returns a turn and an output through which the watchdog sees what the agent does.
func (w *watchdog) watch(turn adapters.Turn, out adapters.Output) (adapters.Turn, adapters.Output) {
	turn.Progress = func(tool string) { w.update(func() { w.tool = tool }) }
	if take := turn.Lease; take != nil {
		turn.Lease = func(ctx context.Context) (adapters.Lease, error) {
			defer w.pause()()
			return take(ctx)
		}
	}
	return turn, progressOutput{out, w}
}

// A progressOutput tells a watchdog of all that an agent shows and asks.
type progressOutput struct {
	out adapters.Output
	dog *watchdog
}

func (o progressOutput) Draft(text string) {
	if strings.TrimSpace(text) != "" {
		o.dog.moved()
	}
	o.out.Draft(text)
}

func (o progressOutput) Status(text string) {
	o.dog.moved()
	o.out.Status(text)
}

func (o progressOutput) Approve(ctx context.Context, a adapters.Approval) string {
	defer o.dog.pause()()
	return o.out.Approve(ctx, a)
}
