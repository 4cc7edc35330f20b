package gateway

import (
	"context"
	"errors"
	"time"

	"postern/gateway/internal/loop"
	"postern/gateway/internal/prompt"
	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
	"postern/profiles"
)

// The inbox takes in what Discord delivers: new messages, edits, deletions and
// the echoes of Postern's own posts.
type inbox struct {
	*core
	router     *router
	dispatcher *dispatcher
	controls   *controls
	voice      *voice
	prompts    *prompt.Builder
	// rereading has the messages to fetch again after the last reconnect. An edit or deletion removes its message.
	rereading map[chat.ID]chat.Channel
}

// Receive takes the next message from Discord, waiting while the inbox is
// full. A message may come any number of times: it acts once.
func (g *Gateway) Receive(ctx context.Context, m chat.Message) error {
	arrived := time.Now()
	return g.core.loop.Enqueue(ctx, loop.Task{
		Step: func(ctx context.Context) error {
			if m.Edited || m.Deleted {
				delete(g.inbox.rereading, m.ID)
			}
			return g.inbox.receive(ctx, m, arrived)
		},
		Failed: g.core.contain(func(c *change, cause error) { c.reportLost(m, cause) }),
	})
}

// PreemptHalt looks at a message the moment it arrives, ahead of every queue, and
// applies it if it is a HALT. It never blocks. The message must still be
// passed to Receive.
func (g *Gateway) PreemptHalt(m chat.Message) {
	if m.Author.Kind != chat.Person || m.Edited {
		return
	}
	k, v := g.core, g.core.view()
	if !m.Missed && k.live() {
		k.gate.hear(m.ID)
	}
	reading, emoji := v.Read(m, "", v.dir), emojiTrouble
	if reading.Order.Verb == profiles.Halt {
		if halts, refusal := k.haltsFor(v, reading.Order, m.Author, m.Channel, m.ID); refusal == "" && k.gate.isNewHalt(m.ID) {
			g.controls.preempt(pendingHalt{halts: halts, store: func(ctx context.Context, c *change) error {
				c.view = v // A reload since then must not take the HALT back.
				return g.inbox.receiveHalt(ctx, c, m, reading)
			}})
			emoji = emojiHalted
		}
	}
	// While the store fails there is no outbox, and a reaction is all that can be said.
	if k.loop.Fault() != nil && (reading.Order.Verb != "" || len(reading.Addressed) > 0) && v.mayControl(m.Author, m.Channel) {
		k.queueReaction(reaction{m.Channel, m.ID, emoji})
	} else if reading.Order.Verb == "" && len(reading.Addressed) > 0 && k.live() && !k.liveIn(m.Channel) && v.mayControl(m.Author, m.Channel) {
		k.queueReaction(reaction{m.Channel, m.ID, emojiWaiting}) // It waits for its channel to be caught up on.
	}
}

// receive is the step for one message. Most cause nothing, and wait in the batch.
func (in *inbox) receive(ctx context.Context, m chat.Message, arrived time.Time) error {
	if err := in.receiveQuote(ctx, m); err != nil {
		return err
	}
	c := in.newChange()
	c.arrived = arrived
	if err := in.take(ctx, c, m); err != nil || c.Empty() {
		return err
	}
	return c.commit(ctx)
}

// receiveQuote takes the post that a message replies to as that post's receipt, if no other has come.
// Otherwise the reply would not reach the post's author, nor answer its question.
func (in *inbox) receiveQuote(ctx context.Context, m chat.Message) error {
	q := m.ReplyTo
	if q == nil || q.Author.Kind != chat.Self {
		return nil
	}
	p, ok := in.outbox.Echoed(chat.Message{ID: q.ID, Channel: m.Channel, Author: q.Author, Text: q.Text})
	if !ok {
		return nil
	}
	c := in.newChange()
	if err := in.dispatcher.recordSent(ctx, c, p, q.ID); err != nil {
		return err
	}
	return c.commit(ctx)
}

