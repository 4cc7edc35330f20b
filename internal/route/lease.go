package route

import (
	"context"
	"slices"
	"sync/atomic"

	"postern/adapters"
	"postern/internal/chat"
	"postern/internal/proc"
	"postern/internal/secret"
	"postern/internal/work"
	"postern/profiles"
)

// leaseFor returns a Turn.Lease under which a route's work between turns has the
// time-out and the limits of any turn, and is charged to the route. A HALT of the
// route's profile revokes the lease, also when the route is another profile's fallback.
// It sets started once a lease has been given.
func (t *Table) leaseFor(c candidate, take func(context.Context) (adapters.Lease, error), started *atomic.Bool) func(context.Context) (adapters.Lease, error) {
	if take == nil {
		return nil
	}
	return func(ctx context.Context) (adapters.Lease, error) {
		lease, err := take(ctx)
		if err != nil {
			return lease, refusedError{err}
		}
		if err = t.admit(ctx, c); err == nil { // Other turns may have used up a limit during a wait.
			lease.Environ, err = t.leaseEnviron(ctx, c.profile, lease.Environ)
		}
		if err != nil {
			lease.Release()
			return adapters.Lease{}, refusedError{err}
		}
		started.Store(true)
		lease.Tools = t.tools.ForProcess(work.ActorOf(ctx), keyIn(lease.Environ))
		guarded, leave := t.guard(context.Background(), c.id)
		context.AfterFunc(guarded, lease.Revoke)
		working, release := lease.Working, lease.Release
		lease.Release = func() { release(); leave(nil) }
		lease.Working = func(work adapters.Agent) { working(lateAgent{t, c.id, work}) }
		return lease, nil
	}
}

// leaseEnviron adds the meter's variables to a lease's, if the route is metered.
func (t *Table) leaseEnviron(ctx context.Context, route *profiles.Profile, environ []string) (granted []string, err error) {
	if t.meters(route) {
		granted, err = t.meter.Grant(ctx, keyIn(environ), route)
	}
	if work.ActorOf(ctx).Kind == chat.ProbeWork { // A probe may ask nothing of Postern.
		environ = []string{secret.AgentKeyEntry(secret.NoAgentKey)}
	}
	return slices.Concat(environ, granted), err
}

func keyIn(environ []string) secret.Value {
	return secret.Value(proc.Getenv(environ, secret.AgentKeyVariable))
}

func (t *Table) meters(route *profiles.Profile) bool { return route.Metered && t.meter != nil }

// withProviderKeys returns the settings to open a route's agent with. In a table that has no
// meter, as that of a replay, the agent has to reach its provider by itself.
func (t *Table) withProviderKeys(p *profiles.Profile) *profiles.Profile {
	if t.meter != nil {
		return p
	}
	direct := *p
	direct.Environ = slices.Concat(p.Environ, p.Withheld)
	return &direct
}
