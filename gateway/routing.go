package gateway

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"postern/internal/chat"
	"postern/internal/record"
	"postern/profiles"
)

// A routing is one message on its way to the profiles.
type routing struct {
	view
	message     record.Message
	reading     profiles.Reading
	chain       record.Chain // The one that it joins or would start.
	lastSpeaker string
	made        bool     // Discord never saw the message: it stands for a trigger.
	handOff     handOff  // Set for a profile's reply.
	decided     []string // Profiles that an earlier version of the message has settled.
}

// read works out what a message from Discord means for each profile.
func (g *Gateway) read(ctx context.Context, v view, m chat.Message) (r *routing, err error) {
	var repliedTo record.Message
	if m.ReplyTo != nil {
		if repliedTo, err = record.OrZero(g.store.Message(ctx, m.ReplyTo.ID)); err != nil {
			return nil, err
		}
	}
	if repliedTo.Author.Kind == chat.Profile {
		// Discord knows only a webhook, and one part of the reply.
		m.ReplyTo = &chat.Quote{ID: repliedTo.ID, Author: repliedTo.Author, Text: repliedTo.Text}
	}
	r = &routing{view: v, message: record.Message{Message: m}, chain: newChain(m)}
	r.reading = v.Read(m, repliedTo.Author.Profile, v.dir)
	r.reading.Bot = r.reading.Bot || v.Unclaimed(m, r.reading, v.dir)
	switch {
	case m.Author.Kind == chat.Bot:
		err = g.joinAsBot(ctx, r, repliedTo.Chain)
	case m.Channel.Parent != 0:
		r.lastSpeaker, err = g.store.LastSpeaker(ctx, m.Channel.ID)
	}
	g.decide(r)
	return r, err
}

// venue returns where the message wakes profiles: the result of an activity
// returns to where that was asked for.
func (r *routing) venue() chat.Channel {
	if a := r.handOff.from.Activity; a != nil {
		return a.From
	}
	return r.message.Channel
}

// decide applies the profiles' policies, and then the reasons that only the
// gateway knows.
func (g *Gateway) decide(r *routing) {
	m := r.message.Message
	m.Channel = r.venue()
	in := profiles.Situation{
		Message: m, Reading: r.reading, Starter: r.chain.Starter,
		HandBack: r.handOff.back, LastSpeaker: r.lastSpeaker,
	}
	for _, h := range g.gate.stored() {
		switch {
		case h.Kind == record.OneProfile:
			in.HaltedProfiles = append(in.HaltedProfiles, h.Profile)
		case !h.Covers("", m.Channel):
		case h.Kind == record.Everything, m.ID < h.At && !m.Edited && !r.made: // The HALT overtook it.
			in.HaltedAll = true
		default:
			in.HaltedHere = true
		}
	}
	r.message.Decisions = g.decideFor(r.view, in)
	for i, d := range r.message.Decisions {
		if d.Reason.Wakes() {
			if reason := g.objection(r, d.Profile); reason != "" {
				r.message.Decisions[i] = chat.Decision{Profile: d.Profile, Reason: reason, Addressed: d.Addressed}
			}
		}
	}
}

func (g *Gateway) objection(r *routing, profile string) chat.Reason {
	switch {
	case r.chain.Ended():
		return chat.ChainEnded
	case g.missedTooLong(r):
		return chat.TooOld
	case g.queue.full(profile, r.message.Author.Kind == chat.Person):
		return chat.QueueFull
	}
	return ""
}

// missedTooLong reports whether catch-up brought a message too late to answer.
func (g *Gateway) missedTooLong(r *routing) bool {
	return !g.live.Load() && !r.made && r.message.Author.Kind != chat.Profile && r.tooOld(r.message.ID)
}

// matters reports whether routing the message does more than store it.
func (r *routing) matters() bool {
	return r.reading.Bot || len(r.reading.Off)+len(r.addressedBots()) > 0 || slices.ContainsFunc(r.message.Decisions, concerns)
}

// route adds to c all that the decisions call for, but not the message itself.
func (g *Gateway) route(ctx context.Context, c *change, r *routing) {
	var woken []*profiles.Profile
	var marks []string
	for _, d := range r.message.Decisions {
		switch p := r.Get(d.Profile); {
		case slices.Contains(r.decided, d.Profile):
		case d.Reason.Wakes():
			woken = append(woken, p)
		case r.deservesMark(p, d) && !slices.Contains(marks, refusalMarks[d.Reason]):
			marks = append(marks, refusalMarks[d.Reason])
			g.mark(c, r.message.Channel, r.message.ID, refusalMarks[d.Reason])
		}
	}
	for _, p := range woken {
		c.putTurn(g.turnFor(r, p), record.Waiting, "")
		if !slices.Contains(r.chain.Members, p.ID) {
			r.chain.Members = append(r.chain.Members, p.ID)
		}
	}
	links := r.links(len(woken) > 0)
	c.Links = append(c.Links, links...)
	if len(woken)+len(links) > 0 || r.message.Author.Kind == chat.Profile {
		r.message.Chain = r.chain.ID
		r.chain.Breaker.Observe(r.Readable(r.message.Message, r.dir))
		c.putChain(r.chain)
		g.callReferee(ctx, c, r, woken)
	}
	if text := r.unanswered(); text != "" && len(r.decided) == 0 && !g.missedTooLong(r) {
		g.notify(c, chat.Post{Channel: r.message.Channel, ReplyTo: r.message.ID, Text: text})
	}
}

// unanswered returns the notice for a mention that no profile is there to answer, or "".
func (r *routing) unanswered() string {
	switch by, in := r.message.Author, r.message.Channel; {
	case len(r.reading.Off) > 0 && (by.Kind == chat.Profile || r.heeds(by, in)):
		return r.offNotice(r.reading.Off)
	case r.reading.Bot && len(r.reading.Addressed) == 0 && r.heeds(by, in):
		return r.roster(in)
	}
	return ""
}

// deservesMark reports whether an allowed author addressed p in vain.
func (r *routing) deservesMark(p *profiles.Profile, d chat.Decision) bool {
	by := r.message.Author
	return d.Addressed && refusalMarks[d.Reason] != "" && (d.Reason != chat.Halted || by.Kind == chat.Profile || r.Allows(p, by, r.dir))
}

func (g *Gateway) turnFor(r *routing, p *profiles.Profile) record.Turn {
	m := r.message
	t := record.Turn{
		ID: newID(), Chain: r.chain.ID, Profile: p.ID, Channel: r.venue(),
		Message: m.ID, By: m.Author, Askers: r.handOff.askersOf(p.ID, r.reading),
	}
	switch {
	case g.staff[p.Adapter] != nil:
		t.Activity = &record.Activity{Adapter: p.Adapter, From: t.Channel}
	case g.relays[p.Adapter] != nil: // Its agent picks the place of its answer.
	case p.AutoThread && t.Direct() && !r.made && m.Channel.Parent == 0 && m.Channel.Guild != 0:
		t.OpensThread = true
		t.Channel = threadOn(m.ID, m.Channel, cmp.Or(strings.TrimSpace(r.Readable(m.Message, r.dir)), p.Name))
	}
	return t
}
