package gateway

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"postern/breaker"
	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/work"
	"postern/profiles"
)

const (
	// burstLife is how long after a relayed agent's post its next ones, up to
	// maxParts in all, belong to the same turn.
	burstLife = 10 * time.Second
	// maxBursts bounds those remembered. One that is forgotten, as by a restart,
	// lets its turn be answered once more without being counted.
	maxBursts = 4096
)

// A burst is posts that count as one turn.
type burst struct {
	chain string
	began time.Time
	parts []string // Their turns.
	told  bool     // People have heard that the breaker refused the post after it.
}

// A clearance is where an act stands with HALT and the breaker.
type clearance struct {
	profile  *profiles.Profile
	cause    record.Turn
	chain    record.Chain
	key      string // Of its burst.
	burst    burst  // Before the act. It has no parts if the act begins it.
	counted  bool   // The act is a turn of its own, and no part of one that was let through.
	finishes string // The chain of the answer that the act changes, if that may still be streaming.
	refusal  error
	rule     breaker.Rule // Set if the refusal is the breaker's.
}

// postAsBot posts for a relayed agent, in the chain that woke it, and returns the
// message once Discord has it. If ctx ends first, what is unsent is dropped. A
// *chat.Refusal is Postern's or Discord's final no.
func (g *Gateway) postAsBot(ctx context.Context, s work.PostRequest) (chat.ID, error) {
	key := newID()
	err := g.once(ctx, key, func(ctx context.Context, c *change, id string) (refusal, _ error) {
		cleared, err := g.clear(ctx, work.Act{Profile: s.Profile, Channel: s.Channel, About: s.ReplyTo})
		switch {
		case err != nil:
		case cleared.rule != "":
			err = g.tellRefused(ctx, s.Channel, cleared)
		case cleared.refusal == nil:
			g.speak(c, id, s, cleared)
		}
		return cleared.refusal, err
	})
	if err == nil {
		_, err = g.Await(ctx, work.TurnID(key))
	}
	if ctx.Err() != nil {
		_, _ = g.Stop(context.WithoutCancel(ctx), work.TurnID(key), "its bot stopped waiting") // At worst it is posted.
	}
	if err != nil {
		return 0, err
	}
	t, err := record.OrZero(g.store.Turn(ctx, work.TurnID(key)))
	if err == nil && t.State != record.Replied {
		err = &chat.Refusal{Reason: fmt.Sprintf("the post is %s: %s", t.State, t.Detail)}
	}
	return t.Posted, err
}

func (g *Gateway) speak(c *change, id string, s work.PostRequest, cleared clearance) {
	t := statementTurn(id, work.PostRequest{Profile: s.Profile, Channel: s.Channel, Text: s.Text}, cleared.chain, cleared.cause)
	b := cleared.burst
	switch {
	case cleared.counted:
		t.Started = time.Now()
	case len(b.parts) == 0:
		t.Askers = cleared.cause.Askers // The first post is the answer that a hand-off waits for.
	}
	if len(b.parts) == 0 {
		b = burst{chain: t.Chain, began: time.Now()}
	}
	b.parts = append(b.parts, id)
	s.Verbatim.As = personaOf(cleared.profile)
	c.putChain(cleared.chain)
	c.post(t, []chat.Post{s.Verbatim})
	c.after(func() {
		g.bursts.Add(cleared.key, b)
		g.bursts.Add(latestKey(s.Profile, cmp.Or(cleared.cause.Chain, s.Channel.ID.String())), b)
	})
}

// latestKey finds a profile's latest burst in a chain or, of those with no cause, in a channel.
func latestKey(profile, in string) string { return profile + " in " + in }

// streaming returns a post's chain if it belongs to an answer that no later one
// has followed, and that has taken no longer than a turn may.
func (g *Gateway) streaming(ctx context.Context, p *profiles.Profile, post chat.ID) (chain string, _ error) {
	m, err := record.OrZero(g.store.Message(ctx, post))
	if err != nil {
		return "", err
	}
	for _, in := range []string{m.Chain, m.Channel.ID.String()} {
		latest, _ := g.bursts.Get(latestKey(p.ID, in))
		if time.Since(latest.began) > p.Timeout {
			continue
		}
		for _, part := range latest.parts {
			if t, err := record.OrZero(g.store.Turn(ctx, part)); err != nil || t.Posted == post {
				return t.Chain, err
			}
		}
	}
	return "", nil
}

// tellRefused posts one notice for a run of posts that the breaker refuses. A
// held chain has had its own.
func (g *Gateway) tellRefused(ctx context.Context, in chat.Channel, k clearance) error {
	if last, _ := g.bursts.Peek(k.key); last.told || k.chain.State == record.ChainHeld {
		return nil
	}
	v, c := g.view(), &change{}
	text := "Refusing posts by " + v.bold(k.profile.ID) + ": " + v.tripReason(k.rule, k.chain, record.Turn{Profile: k.profile.ID})
	g.notify(c, chat.Post{Channel: in, Text: "⏸️ " + text + "\nA person's message to it starts afresh."})
	g.alert(c, work.Tripped, plain(text))
	c.after(func() {
		g.bursts.Add(k.key, burst{told: true})
		g.metrics.trips.WithLabelValues(string(k.rule)).Inc()
	})
	return g.commit(ctx, c)
}

