package gateway

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/work"
	"postern/profiles"
)

// Submit stores a turn for a trigger, under work.TurnID of its key, or says
// why not. The error wraps work.ErrHalted if a HALT is the reason.
func (g *Gateway) Submit(ctx context.Context, trigger work.Trigger) error {
	return g.once(ctx, trigger.Key, func(ctx context.Context, c *change, id string) (refusal, _ error) {
		v := g.view()
		p, refusal := v.wakeable(trigger.Profile)
		if refusal != nil {
			return refusal, nil
		}
		r := &routing{view: v, made: true, reading: profiles.Reading{Addressed: []string{p.ID}}}
		r.message.Message = chat.Message{ID: g.madeID(), Channel: trigger.Channel, Author: trigger.By, Text: trigger.Text}
		r.message.Payload = trigger.Payload
		r.chain = newChain(r.message.Message)
		if trigger.Turn != "" {
			asker, err := record.OrZero(g.store.Turn(ctx, trigger.Turn))
			if err != nil || asker.ID == "" {
				return errNoTurn(trigger.Turn), err
			}
			r.message.Author = chat.Author{Kind: chat.Profile, Profile: asker.Profile, Name: v.name(asker.Profile)}
			if err := g.join(ctx, r, asker.Chain); err != nil {
				return nil, err
			}
		}
		g.decide(r)
		r.message.Decisions = slices.DeleteFunc(r.message.Decisions, func(d chat.Decision) bool { return d.Profile != p.ID })
		if d := r.message.Decisions[0]; !d.Reason.Wakes() {
			return refusalBy(p, d), nil
		}
		t := g.turnFor(r, p)
		if t.ID = id; trigger.Quiet {
			t.Mode = record.Quiet
		}
		c.putTurn(t, record.Waiting, "")
		r.chain.Members = union(r.chain.Members, []string{p.ID})
		r.chain.Breaker.Observe(trigger.Text)
		c.putChain(r.chain)
		// Nobody saw it in the channel, so it is no part of the channel's history.
		r.message.Channel, r.message.Chain = chat.Channel{}, r.chain.ID
		c.Messages = append(c.Messages, r.message)
		return nil, nil
	})
}

// once commits the turn that build adds to c, unless the key has made one before.
func (g *Gateway) once(ctx context.Context, key string, build func(ctx context.Context, c *change, id string) (refusal, err error)) error {
	refusal, err := ask(ctx, g, func(ctx context.Context) (error, error) {
		id, c := work.TurnID(key), &change{}
		if earlier, err := record.OrZero(g.store.Turn(ctx, id)); err != nil || earlier.ID != "" {
			return nil, err
		}
		if refusal, err := build(ctx, c, id); refusal != nil || err != nil {
			return refusal, err
		}
		return nil, g.commit(ctx, c)
	})
	if err != nil {
		return err
	}
	return refusal
}

// madeID returns an id for a message that Discord never saw. It sorts among real ones.
func (g *Gateway) madeID() chat.ID {
	g.lastMade = max(g.lastMade+1, chat.IDAt(time.Now())+rand.N[chat.ID](1<<20))
	return g.lastMade
}

func (v view) wakeable(id string) (*profiles.Profile, error) {
	if p := v.Get(id); p != nil && !p.Hidden {
		return p, nil
	}
	return nil, fmt.Errorf("the profile %s is off, hidden or gone; `postern status` lists the profiles", id)
}

func errNoTurn(id string) error {
	return fmt.Errorf("there is no turn %q; give the value of POSTERN_TURN, or none", id)
}

func refusalBy(p *profiles.Profile, d chat.Decision) error {
	if d.Reason == chat.Halted || d.Reason == chat.ChainEnded {
		return errHaltedFor(p)
	}
	why := strings.ReplaceAll(string(d.Reason), "_", " ")
	if d.Key != "" {
		why += ", by " + strings.TrimSuffix(d.Key+" in "+d.File, " in ")
	}
	return fmt.Errorf("%s does not take this: %s", p.Name, why)
}

func errHaltedFor(p *profiles.Profile) error {
	return fmt.Errorf("%s is %w here; `postern status` shows the halts in force", p.Name, errHalted)
}

// Stop ends one turn, if it is open, and reports whether it was.
func (g *Gateway) Stop(ctx context.Context, turn, why string) (bool, error) {
	return ask(ctx, g, func(ctx context.Context) (bool, error) {
		c := &change{}
		g.endTurns(c, func(t record.Turn) bool { return t.ID == turn }, record.Stopped, why)
		return len(c.Turns) > 0, g.commit(ctx, c)
	})
}
