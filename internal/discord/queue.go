package discord

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"postern/internal/broadcast"
	"postern/internal/chat"
)

const (
	queueSize = 1024
	// maxStall is how long a full queue may hold up the socket's reader.
	maxStall = 500 * time.Millisecond
)

// A queue carries messages from the socket's reader to the courier. When full it
// holds the reader back, and if that does not help it drops messages and marks
// a gap, which the courier fills from history.
type queue struct {
	items    chan *queuedMessage
	dropping bool // The reader's own.

	mu      sync.Mutex // Orders changes of link.
	link    atomic.Pointer[link]
	changed broadcast.Signal
}

type queuedMessage struct {
	chat.Message
	located bool // Its channel is complete.
	gaps    int  // How many gaps lie before it.
}

// A link is the state of the stream of events. Each change makes a new one, so
// an unchanged pointer means that nothing has happened in between.
type link struct {
	up   bool // Connected, with the servers known and any replay queued.
	gaps int  // How often messages may have been missed.
}

func newQueue() *queue {
	q := &queue{items: make(chan *queuedMessage, queueSize)}
	q.link.Store(new(link))
	return q
}

func (q *queue) setUp(up bool) { q.update(func(l *link) { l.up = up }) }
func (q *queue) markGap()      { q.update(func(l *link) { l.gaps++ }) }

func (q *queue) update(change func(*link)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	next := *q.link.Load()
	change(&next)
	q.link.Store(&next)
	q.changed.Notify()
}

// push reports whether it has just begun to drop messages.
func (q *queue) push(ctx context.Context, m chat.Message, located bool) (firstDrop bool) {
	if q.dropping && len(q.items) > queueSize/2 {
		q.markGap()
		return false
	}
	q.dropping = false
	it := &queuedMessage{m, located, q.link.Load().gaps}
	select {
	case q.items <- it:
		return false
	default:
	}
	select {
	case q.items <- it:
	case <-time.After(maxStall):
		q.dropping = true
		q.markGap()
	case <-ctx.Done():
		q.markGap()
	}
	return q.dropping
}
