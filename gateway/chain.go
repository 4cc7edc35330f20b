package gateway

import (
	"context"
	"errors"
	"slices"
	"time"

	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/work"
)

// newChain returns the chain that a message starts. It is named after the
// message, so an edit or a second delivery finds the same chain.
func newChain(m chat.Message) record.Chain {
	return record.Chain{ID: m.ID.String(), Origin: m.ID, Starter: m.Author, State: record.ChainOpen}
}

// chainFor returns an open chain with an actor's rights, for work whose chain is not at hand or not yet stored.
func chainFor(a chat.Actor) record.Chain {
	return record.Chain{ID: a.Chain, Starter: a.Starter, Guests: a.Guests, State: record.ChainOpen}
}

func chainsOf(turns []record.Turn) map[string]bool {
	chains := make(map[string]bool)
	for _, t := range turns {
		chains[t.Chain] = true
	}
	return chains
}

// recentLinks returns a channel's links of the past while. A link that a wrong
// clock has dated far ahead is not recent, or it would hold its bot until then.
func (k *core) recentLinks(ctx context.Context, channel chat.ID, within time.Duration) ([]record.Link, error) {
	links, err := k.store.Links(ctx, channel, time.Now().Add(-within))
	return slices.DeleteFunc(links, func(l record.Link) bool { return time.Until(l.At) > within }), err
}

// resumed reports whether the halt that ended a chain has been lifted.
func (k *core) resumed(chain record.Chain) bool {
	return chain.State == record.ChainHalted && !slices.ContainsFunc(k.gate.stored(), func(h record.Halt) bool { return h.Scope == chain.HaltedBy })
}

// endChains ends chains for good, and with them their requests and their turns in every
// channel, but for detached turns. halt is the scope that ends them; the zero Scope is a plain stop.
func (c *change) endChains(ctx context.Context, ids map[string]bool, halt record.Scope, why string) error {
	chainState, turnState := record.ChainHalted, record.Halted
	if halt == (record.Scope{}) {
		chainState, turnState = record.ChainStopped, record.Stopped
	}
	held := c.heldTurns()
	for id := range ids {
		switch chain, err := c.core.store.Chain(ctx, id); {
		case err == nil:
			chain.State, chain.HaltedBy = chainState, halt
			c.putChain(chain)
			if heldByLimit(chain) { // Continue still renews the limit.
				continue
			}
			if err := c.retireButtons(ctx, chain, held[id]); err != nil {
				return err
			}
		case !errors.Is(err, record.ErrNotFound):
			return err
		}
	}
	c.endTurns(func(t record.Turn) bool { return ids[t.Chain] && !t.Detached() }, turnState, why)
	for _, r := range c.core.requests.where(func(r record.Request) bool { return ids[r.Chain] }) {
		c.putRequest(r, record.RequestClosed)
	}
	return nil
}

// endTurns ends the open turns that match, but for those that c has changed already.
func (c *change) endTurns(match func(record.Turn) bool, outcome record.TurnState, why string) {
	changed := make(map[string]bool, len(c.Turns))
	for _, t := range c.Turns {
		changed[t.ID] = true
	}
	for _, t := range c.core.queue.where(func(t record.Turn) bool { return !changed[t.ID] && match(t) }) {
		c.endTurn(t, outcome, why)
	}
}

// endTurn gives an open turn an outcome and drops what is unsent of its reply.
// Applying c cancels the turn if it is running.
func (c *change) endTurn(t record.Turn, outcome record.TurnState, why string) {
	if t.Attempts > 0 { // Otherwise it has no posts, and a HALT may end thousands like it.
		for _, p := range c.core.outbox.Of(t.ID) {
			switch {
			case p.Remove:
			case p.Draft && p.State == record.Sending:
				// The draft stays until it is known whether there is a message to withdraw.
				c.after(func() { c.core.outbox.CancelAttempt(p) })
			default:
				c.putPost(p, record.Settled)
			}
		}
	}
	c.putTurn(t, outcome, why)
}

// fail ends a turn with one notice that names the cause. A HALT has its own notice.
func (c *change) fail(t record.Turn, cause error) {
	if errors.Is(cause, work.ErrHalted) {
		c.putTurn(t, record.Halted, "")
		return
	}
	why := c.cause(cause)
	if t.State == record.Posting {
		c.endTurn(t, record.Failed, why)
	} else {
		c.putTurn(t, record.Failed, why)
	}
	if t.Mode != record.Quiet { // Whoever asked reads the outcome, and reports on it.
		c.notifyOfFailure(t, cause)
	}
	c.after(func() { c.core.log.Warn("turn failed", "profile", t.Profile, "turn", t.ID, "cause", why) })
}
