package supervisor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"postern/internal/broadcast"
	"postern/internal/panics"
	"postern/internal/work"
	"postern/profiles"
)

// Tasks runs one part's background work, and keeps each failure as a warning,
// "the <part> cannot <task>: <cause>". Any goroutine may use it.
type Tasks struct {
	Part     string
	Settings func() *profiles.Set // For the secrets to keep out of warnings.
	Log      *slog.Logger
	Panics   *panics.Reporter

	mu       sync.Mutex
	warnings map[string]string // By task.
}

// Catch turns a panic into an error, and counts it as the part's.
func (t *Tasks) Catch(fn func() error) error { return t.Panics.Catch(t.Part, fn) }

// Warn makes err a task's warning, and logs it once. A nil err clears the warning.
func (t *Tasks) Warn(task string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err == nil {
		delete(t.warnings, task)
		return
	}
	if t.warnings == nil {
		t.warnings = map[string]string{}
	}
	text := fmt.Sprintf("the %s cannot %s: %s", t.Part, task, t.Settings().Redactor().Line(err.Error()))
	if text != t.warnings[task] {
		t.warnings[task] = text
		t.Log.Warn(text)
	}
}

// Warnings names the tasks whose last attempt has failed.
func (t *Tasks) Warnings() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Sorted(maps.Values(t.warnings))
}

// attempt calls step under Catch, and warns of any error but that of a shutdown.
func (t *Tasks) attempt(ctx context.Context, task string, step func(context.Context) error) error {
	err := t.Catch(func() error { return step(ctx) })
	if ctx.Err() == nil && !errors.Is(err, work.ErrShutdown) {
		t.Warn(task, err)
	}
	return err
}

// Repeat calls step at once, and again after each pause or wake, until ctx ends.
func (t *Tasks) Repeat(ctx context.Context, task string, pause time.Duration, wake *broadcast.Signal, step func(context.Context) error) {
	for {
		woken, pause := wake.Changed(), pause
		if _, panicked := errors.AsType[*panics.Error](t.attempt(ctx, task, step)); panicked {
			woken, pause = nil, longestPause // The bug will come back, with a stack in the log each time.
		}
		select {
		case <-woken:
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

// ForEachTurn calls await, in a goroutine of its own, for each turn that list
// names, until ctx ends. It lists again when added is notified, and every minute.
// So a part that keeps a turn listed until it has acted on the turn's end does
// that at least once, also after a failure or a restart.
func (t *Tasks) ForEachTurn(ctx context.Context, added *broadcast.Signal,
	list func(context.Context) ([]string, error), await func(ctx context.Context, turn string) error,
) {
	var waiters sync.WaitGroup
	defer waiters.Wait()
	var awaited sync.Map // The turns that have a goroutine.
	t.Repeat(ctx, "list its turns", time.Minute, added, func(ctx context.Context) error {
		turns, err := list(ctx)
		for _, turn := range turns {
			if _, known := awaited.LoadOrStore(turn, nil); known {
				continue
			}
			waiters.Go(func() {
				defer awaited.Delete(turn)
				_ = t.attempt(ctx, "act on the end of turn "+turn, func(ctx context.Context) error { return await(ctx, turn) }) // It has warned.
			})
		}
		return err
	})
}
