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
	items    chan *item
	dropping bool // The reader's own.

	mu      sync.Mutex // Orders changes of link.
	link    atomic.Pointer[link]
	changed broadcast.Signal
}

type item struct {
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
	q := &queue{items: make(chan *item, queueSize)}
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
	it := &item{m, located, q.link.Load().gaps}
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

// A courier is the one goroutine that delivers to the Handler. It never lets a
// message pass an unfilled gap, since that would move the cursor beyond it.
type courier struct {
	*Client
	handler Handler
	filled  int     // Gaps filled so far.
	marked  chat.ID // The message last given to Store.RecordHeard.
	liveOn  *link   // The link on which the handler went live; nil while it is not.
}

func (c *courier) run(ctx context.Context) (err error) {
	for err == nil {
		changed := c.queue.changed.Changed()
		switch now := c.queue.link.Load(); {
		case c.liveOn != nil && c.liveOn != now:
			err = c.setLive(ctx, nil)
		case c.liveOn == nil && now.up:
			err = c.recover(ctx, now)
		default:
			select {
			case it := <-c.queue.items:
				err = c.deliver(ctx, it)
			case <-changed:
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
	}
	return err
}

func (c *courier) setLive(ctx context.Context, on *link) error {
	was := c.liveOn != nil
	if c.liveOn = on; was == (on != nil) {
		return nil
	}
	return c.handler.SetLive(ctx, on != nil)
}

// recover delivers all that is outstanding and goes live, unless the link changed meanwhile.
func (c *courier) recover(ctx context.Context, on *link) error {
	if err := c.drain(ctx); err != nil {
		return err
	}
	if err := c.fill(ctx, on.gaps); err != nil {
		return err
	}
	if err := c.drain(ctx); err != nil || c.queue.link.Load() != on {
		return err
	}
	return c.setLive(ctx, on)
}

// drain delivers what is queued now, and not what arrives meanwhile.
func (c *courier) drain(ctx context.Context) error {
	for range len(c.queue.items) {
		if err := c.deliver(ctx, <-c.queue.items); err != nil {
			return err
		}
	}
	return nil
}

func (c *courier) deliver(ctx context.Context, it *item) error {
	err := c.fill(ctx, it.gaps)
	if err == nil && !it.located {
		it.Channel, err = c.locate(ctx, it.Channel)
	}
	if err != nil {
		return err
	}
	return c.survive(func() error { return c.receive(ctx, it.Message) })
}

// fill makes sure that the first so many gaps are filled.
func (c *courier) fill(ctx context.Context, gaps int) error {
	if c.filled >= gaps {
		return nil
	}
	if err := c.setLive(ctx, nil); err != nil {
		return err
	}
	for {
		changed := c.queue.changed.Changed()
		if now := c.queue.link.Load(); now.up {
			c.filled = now.gaps
			return c.catchUp(ctx)
		}
		if err := await(ctx, changed); err != nil {
			return err
		}
	}
}
