package route

import (
	"context"

	"postern/adapters"
	"postern/internal/secret"
)

// An agent answers for a profile by the first of its routes that can.
type agent struct {
	table   *Table
	profile string
}

func (a agent) Answer(ctx context.Context, turn adapters.Turn, out adapters.Output) (adapters.Reply, error) {
	legs := a.table.borrow(a.profile)
	defer legs.release()
	j := journey{table: a.table, legs: legs, turn: turn, out: watchedOutput{out: out}, causes: make([]error, len(legs))}
	err := j.travel(ctx)
	return j.reply, err
}

// A journey is one turn's way along a path.
type journey struct {
	table  *Table
	legs   path
	turn   adapters.Turn
	out    watchedOutput
	causes []error        // Why each leg did not answer.
	reply  adapters.Reply // The last one, with the usage of all.
}

// travel tries the routes that are up, and then those that seem down: what is
// known of them may be out of date, and to try is better than to give up.
func (j *journey) travel(ctx context.Context) error {
	var passedOver []int
	for i, l := range j.legs {
		if j.causes[i] = j.table.admit(ctx, l); j.causes[i] != nil {
			continue
		}
		done, down := l.enter()
		if down != nil {
			j.causes[i], passedOver = down, append(passedOver, i)
		} else if j.try(ctx, i, done) {
			return j.outcome(ctx, i)
		}
	}
	for _, i := range passedOver {
		if done, _ := j.legs[i].enter(); j.try(ctx, i, done) {
			return j.outcome(ctx, i)
		}
	}
	return j.table.failure(j.legs, j.causes)
}

// try gives the turn to one leg, and reports whether no other may have it.
func (j *journey) try(ctx context.Context, i int, done func(error)) (over bool) {
	t, l := j.table, j.legs[i]
	if i > 0 {
		first := j.legs[0].id
		t.metrics.fallbacks.WithLabelValues(first, l.id).Inc()
		t.log.Warn("using a fallback", "profile", first, "route", l.id, "turn", j.turn.ID, "cause", secret.Redact(j.causes[i-1].Error(), t.settings().Secrets()))
	}
	reply, err := t.ask(ctx, l, l.agent, j.turn, &j.out)
	reply.Usage.Input += j.reply.Usage.Input
	reply.Usage.Output += j.reply.Usage.Output
	shown := j.out.used.Load()
	if err == nil && !shown && isEmpty(reply) {
		err = errEmpty
	}
	wasOpen := l.circuit.Tripped()
	if done(verdict(ctx, err)); err != nil && !wasOpen && l.circuit.Tripped() { // No check sees a program that is logged out.
		t.alertDown(l.route, err)
	}
	j.reply, j.causes[i] = reply, err
	return err == nil || shown || ctx.Err() != nil
}

// outcome is the error of a journey that ended on a leg.
func (j *journey) outcome(ctx context.Context, i int) error {
	switch {
	case j.causes[i] == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return j.table.failure(j.legs, j.causes)
}
