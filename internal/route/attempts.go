package route

import (
	"context"
	"errors"

	"postern/adapters"
	"postern/internal/work"
)

// A profileAgent answers for a profile by the first of its routes that can.
type profileAgent struct {
	table   *Table
	profile string
}

func (p profileAgent) Answer(ctx context.Context, turn adapters.Turn, out adapters.Output) (adapters.Reply, error) {
	candidates := p.table.acquire(p.profile)
	defer release(candidates)
	leave, err := p.table.enterWorkdir(ctx, candidates[0].profile, &turn)
	if err != nil {
		return adapters.Reply{}, err
	}
	defer leave()
	a := attempts{table: p.table, candidates: candidates, turn: turn, out: watchedOutput{out: out}, causes: make([]error, len(candidates))}
	if turn.Command.Name != "" { // A command is for one program.
		a.candidates = candidates[:1]
	}
	a.keepFollowUps()
	switch a.run(ctx); {
	case a.answered:
		return a.reply, nil
	case ctx.Err() != nil:
		return a.reply, context.Cause(ctx)
	}
	return a.reply, p.table.failure(candidates, a.causes)
}

// attempts is the state of one turn as it goes from a route to its fallbacks.
type attempts struct {
	table      *Table
	candidates []candidate
	turn       adapters.Turn
	out        watchedOutput
	causes     []error        // Why each candidate did not answer.
	reply      adapters.Reply // The last reply, with the usage of every attempt.
	answered   bool
}

// run tries the routes that are up, and then those that seem down: their
// health may be out of date, and to try is better than to give up.
func (a *attempts) run(ctx context.Context) {
	var skipped []int
	for i, c := range a.candidates {
		if a.causes[i] = a.table.admit(ctx, c); a.causes[i] != nil {
			continue
		}
		done, down := c.enter()
		if down != nil {
			a.causes[i], skipped = down, append(skipped, i)
		} else if a.try(ctx, i, done) {
			return
		}
	}
	for _, i := range skipped {
		if done, _ := a.candidates[i].enter(); a.try(ctx, i, done) {
			return
		}
	}
}

// try gives the turn to one candidate, and reports whether the turn is over.
func (a *attempts) try(ctx context.Context, i int, done func(error)) (final bool) {
	t, c, turn := a.table, a.candidates[i], ctx
	if i > 0 {
		var leave context.CancelCauseFunc
		ctx, leave = t.guard(ctx, c.id)
		defer leave(nil)
		if ctx.Err() != nil {
			done(context.Canceled)
			a.causes[i] = errFallbackHalted
			return turn.Err() != nil
		}
		first := a.candidates[0].id
		t.metrics.fallbacks.WithLabelValues(first, c.id).Inc()
		t.log.Warn("using a fallback", "profile", first, "route", c.id, "turn", a.turn.ID, "cause", t.redact(a.causes[i-1]))
	}
	if tools := t.tools.ForAttempt(work.ActorOf(ctx)); tools != nil {
		a.turn.Tools = watchedTools{tools, &a.out}
	}
	a.declineFollowUps(ctx, c)
	reply, err := t.askToFit(ctx, c, a.turn, &a.out)
	reply.Usage = a.reply.Usage.Plus(reply.Usage)
	shown := a.out.used.Load()
	if err == nil && !shown && isEmpty(reply) {
		err = errEmpty
	}
	wasOpen := c.circuit.Tripped()
	done(routeResult(ctx, err))
	if err != nil && !wasOpen && c.circuit.Tripped() { // A health check would miss a program that is logged out.
		t.alertDown(c.route, err)
	}
	if ctx.Err() != nil && turn.Err() == nil {
		err = errFallbackHalted
	}
	a.reply, a.causes[i], a.answered = reply, err, err == nil
	limit, _ := errors.AsType[*work.LimitError](err)
	return a.answered || shown || limit != nil && limit.CutOff || turn.Err() != nil
}
