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

func (d *deliverer) run(ctx context.Context) (err error) {
	for err == nil {
		changed := d.queue.changed.Changed()
		switch now := d.queue.link.Load(); {
		case d.liveOn != nil && d.liveOn != now:
			err = d.setLive(ctx, nil)
		case d.liveOn == nil && now.up:
			err = d.goLive(ctx, now)
		default:
			select {
			case queued := <-d.queue.items:
				err = d.deliver(ctx, queued)
			case <-changed:
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
	}
	return err
}

func (d *deliverer) setLive(ctx context.Context, on *link) error {
	was := d.liveOn != nil
	if d.liveOn = on; was == (on != nil) {
		return nil
	}
	return d.handler.SetLive(ctx, on != nil)
}

// goLive delivers all queued and missed messages and then tells
// the handler that it is live, unless the link changed meanwhile.
func (d *deliverer) goLive(ctx context.Context, on *link) error {
	if err := d.drain(ctx); err != nil {
		return err
	}
	if err := d.fillGaps(ctx, on.gaps); err != nil {
		return err
	}
	if err := d.drain(ctx); err != nil || d.queue.link.Load() != on {
		return err
	}
	return d.setLive(ctx, on)
}

// drain delivers what is queued now, and not what arrives meanwhile.
func (d *deliverer) drain(ctx context.Context) error {
	for range len(d.queue.items) {
		if err := d.deliver(ctx, <-d.queue.items); err != nil {
			return err
		}
	}
	return nil
}

func (d *deliverer) deliver(ctx context.Context, queued *queuedMessage) error {
	err := d.fillGaps(ctx, queued.gaps)
	if err == nil && !queued.located {
		queued.Channel, err = d.locate(ctx, queued.Channel)
	}
	if err != nil {
		return err
	}
	return d.catchPanic(func() error { return d.receive(ctx, queued.Message) })
}

// fillGaps catches up from history if fewer than the given number of gaps have been filled.
func (d *deliverer) fillGaps(ctx context.Context, gaps int) error {
	if d.filled >= gaps {
		return nil
	}
	if err := d.setLive(ctx, nil); err != nil {
		return err
	}
	for {
		changed := d.queue.changed.Changed()
		if now := d.queue.link.Load(); now.up {
			d.filled = now.gaps
			return d.catchPanic(func() error { return d.catchUp(ctx) })
		}
		if err := await(ctx, changed); err != nil {
			return err
		}
	}
}

// receive passes a message to the handler, unless it is a direct message from a non-member.
func (d *deliverer) receive(ctx context.Context, m chat.Message) error {
	if m.Channel.Direct() && m.Author.Kind == chat.Person {
		if ok, err := d.verifyMember(ctx, &m.Author, m.Channel); !ok {
			return err
		}
	}
	err := d.handler.Receive(ctx, m)
	if err == nil {
		d.recordHeard(ctx, m.ID)
	}
	return err
}

// recordHeard advances the bot's floor. A failure only makes the next catch-up look further back.
func (d *deliverer) recordHeard(ctx context.Context, message chat.ID) {
	if message.Time().Sub(d.lastRecorded.Time()) < recordHeardEvery {
		return
	}
	d.lastRecorded = message
	if err := d.store.RecordHeard(ctx, d.self(), message); err != nil {
		d.log.Warn("cannot record how far the bot has heard", "error", err)
	}
}
