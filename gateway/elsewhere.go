package gateway

import (
	"cmp"
	"context"
	"errors"

	"postern/gateway/internal/admit"
	"postern/gateway/internal/prompt"
	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/work"
)

// ActIn runs what a tool does in a channel, which need not be the one where its agent works, inside the gate and if
// the agent is admitted there. It spends no budget. Its error wraps work.ErrHalted if a halt or a stop is the reason.
func (g *Gateway) ActIn(ctx context.Context, by chat.Actor, in chat.Channel, fn func(context.Context) error) error {
	k := g.core
	ctx, leave := k.gate.enter(ctx, by.Profile, in)
	defer leave(nil)
	v := k.view()
	cause, err := record.OrZero(k.store.Turn(ctx, by.Turn))
	r := admit.Request{Kind: admit.Act, Profile: v.profile(by.Profile), Channel: in, Cause: cause}
	if err = cmp.Or(err, v.refusal(r, k.admit(v, r))); err == nil {
		err = fn(ctx)
	}
	if err != nil && errors.Is(context.Cause(ctx), work.ErrHalted) {
		return errHalted(r.Profile.Name)
	}
	return err
}

// ReadMessages is ActIn for reading up to limit messages from before one, or the newest if that is zero.
// It returns those that the agent's prompt could show, as text for its model.
func (g *Gateway) ReadMessages(ctx context.Context, by chat.Actor, in chat.Channel, before chat.ID, limit int) (text string, err error) {
	err = g.ActIn(ctx, by, in, func(ctx context.Context) (err error) {
		v := g.core.view()
		text, err = g.inbox.prompts.Page(ctx, prompt.Input{Settings: v.Set, Directory: v.dir, Profile: v.profile(by.Profile)}, in, before, limit)
		return err
	})
	return text, err
}

// Asked returns the message that woke an actor's turn. It has no channel unless it is a message in Discord.
func (g *Gateway) Asked(ctx context.Context, by chat.Actor) (chat.Message, error) {
	t, err := record.OrZero(g.core.store.Turn(ctx, by.Turn))
	if err != nil {
		return chat.Message{}, err
	}
	m, err := record.OrZero(g.core.store.Message(ctx, t.Message))
	return m.Message, err
}
