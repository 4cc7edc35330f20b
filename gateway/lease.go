package gateway

import (
	"context"
	"slices"
	"sync"

	"postern/adapters"
	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/secret"
	"postern/internal/work"
)

// A lease governs one child process of an agent, from its start to its end. It stays
// inside the gate all that time, so a HALT ends the process between turns too.
type lease struct {
	conversation string // Empty for the process of a single call, such as a referee's.
	key          secret.Value
	ctx          context.Context // Ends when the lease is revoked.
	revoke       context.CancelCauseFunc
	actor        chat.Actor // Guarded by leases.mu.
	permit       *permit    // Nil for a job's script, which POSTERN_MAX_RUNNING does not count.
}

// leases has the lease of every child process but those of runs. Any goroutine may use it.
type leases struct {
	mu  sync.Mutex
	all []*lease
}

// where returns the leases that are in force and match.
func (ls *leases) where(match func(l *lease) bool) []*lease {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(ls.all), func(l *lease) bool { return l.ctx.Err() != nil || !match(l) })
}

// conversations returns the actor of each conversation's process that has a lease in force.
func (ls *leases) conversations() (actors []chat.Actor) {
	for _, l := range ls.where(func(l *lease) bool { return l.conversation != "" }) {
		actors = append(actors, ls.actorOf(l))
	}
	return actors
}

func (ls *leases) actorOf(l *lease) chat.Actor {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	return l.actor
}

func (ls *leases) update(change func()) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	change()
}

func actorOf(t record.Turn, chain record.Chain) chat.Actor {
	a := chat.Actor{Profile: t.Profile, Channel: t.HaltScope(), Turn: t.ID, Chain: t.Chain, Starter: chain.Starter, Guests: chain.Guests, Kind: chat.TurnWork}
	if t.By.Kind == chat.Job {
		a.Kind = chat.JobWork
	}
	return a
}

// leaseFunc returns the Turn.Lease of a conversation. A lease is revoked when life
// ends, if not before. working hears of a process that works between turns.
// With a waiter, each lease waits for a permit.
func (k *core) leaseFunc(life context.Context, a chat.Actor, conversation string, w *waiter, working func(*lease, adapters.Agent)) func(context.Context) (adapters.Lease, error) {
	return func(ctx context.Context) (adapters.Lease, error) {
		l := &lease{conversation: conversation, actor: a}
		l.ctx, l.revoke = k.gate.enter(life, a.Profile, a.Channel)
		var err error
		if w != nil && !work.IsOnNode(ctx) {
			err = k.acquire(ctx, l, w)
		}
		if err == nil {
			l.key, err = k.keys.Issue(ctx, a)
		}
		if err != nil {
			l.revoke(err)
			k.permits.release(l.permit)
			return adapters.Lease{}, err
		}
		k.leases.update(func() { k.leases.all = append(k.leases.all, l) })
		if ctx.Err() != nil { // What ended the turn may have come too soon to revoke the lease.
			k.release(l)
			return adapters.Lease{}, context.Cause(ctx)
		}
		held := adapters.Lease{
			Environ: []string{secret.AgentKeyEntry(l.key)}, Revoked: l.ctx.Done(), Revoke: func() { l.revoke(work.ErrHalted) },
			Working: func(agent adapters.Agent) { working(l, agent) },
			Release: func() { k.release(l) },
		}
		if p := l.permit; p != nil {
			held.Idle, held.Claim = func() { k.permits.setIdle(p) }, func() bool { return k.permits.claim(p) }
			held.Working = func(agent adapters.Agent) { k.permits.claim(p); working(l, agent) }
		}
		return held, nil
	}
}

// leaseForCall returns the Turn.Lease for a single call, such as a referee's or a job's
// script. Its processes end with ctx. A script needs no permit, and so has no waiter.
func (k *core) leaseForCall(ctx context.Context, a chat.Actor, w *waiter) func(context.Context) (adapters.Lease, error) {
	return k.leaseFunc(ctx, a, "", w, func(l *lease, _ adapters.Agent) { l.revoke(nil) })
}

func (k *core) release(l *lease) {
	k.permits.release(l.permit)
	l.revoke(nil)
	k.leases.update(func() { k.leases.all = slices.DeleteFunc(k.leases.all, func(other *lease) bool { return other == l }) })
	if err := k.keys.Void(context.Background(), l.key); err != nil {
		k.log.Error("the key of an agent's ended process works until Postern restarts", "profile", k.leases.actorOf(l).Profile, "err", err)
	}
}

// moveLeases hands a conversation's living processes to its new turn, so that what they do belongs to that turn's chain.
func (k *core) moveLeases(ctx context.Context, conversation string, to chat.Actor) error {
	for _, l := range k.leases.where(func(l *lease) bool { return l.conversation == conversation }) {
		if err := k.keys.Move(ctx, l.key, to); err != nil {
			return err
		}
		k.leases.update(func() { l.actor = to })
	}
	return nil
}

// endProcesses ends the processes that a stored change leaves with no reason to
// run: those of a halted scope, an ended chain or a conversation that is reset. It also
// kills the daemons that earlier processes of that scope or chain left running.
func (k *core) endProcesses(c record.Change) {
	var chains []string
	for _, chain := range c.Chains {
		if chain.Ended() {
			chains = append(chains, chain.ID)
		}
	}
	resets := slices.DeleteFunc(slices.Clone(c.Conversations), func(r record.Conversation) bool { return r.Since == 0 })
	if len(chains)+len(c.Halts)+len(resets) == 0 {
		return
	}
	stopped := func(a chat.Actor) bool {
		return slices.Contains(chains, a.Chain) || covered(c.Halts, a.Profile, a.Channel)
	}
	reset := func(a chat.Actor) bool {
		return slices.ContainsFunc(resets, func(r record.Conversation) bool { return r.Profile == a.Profile && r.Channel == a.Channel.ID })
	}
	// A lease without a conversation ends with its call, which a detached turn may go on with.
	for _, l := range k.leases.where(func(l *lease) bool { return l.conversation != "" && (stopped(l.actor) || reset(l.actor)) }) {
		l.revoke(work.ErrHalted)
	}
	if len(chains)+len(c.Halts) > 0 {
		k.loop.Go(func() {
			if err := k.keys.KillStrays(context.Background(), stopped); err != nil {
				k.log.Error("cannot end all that the stopped agents left running", "err", err)
			}
		})
	}
}

// noKeys are the Keys of a gateway that has none. Its agents can ask nothing of it.
type noKeys struct{}

func (noKeys) Issue(context.Context, chat.Actor) (secret.Value, error) { return secret.NoAgentKey, nil }
func (noKeys) Move(context.Context, secret.Value, chat.Actor) error    { return nil }
func (noKeys) Void(context.Context, secret.Value) error                { return nil }
func (noKeys) KillStrays(context.Context, func(chat.Actor) bool) error { return nil }