// take adds a message and what it causes to c, or else adds the message to the batch.
func (in *inbox) take(ctx context.Context, c *change, m chat.Message) error {
	if m.Deleted || m.Edited {
		in.prompts.Forget(m)
	}
	switch {
	case m.Deleted:
		c.forgetNote(m.ID)
		return in.receiveDeletion(ctx, c, m.ID)
	case m.Author.Kind == chat.Self, m.Author.Kind == chat.System:
		return in.receiveInert(ctx, c, m)
	case in.voice.takes(c.view, m):
		return in.voice.accept(ctx, c, m)
	case m.Edited:
		return in.receiveEdit(ctx, c, m)
	}
	r, err := in.router.read(ctx, c.view, m)
	if err != nil {
		return err
	}
	if r.hasEffect() {
		switch _, err := in.store.Message(ctx, m.ID); {
		case errors.Is(err, record.ErrNotFound):
			return in.handle(ctx, c, r, &c.Received)
		case err != nil:
			return err
		}
		r.message.Decisions = nil // Those of its first delivery stand.
	} else if m.Author.Kind == chat.Bot {
		in.router.edits.shortenWaits(c, r.message, time.Now().Add(c.editWait(m)))
	}
	in.batch = append(in.batch, r.message)
	return nil
}

// reportLost tells a person whose message could not be handled, if it was meant
// for Postern. A HALT holds all the same.
func (c *change) reportLost(m chat.Message, cause error) {
	if m.Deleted || !c.mayControl(m.Author, m.Channel) {
		return
	}
	reading, text := c.Read(m, "", c.dir), "⚠️ This message could not be stored: "
	if halts, refusal := c.typedHalts(m, reading.Order); reading.Order.Verb == profiles.Halt && refusal == "" {
		c.haltTurns(halts)
		text = "🛑 The halt holds, but may not survive a restart: "
	}
	if reading.Order.Verb != "" || len(reading.Addressed) > 0 {
		c.notify(chat.Post{Channel: m.Channel, ReplyTo: m.ID, Text: text + markdown.Escape(c.cause(cause))})
	}
}

// receiveHalt adds a HALT that came through PreemptHalt. It does not count as
// received, since catch-up must not skip the messages that it overtook.
func (in *inbox) receiveHalt(ctx context.Context, c *change, m chat.Message, reading profiles.Reading) error {
	if _, err := in.store.Message(ctx, m.ID); !errors.Is(err, record.ErrNotFound) {
		return err
	}
	r := newRouting(c.view, m)
	r.reading = reading
	return in.handle(ctx, c, r, &c.Messages)
}

// receiveInert takes what wakes nobody: a system message, or an echo. The echo
// of a post that is being sent is its receipt, and often the first to arrive.
func (in *inbox) receiveInert(ctx context.Context, c *change, m chat.Message) error {
	inert := c.inertMessage(m.ID, m.Channel, m.Author.Kind)
	if p, ok := in.outbox.Echoed(m); ok {
		c.after(func() { in.batch = append(in.batch, inert) })
		return in.dispatcher.recordSent(ctx, c, p, m.ID)
	}
	in.batch = append(in.batch, inert)
	return nil
}

// inertMessage returns the record of a message that wakes nobody and stays out of prompts.
func (v view) inertMessage(id chat.ID, in chat.Channel, kind chat.Kind) record.Message {
	return record.Message{
		Message:   chat.Message{ID: id, Channel: in, Author: chat.Author{Kind: kind}},
		Decisions: v.decideAll(chat.NoticeOrSystem),
	}
}

// receiveEdit lets an edit wake the profiles that it newly addresses.
func (in *inbox) receiveEdit(ctx context.Context, c *change, m chat.Message) error {
	if err := in.flush(ctx); err != nil {
		return err
	}
	earlier, err := in.store.Message(ctx, m.ID)
	if err == nil && in.router.isBot(c.view, m.Author) {
		in.router.edits.noteEdit(c, record.Message{Message: m, Chain: earlier.Chain})
	}
	switch unknown := errors.Is(err, record.ErrNotFound); {
	case unknown && c.tooOld(m.ID):
		return nil // Pinning a message that was edited long ago looks like this too.
	case unknown:
	case err != nil:
		return err
	case earlier.Text == m.Text:
		earlier.Message = m
		c.Messages = append(c.Messages, earlier)
		return nil
	}
	r, err := in.router.read(ctx, c.view, m)
	if err != nil {
		return err
	}
	if earlier.Chain != "" && earlier.Chain != r.chain.ID {
		if err := in.router.join(ctx, r, earlier.Chain); err != nil {
			return err
		}
		in.router.decide(r)
	}
	r.keepEarlier(earlier.Decisions)
	return in.handle(ctx, c, r, &c.Messages)
}

// handle obeys a new message if it is a control word, and otherwise routes it.
// It adds the message to list, which is one of c's.
func (in *inbox) handle(ctx context.Context, c *change, r *routing, list *[]record.Message) error {
	obeyed, err := in.controls.obey(ctx, c, r)
	if err == nil && !obeyed {
		in.router.route(ctx, c, r)
	}
	*list = append(*list, r.message)
	return err
}
