package gateway

import (
	"context"
	"errors"
	"fmt"
	"time"

	"postern/gateway/internal/admit"
	"postern/internal/record"
	"postern/internal/work"
	"postern/profiles"
)

func (h *host) Reserve(ctx context.Context, calls []*profiles.Profile) error {
	refused, err := h.spend(ctx, "calls", calls, func(c *change, refused *work.RefusedError) {
		c.reportTrip(refused.Rule, h.request.Profile.Name+" could not ask "+c.profile(refused.Profile).Name+": "+refused.Error())
	})
	if err == nil && refused != nil {
		return refused
	}
	return err
}

// spend admits all of the calls or none, once for a key. overBudget may add to the change if a budget refuses one.
func (h *host) spend(ctx context.Context, key string, calls []*profiles.Profile, overBudget func(*change, *work.RefusedError)) (*work.RefusedError, error) {
	return updateRetrying(ctx, h.core, func(ctx context.Context, c *change) (*work.RefusedError, error) {
		refused, err := c.spendOnCalls(ctx, h.request.ID, key, calls)
		if refused != nil && refused.Rule != "" {
			overBudget(c, refused)
		}
		return refused, err
	})
}

// spendOnCalls adds a turn for each call, merged into the worker's, since turns are what the hourly budget counts.
func (c *change) spendOnCalls(ctx context.Context, turn, key string, calls []*profiles.Profile) (*work.RefusedError, error) {
	k, idOf := c.core, func(call int) string { return work.TurnID(fmt.Sprint(turn, " ", key, " ", call)) }
	if _, err := k.store.Turn(ctx, idOf(0)); !errors.Is(err, record.ErrNotFound) {
		return nil, err
	}
	cause, err := k.store.Turn(ctx, turn)
	if err != nil {
		return nil, err
	}
	chain, err := k.store.Chain(ctx, cause.Chain)
	if err != nil {
		return nil, err
	}
	earlier := make(map[string]int) // By profile, its calls among these.
	for _, p := range calls {
		lastHour, err := k.lastHour(ctx, p.ID)
		if err != nil {
			return nil, err
		}
		r := admit.Request{Kind: admit.Reserve, Profile: p, Chain: chain, Cause: cause, LastHour: lastHour + earlier[p.ID]}
		switch verdict := k.admit(c.view, r); {
		case verdict.Refusal == admit.OverBudget:
			return &work.RefusedError{Profile: p.ID, Rule: verdict.Rule, Cause: errors.New(plain(c.tripReason(verdict.Rule, chain, p.ID)))}, nil
		case !verdict.Admitted():
			return &work.RefusedError{Profile: p.ID, Cause: c.refusal(r, verdict)}, nil
		default:
			chain.Breaker = verdict.Breaker
			earlier[p.ID]++
		}
	}
	c.putChain(chain)
	for i, p := range calls {
		t := record.Turn{ID: idOf(i), Chain: chain.ID, Profile: p.ID, By: authorOf(c.profile(cause.Profile)), MergedInto: turn, Attempts: 1, Started: time.Now()}
		c.putTurn(t, record.Merged, "")
	}
	return nil, nil
}
