package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"postern/adapters"
	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/work"
	"postern/profiles"
)

// maxStatements bounds a profile's unsent replies and statements. More statements are refused.
const maxStatements = 1000

// Post sends something under a profile's name, or says why not. The error wraps
// work.ErrHalted if a HALT is the reason.
func (g *Gateway) Post(ctx context.Context, r work.PostRequest) (chat.ID, error) {
	if r.Kind == work.BotMessage {
		return g.postAsBot(ctx, r)
	}
	return 0, g.say(ctx, r)
}

func (g *Gateway) say(ctx context.Context, s work.PostRequest) error {
	if s.Text = strings.TrimSpace(s.Text); s.Text == "" || len(s.Text) > adapters.MaxReply {
		return errors.New("the text is empty or over 1 MiB")
	}
	return g.once(ctx, s.Key, func(ctx context.Context, c *change, id string) (refusal, _ error) {
		v := g.view()
		p, refusal := v.wakeable(s.Profile)
		if refusal != nil {
			return refusal, nil
		}
		parent, chain, err := g.origin(ctx, s)
		if err != nil || parent.ID != s.Turn {
			return errNoTurn(s.Turn), err
		}
		t := statementTurn(id, s, chain, parent)
		if refusal := g.forbids(v, p, t, chain, parent); refusal != nil {
			return refusal, nil
		}
		if s.Kind != work.Copy {
			lastHour, err := g.lastHour(ctx, p.ID)
			if err != nil {
				return nil, err
			}
			if rule, admitted := chain.Breaker.Admit(p.Limits, lastHour); !admitted {
				return fmt.Errorf("the breaker holds this: %s", plain(v.tripReason(rule, chain, t))), nil
			}
			t.Started = time.Now()
		}
		c.putChain(chain)
		if s.Mail != nil {
			c.post(t, []chat.Post{{As: personaOf(p), Text: s.Text, Mail: s.Mail}})
		} else {
			c.post(t, v.parts(p, s.Text, nil))
		}
		return nil, nil
	})
}

// origin returns the turn that a statement belongs to, if any, and its chain.
func (g *Gateway) origin(ctx context.Context, s work.PostRequest) (record.Turn, record.Chain, error) {
	parent, err := record.OrZero(g.store.Turn(ctx, s.Turn))
	if err != nil || parent.ID == "" {
		// Whoever can reach the socket counts as an operator.
		return parent, newChain(chat.Message{ID: g.madeID(), Author: chat.Author{Kind: chat.Job, Name: "the command line"}}), err
	}
	chain, err := record.OrZero(g.store.Chain(ctx, parent.Chain))
	return parent, chain, err
}

func statementTurn(id string, s work.PostRequest, chain record.Chain, parent record.Turn) record.Turn {
	t := record.Turn{
		ID: id, Chain: chain.ID, Profile: s.Profile, Channel: s.Channel, Mode: record.Unprompted,
		By: chat.Author{Kind: chat.Profile, Profile: s.Profile}, Attempts: 1, Reply: s.Text,
	}
	if s.Kind == work.Copy {
		t.Mode = record.Copy
	}
	if s.Mail != nil {
		t.Channel = parent.Channel // Where a HALT stops it, and a failure is told.
	}
	return t
}

// forbids returns why a statement may not be made, but for the breaker.
func (g *Gateway) forbids(v view, p *profiles.Profile, t record.Turn, chain record.Chain, parent record.Turn) error {
	// In a halted channel a person can still wake a profile, and a job still runs.
	wanted := t.Mode == record.Copy || parent.State.Open() && parent.Channel.ID == t.Channel.ID
	halted := slices.ContainsFunc(g.gate.inForce(), func(h record.Halt) bool {
		return h.Covers(p.ID, t.Channel) && (h.Kind != record.OneChannel || !wanted)
	})
	if halted || chain.Ended() && !parent.State.Open() || parent.State == record.Halted || parent.State == record.Stopped {
		return errHaltedFor(p)
	}
	return g.unfit(v, p, t.Channel)
}

// unfit returns why a profile can say nothing in a channel, halted or not.
func (g *Gateway) unfit(v view, p *profiles.Profile, in chat.Channel) error {
	switch {
	case !v.AllowsChannel(p, in):
		return fmt.Errorf("%s does not work in %s; see DISCORD_ALLOWED_CHANNELS and DISCORD_IGNORED_CHANNELS", p.Name, in.Label())
	case g.queue.size(p.ID, record.Posting) >= maxStatements:
		return fmt.Errorf("%d of %s's messages are waiting to be sent; the log says why", maxStatements, p.Name)
	}
	return nil
}

// Notify puts in the outbox something that Postern itself says or mails. No
// HALT stops it, and it wakes nobody. With a slot it must fit in one message,
// and replaces the last notice with that slot.
func (g *Gateway) Notify(ctx context.Context, p chat.Post, slot string) error {
	_, err := ask(ctx, g, func(ctx context.Context) (struct{}, error) {
		c := &change{}
		p.Key, p.As = newID(), chat.Persona{}
		if slot == "" && p.Mail == nil {
			g.notify(c, p)
			return struct{}{}, g.commit(ctx, c)
		}
		post := record.Post{Post: p, Slot: slot}
		for _, old := range g.outbox.lines[lineOf(post)] {
			if old.Slot == slot && old.State == record.Queued {
				c.putPost(old, record.Settled)
			}
		}
		c.putPost(post, record.Queued)
		return struct{}{}, g.commit(ctx, c)
	})
	return err
}
