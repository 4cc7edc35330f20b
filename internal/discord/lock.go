package discord

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"postern/internal/chat"
)

// locks holds a fair mutex for each key, and only while the key is in use. A wait ends with its context.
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