// Do runs something else that a relayed agent does in Discord, inside the gate,
// if the agent could also post there or is finishing an answer. It spends no budget.
func (g *Gateway) Do(ctx context.Context, a work.Act, fn func(context.Context) error) error {
	ctx, leave := g.gate.enter(ctx, a.Profile, a.Channel)
	defer leave(nil)
	cleared, err := ask(ctx, g, func(ctx context.Context) (clearance, error) { return g.clear(ctx, a) })
	if err = cmp.Or(err, cleared.refusal); err == nil {
		err = fn(ctx)
	}
	if err != nil && context.Cause(ctx) == errHalted { //nolint:errorlint // The gate gives this very value.
		return &chat.Refusal{Reason: errHaltedFor(&profiles.Profile{Name: g.view().name(a.Profile)}).Error()}
	}
	return err
}

// Amend records a relayed agent's edit of its own message, which wakes the
// profiles that it newly addresses.
func (g *Gateway) Amend(ctx context.Context, m chat.Message) error {
	m.Edited = true
	_, err := ask(ctx, g, func(ctx context.Context) (none struct{}, _ error) {
		v := g.view()
		stored, err := record.OrZero(g.store.Message(ctx, m.ID))
		if err != nil {
			return none, err
		}
		addressed := v.Read(m, "", v.dir).Addressed
		if slices.ContainsFunc(stored.Decisions, func(d chat.Decision) bool { return !d.Addressed && slices.Contains(addressed, d.Profile) }) {
			return none, g.receiveEdit(ctx, v, m)
		}
		stored.Message = m // The breaker is not shown each stage of a growing text.
		return none, g.commit(ctx, &change{Change: record.Change{Messages: []record.Message{stored}}})
	})
	return err
}

// clear works out an act's clearance, and changes nothing.
func (g *Gateway) clear(ctx context.Context, a work.Act) (k clearance, err error) {
	v := g.view()
	if k.profile, k.refusal = v.wakeable(a.Profile); k.refusal == nil {
		if err = g.place(ctx, a, &k); err == nil {
			k.refusal = g.bar(v, a, k)
		}
	}
	if err == nil && k.refusal == nil && k.counted && k.finishes == "" {
		var lastHour int
		lastHour, err = g.lastHour(ctx, a.Profile)
		if k.rule = k.chain.Rule; k.chain.State != record.ChainHeld {
			k.rule, _ = k.chain.Breaker.Admit(k.profile.Limits, lastHour)
		}
		if k.rule != "" {
			k.refusal = fmt.Errorf("the breaker holds this: %s", plain(v.tripReason(k.rule, k.chain, record.Turn{Profile: a.Profile})))
		}
	}
	if k.refusal != nil {
		k.refusal = &chat.Refusal{Reason: k.refusal.Error()}
	}
	return k, err
}

// place finds an act's cause, burst and chain.
func (g *Gateway) place(ctx context.Context, a work.Act, k *clearance) (err error) {
	if k.cause, err = g.causeOf(ctx, a); err != nil {
		return err
	}
	if k.chain, err = record.OrZero(g.store.Chain(ctx, k.cause.Chain)); err != nil {
		return err
	}
	if g.resumed(k.chain) {
		k.cause, k.chain = record.Turn{}, record.Chain{}
	}
	k.key = cmp.Or(k.cause.ID, a.Profile+"/"+a.Channel.ID.String())
	last, known := g.bursts.Get(k.key)
	if len(last.parts) < maxParts && time.Since(last.began) < burstLife {
		k.burst = last
		k.chain, err = record.OrZero(g.store.Chain(ctx, last.chain))
	} else {
		k.counted = known || k.cause.ID == ""
	}
	if k.chain.ID == "" || g.resumed(k.chain) {
		k.chain = newChain(chat.Message{ID: g.madeID(), Author: chat.Author{Kind: chat.Profile, Profile: a.Profile, Name: k.profile.Name}})
		k.chain.Members, k.burst, k.counted = []string{a.Profile}, burst{}, true
	}
	if err == nil && k.counted && a.Amends {
		k.finishes, err = g.streaming(ctx, k.profile, a.About)
	}
	return err
}

// bar returns why an act may not be done, but for the breaker.
func (g *Gateway) bar(v view, a work.Act, k clearance) error {
	// In a halted channel a person can still wake a profile, for one turn.
	invited := (k.cause.Direct() || k.cause.By.Kind == chat.Job) && k.cause.Channel.ID == a.Channel.ID && (!k.counted || k.finishes == k.cause.Chain)
	halted := slices.ContainsFunc(g.gate.inForce(), func(h record.Halt) bool {
		return h.Covers(a.Profile, a.Channel) && (h.Kind != record.OneChannel || !invited || k.cause.Message < h.At)
	})
	switch {
	case halted, k.chain.State == record.ChainHalted:
		return errHaltedFor(k.profile)
	case k.chain.Ended():
		return fmt.Errorf("the chain that woke %s was stopped; a new message starts afresh", k.profile.Name)
	}
	return g.unfit(v, k.profile, a.Channel)
}
