package gateway

import (
	"context"
	"errors"

	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/work"
)

// This file has the buttons of notices, for an operator who is not in Discord.
// by says where the operator is, as in "the console".

var (
	errNotHeld    = errors.New("nothing is held any more: the chain was continued, stopped or halted")
	errNoApproval = errors.New("that request is not waiting any more")
	errNoRetry    = errors.New("that turn cannot be tried again; mention the agent to ask afresh")
	errHasAsked   = errors.New("the agent asked others before it failed, and goes on by itself when they answer")
	errOffline    = errors.New("Postern is not connected to Discord; try again once `postern status` says that it is") //nolint:staticcheck // A name, so capitalised.
	errDeleted    = errors.New("the message has been deleted; mention the agent to ask afresh")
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

// Retry gives an ended turn's messages to its profile again, in the same chain and under the same author, so
// that every rule applies as it did. It acts once for each turn, and the new turn has the key work.RetryKey(turn).
func (g *Gateway) Retry(ctx context.Context, turn, by string) error {
	rt := g.router
	if !rt.live() { // Only Discord can say whom a profile allows.
		return errOffline
	}
	return rt.once(ctx, work.RetryKey(turn), func(ctx context.Context, c *change, id string) (refusal, _ error) {
		t, err := record.OrZero(rt.store.Turn(ctx, turn))
		switch {
		case err != nil, t.ID == "":
			return errForgotten, err
		case !t.Repeatable():
			return errNoRetry, nil
		case rt.hasAsked(t):
			return errHasAsked, nil
		}
		asked, err := record.OrZero(rt.store.Message(ctx, t.Message))
		switch {
		case err != nil, asked.ID == 0:
			return errForgotten, err
		case asked.Text+asked.Forwarded+asked.Embedded == "" && len(asked.Attachments) == 0:
			return errDeleted, nil
		}
		if t.Channel = t.Source(); t.Activity != nil {
			t.Channel = t.Activity.From
		}
		if refusal, err = rt.wakeAsker(ctx, c, nextTurn{id: id, merged: t.Merged, calls: t.Calls}, newRequest(t, ""), asked.Message); refusal == nil && err == nil {
			c.notify(chat.Post{Channel: t.Channel, Text: "🔁 " + c.bold(t.Profile) + " tries again." + byLine(by)})
		}
		return refusal, err
	})
}
