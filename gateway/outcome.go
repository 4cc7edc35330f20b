package gateway

import (
	"context"
	"slices"

	"postern/internal/record"
	"postern/internal/work"
)

// lastReplyWithin is how far back in a chain AwaitChain looks for a profile's reply.
const lastReplyWithin = 200

// Outcome returns where a turn stands.
func (g *Gateway) Outcome(ctx context.Context, turn string) (work.Outcome, error) {
	t, err := record.OrZero(g.store.Turn(ctx, turn))
	return work.OutcomeOf(t), err
}

// Await waits until a turn has ended or is held.
func (g *Gateway) Await(ctx context.Context, turn string) (work.Outcome, error) {
	err := g.until(ctx, func() bool { o := g.queue.open[turn]; return o == nil || o.State == record.Held })
	if err != nil {
		return work.Outcome{}, err
	}
	return g.Outcome(ctx, turn)
}

// AwaitChain waits until every turn of a turn's chain has ended or is held.
// Statements do not count: a mail may be retried for hours.
func (g *Gateway) AwaitChain(ctx context.Context, turn string) (work.Outcome, error) {
	t, err := record.OrZero(g.store.Turn(ctx, turn))
	if err != nil || t.ID == "" {
		return work.Outcome{}, err
	}
	err = g.until(ctx, func() bool {
		for _, o := range g.queue.open {
			if o.Chain == t.Chain && o.State != record.Held && o.Kind() != record.PostTurn {
				return false
			}
		}
		return true
	})
	if err != nil {
		return work.Outcome{}, err
	}
	return g.chainOutcome(ctx, turn)
}

func (g *Gateway) chainOutcome(ctx context.Context, turn string) (outcome work.Outcome, _ error) {
	t, err := record.OrZero(g.store.Turn(ctx, turn))
	if err != nil {
		return outcome, err
	}
	chain, err := record.OrZero(g.store.Chain(ctx, t.Chain))
	outcome = work.Outcome{State: t.State, Detail: t.Detail, Reply: t.Reply, Chain: chain.State}
	// A turn keeps only a reply that did not reach Discord.
	if err != nil || t.State != record.Replied || t.Reply != "" {
		return outcome, err
	}
	said, err := g.store.Transcript(ctx, t.Chain, lastReplyWithin)
	if err != nil || len(said) == 0 {
		return outcome, err
	}
	last, err := g.store.TurnsOf(ctx, said[len(said)-1].ID)
	if err != nil {
		return outcome, err
	}
	for _, t := range last {
		if t.State == record.Failed || t.State == record.Undelivered || t.State == record.Halted {
			outcome.Broken = g.view().name(t.Profile) + " could not answer: " + t.Detail
		}
	}
	for _, m := range slices.Backward(said) {
		if m.Author.Profile == t.Profile {
			whole, err := record.OrZero(g.store.Message(ctx, m.ID))
			outcome.Reply, outcome.Posted = whole.Text, m.Channel.ID
			return outcome, err
		}
	}
	return outcome, err
}

// until waits for a condition on the turns and the outbox. The loop tests it.
func (g *Gateway) until(ctx context.Context, done func() bool) error {
	for {
		changed, err := call(ctx, g, func(context.Context) (<-chan struct{}, error) {
			if done() {
				return nil, nil
			}
			return g.changed.Changed(), nil
		})
		if changed == nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-g.stopped:
			return errShutdown
		}
	}
}
