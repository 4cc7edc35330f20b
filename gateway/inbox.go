package gateway

import (
	"context"
	"slices"
	"time"

	"postern/internal/chat"
	"postern/internal/record"
)

// Receive takes the next message from Discord, waiting while the inbox is
// full. A message may come any number of times: it acts once.
func (g *Gateway) Receive(ctx context.Context, m chat.Message) error {
	arrived := time.Now()
	return g.enqueue(ctx, func(ctx context.Context) error {
		g.arrived = arrived
		defer func() { g.arrived = time.Time{} }()
		return g.receive(ctx, m)
	})
}

// SetLive says, in order with Receive, whether Postern hears Discord and has
// been given everything that it missed. Only then does a turn or a send start.
func (g *Gateway) SetLive(ctx context.Context, live bool) error {
	return g.enqueue(ctx, func(context.Context) error {
		g.live.Store(live)
		g.stirred = true
		return nil
	})
}

// enqueue drops what comes after the loop has ended: catch-up will bring it again.
func (g *Gateway) enqueue(ctx context.Context, s step) error {
	_ = g.submit(ctx, g.inbox, s)
	return ctx.Err()
}

func (g *Gateway) receive(ctx context.Context, m chat.Message) error {
	v := g.view()
	switch {
	case m.Deleted:
		return g.receiveDeletion(ctx, m.ID)
	case m.Author.Kind == chat.Self, m.Author.Kind == chat.System:
		return g.receiveUnspoken(ctx, v, m)
	case m.Edited:
		return g.receiveEdit(ctx, v, m)
	}
	r, err := g.read(ctx, v, m)
	if err != nil {
		return err
	}
	c := &change{}
	if r.reading.Order.Verb != "" || r.matters() {
		earlier, err := record.OrZero(g.store.Message(ctx, m.ID))
		if err != nil {
			return err
		}
		if earlier.ID == 0 {
			return g.act(ctx, c, r, &c.Received)
		}
		r.message.Decisions = nil // Those of its first delivery stand.
	}
	g.unsaved = append(g.unsaved, r.message)
	return nil
}

// receiveDeletion forgets what a message said, and drops its turns that have not begun.
func (g *Gateway) receiveDeletion(ctx context.Context, id chat.ID) error {
	c := &change{Change: record.Change{Deleted: []chat.ID{id}}}
	g.endTurns(c, func(t record.Turn) bool { return t.Message == id && t.Attempts == 0 }, record.Stopped, "its message was deleted")
	return g.commit(ctx, c)
}

// receiveUnspoken takes what wakes nobody: a system message, or an echo. The
// echo of a post in flight is its receipt, and often the first to arrive.
func (g *Gateway) receiveUnspoken(ctx context.Context, v view, m chat.Message) error {
	if p, ok := g.outbox.echoed(g.chat, m); ok {
		if err := g.sent(ctx, p, m.ID); err != nil {
			return err
		}
	}
	g.unsaved = append(g.unsaved, v.unspoken(m.ID, m.Channel, m.Author.Kind))
	return nil
}

func (v view) unspoken(id chat.ID, in chat.Channel, kind chat.Kind) record.Message {
	return record.Message{
		Message:   chat.Message{ID: id, Channel: in, Author: chat.Author{Kind: kind}},
		Decisions: v.decideAll(chat.NoticeOrSystem),
	}
}

// receiveEdit lets an edit wake the profiles that it newly addresses.
func (g *Gateway) receiveEdit(ctx context.Context, v view, m chat.Message) error {
	if err := g.flush(ctx); err != nil {
		return err
	}
	earlier, err := record.OrZero(g.store.Message(ctx, m.ID))
	if err != nil {
		return err
	}
	if earlier.ID == 0 && v.tooOld(m.ID) {
		return nil // Pinning a message that was edited long ago looks like this too.
	}
	c := &change{}
	if earlier.ID != 0 && earlier.Text == m.Text {
		earlier.Message = m
		c.Messages = append(c.Messages, earlier)
		return g.commit(ctx, c)
	}
	r, err := g.read(ctx, v, m)
	if err != nil {
		return err
	}
	if earlier.Chain != "" && earlier.Chain != r.chain.ID {
		if err := g.join(ctx, r, earlier.Chain); err != nil {
			return err
		}
		g.decide(r)
	}
	r.keep(earlier.Decisions)
	return g.act(ctx, c, r, &c.Messages)
}

// keep lets the decisions about an earlier version of the message stand, but
// for profiles that only this version addresses.
func (r *routing) keep(earlier []chat.Decision) {
	for i, d := range r.message.Decisions {
		j := slices.IndexFunc(earlier, func(e chat.Decision) bool { return e.Profile == d.Profile })
		if j >= 0 && (!d.Addressed || earlier[j].Addressed || earlier[j].Reason.Wakes()) {
			r.message.Decisions[i] = earlier[j]
			r.decided = append(r.decided, d.Profile)
		}
	}
}

// act carries out a message that is new, as an order or by routing it, and
// commits it as one of list.
func (g *Gateway) act(ctx context.Context, c *change, r *routing, list *[]record.Message) error {
	obeyed, err := g.obey(ctx, c, r)
	if err != nil {
		return err
	}
	if !obeyed {
		g.route(ctx, c, r)
	}
	*list = append(*list, r.message)
	return g.commit(ctx, c)
}

func (v view) tooOld(message chat.ID) bool { return time.Since(message.Time()) > v.Gateway.CatchUp }
