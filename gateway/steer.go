package gateway

import (
	"cmp"
	"context"
	"slices"

	"postern/adapters"
	"postern/gateway/internal/prompt"
	"postern/internal/chat"
	"postern/internal/record"
)

// steering is what the loop knows about a running turn as one that messages may join.
type steering struct {
	starter  chat.Author // Of its chain. It is zero for a turn that no message may redirect.
	declines bool        // Its agent cannot be steered.
	seen     chat.ID     // How far the messages that it has taken have shown it the channel.
}

// maySteer reports whether a waiting turn's message may join a running turn, whose agent can also take it in mid-turn.
func (v view) maySteer(t record.Turn, running *openTurn) bool {
	return !running.steering.declines && v.mayJoin(t, running)
}

// mayJoin reports whether the settings let a waiting turn's message become part of a running turn.
func (v view) mayJoin(t record.Turn, running *openTurn) bool {
	p := v.profile(t.Profile)
	return p.FollowUpMode == chat.Steer && running.Mode == "" && t.Attempts == 0 && v.mayRedirect(t, running) && v.Allows(p, t.By, v.dir)
}

// joining returns the waiting turns of a lane whose messages may join a turn, oldest first.
func (c *change) joining(running *openTurn) (turns []record.Turn) {
	room := maxMerged - len(running.Messages())
	for _, o := range c.core.queue.waiting[laneOf(running.Turn)] {
		if o.ID != running.ID && len(o.Messages()) <= room && c.mayJoin(o.Turn, running) {
			turns, room = append(turns, o.Turn), room-len(o.Messages())
		}
	}
	return turns
}

// mergeForRerun returns a turn that is to run again, with the messages that wait to steer
// it. The agent may have taken one just before the crash, and must not be asked it twice.
func (c *change) mergeForRerun(t record.Turn, chain record.Chain) record.Turn {
	for _, other := range c.joining(&openTurn{Turn: t, steering: steering{starter: chain.Starter}}) {
		t = c.mergeInto(t, other)
	}
	return t
}

// A steerer offers a running turn the messages that come for it. A message's own turn
// keeps waiting until the agent has taken the message, and only then is merged.
type steerer struct {
	*agentExecutor
	turn string
	seen chat.ID // How far the turn's prompt has shown the channel.
}

// An offer is what the agent is about to be handed.
type offer struct {
	turns    []record.Turn
	material *prompt.Material
}

// followUps returns a turn's FollowUps, or nil if its profile does not steer. life ends with the whole turn, after any fallback.
func (e *agentExecutor) followUps(life context.Context, s start, seen chat.ID) func(context.Context, adapters.Steer) {
	if s.Get(s.turn.Profile).FollowUpMode != chat.Steer {
		return nil
	}
	st := steerer{e, s.turn.ID, seen}
	return func(ctx context.Context, steer adapters.Steer) {
		if err := st.run(ctx, life, steer); err != nil && ctx.Err() == nil {
			e.log.Warn("a turn takes no more messages; they wait for turns of their own", "profile", s.turn.Profile, "turn", s.turn.ID, "err", err)
		}
	}
}

// run hands messages to steer until ctx ends, as it does with the agent's prompt.
func (st steerer) run(ctx, life context.Context, steer adapters.Steer) error {
	err := st.commit(life, func(ctx context.Context, c *change, running *openTurn) error {
		if running.steering.declines = steer == nil; steer == nil {
			return st.queueOffered(ctx, c, running)
		}
		return nil
	})
	for steer != nil && err == nil {
		var o offer
		if err = st.awaitOffered(ctx); err == nil {
			o, err = updateRetrying(ctx, st.core, st.nextOffer)
		}
		if len(o.turns) > 0 {
			err = st.handOver(ctx, life, o, steer)
		}
	}
	return err
}

