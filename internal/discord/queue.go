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

// A queue carries messages from the socket's reader to the deliverer.
// When full it blocks the reader for up to maxStall, and then drops
// messages and marks a gap, which the deliverer fills from history.
type queue struct {
	items    chan *queuedMessage
	dropping bool // Only the socket's reader uses this.

	mu      sync.Mutex // Orders changes of link.
	link    atomic.Pointer[link]
	changed broadcast.Signal
}

type queuedMessage struct {
	chat.Message
	located bool // The channel needs no lookup.
	gaps    int  // The link's count of gaps when the message was queued.
}

// A link is the state of the stream of events. Each change stores a new
// link, so an unchanged pointer means that nothing has happened in between.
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

// push queues or drops a message, and reports whether it is the first of a run of drops.
func (q *queue) push(ctx context.Context, m chat.Message, located bool) (firstDrop bool) {
	if q.dropping && len(q.items) > queueSize/2 {
		q.markGap()
		return false
	}
	q.dropping = false
	queued := &queuedMessage{m, located, q.link.Load().gaps}
	select {
	case q.items <- queued:
		return false
	default:
	}
	select {
	case q.items <- queued:
	case <-time.After(maxStall):
		q.dropping = true
		q.markGap()
	case <-ctx.Done():
		q.markGap()
	}
	return q.dropping
}
