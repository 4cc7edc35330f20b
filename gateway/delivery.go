package gateway

import (
	"context"
	"errors"
	"fmt"
	"time"

	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
	"postern/internal/secret"
	"postern/internal/work"
)

const (
	// A failed attempt is followed by a pause that doubles from firstPause to
	// longestPause. It also gives a request that is still on its way time to land.
	firstPause   = time.Second
	longestPause = 30 * time.Second
	// maxTries gives up after about an hour, so that one post cannot block its line for ever.
	maxTries = 120
	// Mail servers ask for more patience, and a mail blocks nothing: it gets about a day.
	longestMailPause = 2 * time.Minute
	maxMailTries     = 720
)

// startSends begins an attempt at the first post of every idle line.
func (g *Gateway) startSends(ctx context.Context) error {
	for l, posts := range g.outbox.lines {
		ready := g.live.Load() || l.mail != "" && posts[0].Mail.Prompt
		if ready && g.outbox.flights[l] == nil && !g.gate.braking() {
			if err := g.startSend(ctx, posts[0]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g *Gateway) startSend(ctx context.Context, p record.Post) (err error) {
	if p.Slot != "" {
		if p.Replaces, err = record.OrZero(g.store.Slot(ctx, p.Slot)); err != nil {
			return err
		}
	}
	if p.Remove && p.Replaces == 0 {
		return g.drop(ctx, p)
	}
	tried := p.State == record.Sending
	if !tried {
		// From here on a crash leaves a post that is looked for before it is sent.
		if p.After, err = g.store.Newest(ctx, p.Channel.ID); err != nil {
			return err
		}
		c := &change{}
		c.putPost(p, record.Sending)
		if err := g.commit(ctx, c); err != nil {
			return err
		}
	}
	var cancel context.CancelCauseFunc
	if lineOf(p).notices || p.Remove || p.Draft && tried {
		ctx, cancel = context.WithCancelCause(ctx) // No HALT stops a notice, or tidying up.
	} else {
		ctx, cancel = g.gate.enter(ctx, p.As.Profile, p.Channel)
	}
	g.outbox.flights[lineOf(p)] = cancel
	tries := g.outbox.tries[p.Key]
	g.workers.Go(func() {
		attempt := g.attempt
		if p.Mail != nil {
			attempt = g.attemptMail
		}
		id, err := attempt(ctx, p, tried, tries)
		g.report(func(ctx context.Context) error { return g.attempted(ctx, p, id, err) })
	})
	return nil
}

var (
	errNotLive = errors.New("the connection to Discord is down")
	errStale   = errors.New("a draft is not sent twice")
)

// attempt sends a post, off the loop, unless an earlier attempt landed.
func (g *Gateway) attempt(ctx context.Context, p record.Post, tried bool, tries int) (chat.ID, error) {
	if tried {
		if !sleep(ctx, pause(tries, longestPause)) {
			return 0, context.Cause(ctx)
		}
		if p.Replaces == 0 { // An edit can do no harm twice.
			if id, err := g.chat.Find(ctx, p.Post, p.After); id != 0 || err != nil {
				return id, err
			}
		}
		switch {
		case p.Draft:
			return 0, errStale
		case !g.live.Load():
			return 0, errNotLive
		case tries >= maxTries:
			return 0, &chat.Refusal{Reason: fmt.Sprintf("Discord failed %d times in a row", tries)}
		}
	}
	return g.chat.Send(ctx, p.Post)
}

// attemptMail is attempt for mail, where there is no telling whether one landed.
func (g *Gateway) attemptMail(ctx context.Context, p record.Post, tried bool, tries int) (chat.ID, error) {
	if tried && !sleep(ctx, pause(tries, longestMailPause)) {
		return 0, context.Cause(ctx)
	}
	if !g.live.Load() && !p.Mail.Prompt {
		return 0, errNotLive
	}
	err := g.mail.Send(ctx, p.Post)
	if err != nil && tries >= maxMailTries {
		err = &chat.Refusal{Reason: fmt.Sprintf("it failed %d times in a row: %v", tries, err)}
	}
	return 0, err
}

func pause(tries int, longest time.Duration) time.Duration {
	return min(firstPause<<min(max(tries-1, 0), 8), longest)
}

// attempted takes the result of an attempt.
func (g *Gateway) attempted(ctx context.Context, p record.Post, id chat.ID, err error) error {
	_, refused := errors.AsType[*chat.Refusal](err)
	switch {
	case !g.outbox.first(p):
		return g.sentAnyway(ctx, p, id)
	case err == nil:
		return g.sent(ctx, p, id)
	case errors.Is(err, chat.ErrGone) && !p.Draft:
		return g.sendAnew(ctx, p)
	case errors.Is(err, chat.ErrBusy):
		return g.drop(ctx, p)
	case p.Draft && (refused || errors.Is(err, errStale) || errors.Is(err, chat.ErrGone) || errors.Is(err, chat.ErrCannotTell)):
		if t := g.queue.open[p.Turn]; t != nil {
			t.undraftable = true // If the reply fares no better, it will say so.
		}
		return g.drop(ctx, p)
	case refused:
		return g.giveUp(ctx, p, record.Undelivered, err)
	case errors.Is(err, chat.ErrCannotTell):
		return g.giveUp(ctx, p, record.Uncertain, err)
	}
	g.log.Warn("a post did not go through; trying again", "channel", p.Channel.ID, "mail", p.Mail != nil, "err", err)
	c := &change{}
	if o := g.queue.open[p.Turn]; o != nil && o.Kind() == record.PostTurn {
		c.putTurn(o.Turn, record.Posting, secret.RedactLine(err.Error(), g.view().Secrets())) // For whoever waits for it.
	}
	c.after(func() {
		g.metrics.posts.WithLabelValues("retried").Inc()
		g.outbox.tries[p.Key]++
		g.outbox.ground(lineOf(p))
		g.stirred = true
	})
	return g.commit(ctx, c)
}

// drop settles a post that there is no use in sending.
func (g *Gateway) drop(ctx context.Context, p record.Post) error {
	c := &change{}
	c.putPost(p, record.Settled)
	return g.commit(ctx, c)
}

// sendAnew makes a new message of a post whose slot has lost its own.
func (g *Gateway) sendAnew(ctx context.Context, p record.Post) error {
	c := &change{}
	p.Replaces, c.Slots = 0, []record.Slot{{Name: p.Slot}}
	c.putPost(p, record.Queued)
	c.after(func() { g.outbox.ground(lineOf(p)) })
	return g.commit(ctx, c)
}

// giveUp settles a post that must not be sent again, as visibly as it can.
func (g *Gateway) giveUp(ctx context.Context, p record.Post, outcome record.TurnState, cause error) error {
	v, c := g.view(), &change{}
	why := secret.RedactLine(cause.Error(), v.Secrets())
	c.after(func() {
		g.metrics.posts.WithLabelValues(string(outcome)).Inc()
		g.log.Error("a post is "+string(outcome), "channel", p.Channel.ID, "profile", p.As.Profile, "cause", why)
	})
	o := g.queue.open[p.Turn]
	if o == nil || p.Aside {
		c.putPost(p, record.Settled)
		if p.ReplyTo != 0 {
			g.mark(c, p.Channel, p.ReplyTo, markTrouble)
		}
		return g.commit(ctx, c)
	}
	g.abandon(c, o.Turn, outcome, why)
	what := "A reply from %s could not be posted: %s"
	switch {
	case p.Mail != nil:
		what = "A mail from %s could not be sent: %s"
	case outcome == record.Uncertain:
		what = "A reply from %s may or may not have been posted, and will not be sent again: %s"
	}
	if o.Mode != record.Copy { // Whoever made the copy reports on it.
		g.notifyOf(c, o.Turn, "⚠️ "+fmt.Sprintf(what, v.bold(o.Profile), markdown.Escape(why)))
	}
	g.alert(c, work.Undelivered, fmt.Sprintf(what, v.name(o.Profile), why))
	return g.commit(ctx, c)
}