// commit runs a step for the turn, if that is still open.
func (st steerer) commit(ctx context.Context, step func(context.Context, *change, *openTurn) error) error {
	_, err := updateRetrying(ctx, st.core, func(ctx context.Context, c *change) (none struct{}, _ error) {
		if running := st.queue.open[st.turn]; running != nil {
			return none, step(ctx, c, running)
		}
		return none, nil
	})
	return err
}

// offered returns the turns in a running turn's lane whose messages it has neither taken nor declined.
func (st steerer) offered(running *openTurn) []*openTurn {
	return slices.DeleteFunc(slices.Clone(st.queue.waiting[laneOf(running.Turn)]), func(o *openTurn) bool { return o.midTurn != midTurnOffered })
}

func (st steerer) awaitOffered(ctx context.Context) error {
	return cmp.Or(st.loop.WaitFor(ctx, func() <-chan struct{} {
		switch running := st.queue.open[st.turn]; {
		case running == nil:
			return make(chan struct{}) // ctx is about to end.
		case len(st.offered(running)) == 0:
			return running.changed.Changed()
		}
		return nil
	}), ctx.Err())
}

// nextOffer gathers all that may join the turn. That includes what was queued earlier, so that no message overtakes one that it corrects.
func (st steerer) nextOffer(ctx context.Context, c *change) (o offer, _ error) {
	running := st.queue.open[st.turn]
	if running == nil {
		return o, nil
	}
	o.turns = c.joining(running)
	if len(o.turns) == 0 || !st.liveIn(running.HaltScope()) || slices.ContainsFunc(o.turns, st.notes.mayHalt) { // A HALT may be unread.
		return offer{}, st.queueOffered(ctx, c, running)
	}
	t := o.turns[0]
	for _, other := range o.turns[1:] {
		t = absorb(t, other)
	}
	chain, err := st.store.Chain(ctx, t.Chain)
	if err != nil {
		return o, err
	}
	in := st.promptInput(start{view: c.view, turn: t, chain: chain}, running.ID)
	in.Seen = max(st.seen, running.steering.seen)
	o.material, err = st.prompts.Gather(ctx, in)
	return o, err
}

// handOver gives the agent an offer, and stores what came of that before the turn can end.
func (st steerer) handOver(ctx, life context.Context, o offer, steer adapters.Steer) error {
	asked := st.prompts.Build(ctx, o.material)
	lines := slices.DeleteFunc(asked.Turn.New, func(l adapters.Line) bool { return l.Fleeting })
	switch {
	case ctx.Err() == nil && len(lines) > 0 && steer(lines):
		return st.commit(life, func(ctx context.Context, c *change, running *openTurn) error {
			return st.join(ctx, c, running, o.turns, asked)
		})
	case ctx.Err() != nil: // The turn is ending, and the messages are next.
		return ctx.Err()
	}
	return st.commit(life, st.queueOffered)
}

// join merges into a running turn the turns whose messages its agent has taken.
func (st steerer) join(ctx context.Context, c *change, running *openTurn, turns []record.Turn, asked prompt.Prompt) error {
	t := running.Turn
	for _, taken := range turns {
		o := st.queue.open[taken.ID]
		if o == nil {
			continue // Its message has been deleted meanwhile.
		}
		in, err := st.channelOfMessage(ctx, o.Turn)
		if err != nil {
			return err
		}
		t = c.mergeInto(t, o.Turn)
		c.react(in, o.Message, emojiSteered)
	}
	if t.Drafted { // The reply belongs beneath the messages that it answers.
		c.withdrawDraft(&t)
	}
	c.putTurn(t, record.Running, "")
	c.notifyOfNotes(t, asked.Notes)
	c.after(func() { running.steering.seen, running.draft, running.draftText = asked.Seen, 0, "" })
	return nil
}

// queueOffered shows the messages that the agent has not taken as queued.
func (st steerer) queueOffered(ctx context.Context, c *change, running *openTurn) error {
	for _, o := range st.offered(running) {
		in, err := st.channelOfMessage(ctx, o.Turn)
		if err != nil {
			return err
		}
		c.showQueued(o.Turn, in)
	}
	return nil
}
