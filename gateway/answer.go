package gateway

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"postern/adapters"
	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
	"postern/internal/secret"
)

const nothing = "its agent returned nothing"

// An answer is how a turn's agent returned.
type answer struct {
	briefing
	channel chat.Channel // Where the reply goes.
	reply   adapters.Reply
	err     error
}

// answer runs a turn's agent, off the loop.
func (g *Gateway) answer(ctx context.Context, b briefing, arrived time.Time) conclusion {
	a := answer{briefing: b, channel: g.openThread(ctx, b.turn)}
	b.history = slices.Insert(b.history, 0, g.backfill.older(ctx, g.log, b)...)
	notes := g.download(ctx, &b)
	turn := b.prompt()

	out := &output{gateway: g, briefing: b, channel: a.channel}
	showing, stopShowing := context.WithCancel(ctx)
	defer stopShowing()
	if b.turn.Mode != record.Quiet {
		g.workers.Go(func() { out.show(showing) })
	}
	began := time.Now()
	if a.err = context.Cause(ctx); a.err == nil {
		g.metrics.dispatched(arrived)
		a.reply, a.err = g.agents.For(b.profile).Answer(ctx, turn, out)
		g.metrics.turnSeconds.Observe(time.Since(began).Seconds())
	}
	a.reply.Notes = append(notes, a.reply.Notes...)
	a.err = cmp.Or(context.Cause(ctx), a.err) // Late output is thrown away.
	if errors.Is(a.err, errShutdown) {
		return nil
	}
	return func(c *change, t record.Turn) { g.conclude(c, t, a) }
}

// openThread returns the channel to answer in: the turn's own, or its parent
// if it is a thread that cannot be made.
func (g *Gateway) openThread(ctx context.Context, t record.Turn) chat.Channel {
	if !t.OpensThread {
		return t.Channel
	}
	if err := g.chat.OpenThread(ctx, t.Channel); err != nil {
		g.log.Warn("cannot open a thread; answering in the channel", "profile", t.Profile, "err", err)
		return t.Channel.ParentChannel()
	}
	return t.Channel
}

// conclude adds to c the reply, or what takes its place.
func (g *Gateway) conclude(c *change, t record.Turn, a answer) {
	t.Channel, t.OpensThread = a.channel, false
	text := strings.TrimSpace(a.reply.Text)
	switch {
	case a.err != nil:
		g.fail(c, a.view, t, a.err)
		return
	case text == "" && len(a.reply.Files) == 0:
		g.fail(c, a.view, t, errors.New(strings.Join(append([]string{nothing}, a.reply.Notes...), "; ")))
		return
	case markdown.Silent(text) && len(a.reply.Files) == 0:
		c.putTurn(t, record.Silent, "")
	case t.Mode == record.Quiet && !a.handsOff(text):
		t.Reply = text
		if len(a.reply.Files) > 0 {
			a.reply.Notes = append(a.reply.Notes, "files go only with a reply that is posted in Discord")
		}
		c.putTurn(t, record.Replied, strings.Join(a.reply.Notes, "; "))
	default:
		if !markdown.Silent(text) {
			t.Reply = text
		}
		c.post(t, a.parts(a.profile, t.Reply, a.reply.Files))
	}
	if len(a.reply.Notes) > 0 {
		g.notifyOf(c, t, "⚠️ "+a.bold(t.Profile)+": "+markdown.Escape(secret.RedactLine(strings.Join(a.reply.Notes, "; "), a.Secrets())))
	}
	c.Conversations = append(c.Conversations, record.Conversation{Profile: t.Profile, Channel: t.Channel.ID, Seen: a.newest()})
	c.after(func() { g.log.Info("turn answered", "profile", t.Profile, "turn", t.ID, "took", time.Since(t.Started)) })
}

// handsOff reports whether a reply would wake another profile.
func (a answer) handsOff(text string) bool {
	reply := chat.Message{Author: chat.Author{Kind: chat.Profile, Profile: a.profile.ID}, Text: text}
	return a.channel.ID != 0 && len(a.Read(reply, "", a.dir).Addressed) > 0
}
