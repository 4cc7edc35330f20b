package gateway

import (
	"context"
	"errors"

	"postern/gateway/internal/admit"
	"postern/gateway/internal/loop"
	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/work"
)

// Guard returns a context for work that a profile does outside any turn. A HALT
// of the profile or of everything ends it, with work.ErrHalted as the cause.
// The caller must call cancel when the work is over.
func (g *Gateway) Guard(ctx context.Context, profile string) (_ context.Context, cancel context.CancelCauseFunc) {
	return g.GuardAs(ctx, chat.Actor{Profile: profile, Starter: commandLine})
}

// GuardAs is like Guard, and a HALT of the actor's channel ends the work too. If the
// profile does not allow the actor's starter, the context has ended with that as its cause.
func (g *Gateway) GuardAs(ctx context.Context, a chat.Actor) (_ context.Context, cancel context.CancelCauseFunc) {
	// Entering first leaves no moment in which a HALT would be missed.
	ctx, cancel = g.core.gate.enter(ctx, a.Profile, a.Channel)
	v := g.core.view()
	r := admit.Request{Kind: admit.Script, Profile: v.profile(a.Profile), Channel: a.Channel, Chain: chainFor(a)}
	if err := v.refusal(r, g.core.admit(v, r)); errors.Is(err, work.ErrHalted) {
		cancel(work.ErrHalted)
	} else if err != nil {
		cancel(err)
	}
	return ctx, cancel
}

// SubmitAfter is like Submit, for a trigger whose text a script makes. The script is
// not called if a halt, a policy or a budget would refuse the turn. Its processes act as
// the trigger's Actor if they get key, a NAME=VALUE entry that is void once it returns.
// If it returns no text, there is no turn and nothing is spent. The trigger must have a Key.
func (g *Gateway) SubmitAfter(ctx context.Context, trigger work.Trigger, script func(ctx context.Context, key string) (text string)) error {
	k, id := g.core, work.TurnID(trigger.Key)
	ctx, cancel := g.GuardAs(ctx, trigger.Actor)
	defer cancel(nil)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if limiter, ok := g.scheduler.agents.agents.(dailyLimiter); ok && !trigger.Verbatim {
		if err := limiter.Exhausted(work.WithActor(ctx, trigger.Actor), trigger.Profile); err != nil {
			return err
		}
	}
	defer k.loop.Report(loop.Task{Step: func(context.Context) error {
		delete(k.preparing, id)
		k.prepared.Notify()
		return nil
	}})
	if err := k.awaitAdmission(ctx, trigger); err != nil {
		return err
	}
	held, err := k.leaseForCall(ctx, trigger.Actor, nil)(ctx)
	if err != nil {
		return err
	}
	func() {
		defer held.Release()
		trigger.Text = script(ctx, held.Environ[0])
	}()
	if ctx.Err() != nil || trigger.Text == "" {
		return context.Cause(ctx)
	}
	return g.Submit(ctx, trigger)
}

// errRoomTaken means that running scripts hold the budget's last turns, which they may not need.
var errRoomTaken = errors.New("other scripts hold the rest of the budget")

// awaitAdmission admits a trigger's script. While others hold the rest of the budget, it waits for them.
func (k *core) awaitAdmission(ctx context.Context, trigger work.Trigger) error {
	for {
		ended := k.prepared.Changed()
		err := k.once(ctx, trigger.Key, func(ctx context.Context, c *change, id string) (refusal, _ error) {
			return c.admitScript(ctx, id, trigger.Actor)
		})
		if !errors.Is(err, errRoomTaken) {
			return err
		}
		select {
		case <-ended:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// admitScript notes that a script prepares the turn id, or returns why that turn would be refused.
func (c *change) admitScript(ctx context.Context, id string, a chat.Actor) (refusal, err error) {
	k, r := c.core, admit.Request{Kind: admit.Prepare, Channel: a.Channel, Chain: chainFor(a)}
	if r.Profile, refusal = c.visibleProfile(a.Profile); refusal != nil {
		return refusal, nil
	}
	if r.LastHour, err = k.lastHour(ctx, a.Profile); err != nil {
		return nil, err
	}
	r.LastHour += k.jobTurnsAhead(a.Profile)
	verdict := k.admit(c.view, r)
	switch {
	case verdict.Admitted():
		c.after(func() { k.preparing[id] = a.Profile })
	case verdict.Refusal == admit.OverBudget && k.scriptsRunning(a.Profile) > 0:
		return errRoomTaken, nil
	case verdict.Refusal == admit.OverBudget:
		c.reportTrip(verdict.Rule, "A job did not run: "+c.tripReason(verdict.Rule, r.Chain, a.Profile))
	}
	return c.refusal(r, verdict), nil
}

// jobTurnsAhead counts the turns of a profile's jobs that have yet to start, and
// so to be counted. Without them, jobs that are due together would all find room.
func (k *core) jobTurnsAhead(profile string) int {
	n := k.scriptsRunning(profile)
	for _, o := range k.queue.open {
		if o.Profile == profile && o.By.Kind == chat.Job && o.State == record.Waiting && o.Attempts == 0 {
			n++
		}
	}
	return n
}

func (k *core) scriptsRunning(profile string) (n int) {
	for _, p := range k.preparing {
		if p == profile {
			n++
		}
	}
	return n
}

// StopChain ends a chain and its turns, as a person's "stop" does.
func (g *Gateway) StopChain(ctx context.Context, chain, why string) error {
	_, err := update(ctx, g.core, func(ctx context.Context, c *change) (none struct{}, _ error) {
		return none, c.endChains(ctx, map[string]bool{chain: true}, record.Scope{}, why)
	})
	return err
}
