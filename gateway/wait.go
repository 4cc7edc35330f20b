package gateway

import (
	"context"
	"time"

	"postern/gateway/internal/loop"
	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/work"
)

func awaitsPermit(t record.Turn) bool { return t.State == record.Running && t.AwaitsPermit }

// A waiter is whoever needs a permit for a process.
type waiter struct {
	person bool
	since  chat.ID // Zero for now.
	// If set, onWait hears when a wait begins and ends, and onQueued that it may be long.
	onWait   func(ctx context.Context, waiting bool) error
	onQueued func(ctx context.Context)
}

// acquire waits for a lease's permit, with ctx's time-outs paused. The caller releases it, even after an error.
func (k *core) acquire(ctx context.Context, l *lease, w *waiter) error {
	p := &permit{lease: l, actor: l.actor, person: w.person, asked: w.since, granted: make(chan struct{}), queued: make(chan struct{}, 1)}
	if l.permit = p; p.asked == 0 {
		p.asked = chat.IDAt(time.Now())
	}
	k.permits.request(p)
	select {
	case <-p.granted:
		return nil
	default:
	}
	defer work.PauseTimeouts(ctx)()
	if err := w.report(ctx, true); err != nil {
		return err
	}
	for queued := p.queued; ; {
		select {
		case <-queued:
			k.log.Info("an agent waits for room under POSTERN_MAX_RUNNING", "profile", p.actor.Profile, "turn", p.actor.Turn)
			if queued = nil; w.onQueued != nil {
				w.onQueued(ctx)
			}
		case <-p.granted:
			return w.report(ctx, false)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (w *waiter) report(ctx context.Context, waiting bool) error {
	if w.onWait == nil || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return w.onWait(ctx, waiting)
}

// waiterFor returns the waiter of an agent's turn, whose output shows until life ends.
func (e *agentExecutor) waiterFor(life context.Context, t record.Turn, out *output) *waiter {
	return &waiter{
		person: t.ByPerson(), since: t.Message,
		onQueued: func(ctx context.Context) { e.reactToWait(ctx, t) },
		onWait: func(ctx context.Context, waiting bool) error {
			if out.hide(); waiting {
				return e.storeWait(ctx, t.ID, true)
			}
			if err := e.awaitLive(ctx, t.HaltScope()); err != nil {
				return err
			}
			e.startShowing(life, t, out)
			return e.storeWait(ctx, t.ID, false)
		},
	}
}

// storeWait stores whether a turn waits for a permit, so that the next process knows if its agent had begun.
func (k *core) storeWait(ctx context.Context, turn string, waiting bool) error {
	_, err := updateRetrying(ctx, k, func(_ context.Context, c *change) (none struct{}, _ error) {
		if o := k.queue.open[turn]; o != nil && o.State == record.Running {
			t, detail := o.Turn, ""
			if t.AwaitsPermit = waiting; waiting {
				detail = "it waits for another agent's process to end (POSTERN_MAX_RUNNING)"
			}
			c.essential = true
			c.putTurn(t, record.Running, detail)
		}
		return none, nil
	})
	return err
}

// reactToWait marks those of a turn's messages that are in Discord.
func (k *core) reactToWait(ctx context.Context, t record.Turn) {
	for _, id := range t.Messages() {
		switch m, err := record.OrZero(k.store.Message(ctx, id)); {
		case m.Channel.ID != 0:
			k.queueReaction(reaction{m.Channel, id, emojiWaiting})
		case err != nil && ctx.Err() == nil:
			k.log.Warn("cannot react to a message", "message", id, "emoji", emojiWaiting, "err", err)
		}
	}
}

// endWaits leaves the turns that wait for a permit to the next process.
func (s *scheduler) endWaits() {
	for id, r := range s.queue.running {
		if o := s.queue.open[id]; o != nil && awaitsPermit(o.Turn) {
			r.cancel(work.ErrShutdown)
		}
	}
}

// NoteBlocked tells the gateway that an agent's command is waiting for a turn or a chain,
// so that POSTERN_MAX_RUNNING cannot keep that work waiting for the agent in turn. Call
// it each time the command asks how the work stands. It ignores an operator's command.
func (g *Gateway) NoteBlocked(ctx context.Context, by chat.Actor, turnOrChain string) error {
	k := g.core
	if !by.IsAgent() || k.settings.Load().Gateway.MaxRunning == 0 {
		return nil
	}
	return k.loop.Submit(ctx, loop.Task{Step: func(context.Context) error {
		blocked := k.leases.where(func(l *lease) bool {
			return l.actor.Profile == by.Profile && l.actor.Turn == by.Turn && l.actor.Chain == by.Chain
		})
		k.permits.noteBlocked(blocked, append(k.queue.inTheWayOf(turnOrChain), turnOrChain))
		return nil
	}})
}

// inTheWayOf returns the running turns that keep a waiting turn, or those of a chain, from starting.
func (q *queue) inTheWayOf(turnOrChain string) (turns []string) {
	for _, t := range q.where(func(t record.Turn) bool {
		return t.State == record.Waiting && (t.ID == turnOrChain || t.Chain == turnOrChain)
	}) {
		for id, r := range q.running {
			if r.lane == laneOf(t) || r.lane.profile == t.Profile && !q.hasRoom(t) {
				turns = append(turns, id)
			}
		}
	}
	return turns
}
