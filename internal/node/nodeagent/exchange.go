package nodeagent

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"postern/adapters"
	"postern/internal/chat"
	"postern/internal/node/remote"
	"postern/internal/proc"
	"postern/internal/secret"
	"postern/internal/work"
)

// An exchange follows one task from the turn's start until the last process that it started has ended.
// First the turn's goroutine uses it, and then linger's.
type exchange struct {
	*agent
	task  *remote.Task
	actor chat.Actor     // Whom the processes acted as when last asked.
	tools adapters.Tools // The turn's, or nil.
	// lease stands for all the task's processes: it keeps them inside the gate, and names whom they act as.
	lease    *adapters.Lease
	replied  bool
	detached bool                   // The gateway is shutting down, and the next takes the task up.
	charges  map[string]work.Charge // Those that are not final yet.
	invoking sync.WaitGroup
	ended    context.Context // Ends the tools and the commands that are running.
	end      context.CancelFunc
}

func newExchange(a *agent, task *remote.Task, actor chat.Actor, tools adapters.Tools) *exchange {
	x := &exchange{agent: a, task: task, actor: actor, tools: tools, charges: map[string]work.Charge{}}
	x.ended, x.end = context.WithCancel(context.Background())
	return x
}

func (x *exchange) takeLease(ctx context.Context, turn adapters.Turn) error {
	if x.lease != nil {
		return nil
	}
	if turn.Lease == nil { // Nothing would govern the process after its turn.
		over := make(chan struct{})
		close(over)
		x.lease = &adapters.Lease{Revoked: over, Working: func(adapters.Agent) {}, Release: func() {}}
		return nil
	}
	lease, err := turn.Lease(work.OnNode(ctx))
	if err == nil {
		x.lease = &lease
	}
	return err
}

// linger serves the task's processes between turns, and stops them when their lease is revoked.
func (x *exchange) linger() {
	defer x.release()
	if x.detached {
		return
	}
	defer x.task.Close()
	if x.lease != nil {
		x.invoking.Go(func() {
			select {
			case <-x.lease.Revoked:
				x.task.Stop()
			case <-x.ended.Done():
			}
		})
	}
	for {
		m, err := x.task.Next(x.life)
		if err != nil {
			return
		}
		_ = x.Panics.Catch(panicPart, func() error { x.handle(m); return nil }) // No turn is left to fail.
	}
}

func (x *exchange) release() {
	x.end()
	x.invoking.Wait()
	for _, c := range x.charges { // The node's last word on each stands.
		c.Final = true
		x.Ledger.Record(context.Background(), c)
	}
	if x.lease != nil {
		x.lease.Release()
	}
}

// handle takes a message that needs no open turn.
func (x *exchange) handle(m remote.Message) {
	var id string
	switch {
	case m.Name == ChargeEvent:
		x.charge(m)
	case m.Name == WorkingEvent && x.lease != nil && m.Decode(&id) == nil:
		x.lease.Working(lateWork{x.agent, id, x.lease.Tools})
	case m.IsCall():
		x.serveBetweenTurns(m)
	}
}

func (x *exchange) serveBetweenTurns(m remote.Message) {
	tools := x.tools
	if x.lease != nil { // The lease may have moved on to a later turn's chain.
		actor, err := x.Identify(x.life, secret.Value(proc.Getenv(x.lease.Environ, secret.AgentKeyVariable)))
		if err != nil {
			m.Reply(nil, err)
			return
		}
		x.actor, tools = actor, x.lease.Tools
	}
	if m.Name == AdmitCall {
		admitOrRefuse(x.life, m, x.Admit(x.life, x.actor, x.profile))
	} else {
		x.invoke(m, x.actor, tools)
	}
}

// admitOrRefuse answers a call with a refusal, or with nil. During a shutdown,
// which may be the refusal's only cause, it leaves the call to the next gateway.
func admitOrRefuse(ctx context.Context, m remote.Message, refusal error) {
	if refusal == nil || !errors.Is(context.Cause(ctx), work.ErrShutdown) {
		m.Reply(nil, refusal)
	}
}

// invoke answers the call of a tool or a command.
func (x *exchange) invoke(m remote.Message, actor chat.Actor, tools adapters.Tools) {
	x.answerAside(x.ended, &x.invoking, m, func(ctx context.Context) (any, error) {
		var call Invocation
		switch err := m.Decode(&call); {
		case m.Name != ToolCall && m.Name != CommandCall:
			return nil, fmt.Errorf("the gateway does not answer %q here", m.Name)
		case err != nil:
			return nil, err
		case m.Name == ToolCall && tools != nil:
			return tools.Call(ctx, call.Name, call.Arguments)
		case m.Name == CommandCall && actor.IsAgent() && actor.Kind != chat.ProbeWork: // The zero actor would be an operator.
			result, err := x.Command(ctx, actor, call.Name, call.Arguments)
			if err != nil {
				return nil, errors.New(x.redactor().Redact(err.Error()))
			}
			return json.RawMessage(x.redactor().JSON(result)), nil
		}
		return nil, errors.New("this agent may ask nothing of Postern here")
	})
}

// answerAside answers a call on a goroutine of a group, until ctx ends or the node waits no longer.
func (x *exchange) answerAside(ctx context.Context, group *sync.WaitGroup, m remote.Message, answer func(context.Context) (any, error)) {
	group.Go(func() {
		limited, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(m.Context(), cancel)()
		var result any
		err := x.Panics.Catch(panicPart, func() (err error) {
			result, err = answer(limited)
			return err
		})
		if ctx.Err() == nil { // Otherwise the job is ending, or the next gateway is to answer.
			m.Reply(result, err)
		}
	})
}

// chargeID returns the ledger's ID for a charge that is new to the exchange. The node chooses name,
// so the ID also stands for the node and the attempt: no charge can replace or withdraw a row of other work.
// stored means that an earlier gateway has left a row with the ID.
func (x *exchange) chargeID(name string) (id string, stored bool) {
	id = rowID(x.node, x.task.Ref, name)
	return id, x.task.TakenUp && x.Ledger.Recall(x.life, id)
}

func rowID(node string, ref remote.Ref, name string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %d %q", ref.Kind, ref.ID, ref.Owner, ref.Attempt, name))
	return fmt.Sprintf("%s/%x", node, sum[:16])
}

// charge enters a call of the model in the ledger, as this route's and this actor's whatever the node says.
func (x *exchange) charge(m remote.Message) {
	var c Charge
	if m.Decode(&c) != nil {
		return
	}
	charge, known := x.charges[c.ID]
	if !known {
		id, _ := x.chargeID(c.ID)
		charge = work.Charge{ID: id, Actor: x.actor}
	}
	charge.Address, charge.Usage, charge.Subscription, charge.Withdrawn, charge.Final = c.Address, c.Usage, c.Subscription, c.Withdrawn, c.Final
	if charge.Route = x.Settings().Get(x.profile); charge.Route == nil {
		charge.Route = x.opened
	}
	if c.Usage.IsZero() { // One answer that a meter could not read does not make the route one without a price.
		charge.Route = new(*charge.Route)
		charge.Route.Metered = true
	}
	if x.charges[c.ID] = charge; !c.Final {
		x.Ledger.Note(charge)
		return
	}
	delete(x.charges, c.ID)
	x.Ledger.Record(x.life, charge)
}
