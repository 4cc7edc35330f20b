package discord

import (
	"context"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/semaphore"

	"postern/internal/chat"
)

func sleep(ctx context.Context, d time.Duration) error { return await(ctx, time.After(d)) }

func newBackOff() *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{
		InitialInterval:     100 * time.Millisecond,
		RandomizationFactor: 0.25,
		Multiplier:          2,
		MaxInterval:         30 * time.Second,
	}
}

// persist repeats try until it succeeds, Discord says no for good, or ctx ends.
func (c *Client) persist(ctx context.Context, try func() error) error {
	for pauses := newBackOff(); ; {
		err := try()
		if err == nil || ctx.Err() != nil || isFatal(err) || isRefusal(err) {
			return err
		}
		pause := pauses.NextBackOff()
		c.log.Warn("trying again", "in", pause.Round(time.Millisecond), "error", err)
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

type draftKey struct{}

// forDraft marks whether the requests under ctx serve a draft. Those give up
// with chat.ErrBusy wherever others would wait their turn.
func forDraft(ctx context.Context, draft bool) context.Context {
	return context.WithValue(ctx, draftKey{}, draft)
}

func isDraft(ctx context.Context) bool { return ctx.Value(draftKey{}) == true }

// locks is a mutex for each key, first come first served, that a context can
// give up on. It takes memory only for keys in use.
type locks[K comparable] struct {
	mu   sync.Mutex
	keys map[K]*keyLock
}

type keyLock struct {
	*semaphore.Weighted
	users int
}

func (l *locks[K]) lock(ctx context.Context, key K) (unlock func(), err error) {
	k := l.use(key, +1)
	if !isDraft(ctx) {
		err = k.Acquire(ctx, 1)
	} else if !k.TryAcquire(1) {
		err = chat.ErrBusy
	}
	if err != nil {
		l.use(key, -1)
		return nil, err
	}
	return func() { k.Release(1); l.use(key, -1) }, nil
}

func (l *locks[K]) use(key K, change int) *keyLock {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.keys == nil {
		l.keys = map[K]*keyLock{}
	}
	k := l.keys[key]
	if k == nil {
		k = &keyLock{Weighted: semaphore.NewWeighted(1)}
		l.keys[key] = k
	}
	if k.users += change; k.users == 0 {
		delete(l.keys, key)
	}
	return k
}

// await returns when done is ready or ctx ends.
func await[T any](ctx context.Context, done <-chan T) error {
	select {
	case <-done:
	case <-ctx.Done():
	}
	return ctx.Err()
}
