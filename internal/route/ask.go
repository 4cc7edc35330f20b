package route

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"postern/adapters"
	"postern/internal/route/driver"
	"postern/internal/work"
)

var (
	errOff            = errors.New("its profile is off or has been removed; see `postern status`")
	errFallbackHalted = errors.New("its profile is halted or has been removed; see `postern status`")
	errEmpty          = errors.New("its agent returned nothing")
)

// ask has an agent answer within a candidate's time-out and limits, and charges that candidate.
// A panic is a failure like any other, so the circuit always gets a result.
func (t *Table) ask(ctx context.Context, c candidate, agent adapters.Agent, turn adapters.Turn, out adapters.Output) (reply adapters.Reply, err error) {
	errTimeout := fmt.Errorf("time-out after %s; raise AGENT_TIMEOUT if it needs longer", c.config.timeout)
	limited, cancel := work.WithTimeout(ctx, c.config.timeout, errTimeout)
	defer cancel()
	_, late := agent.(begunAgent)
	limited, dog := t.startWatchdog(limited, c)
	defer dog.stop()
	limited, b := t.openBill(limited, c, late, dog.moved)
	limited = driver.WithAttempt(limited, driver.Attempt{
		Pause: dog.pause, ChargeAs: func(id, address string, stored bool) { b.id, b.address, b.inherited = id, address, stored },
		SawCall: func(refusal error) { dog.moved(); b.sawCall(refusal) },
	})
	b.noModel = turn.Command.IsOption()
	turn, out = dog.watch(turn, out)
	turn.Lease = t.leaseFor(c, turn.Lease, &b.started)
	turn.Proceed = func(sofar adapters.Usage) error { return b.proceed(ctx, sofar) }
	err = t.panics.Catch(panicPart, func() (err error) {
		reply, err = agent.Answer(limited, turn, out)
		return err
	})
	if cause := context.Cause(limited); isRefusal(cause) { // Whatever the agent has made of the meter's answer.
		err = cause
	} else if errors.Is(err, adapters.ErrNoSuchMode) {
		err, b.noModel = refusedError{errLacksMode(turn.Mode)}, true
	}
	reply.Usage = reply.Usage.Clamped()
	_ = t.catch(func() { b.close(ctx, reply.Usage, err) }) // The reply stands.
	return reply, err
}

// A refusedError is why Postern did not let an attempt begin or go on. It says nothing about the route's health.
type refusedError struct{ error }

func (e refusedError) Unwrap() error { return e.error }

func isRefusal(err error) bool {
	_, refused := errors.AsType[refusedError](err)
	return refused
}

func isEmpty(r adapters.Reply) bool {
	return strings.TrimSpace(r.Text) == "" && len(r.Files)+len(r.Notes) == 0
}

// routeResult returns the error to record for a route. A turn that was stopped, as by
// HALT, gives context.Canceled, which counts as neither success nor failure. So
// does one that was refused.
func routeResult(ctx context.Context, err error) error {
	if isRefusal(err) || ctx.Err() != nil {
		return context.Canceled
	}
	return err
}
