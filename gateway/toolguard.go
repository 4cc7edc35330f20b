package gateway

import (
	"cmp"
	"context"
	"slices"

	"postern/internal/chat"
	"postern/internal/record"
)

// GuardTool admits one call of a tool, from an agent that may have outlived its turn. It returns a context that
// has ended if the call is refused, with the reason as its cause, and that a HALT ends. The caller must call cancel.
func (g *Gateway) GuardTool(ctx context.Context, a chat.Actor) (_ context.Context, cancel context.CancelCauseFunc) {
	k := g.core
	r, err := k.callRequest(ctx, a)
	ctx, cancel = k.gate.enter(ctx, a.Profile, r.Channel)
	if err == nil {
		r, err = k.callRequest(ctx, a)
	}
	if err == nil {
		r.Chain, err = record.OrZero(k.store.Chain(ctx, a.Chain))
	}
	if err == nil {
		v := k.view()
		r.Profile = v.profile(a.Profile)
		err = v.refusal(r, k.admit(v, r))
	}
	if err != nil {
		cancel(err)
	}
	return ctx, cancel
}

// ReportMasked tells the operators of secrets that were masked in what an actor gave to a tool.
func (g *Gateway) ReportMasked(ctx context.Context, a chat.Actor, names []string) error {
	_, err := update(ctx, g.core, func(_ context.Context, c *change) (none struct{}, _ error) {
		c.leaks = []leak{{cmp.Or(a.Turn, a.Chain), a.Profile, a.Channel, slices.Clone(names)}}
		return none, nil
	})
	return err
}
