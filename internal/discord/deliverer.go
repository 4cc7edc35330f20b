package discord

import (
	"context"

	"postern/internal/chat"
)

// A deliverer is the goroutine that calls the Handler with the queue's messages. It fills
// each gap from history first, since a later message would move the cursor past the gap.
type deliverer struct {
	*Client
	handler      Handler
	filled       int     // Gaps filled so far.
	lastRecorded chat.ID // The message last given to Store.RecordHeard.
	liveOn       *link   // The link on which the handler went live; nil while it is not.
}

func (c *deliverer) run(ctx context.Context) (err error) {
	for err == nil {
		changed := c.queue.changed.Changed()
		switch now := c.queue.link.Load(); {
		case c.liveOn != nil && c.liveOn != now:
			err = c.setLive(ctx, nil)
		case c.liveOn == nil && now.up:
			err = c.goLive(ctx, now)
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

func (c *deliverer) setLive(ctx context.Context, on *link) error {
	was := c.liveOn != nil
	if c.liveOn = on; was == (on != nil) {
		return nil
	}
	return c.handler.SetLive(ctx, on != nil)
}

// goLive delivers all queued and missed messages and then tells
// the handler that it is live, unless the link changed meanwhile.
func (c *deliverer) goLive(ctx context.Context, on *link) error {
	if err := c.drain(ctx); err != nil {
		return err
	}
	if err := c.fillGaps(ctx, on.gaps); err != nil {
		return err
	}
	if err := c.drain(ctx); err != nil || c.queue.link.Load() != on {
		return err
	}
	return c.setLive(ctx, on)
}

// drain delivers what is queued now, and not what arrives meanwhile.
func (c *deliverer) drain(ctx context.Context) error {
	for range len(c.queue.items) {
		if err := c.deliver(ctx, <-c.queue.items); err != nil {
			return err
		}
	}
	return nil
}

func (c *deliverer) deliver(ctx context.Context, it *queuedMessage) error {
	err := c.fillGaps(ctx, it.gaps)
	if err == nil && !it.located {
		it.Channel, err = c.locate(ctx, it.Channel)
	}
	if err != nil {
		return err
	}
	return c.catchPanic(func() error { return c.receive(ctx, it.Message) })
}

// fillGaps catches up from history if fewer than the given number of gaps have been filled.
func (c *deliverer) fillGaps(ctx context.Context, gaps int) error {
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

// receive passes a message to the handler, unless it is a direct message from a non-member.
func (c *deliverer) receive(ctx context.Context, m chat.Message) error {
	if m.Channel.Direct() && m.Author.Kind == chat.Person {
		if ok, err := c.verifyMember(ctx, &m.Author, m.Channel); !ok {
			return err
		}
	}
	err := c.handler.Receive(ctx, m)
	if err == nil {
		c.recordHeard(ctx, m.ID)
	}
	return err
}

// recordHeard advances the bot's floor. A failure only makes the next catch-up look further back.
func (c *deliverer) recordHeard(ctx context.Context, message chat.ID) {
	if message.Time().Sub(c.lastRecorded.Time()) < recordHeardEvery {
		return
	}
	c.lastRecorded = message
	if err := c.store.RecordHeard(ctx, c.self(), message); err != nil {
		c.log.Warn("cannot record how far the bot has heard", "error", err)
	}
}
