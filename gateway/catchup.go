package gateway

import (
	"context"
	"slices"

	"postern/gateway/internal/loop"
	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
	"postern/internal/work"
	"postern/profiles"
)

// A reading is the state of catch-up, as the core knows it. It never changes: the loop stores a new one.
type reading struct {
	live  bool // Connected, and catch-up has had its first look for a missed HALT.
	gaps  map[chat.ID]chat.Gap
	lifts lifts
}

// updateReading replaces the reading. Only the loop may call it.
func (k *core) updateReading(change func(*reading)) {
	next := *k.reading.Load()
	change(&next)
	k.reading.Store(&next)
	k.readingChanged.Notify()
	k.dirty = true
}

func (k *core) live() bool { return k.reading.Load().live }

// liveIn reports whether work may begin in a channel: no HALT of that channel can be among the unread messages.
func (k *core) liveIn(in chat.Channel) bool {
	r := k.reading.Load()
	return r.live && !r.holds(in.ID) && !r.holds(in.Parent)
}

// AwaitLive returns once work may begin in a channel: Postern is connected, and no HALT of
// that channel can be among the unread messages. A turn needs no such call, but a script does.
func (g *Gateway) AwaitLive(ctx context.Context, in chat.Channel) error {
	return g.core.awaitLive(ctx, in)
}

