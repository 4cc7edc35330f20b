package gateway

import (
	"context"
	"slices"
	"time"

	"postern/internal/chat"
	"postern/internal/record"
)

// linkLife is how long an outside bot's posts join the chain that last spoke to it.
const linkLife = time.Hour

// newChain returns the chain that a message starts. It is named after the
// message, so an edit or a second delivery finds the same one.
func newChain(m chat.Message) record.Chain {
	return record.Chain{ID: m.ID.String(), Origin: m.ID, Starter: m.Author, State: record.ChainOpen}
}

// join moves a message into a stored chain, if that has not been pruned.
func (g *Gateway) join(ctx context.Context, r *routing, id string) error {
	chain, err := record.OrZero(g.store.Chain(ctx, id))
	if chain.ID != "" {
		r.chain, r.message.Chain = chain, chain.ID
	}
	return err
}

// joinAsBot puts an outside bot's post in the chain that it replies to, else
// in the one that last spoke to the bot here or, for a thread, in its channel.
func (g *Gateway) joinAsBot(ctx context.Context, r *routing, id string) error {
	m := r.message.Message
	for _, channel := range []chat.ID{m.Channel.ID, m.Channel.Parent} {
		if id != "" || channel == 0 {
			break
		}
		links, err := g.store.Links(ctx, channel, time.Now().Add(-linkLife))
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(links, func(l record.Link) bool { return l.Bot == m.Author.ID }); i >= 0 {
			id = links[i].Chain
		}
	}
	if id == "" {
		return nil
	}
	err := g.join(ctx, r, id)
	if g.resumed(r.chain) {
		r.chain, r.message.Chain = newChain(m), "" // After RESUME the bot starts afresh.
	}
	return err
}

// resumed reports whether the halt that ended a chain has been lifted.
func (g *Gateway) resumed(chain record.Chain) bool {
	return chain.State == record.ChainHalted && !slices.ContainsFunc(g.gate.stored(), func(h record.Halt) bool { return h.Scope == chain.HaltedBy })
}

// addressedBots returns the users that the message mentions and that may be
// outside bots. Discord says which they are only in what it delivers.
func (r *routing) addressedBots() []chat.ID {
	switch r.message.Author.Kind {
	case chat.Profile:
		return r.reading.Users
	case chat.Person:
		var bots []chat.ID
		for _, a := range r.message.Mentions {
			if a.Kind == chat.Bot && slices.Contains(r.reading.Users, a.ID) {
				bots = append(bots, a.ID)
			}
		}
		return bots
	}
	return nil
}

// links ties to the message's chain the outside bots that it addresses or
// answers, and the one that starts the chain with it.
func (r *routing) links(wakes bool) []record.Link {
	bots := slices.Clone(r.addressedBots())
	if by := r.handOff.from.By; by.Kind == chat.Bot {
		bots = append(bots, by.ID)
	}
	if by := r.message.Author; by.Kind == chat.Bot && wakes && r.chain.Origin == r.message.ID {
		bots = append(bots, by.ID)
	}
	var links []record.Link
	for _, bot := range bots {
		links = append(links, record.Link{Channel: r.message.Channel.ID, Bot: bot, Chain: r.chain.ID, At: time.Now()})
	}
	return links
}

// endChains ends chains for good, and with them their turns, wherever those are,
// but for sheltered ones. A halt is the scope that ends them; the zero Scope is a plain stop.
func (g *Gateway) endChains(ctx context.Context, c *change, ids map[string]bool, halt record.Scope, why string) error {
	chainState, turnState := record.ChainHalted, record.Halted
	if halt == (record.Scope{}) {
		chainState, turnState = record.ChainStopped, record.Stopped
	}
	for id := range ids {
		chain, err := record.OrZero(g.store.Chain(ctx, id))
		if err != nil {
			return err
		}
		chain.State, chain.HaltedBy = chainState, halt
		c.putChain(chain)
	}
	g.endTurns(c, func(t record.Turn) bool { return ids[t.Chain] && !t.Detached() }, turnState, why)
	return nil
}

// endTurns gives the open turns that match an outcome, unless c already does,
// and drops their unsent replies. Applying c cancels those that are running.
func (g *Gateway) endTurns(c *change, match func(record.Turn) bool, outcome record.TurnState, why string) {
	done := make(map[string]bool, len(c.Turns))
	for _, t := range c.Turns {
		done[t.ID] = true
	}
	for _, t := range g.queue.where(func(t record.Turn) bool { return !done[t.ID] && match(t) }) {
		g.abandon(c, t, outcome, why)
	}
}

// abandon gives an open turn an outcome and drops what is unsent of its reply.
func (g *Gateway) abandon(c *change, t record.Turn, outcome record.TurnState, why string) {
	c.putTurn(t, outcome, why)
	if t.Attempts == 0 {
		return // It has said nothing, and a HALT may end thousands like it.
	}
	for l, posts := range g.outbox.lines {
		for _, p := range posts {
			switch {
			case p.Turn != t.ID || p.Remove:
			case p.Draft && p.State == record.Sending:
				// It stays until it is known whether there is a message to withdraw.
				c.after(func() { g.outbox.callOff(l) })
			default:
				c.putPost(p, record.Settled)
			}
		}
	}
}
