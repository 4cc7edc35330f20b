package route

import (
	"context"

	"postern/adapters"
)

// A lateAgent is a route's work between turns. No fallback can take it over.
type lateAgent struct {
	table *Table
	route string
	work  adapters.Agent
}

// A begunAgent was at work before it was asked, so the meter may have seen its calls already.
type begunAgent struct{ adapters.Agent }

func (a lateAgent) Answer(ctx context.Context, turn adapters.Turn, out adapters.Output) (adapters.Reply, error) {
	ctx, leave := a.table.guard(ctx, a.route)
	defer leave(nil)
	candidates := a.table.acquire(a.route)
	defer release(candidates)
	if err := a.table.admit(ctx, candidates[0]); err != nil {
		return adapters.Reply{}, err
	}
	return a.table.ask(ctx, candidates[0], begunAgent{a.work}, turn, out)
}