func (k *core) awaitLive(ctx context.Context, in chat.Channel) error {
	for {
		changed := k.readingChanged.Changed()
		if k.liveIn(in) {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// maySend is liveIn for a post. No HALT stops a notice or a removal, so no gap does.
func (k *core) maySend(p chat.Post) bool {
	if p.Notice() || p.Remove {
		return k.live()
	}
	return k.liveIn(p.Channel)
}

// holds reports whether a channel's gap holds up work. After a RESUME that is newer than
// the whole gap it does not, since that RESUME has lifted any HALT of the channel in it.
func (r *reading) holds(channel chat.ID) bool {
	gap, ok := r.gaps[channel]
	return ok && r.lifts.endOf(record.Scope{Kind: record.OneChannel, Channel: channel}, gap.Until) == 0
}

// unreadable returns the gap that holds up work in a channel and cannot be read, if there is one.
func (r *reading) unreadable(in chat.Channel) (chat.Gap, bool) {
	for _, id := range []chat.ID{in.ID, in.Parent} {
		if gap := r.gaps[id]; gap.Trouble != "" && r.holds(id) {
			return gap, true
		}
	}
	return chat.Gap{}, false
}

// SetLive says, in order with Receive, whether Postern hears Discord and has been given
// everything that it missed, apart from what SetGaps names. Only then does a turn or a send start.
func (g *Gateway) SetLive(ctx context.Context, live bool) error {
	return g.core.loop.Enqueue(ctx, loop.Task{Step: func(ctx context.Context) error {
		g.core.updateReading(func(r *reading) { r.live = live })
		if !live {
			return nil
		}
		return g.core.step(g.inbox.resumeEditWaits)(ctx)
	}})
}

// SetGaps says, in order with Receive, which channels have missed messages that are still
// unread. No turn or reply starts in them or their threads. It keeps the map, returns
// once every message received so far is stored, and fails only when ctx ends.
func (g *Gateway) SetGaps(ctx context.Context, gaps map[chat.ID]chat.Gap) error {
	k, stored := g.core, make(chan struct{})
	set := func() {
		k.alertUnreadable(gaps)
		k.updateReading(func(r *reading) { r.gaps = gaps })
		close(stored)
	}
	_ = k.loop.Enqueue(ctx, loop.Task{ // It fails only when ctx ends.
		Step:   k.step(func(_ context.Context, c *change) error { c.after(set); return nil }),
		Failed: func(context.Context, error) error { set(); return nil },
	})
	select {
	case <-stored:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// alertUnreadable tells operators of the gaps that have just become unreadable.
func (k *core) alertUnreadable(gaps map[chat.ID]chat.Gap) {
	before := k.reading.Load().gaps
	for id, gap := range gaps {
		if gap.Trouble != "" && before[id].Trouble == "" && k.onAlert != nil {
			k.onAlert(work.Alert{Kind: work.Unreadable, Text: gap.Warning()})
		}
	}
}

// explainWaits gives a sign to those whose turns wait for an unreadable channel:
// a reaction to each message, and one notice for each channel in which turns have joined the wait.
func (s *scheduler) explainWaits(ctx context.Context) {
	r := s.reading.Load()
	if len(r.gaps) == 0 {
		return
	}
	told := make(map[chat.ID]bool)
	for _, waiting := range s.queue.waiting {
		gap, stuck := r.unreadable(waiting[0].HaltScope())
		for i := len(waiting) - 1; stuck && i >= 0 && !waiting[i].waitExplained; i-- {
			o := waiting[i]
			o.waitExplained = true
			s.reactToWait(ctx, o.Turn)
			if in := o.Source().ID; i == 0 && !told[in] {
				told[in] = true
				s.loop.Run(ctx, loop.Task{Step: s.step(func(_ context.Context, c *change) error {
					c.notifyOf(o.Turn, waitNotice(gap))
					return nil
				})})
			}
		}
	}
}

func waitNotice(gap chat.Gap) string {
	return emojiWaiting + " Work here waits: Postern cannot read what it missed in " + markdown.Escape(gap.Channel.Label()) +
		", which may include a HALT. It keeps trying. To go on without those messages, an operator can type `RESUME` there."
}

// released returns the labels of the channels whose gaps stop holding up work with c's lifts.
func (c *change) released() (labels []string) {
	before := c.core.reading.Load()
	after := reading{gaps: before.gaps, lifts: before.lifts.with(c.Lifts)}
	for id, gap := range before.gaps {
		if gap.Trouble != "" && before.holds(id) && !after.holds(id) {
			labels = append(labels, gap.Channel.Label())
		}
	}
	slices.Sort(labels)
	return labels
}

// Serves reports whether what was missed in a channel is worth reading: a profile
// works there, or might if it loaded, or a halt that is in force was given there.
func (g *Gateway) Serves(in chat.Channel) bool {
	v := g.core.view()
	return slices.ContainsFunc(v.Profiles, func(p *profiles.Profile) bool { return v.AllowsChannel(p, in) }) || len(v.Off()) > 0 ||
		slices.ContainsFunc(g.Halts(), func(h record.Halt) bool { return h.GivenIn.ID == in.ID })
}

// Busy returns the channels in which a HALT would have something to stop, some of them more than once.
func (g *Gateway) Busy(ctx context.Context) ([]chat.Channel, error) {
	k := g.core
	return loop.Call(ctx, k.loop, func(context.Context) (channels []chat.Channel, _ error) {
		for _, o := range k.queue.open {
			channels = append(channels, o.Channel)
		}
		for _, a := range k.leases.conversations() {
			channels = append(channels, a.Channel)
		}
		return channels, nil
	})
}

// Urgency says how soon a message should be passed to Receive.
func (g *Gateway) Urgency(m chat.Message) chat.Urgency {
	if m.Author.Kind != chat.Person {
		return chat.Chatter
	}
	v := g.core.view()
	switch r := v.Read(m, "", v.dir); {
	case r.Order.Verb == profiles.Halt && v.mayControl(m.Author, m.Channel):
		return chat.HaltOrder
	case r.Order.Verb == profiles.Resume && v.isOperator(m.Author):
		return chat.ResumeOrder
	case r.Order.Verb == profiles.Halt:
		return chat.DoubtfulHalt
	case m.Voice != nil && g.inbox.voice.takes(v, m): // It may be a request or a halt.
		return chat.Request
	case r.Order.Verb != "" || len(r.Addressed) > 0 || m.ReplyTo != nil && m.ReplyTo.Author.Kind == chat.Self:
		return chat.Request
	}
	return chat.Chatter
}
