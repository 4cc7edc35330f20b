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
		done, down := c.beginTurn()
		if down != nil {
			a.causes[i], skipped = down, append(skipped, i)
		} else if a.try(ctx, i, done) {
			return
		}
	}
	for _, i := range skipped {
		if err := a.table.admit(ctx, a.candidates[i]); err != nil { // Other turns may have used up a limit meanwhile.
			a.causes[i] = err
		} else if done, _ := a.candidates[i].beginTurn(); a.try(ctx, i, done) {
			return
		}
	}
}

// try gives the turn to one candidate, and reports whether the turn is over.
func (a *attempts) try(ctx context.Context, i int, done func(error)) (final bool) {
	if i > 0 {
		return a.tryFallback(ctx, i, done)
	}
	final = a.ask(ctx, i, "", done)
	if a.answered {
		if err := a.saveMode(context.WithoutCancel(ctx)); err != nil {
			a.reply.Notes = append(a.reply.Notes, "Postern could not save the conversation's mode, so a fallback may work in another: "+err.Error())
		}
	}
	return final
}

// tryFallback is try for another profile's route, which a HALT of that profile stops too.
func (a *attempts) tryFallback(ctx context.Context, i int, done func(error)) (final bool) {
	t, own, c := a.table, a.candidates[0], a.candidates[i]
	guarded, leave := t.guard(ctx, c.id)
	defer leave(nil)
	mode, err := a.modeFor(ctx, c)
	if guarded.Err() != nil {
		err = errFallbackHalted
	}
	if err != nil {
		done(context.Canceled)
		a.causes[i] = err
		return ctx.Err() != nil
	}
	t.metrics.fallbacks.WithLabelValues(own.id, c.id).Inc()
	t.log.Warn("using a fallback", "profile", own.id, "route", c.id, "turn", a.turn.ID, "cause", t.redact(a.causes[i-1]))
	final = a.ask(guarded, i, mode, done)
	if guarded.Err() != nil && ctx.Err() == nil {
		a.causes[i], a.answered = errFallbackHalted, false
		return a.out.acted.Load()
	}
	return final
}

// ask has one candidate answer in a mode, records the result, and reports whether the turn is over.
func (a *attempts) ask(ctx context.Context, i int, mode string, done func(error)) (final bool) {
	t, c := a.table, a.candidates[i]
	a.turn.Mode = mode
	if tools := t.tools.ForAttempt(work.ActorOf(ctx)); tools != nil {
		a.turn.Tools = watchedTools{tools, &a.out}
	}
	a.declineFollowUps(ctx, c)
	reply, err := t.askToFit(ctx, c, a.turn, &a.out)
	reply.Usage = a.reply.Usage.Plus(reply.Usage)
	acted := a.out.acted.Load()
	if err == nil && !acted && isEmpty(reply) {
		err = errEmpty
	}
	wasOpen := c.circuit.Tripped()
	done(routeResult(ctx, err))
	if err != nil && !wasOpen && c.circuit.Tripped() { // A health check would miss a program that is logged out.
		t.alertDown(c.route, err)
	}
	a.reply, a.causes[i], a.answered = reply, err, err == nil
	limit, _ := errors.AsType[*work.LimitError](err)
	return a.answered || acted || limit != nil && limit.CutOff || ctx.Err() != nil
}
