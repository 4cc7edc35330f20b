package gateway

import (
	"context"
	"errors"

	"postern/gateway/internal/loop"
	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/panics"
	"postern/internal/record"
	"postern/internal/work"
)

// The dispatcher runs the outbox's attempts, and stores what comes of each.
type dispatcher struct {
	*core
	router *router
}

// startSends begins an attempt at every post that is due.
func (d *dispatcher) startSends(ctx context.Context) {
	for _, p := range d.outbox.Due() {
		if d.gate.haltPending() {
			return
		}
		d.loop.Run(ctx, loop.Task{
			Step:   d.step(func(ctx context.Context, c *change) error { return d.startSend(ctx, c, p) }),
			Failed: d.contain(func(c *change, cause error) { d.giveUp(c, p, record.Undelivered, cause) }),
		})
	}
}

// startSend adds to c that p is being sent, and makes an attempt once c is stored.
func (d *dispatcher) startSend(ctx context.Context, c *change, p record.Post) (err error) {
	if !d.outbox.First(p) {
		return nil
	}
	if p.Slot != "" {
		if p.Replaces, err = record.OrZero(d.store.Slot(ctx, p.Slot)); err != nil {
			return err
		}
	}
	if (p.Remove || p.RemoveButtons) && p.Replaces == 0 {
		c.putPost(p, record.Settled)
		return nil
	}
	if p.State == record.Queued {
		c.essential = p.Notice() && p.Slot == "" // It may be the only word of the store's failure.
		if p.After, err = d.newestBefore(ctx, p); c.essential && record.Permanent(err) {
			p.After, err = p.ReplyTo, nil
		}
		c.putPost(p, record.Sending) // From here on a crash leaves a post that is looked for before it is sent.
	}
	c.after(func() { d.attempt(ctx, p) })
	return err
}

// attempt sends a post beside the loop.
func (d *dispatcher) attempt(ctx context.Context, p record.Post) {
	var cancel context.CancelCauseFunc
	if p.Notice() || p.Remove || p.Draft && p.State == record.Sending {
		ctx, cancel = context.WithCancelCause(ctx) // No HALT stops a notice, or tidying up.
	} else {
		ctx, cancel = d.gate.enter(ctx, p.As.Profile, p.Channel)
	}
	attempt, sender := d.outbox.Begin(p, cancel), d.outbox.Sender(p.Post)
	d.loop.Go(func() {
		var id chat.ID
		err := d.panics.Catch("outbox", func() (err error) {
			id, err = sender.Send(ctx, attempt)
			return err
		})
		d.loop.Report(loop.Task{
			Step:   d.step(func(ctx context.Context, c *change) error { return d.recordAttempt(ctx, c, p, id, err) }),
			Failed: d.contain(func(c *change, cause error) { d.giveUp(c, p, record.Uncertain, cause) }),
		})
	})
}

// recordAttempt adds to c what an attempt at p came to.
func (d *dispatcher) recordAttempt(ctx context.Context, c *change, p record.Post, id chat.ID, err error) error {
	if !d.outbox.First(p) {
		return d.recordLateReceipt(ctx, c, p, id)
	}
	_, refused := errors.AsType[*chat.Refusal](err)
	_, panicked := errors.AsType[*panics.Error](err)
	gone, uncertain := errors.Is(err, chat.ErrGone), errors.Is(err, chat.ErrCannotTell) || panicked
	switch o := d.queue.open[p.Turn]; {
	case err == nil:
		return d.recordSent(ctx, c, p, id)
	case errors.Is(err, chat.ErrBusy):
		c.putPost(p, record.Settled)
	case p.Draft && (refused || gone || uncertain):
		if c.putPost(p, record.Settled); o != nil {
			o.draftFailed = true // If the reply fares no better, it will say so.
		}
	case gone: // The post needs a new message.
		p.Replaces, c.Slots = 0, []record.Slot{{Name: p.Slot}}
		c.putPost(p, record.Queued)
		c.after(func() { d.outbox.Retry(p) })
	case refused:
		d.giveUp(c, p, record.Undelivered, err)
	case uncertain:
		d.giveUp(c, p, record.Uncertain, err)
	default:
		if o != nil && o.Kind() == record.PostTurn {
			c.putTurn(o.Turn, record.Posting, c.cause(err)) // For whoever waits for the post.
		}
		c.after(func() {
			d.log.Warn("a post did not go through; trying again", "channel", p.Channel.ID, "mail", p.Mail != nil, "err", err)
			d.metrics.posts.WithLabelValues("retried").Inc()
			d.outbox.Retry(p)
			d.dirty = true
		})
	}
	return nil
}

// giveUp settles a post that must not be sent again, as visibly as it can.
func (d *dispatcher) giveUp(c *change, p record.Post, outcome record.TurnState, cause error) {
	why := c.cause(cause)
	c.after(func() {
		d.metrics.posts.WithLabelValues(string(outcome)).Inc()
		d.log.Error("a post is "+string(outcome), "channel", p.Channel.ID, "profile", p.As.Profile, "cause", why)
	})
	o := d.queue.open[p.Turn]
	if o == nil || p.Aside {
		if c.putPost(p, record.Settled); p.ReplyTo != 0 {
			c.react(p.Channel, p.ReplyTo, emojiTrouble)
		}
		return
	}
	c.endTurn(o.Turn, outcome, why)
	describe := d.outbox.Sender(p.Post).Undelivered
	if outcome == record.Uncertain {
		describe = func(author string) string {
			return "A reply from " + author + " may or may not have been posted, and will not be sent again"
		}
	}
	if o.Mode != record.Copy { // Whoever made the copy reports on it.
		c.notifyOf(o.Turn, "⚠️ "+describe(c.bold(o.Profile))+": "+markdown.Escape(why))
	}
	c.alert(work.Undelivered, describe(c.profile(o.Profile).Name)+": "+why)
}
