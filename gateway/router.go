package gateway

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"postern/gateway/internal/admit"
	"postern/internal/chat"
	"postern/internal/record"
	"postern/profiles"
)

// linkLife is how long an outside bot's posts join the chain that last spoke to it.
const linkLife = time.Hour

// The router decides whom a message wakes, and in which chain.
type router struct {
	*core
	scheduler *scheduler
	referee   *referee
	edits     *editWaiter
	deleted   *lru.Cache[chat.ID, fingerprint] // The latest requests that were deleted, whose reposts may yet come.
}

func newRouter(k *core, s *scheduler, r *referee) *router {
	deleted, _ := lru.New[chat.ID, fingerprint](maxOriginals) // Fails only for a size below 1.
	return &router{core: k, scheduler: s, referee: r, edits: newEditWaiter(k), deleted: deleted}
}

// read works out what a message from Discord means for each profile.
func (rt *router) read(ctx context.Context, v view, m chat.Message) (r *routing, err error) {
	var repliedTo record.Message
	if m.ReplyTo != nil {
		if repliedTo, err = record.OrZero(rt.store.Message(ctx, m.ReplyTo.ID)); err != nil {
			return nil, err
		}
	}
	if repliedTo.Author.Kind == chat.Profile || repliedTo.Spoken() {
		// Discord knows only a webhook and one part of a reply, and has no text for a voice note.
		m.ReplyTo = &chat.Quote{ID: repliedTo.ID, Author: repliedTo.Author, Text: repliedTo.Text}
	}
	r = newRouting(v, m)
	r.reading = v.Read(m, repliedTo.Author.Profile, v.dir)
	if err := rt.readAnswer(ctx, r, repliedTo); err != nil {
		return nil, err
	}
	if err := rt.readFollowUp(ctx, r); err != nil {
		return nil, err
	}
	r.reading.Bot = r.reading.Bot || len(r.follows) == 0 && v.Unclaimed(m, r.reading, v.dir)
	switch {
	case r.question.Asker != "":
	case m.Author.Kind == chat.Bot:
		if err = rt.joinAsBot(ctx, r, repliedTo.Chain); err == nil {
			err = rt.readRepost(ctx, r)
		}
	case m.Channel.Parent != 0:
		r.lastSpeaker, err = rt.store.LastSpeaker(ctx, m.Channel.ID)
	}
	rt.decide(r)
	return r, err
}

// join moves a message into a stored chain, unless that has been pruned.
func (rt *router) join(ctx context.Context, r *routing, id string) error {
	chain, err := rt.store.Chain(ctx, id)
	if errors.Is(err, record.ErrNotFound) {
		return nil
	}
	r.chain, r.message.Chain = chain, id
	return err
}

// joinAsBot puts an outside bot's post in the chain that it replies to, else in
// the chain that last spoke to the bot here or, for a thread, in its channel.
func (rt *router) joinAsBot(ctx context.Context, r *routing, chain string) error {
	m := r.message.Message
	for _, channel := range []chat.ID{m.Channel.ID, m.Channel.Parent} {
		if chain != "" || channel == 0 {
			break
		}
		links, err := rt.recentLinks(ctx, channel, linkLife)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(links, func(l record.Link) bool { return l.Bot == m.Author.ID }); i >= 0 {
			chain = links[i].Chain
		}
	}
	if chain == "" {
		return nil
	}
	err := rt.join(ctx, r, chain)
	if rt.resumed(r.chain) {
		r.chain, r.message.Chain = newChain(m), "" // After RESUME the bot starts afresh.
	}
	return err
}

// decide applies each profile's own rules to the message, and then the admission.
func (rt *router) decide(r *routing) {
	m := r.message.Message
	m.Channel = r.channel()
	r.message.Decisions = r.Decide(profiles.Situation{
		Message: m, Reading: r.reading, Starter: r.chain.Starter, HandBack: r.handOff.back, LastSpeaker: r.lastSpeaker,
		Follows: r.followedProfiles(),
	}, r.dir)
	rt.admitWakes(r)
	r.markNotHeardBack()
	r.markRepost()
}

// admitWakes replaces each decision that the admission refuses.
func (rt *router) admitWakes(r *routing) {
	halted := len(rt.gate.inForce()) > 0
	for i, d := range r.message.Decisions {
		if !halted && !d.Reason.Wakes() {
			continue // Only a halt would change the reason.
		}
		if verdict := rt.admit(r.view, rt.wakeRequest(r, d)); !verdict.Admitted() && verdict.Refusal != d.Reason {
			r.message.Decisions[i] = chat.Decision{Profile: d.Profile, Reason: verdict.Refusal, Addressed: d.Addressed}
		}
	}
}

