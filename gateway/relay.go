package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/work"
	"postern/profiles"
)

// strayLife is how long after it was woken an agent's posts in other channels join that chain.
const strayLife = time.Minute

var errNotQuiet = errors.New("it is a connected bot, which posts its own answers and so cannot take a job; give the job to another profile")

// RegisterRelay has r take the turns of an adapter's profiles. It must be called before Run.
func (g *Gateway) RegisterRelay(adapter string, r work.Relay) { g.relays[adapter] = r }

// startRelay has t's messages handed over, once c is stored. With that it
// stores what lets the agent's posts find t, since they may come at once.
func (g *Gateway) startRelay(ctx context.Context, c *change, p *profiles.Profile, t record.Turn, arrived time.Time) error {
	var messages []record.Message
	for _, id := range append([]chat.ID{t.Message}, t.Merged...) {
		m, err := record.OrZero(g.store.Message(ctx, id))
		if err != nil {
			return err
		}
		messages = append(messages, m)
	}
	last := messages[len(messages)-1].ID
	c.Conversations = append(c.Conversations, record.Conversation{Profile: p.ID, Channel: t.Channel.ID, Seen: last})
	c.after(func() { g.relayed[p.ID] = last })
	g.launch(ctx, c, t, func(ctx context.Context) conclusion {
		g.metrics.dispatched(arrived)
		err := g.forward(ctx, p, t, messages)
		switch {
		case err == nil:
			return func(c *change, t record.Turn) {
				c.putTurn(t, record.Forwarded, "")
				// The link lets a person stop the chain while the agent thinks.
				c.Links = append(c.Links, record.Link{Channel: t.Channel.ID, Bot: p.VirtualUser(), Chain: t.Chain, At: time.Now()})
			}
		case errors.Is(err, errShutdown):
			return nil
		}
		return func(c *change, t record.Turn) { g.fail(c, g.view(), t, err) }
	})
	return nil
}

func (g *Gateway) forward(ctx context.Context, p *profiles.Profile, t record.Turn, messages []record.Message) error {
	if t.Mode == record.Quiet {
		return errNotQuiet
	}
	late := fmt.Errorf("its bot was away for %s; start it with `postern wrap`, or raise AGENT_TIMEOUT", p.Timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, p.Timeout, late)
	defer cancel()
	for _, m := range messages {
		if err := g.relays[p.Adapter].Forward(ctx, p, t.Channel, m); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
	}
	return nil
}

// causeOf returns the turn that an act follows from, or none: that of the
// message it is about, else the last in its channel or the parent, else a very
// recent one anywhere.
func (g *Gateway) causeOf(ctx context.Context, a work.Act) (record.Turn, error) {
	candidates := []chat.ID{a.About}
	for _, channel := range []chat.ID{a.Channel.ID, a.Channel.Parent} {
		conversation, err := g.store.Conversation(ctx, a.Profile, channel)
		if err != nil {
			return record.Turn{}, err
		}
		candidates = append(candidates, conversation.Seen)
	}
	for _, message := range candidates {
		if t, err := g.turnWoken(ctx, a.Profile, message, linkLife); t.ID != "" || err != nil {
			return t, err
		}
	}
	return g.turnWoken(ctx, a.Profile, g.relayed[a.Profile], strayLife)
}

// turnWoken returns the turn that a message lately made a profile begin, or none.
func (g *Gateway) turnWoken(ctx context.Context, profile string, message chat.ID, within time.Duration) (t record.Turn, _ error) {
	if message == 0 {
		return t, nil
	}
	turns, err := g.store.TurnsOf(ctx, message)
	if i := slices.IndexFunc(turns, func(t record.Turn) bool { return t.Profile == profile }); i >= 0 {
		if t = turns[i]; t.State == record.Merged {
			t, err = record.OrZero(g.store.Turn(ctx, t.MergedInto))
		}
	}
	if t.Attempts == 0 || !t.State.Open() && time.Since(t.Updated) > within {
		return record.Turn{}, err
	}
	return t, err
}
