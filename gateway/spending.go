package gateway

import (
	"context"

	"postern/gateway/internal/admit"
	"postern/internal/chat"
	"postern/internal/cost"
	"postern/internal/record"
	"postern/internal/work"
)

// AdmitSpending returns why an actor may spend no more on a route, or nil. The error
// is a *work.LimitError if a limit is reached.
func (g *Gateway) AdmitSpending(ctx context.Context, a chat.Actor, route string) error {
	return g.core.admitSpending(ctx, admit.Request{Kind: admit.Spend}, a, route)
}

// GuardCall is like AdmitSpending, for one model call of a process that may have outlived
// its turn. It returns a context that has ended if the call is refused, with the reason as its
// cause, and that a HALT of the actor or of the route ends. The caller must call cancel.
func (g *Gateway) GuardCall(ctx context.Context, a chat.Actor, route string) (_ context.Context, cancel context.CancelCauseFunc) {
	k := g.core
	r, err := k.callRequest(ctx, a)
	ctx, leaveActor := k.gate.enter(ctx, a.Profile, r.Channel)
	ctx, leaveRoute := k.gate.enter(ctx, route, r.Channel)
	cancel = func(cause error) { leaveRoute(cause); leaveActor(cause) }
	if err == nil {
		r, err = k.callRequest(ctx, a)
	}
	if err == nil {
		err = k.admitSpending(ctx, r, a, route)
	}
	if err != nil {
		cancel(err)
	}
	return ctx, cancel
}

// callRequest begins the request for an actor's call of a model or a tool. Call it to learn where to enter
// the gate, and again once inside: a channel's HALT that was stored in between shows only as the turn's end.
func (k *core) callRequest(ctx context.Context, a chat.Actor) (r admit.Request, err error) {
	r = admit.Request{Kind: admit.Call, Channel: a.Channel}
	if r.Cause, err = record.OrZero(k.store.Turn(ctx, a.Turn)); r.Cause.ID != "" {
		r.Channel = r.Cause.HaltScope() // A run may have moved to its own thread.
	}
	return r, err
}

// admitSpending completes a Spend or a Call, and asks about it. Any goroutine may call it.
func (k *core) admitSpending(ctx context.Context, r admit.Request, a chat.Actor, route string) (err error) {
	v := k.view()
	r.Profile, r.Route = v.profile(a.Profile), route
	if r.Limits, err = k.ledger.Limits(ctx, a, route); err != nil {
		return err
	}
	return v.refusal(r, k.admit(v, r))
}

// noLedger is the Ledger of a gateway that has none.
type noLedger struct{}

func (noLedger) Limits(context.Context, chat.Actor, string) ([]work.Limit, error) { return nil, nil }
func (noLedger) Record(context.Context, work.Charge)                              {}
func (noLedger) Renew(context.Context, work.Limit) error                          { return nil }
func (noLedger) Total(context.Context, string, string) (cost.Total, error)        { return cost.Total{}, nil }
