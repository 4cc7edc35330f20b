package nodeagent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"postern/adapters"
	"postern/internal/node/remote"
	"postern/internal/route/driver"
	"postern/internal/work"
)

// stopGrace is how long a stopped turn waits for its last words and its usage. Answer has a second to return.
const stopGrace = 700 * time.Millisecond

// An openTurn is the part of an exchange that lasts until the reply. Only it may use the turn's Output and functions.
type openTurn struct {
	*exchange
	turn    adapters.Turn
	out     adapters.Output
	attempt driver.Attempt

	ctx      context.Context // Ends with the turn.
	fail     context.CancelCauseFunc
	calls    sync.WaitGroup
	steering sync.Mutex // Held during the turn's FollowUps, of which two must not overlap.
	drafted  int
	acted    atomic.Bool // The agent has shown or done something.
	account  Account
	refusal  error // From Proceed, which the node knows only by its text.
}

// answer follows the task until its reply.
func (x *exchange) answer(ctx context.Context, turn adapters.Turn, out adapters.Output) (adapters.Reply, error) {
	t := &openTurn{exchange: x, turn: turn, out: out, attempt: driver.AttemptOf(ctx)}
	// Within its lease the node may still be at work, so no fallback begins before that has run out.
	ctx, stopWatching := x.watchNode(ctx, func() time.Duration { return x.patience(x.task.Ref, t.acted.Load(), x.Hub.Lease()) })
	defer stopWatching()
	t.ctx, t.fail = context.WithCancelCause(ctx)
	defer t.calls.Wait()
	defer t.fail(nil)

	outcome, err := t.follow(t.ctx)
	if cause := context.Cause(t.ctx); cause != nil {
		return t.stop(cause, outcome), cause
	}
	switch {
	case err != nil:
		x.task.Close()
	case outcome.Failure == nil:
	case t.refusal != nil:
		err = t.refusal
	default:
		err = outcome.Failure
	}
	return outcome.Reply, err
}

// stop ends the turn on the node, and returns what the agent had by then.
func (t *openTurn) stop(cause error, outcome Outcome) adapters.Reply {
	if errors.Is(cause, work.ErrShutdown) && t.task.Ref.Owner != "" {
		t.detached = true
		return adapters.Reply{Usage: outcome.Reply.Usage}
	}
	if _, away := errors.AsType[awayError](cause); away {
		t.task.Close()
		return outcome.Reply
	}
	if t.task.Stop(); !t.replied {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(t.ctx), stopGrace)
		defer cancel()
		outcome, _ = t.follow(ctx) // The cause is the turn's error.
	}
	return outcome.Reply
}

// follow handles the node's messages until the reply.
func (t *openTurn) follow(ctx context.Context) (outcome Outcome, _ error) {
	for ctx.Err() == nil {
		m, err := t.task.Next(ctx)
		switch {
		case errors.Is(err, io.EOF):
			return outcome, fmt.Errorf("its node %s ended the turn without a reply", t.node)
		case err != nil:
			return outcome, fmt.Errorf("on the node %s: %w", t.node, err)
		case m.Name == ReplyEvent:
			t.replied = true
			return t.outcomeOf(m)
		case t.ctx.Err() != nil: // Nothing more may be shown or begun.
			t.handleStopped(m)
		default:
			if err := t.handle(m); err != nil {
				t.fail(err)
			}
		}
	}
	return outcome, context.Cause(ctx)
}

func (t *openTurn) outcomeOf(m remote.Message) (o Outcome, err error) {
	if err = m.Decode(&o); err == nil {
		err = checkLimits(o.Reply)
	}
	if err != nil {
		return Outcome{}, err
	}
	o.Reply.Usage = t.named(o.Reply.Usage)
	return o, nil
}

func (t *openTurn) named(u adapters.Usage) adapters.Usage {
	if u.Model == "" && !u.IsZero() {
		u.Model = t.account.Model
	}
	return u.Clamped()
}

func (t *openTurn) handleStopped(m remote.Message) {
	if m.IsCall() {
		admitOrRefuse(t.ctx, m, context.Cause(t.ctx))
	} else if m.Name == ChargeEvent {
		t.charge(m)
	}
}

func (t *openTurn) handle(m remote.Message) error {
	if m.IsCall() {
		t.serve(m)
		return nil
	}
	switch m.Name {
	case AccountEvent:
		err := m.Decode(&t.account)
		id, stored := t.chargeID(AccountEvent)
		if t.attempt.ChargeAs(id, t.account.Address, stored); t.account.Counted {
			t.attempt.SawCall(nil)
		}
		return err
	case ProcessEvent:
		return t.takeLease(t.ctx, t.turn)
	case PlanEvent:
		return t.showPlan(m)
	case NoSteeringEvent:
		t.offerFollowUps(t.ctx, nil)
	case MeteredEvent:
		t.attempt.SawCall(nil)
	case DraftEvent, StatusEvent, ProgressEvent:
		return t.show(m)
	default:
		t.exchange.handle(m)
	}
	return nil
}

func (t *openTurn) show(m remote.Message) error {
	var text string
	if err := m.Decode(&text); err != nil {
		return err
	}
	switch {
	case m.Name == StatusEvent:
		t.acted.Store(true)
		t.out.Status(text)
	case m.Name == DraftEvent:
		if t.drafted += len(text); t.drafted <= adapters.MaxReply {
			t.acted.Store(t.acted.Load() || strings.TrimSpace(text) != "")
			t.out.Draft(text)
		}
	case t.turn.Progress != nil:
		t.turn.Progress(text)
	}
	return nil
}

// serve answers a call. Those that concern spending are answered at once, and so after the charges that came before them.
func (t *openTurn) serve(m remote.Message) {
	switch m.Name {
	case ProceedCall:
		var sofar adapters.Usage
		err := m.Decode(&sofar)
		if err == nil && t.turn.Proceed != nil {
			err = t.turn.Proceed(t.named(sofar))
			t.refusal = err
		}
		admitOrRefuse(t.ctx, m, err)
	case AdmitCall:
		refusal := t.Admit(t.ctx, t.actor, t.profile)
		if admitOrRefuse(t.ctx, m, refusal); refusal != nil {
			t.attempt.SawCall(refusal)
		}
	case FollowUpsCall:
		t.answerAside(t.ctx, &t.calls, m, func(ctx context.Context) (any, error) {
			t.steering.Lock()
			defer t.steering.Unlock()
			t.offerFollowUps(ctx, t.steer)
			return nil, nil
		})
	case ApproveCall:
		t.acted.Store(true)
		t.answerAside(t.ctx, &t.calls, m, func(ctx context.Context) (any, error) {
			var request adapters.Approval
			if err := m.Decode(&request); err != nil {
				return nil, err
			}
			return t.out.Approve(ctx, request), nil
		})
	default:
		t.acted.Store(true)
		t.invoke(m, t.actor, t.tools)
	}
}