func (rt *router) wakeRequest(r *routing, d chat.Decision) admit.Request {
	cause := record.Turn{By: r.message.Author, Message: r.message.ID}
	if r.message.Edited || r.synthetic {
		cause.Message = admit.Now
	}
	late := rt.late(r) && d.Profile != r.question.From // A question takes its answer for as long as it is open.
	return admit.Request{
		Kind: admit.Wake, Profile: r.Get(d.Profile), Channel: r.channelFor(d.Profile), Chain: r.chain, Cause: cause, Decision: d, Late: late,
		Awaited: r.awaited || r.handOff.answers(d.Profile), Lifted: rt.reading.Load().lifts.since(cause.Message),
	}
}

// late reports whether catch-up brought a message too late to answer.
func (rt *router) late(r *routing) bool {
	return (r.message.Missed || !rt.live()) && !r.synthetic && r.message.Author.Kind != chat.Profile && r.tooOld(r.message.ID)
}

// route adds to c all that the decisions call for, but not the message itself.
func (rt *router) route(ctx context.Context, c *change, r *routing) {
	m := &r.message
	var woken []*profiles.Profile
	var reacted []string
	for _, d := range m.Decisions {
		switch emoji := r.refusalEmoji(d); {
		case slices.Contains(r.settled, d.Profile):
		case d.Reason.Wakes():
			woken = append(woken, r.Get(d.Profile))
		case emoji != "" && !slices.Contains(reacted, emoji):
			reacted = append(reacted, emoji)
			c.react(m.Channel, m.ID, emoji)
		}
	}
	if text := r.unansweredNotice(); text != "" && len(r.settled) == 0 && !rt.late(r) {
		c.notify(chat.Post{Channel: m.Channel, ReplyTo: m.ID, Text: text})
	}
	rt.explainVoice(c, m.Message, woken)
	links := r.links(len(woken) > 0)
	if len(woken)+len(links) == 0 && m.Author.Kind != chat.Profile {
		return
	}
	m.Chain, c.Links = r.chain.ID, append(c.Links, links...)
	r.chain.Breaker.Observe(r.Readable(m.Message, r.dir))
	var wait record.EditWait
	if rt.isBot(r.view, m.Author) {
		wait = rt.edits.waitOf(c, *m)
	}
	for _, p := range woken {
		t := rt.newTurn(r, p)
		t.EditWait, t.Gathers = wait, rt.gatheringOf(r, p)
		if p.ID == r.question.From {
			t.Askers = r.question.Askers
			c.putRequest(r.question, record.RequestAnswered)
		}
		if rt.scheduler.agents.takesCommands(p) && p.ID != r.question.From && !r.synthetic && r.commandIn(m.Message).Name != "" {
			t.Mode = record.Command
		}
		rt.scheduler.queueTurn(ctx, c, t, &r.chain)
		rt.scheduler.noteMidTurn(c, t, m.Channel)
	}
	c.putChain(r.chain)
	rt.referee.callIfDue(ctx, c, r, woken)
}

// isBot reports whether an author is an outside bot or a connected one.
func (rt *router) isBot(v view, a chat.Author) bool {
	return a.Kind == chat.Bot || a.Kind == chat.Profile && rt.scheduler.bots.serves(v.profile(a.Profile))
}

// newTurn returns the turn that the message gives a profile. The profile joins the chain, and so does a guest who wrote the message.
func (rt *router) newTurn(r *routing, p *profiles.Profile) record.Turn {
	if !slices.Contains(r.chain.Members, p.ID) {
		r.chain.Members = append(r.chain.Members, p.ID)
	}
	m := r.message
	if by := m.Author; by.Kind == chat.Person && !by.Is(r.chain.Starter) && !r.isOperator(by) {
		r.chain.Guests = r.chain.Guests.With(by)
	}
	t := record.Turn{
		ID: newID(), Chain: r.chain.ID, Profile: p.ID, Channel: r.channelFor(p.ID),
		Message: m.ID, By: m.Author, Askers: r.handOff.askersOf(p.ID, r.reading),
	}
	switch first, follows := r.followedTurn(p.ID); {
	case rt.scheduler.workers.serves(p):
		t.Activity = &record.Activity{Adapter: p.Adapter, From: t.Channel}
	case rt.scheduler.bots.serves(p): // A bot picks the place of its answer.
	case follows:
		t.OpensThread = first.OpensThread
	case m.Channel.Parent != 0, m.Channel.Guild == 0, r.synthetic, p.ID == r.question.From:
	case p.AutoThread && t.ByPerson(), r.handOff.delegated.InThread:
		t.OpensThread = true
		t.Channel = rt.threadOn(m.ID, m.Channel, cmp.Or(strings.TrimSpace(r.Readable(m.Message, r.dir)), p.Name))
	}
	return t
}
