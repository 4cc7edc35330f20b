package gateway

import (
	"context"
	"errors"

	"postern/internal/chat"
	"postern/internal/record"
)

// This file has the buttons of notices, for an operator who is not in Discord.
// by says where the operator is, as in "the console".

var (
	errNotHeld    = errors.New("nothing is held any more: the chain was continued, stopped or halted")
	errNoApproval = errors.New("that request is not waiting any more")
)

// Continue continues the chain of a turn, if that turn is still held.
func (g *Gateway) Continue(ctx context.Context, turn, by string) error {
	return g.core.commitOrRefuse(ctx, func(ctx context.Context, c *change) (refusal, _ error) {
		o := g.core.queue.open[turn]
		if o == nil || o.State != record.Held {
			return errNotHeld, nil
		}
		chain, err := g.core.store.Chain(ctx, o.Chain)
		if err != nil {
			return nil, err
		}
		response, err := c.release(ctx, chain)
		c.notifyOf(o.Turn, response+byLine(by))
		return nil, err
	})
}

// Approve answers a request for permission. arg is the Arg of one of its choices in [Gateway.Approvals].
func (g *Gateway) Approve(ctx context.Context, arg, by string) error {
	passed, err := g.scheduler.agents.choose(ctx, arg, chat.Author{Name: by})
	if err == nil && !passed {
		return errNoApproval
	}
	return err
}
