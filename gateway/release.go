package gateway

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"postern/gateway/internal/admit"
	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
)

const (
	continuing  = "▶️ Continuing."
	noneWaiting = "▶️ The limit has room again. No turn was waiting for it: a job goes on at its next time, and a run with Retry."
)

// release continues a chain, and those that share its notice or its limit on spending.
// It returns what to tell the operator, or "" if there was nothing to do, as after a HALT.
func (c *change) release(ctx context.Context, chain record.Chain) (response string, err error) {
	var others []record.Chain
	switch {
	case chain.State == record.ChainOpen:
	case heldByLimit(chain):
		var renewed bool
		if others, renewed, err = c.renewLimit(ctx, chain); renewed {
			response = noneWaiting
		}
	case sharesNotice(chain):
		ofMember := func(t record.Turn) bool { return slices.Contains(chain.Members, t.Profile) }
		others, err = c.heldAlike(ctx, chain.ID, ofMember, math.MaxInt)
	}
	held := c.heldTurns()
	chains := slices.Insert(others, 0, chain)
	slices.SortFunc(chains, func(a, b record.Chain) int { return cmp.Compare(firstMessage(held[a.ID]), firstMessage(held[b.ID])) })
	for _, chain := range chains {
		switch {
		case err != nil:
		case len(held[chain.ID]) > 0:
			response, err = continuing, c.releaseTurns(ctx, chain, held[chain.ID])
		case heldByLimit(chain) && chain.State == record.ChainHeld: // The limit has ended its job or its run.
			response, err = cmp.Or(response, noneWaiting), c.releaseTurns(ctx, chain, nil)
		}
	}
	return response, err
}

// firstMessage returns the message of the first of some turns, or zero.
func firstMessage(turns []record.Turn) chat.ID {
	if len(turns) == 0 {
		return 0
	}
	return turns[0].Message
}

// releaseTurns opens a chain and lets its held turns wait again. If the breaker tripped it, that budget is extended.
func (c *change) releaseTurns(ctx context.Context, chain record.Chain, held []record.Turn) error {
	busiest := 0
	for _, t := range held {
		lastHour, err := c.core.lastHour(ctx, t.Profile)
		if err != nil {
			return err
		}
		busiest = max(busiest, lastHour)
	}
	chain.State = record.ChainOpen
	if !heldByLimit(chain) {
		chain.Breaker.Extend(chain.Rule, busiest)
	}
	slices.SortStableFunc(held, func(a, b record.Turn) int {
		return cmp.Or(cmp.Compare(a.Message, b.Message), a.Updated.Compare(b.Updated))
	})
	for _, t := range held {
		if t.HeldBy = ""; t.Kind() != record.PostTurn {
			c.putTurn(t, record.Waiting, "")
		} else if err := c.releasePost(ctx, &chain, t); err != nil {
			return err
		}
	}
	c.putChain(chain)
	c.after(func() { c.core.log.Info("chain continued", "chain", chain.ID) })
	return c.retireButtons(ctx, chain, held)
}

// releasePost adds a held post to the outbox, at the cost of chain's budget.
func (c *change) releasePost(ctx context.Context, chain *record.Chain, t record.Turn) error {
	if t.Reply == "" {
		c.putTurn(t, record.Expired, "it was held, and has to be sent again")
		return nil
	}
	request := admit.Request{Kind: admit.Post, Profile: c.profile(t.Profile), Channel: t.Channel, Chain: *chain, Cause: t}
	verdict, err := c.core.admitCounted(ctx, c.view, request)
	if refusal := c.refusal(request, verdict); refusal != nil {
		c.endTurn(t, record.Undelivered, c.cause(refusal))
		c.notifyOf(t, "⚠️ A held post by "+c.bold(t.Profile)+" was dropped: "+markdown.Escape(c.cause(refusal)))
		return err
	}
	chain.Breaker, t.Started = verdict.Breaker, time.Now()
	c.post(t, c.split(request.Profile, t.Reply, nil))
	return err
}
