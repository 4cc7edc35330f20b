package nodehost

import (
	"context"
	"sync"

	"postern/internal/agentkey"
	"postern/internal/chat"
	"postern/internal/node/nodeagent"
	"postern/internal/secret"
	"postern/internal/work"
)

// Books are the keys, the ledger and the guard of the node's meter. The provider's key stays
// on the node, while the gateway admits each call and keeps the ledger. Any goroutine may use them.
type Books struct {
	host  *Host
	noted map[string]bool // The charges that hold their job until they are final. The host's lock guards it.
}

// Books returns what the node's meter is to be configured with.
func (h *Host) Books() *Books { return &Books{h, map[string]bool{}} }

// actor stands for the turn in the meter, which hands it back to Books.
func (t *turn) actor() chat.Actor { return chat.Actor{Profile: t.request.Profile, Turn: t.id} }

func (b *Books) turnOf(a chat.Actor) (t *turn) {
	b.host.locked(func() { t = b.host.turns[a.Turn] })
	return t
}

// Bind implements meter.Keys.
func (b *Books) Bind(ctx context.Context, key secret.Value, route string) error {
	return b.host.Keys.Bind(ctx, key, route)
}

// Holder implements meter.Keys. Its actor names the turn that the key's process is working in.
func (b *Books) Holder(ctx context.Context, key secret.Value) (agentkey.Holder, error) {
	holder, err := b.host.Keys.Holder(ctx, key)
	id := holder.Actor.Turn
	b.host.locked(func() {
		if p := b.host.processes[id]; p != nil {
			p.usesMeter.Store(true)
		}
	})
	if t := b.host.turnOfProcess(id); t != nil {
		holder.Actor = t.actor()
	} else {
		holder.Works = false
	}
	return holder, err
}

// Guard asks the gateway to admit one call. While the gateway restarts, the call waits.
func (b *Books) Guard(ctx context.Context, a chat.Actor, _ string) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	t := b.turnOf(a)
	if t == nil || !t.hold() {
		cancel(errTurnOver)
		return ctx, cancel
	}
	unlink := context.AfterFunc(t.ctx, func() { cancel(context.Cause(t.ctx)) })
	if err := t.job.Call(ctx, nodeagent.AdmitCall, nil, nil); err != nil {
		cancel(err)
	}
	release := sync.OnceFunc(t.release)
	return ctx, func(cause error) { unlink(); cancel(cause); release() }
}

// Note implements meter.Ledger.
func (b *Books) Note(c work.Charge) {
	t := b.turnOf(c.Actor)
	if t == nil {
		return // The call's guard holds the job until its last Note, and that Note until Record.
	}
	t.job.Send(nodeagent.ChargeEvent, nodeagent.Charge{
		ID: c.ID, Address: c.Address, Usage: c.Usage, Subscription: c.Subscription, Final: c.Final, Withdrawn: c.Withdrawn,
	})
	var held bool
	b.host.locked(func() {
		if held, b.noted[c.ID] = b.noted[c.ID], true; c.Final {
			delete(b.noted, c.ID)
		}
	})
	switch {
	case !held && !c.Final:
		t.hold()
	case held && c.Final:
		t.release()
	}
}

// Record implements meter.Ledger.
func (b *Books) Record(_ context.Context, c work.Charge) { b.Note(c) }

// Flush implements meter.Ledger. JetStream keeps what was noted.
func (*Books) Flush(context.Context) error { return nil }
