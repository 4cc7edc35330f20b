package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/work"
	"postern/profiles"
)

// Submit stores a turn for a trigger, under work.TurnID of its key, or says
// why not. The error wraps work.ErrHalted if a HALT is the reason.
func (g *Gateway) Submit(ctx context.Context, trigger work.Trigger) error {
	trigger.Key = cmp.Or(trigger.Key, newID())
	err := g.core.once(ctx, trigger.Key, func(ctx context.Context, c *change, id string) (refusal, _ error) {
		if trigger.Verbatim {
			return c.replyVerbatim(ctx, id, trigger)
		}
		return g.router.routeTrigger(ctx, c, id, trigger)
	})
	if err == nil && trigger.Attended {
		err = g.scheduler.attend(ctx, work.TurnID(trigger.Key))
	}
	return err
}

// routeTrigger adds to c a trigger's turn, and a message that stands for the trigger.
func (rt *router) routeTrigger(ctx context.Context, c *change, id string, trigger work.Trigger) (refusal, _ error) {
	p, refusal := c.visibleProfile(trigger.Profile)
	if trigger.Attended && !trigger.Actor.IsAgent() { // Hidden keeps a profile out of Discord, not from an operator.
		p = c.Get(trigger.Profile)
	}
	if p == nil {
		return refusal, nil
	}
	r := newRouting(c.view, chat.Message{
		ID: rt.syntheticID(), Channel: trigger.Channel, Author: trigger.By, Text: trigger.Text, Extras: chat.Extras{Payload: trigger.Payload},
	})
	if trigger.Fresh {
		r.message.FreshFor = p.ID
	}
	if trigger.Turn != "" || trigger.Actor.IsAgent() {
		from, refusal, err := rt.originOf(ctx, trigger.Actor, trigger.Turn)
		if refusal != nil || err != nil {
			return refusal, err
		}
		if r.chain = from.chain; r.chain.Updated.IsZero() || trigger.Fresh { // The chain's first act, or the start of its conversation.
			r.chain.Origin = r.message.ID
		}
		if trigger.By.Kind != chat.Job {
			r.message.Author = authorOf(c.profile(cmp.Or(trigger.Actor.Profile, from.turn.Profile)))
		}
	}
	if refusal := rt.decideFor(r, p); refusal != nil {
		return refusal, nil
	}
	t := rt.newTurn(r, p)
	if t.ID = id; trigger.Quiet {
		t.Mode = record.Quiet
	} else if trigger.Command {
		t.Mode = record.Command
	}
	c.putTurn(t, record.Waiting, "")
	c.after(func() { delete(rt.preparing, id) })
	r.chain.Breaker.Observe(trigger.Text)
	c.putUnseen(r)
	return nil, nil
}

// decideFor decides about a message that Discord never saw and that is for one profile. It returns why that is not woken, or nil.
func (rt *router) decideFor(r *routing, p *profiles.Profile) (refusal error) {
	r.synthetic, r.reading.Addressed = true, []string{p.ID}
	rt.decide(r)
	r.message.Decisions = slices.DeleteFunc(r.message.Decisions, func(d chat.Decision) bool { return d.Profile != p.ID })
	if p.Hidden {
		r.message.Decisions = []chat.Decision{{Profile: p.ID, Reason: chat.Addressed, Addressed: true}}
		rt.admitWakes(r)
	}
	if d := r.message.Decisions[0]; !d.Reason.Wakes() {
		return rt.refusalOf(r, d)
	}
	return nil
}

// putUnseen adds a message that nobody saw, and its chain. The message is no part of the channel's history.
func (c *change) putUnseen(r *routing) {
	c.putChain(r.chain)
	r.message.Channel, r.message.Chain = chat.Channel{}, r.chain.ID
	c.Messages = append(c.Messages, r.message)
}

// replyVerbatim adds to c a turn that has ended with a trigger's text as its reply. It is admitted as a post is.
func (c *change) replyVerbatim(ctx context.Context, id string, trigger work.Trigger) (refusal, _ error) {
	t, refusal, err := c.admitPost(ctx, id, work.PostRequest{
		Kind: work.Message, Profile: trigger.Profile, Channel: trigger.Channel, Text: trigger.Text, Actor: trigger.Actor, Turn: trigger.Turn,
	}, false)
	if t == nil {
		return refusal, err
	}
	c.putTurn(*t, record.Replied, "")
	c.after(func() { delete(c.core.preparing, id) })
	return nil, nil
}

// once commits what build adds to c, unless the key has made a turn before.
// build gets the id for that turn, and returns a refusal apart from a failure of
// the store, which would be retried.
func (k *core) once(ctx context.Context, key string, build func(ctx context.Context, c *change, id string) (refusal, err error)) error {
	return k.commitOrRefuse(ctx, func(ctx context.Context, c *change) (error, error) {
		if _, err := k.store.Turn(ctx, work.TurnID(key)); !errors.Is(err, record.ErrNotFound) {
			return nil, err
		}
		return build(ctx, c, work.TurnID(key))
	})
}

// commitOrRefuse commits what build adds to c, and returns the store's failure or else build's refusal.
func (k *core) commitOrRefuse(ctx context.Context, build func(ctx context.Context, c *change) (refusal, err error)) error {
	refusal, err := update(ctx, k, build)
	return cmp.Or(err, refusal)
}

func errNoTurn(id string) error {
	return fmt.Errorf("there is no turn %q; give the value of POSTERN_TURN, or none", id)
}
