package discord

import (
	"context"
	"errors"
	"time"

	"postern/internal/chat"
	"postern/internal/panics"
)

// maxDeferred bounds the messages that wait for the end of the first look. More stay in the queue.
const maxDeferred = 16 * queueSize

// A deliverer is the goroutine that calls the Handler with the queue's messages. After the
// socket has left a gap, it has catch-up survey the channels before it delivers any later message.
type deliverer struct {
	*Client
	handler      Handler
	catchUp      *catchUp
	surveyed     int              // The link's count of gaps at the last survey.
	deferred     []*queuedMessage // What came during the first look, and so is newer than all that it reads.
	lastRecorded chat.ID          // The message last given to Store.RecordHeard.
	liveOn       *link            // The link on which the handler went live; nil while it is not.
}

func newDeliverer(c *Client, h Handler) *deliverer {
	d := &deliverer{Client: c, handler: h}
	d.catchUp = newCatchUp(c, h, d.receive)
	return d
}

func (d *deliverer) run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer d.behind.Store(new([]string))
	defer d.catchUp.readers.Wait()
	defer cancel()
	for {
		err := d.panics.Catch("discord", func() error { return d.step(ctx) })
		if _, panicked := errors.AsType[*panics.Error](err); panicked {
			err = sleep(ctx, time.Second) // The gaps are still there, and the next step takes them up.
		}
		if err != nil {
			return err
		}
	}
}

// step does the next thing that is due, or waits for one.
func (d *deliverer) step(ctx context.Context) error {
	changed := d.queue.changed.Changed()
	switch now := d.queue.link.Load(); {
	case d.liveOn != nil && d.liveOn != now:
		return d.setLive(ctx, nil)
	case d.catchUp.dirty:
		return d.catchUp.advance(ctx)
	case len(d.deferred) > 0 && !d.catchUp.looking():
		next := d.deferred[0]
		if d.deferred = d.deferred[1:]; len(d.deferred) == 0 {
			d.deferred = nil
		}
		return d.deliver(ctx, next)
	case d.liveOn == nil && now.up && (d.surveyed < now.gaps || !d.catchUp.looking()):
		return d.goLive(ctx, now)
	}
	items := d.queue.items
	if len(d.deferred) >= maxDeferred {
		items = nil
	}
	select {
	case queued := <-items:
		return d.deliver(ctx, queued)
	case apply := <-d.catchUp.reports:
		d.catchUp.dirty = true
		return apply()
	case <-d.catchUp.timer.C:
		d.catchUp.dirty = true
	case <-changed:
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (d *deliverer) setLive(ctx context.Context, on *link) error {
	was := d.liveOn != nil
	if d.liveOn = on; was == (on != nil) {
		return nil
	}
	return d.handler.SetLive(ctx, on != nil)
}

// goLive delivers what is queued now, and then tells the handler that
// it is live, unless a first look has begun or the link has changed.
func (d *deliverer) goLive(ctx context.Context, on *link) error {
	for range len(d.queue.items) {
		if err := d.deliver(ctx, <-d.queue.items); err != nil {
			return err
		}
	}
	if err := d.surveyAfter(ctx, on.gaps); err != nil || d.catchUp.looking() || d.queue.link.Load() != on {
		return err
	}
	return d.setLive(ctx, on)
}

func (d *deliverer) deliver(ctx context.Context, queued *queuedMessage) error {
	if err := d.surveyAfter(ctx, queued.gaps); err != nil {
		return err
	}
	if d.catchUp.looking() {
		d.deferred = append(d.deferred, queued)
		return nil
	}
	return d.catchUp.pass(ctx, queued)
}

// surveyAfter has catch-up survey the channels, unless it has done so since the link had that many gaps.
func (d *deliverer) surveyAfter(ctx context.Context, gaps int) error {
	if d.surveyed >= gaps {
		return nil
	}
	if err := d.setLive(ctx, nil); err != nil {
		return err
	}
	for {
		changed := d.queue.changed.Changed()
		if now := d.queue.link.Load(); now.up {
			if err := d.catchUp.survey(ctx); err != nil {
				return err
			}
			d.surveyed = now.gaps
			return nil
		}
		if err := await(ctx, changed); err != nil {
			return err
		}
	}
}

// receive passes a message to the handler, unless it is a direct message from a non-member. A panic loses only that message.
func (d *deliverer) receive(ctx context.Context, m chat.Message) error {
	return d.catchPanic(func() error {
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
	})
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
