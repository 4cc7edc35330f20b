package gateway

import (
	"context"
	"slices"
	"strings"

	"postern/internal/answer"
	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
	"postern/internal/work"
	"postern/profiles"
)

// lastReplyWithin is how far back in a chain AwaitChain looks for a profile's reply.
const lastReplyWithin = 200

// Outcome returns where a turn stands. Its State is empty if there is no such turn.
func (g *Gateway) Outcome(ctx context.Context, turn string) (work.Outcome, error) {
	t, err := record.OrZero(g.core.store.Turn(ctx, turn))
	return work.Outcome{State: t.State, Detail: t.Detail, Message: t.Posted}, err
}

// Await waits until a turn has ended or is held, and returns its Outcome. That
// comes from the store, so a caller that restarts can simply ask again.
func (g *Gateway) Await(ctx context.Context, turn string) (work.Outcome, error) {
	t, err := g.core.await(ctx, turn)
	return work.Outcome{State: t.State, Detail: t.Detail, Message: t.Posted}, err
}

func (k *core) await(ctx context.Context, turn string) (record.Turn, error) {
	var held record.Turn
	err := k.loop.WaitFor(ctx, func() <-chan struct{} {
		if o := k.queue.open[turn]; o != nil && o.State != record.Held {
			return o.changed.Changed()
		}
		held = k.heldTurn(turn)
		return nil
	})
	if err != nil {
		return record.Turn{}, err
	}
	t, err := record.OrZero(k.store.Turn(ctx, turn))
	if held.ID != "" && t.State.Open() { // The held turn may have been continued since the wait ended.
		t = held
	}
	return t, err
}

// heldTurn returns a turn if it is held, and otherwise the zero Turn.
func (k *core) heldTurn(id string) record.Turn {
	if o := k.queue.open[id]; o != nil && o.State == record.Held {
		return o.Turn
	}
	return record.Turn{}
}

// AwaitChain is Await for every turn of a turn's chain, and also returns the
// profile's last reply there. Posts do not count: a mail may be retried for hours.
func (g *Gateway) AwaitChain(ctx context.Context, turn string) (work.Outcome, error) {
	k := g.core
	t, err := record.OrZero(k.store.Turn(ctx, turn))
	if t.ID == "" {
		return work.Outcome{}, err
	}
	var asking bool
	var held record.Turn
	err = k.loop.WaitFor(ctx, func() <-chan struct{} {
		asking, held = k.hasOpenQuestion(t.Chain), k.heldTurn(turn)
		for _, o := range k.queue.open {
			if o.Chain == t.Chain && o.State != record.Held && (o.Kind() != record.PostTurn || o.Mode == record.Asking) {
				return o.changed.Changed()
			}
		}
		if g.gatherer.hasWorkIn(t.Chain) {
			return k.requestsChanged.Changed()
		}
		return nil
	})
	if err != nil {
		return work.Outcome{}, err
	}
	outcome, err := g.scheduler.agents.chainOutcome(ctx, turn)
	outcome.Asking = asking
	if held.ID != "" && outcome.State.Open() { // The held turn may have been continued since the wait ended.
		outcome.State, outcome.Detail = held.State, held.Detail
	}
	return outcome, err
}

// AwaitAnswers waits until a chain has no open question to a person.
func (g *Gateway) AwaitAnswers(ctx context.Context, chain string) error {
	k := g.core
	return k.loop.WaitFor(ctx, func() <-chan struct{} {
		if k.hasOpenQuestion(chain) {
			return k.requestsChanged.Changed()
		}
		return nil
	})
}

func (e *agentExecutor) chainOutcome(ctx context.Context, turn string) (outcome work.Outcome, _ error) {
	k := e.core
	t, err := record.OrZero(k.store.Turn(ctx, turn))
	if err != nil {
		return outcome, err
	}
	chain, err := record.OrZero(k.store.Chain(ctx, t.Chain))
	outcome = work.Outcome{State: t.State, Detail: t.Detail, Reply: t.Reply, Chain: chain.State}
	// A turn keeps only a reply that did not reach Discord.
	if err != nil || t.State != record.Replied || t.Reply != "" {
		if p := k.view().Get(t.Profile); p != nil && t.Mode == record.Quiet {
			e.attachKept(&outcome, p, actorOf(t, chain))
		}
		return outcome, err
	}
	transcript, err := k.store.Transcript(ctx, t.Chain, lastReplyWithin)
	if err != nil || len(transcript) == 0 {
		return outcome, err
	}
	last, err := k.store.TurnsOf(ctx, transcript[len(transcript)-1].ID)
	if err != nil {
		return outcome, err
	}
	for _, t := range last {
		if t.State == record.Failed || t.State == record.Undelivered || t.State == record.Halted {
			outcome.Unanswered = k.view().profile(t.Profile).Name + " could not answer: " + t.Detail
		}
	}
	for _, m := range slices.Backward(transcript) {
		if m.Author.Profile == t.Profile {
			whole, err := k.store.Message(ctx, m.ID)
			if slices.ContainsFunc(whole.Decisions, func(d chat.Decision) bool { return d.Reason == chat.SilenceToken }) {
				outcome.State = record.Silent
				return outcome, err
			}
			outcome.Reply, outcome.Posted = whole.Text, m.Channel.ID
			return outcome, err
		}
	}
	return outcome, nil
}

// attachKept turns the MEDIA: lines of a reply that was not posted into files.
func (e *agentExecutor) attachKept(o *work.Outcome, p *profiles.Profile, by chat.Actor) {
	var r response
	r.Text, r.Media = answer.CutMedia(o.Reply)
	r.attachMedia(e.agents, p, by)
	if o.Reply, o.Files = r.Text, r.files; len(r.notes) > 0 {
		notes := e.redactor().Line(strings.Join(r.notes, " "))
		o.Reply = strings.TrimSpace(o.Reply + "\n\n(From Postern: " + markdown.Escape(notes) + ")")
		o.Detail = strings.TrimPrefix(o.Detail+"; "+notes, "; ")
	}
}
