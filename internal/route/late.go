package route

import (
	"context"

	"postern/adapters"
)

// leaseFor returns a Turn.Lease under which a route's work between turns has the
// time-out and the daily limit of any turn, and is charged to the route. A HALT of the
// route's profile revokes the lease, also when the route is another profile's fallback.
func (t *Table) leaseFor(c candidate, take func(context.Context) (adapters.Lease, error)) func(context.Context) (adapters.Lease, error) {
	if take == nil {
		return nil
	}
	return func(ctx context.Context) (adapters.Lease, error) {
		lease, err := take(ctx)
		if err != nil {
			return lease, leaseError{err}
		}
		if err := t.admit(ctx, c); err != nil { // Other turns may have used up the day's tokens during a wait.
			lease.Release()
			return adapters.Lease{}, leaseError{err}
		}
		guarded, leave := t.guard(context.Background(), c.id)
		context.AfterFunc(guarded, lease.Revoke)
		working, release := lease.Working, lease.Release
		lease.Release = func() { release(); leave(nil) }
		lease.Working = func(work adapters.Agent) { working(lateAgent{t, c.id, work}) }
		return lease, nil
	}
}

// A leaseError is why a process was not started. It says nothing about the route's health.
type leaseError struct{ error }

func (e leaseError) Unwrap() error { return e.error }

// A lateAgent is a route's work between turns. No fallback can take it over.
type lateAgent struct {
	table *Table
	route string
	work  adapters.Agent
}

func (a lateAgent) Answer(ctx context.Context, turn adapters.Turn, out adapters.Output) (adapters.Reply, error) {
	ctx, leave := a.table.guard(ctx, a.route)
	defer leave(nil)
	candidates := a.table.acquire(a.route)
	defer release(candidates)
	if err := a.table.admit(ctx, candidates[0]); err != nil {
		return adapters.Reply{}, err
	}
	return a.table.ask(ctx, candidates[0], a.work, turn, out)
}
