package ledger

import (
	"context"
	"fmt"

	"postern/internal/cost"
	"postern/internal/ledger/db"
	"postern/internal/store"
)

// Total returns what a chain has spent or, if turn is not empty, what that turn of it has.
func (l *Ledger) Total(ctx context.Context, chain, turn string) (cost.Total, error) {
	if total, ok := l.recentTotal(chain); ok && turn == "" {
		return total, nil
	}
	l.storing.Lock()
	defer l.storing.Unlock()
	sum, err := store.Read(ctx, l.tables, func(q *db.Queries) (db.ChainTotalRow, error) { return q.ChainTotal(ctx, chain, turn) })
	if err != nil {
		return cost.Total{}, fmt.Errorf("add up what the chain has cost: %w", err)
	}
	stored := cost.Total{
		Rows: sum.RowCount, Fresh: sum.Fresh, Cached: sum.Cached, Output: sum.Output, Cost: cost.USD(sum.Cost),
		Unknown: sum.Unknown, Subscription: sum.Subscription, Estimated: sum.Estimated,
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if turn == "" {
		l.chains.Add(chain, stored)
	}
	return l.withPending(stored, chain, turn), nil
}

func (l *Ledger) recentTotal(chain string) (_ cost.Total, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	stored, ok := l.chains.Get(chain)
	return l.withPending(stored, chain, ""), ok
}

// withPending adds to a stored total what its pending rows have gained. The caller holds l.mu.
func (l *Ledger) withPending(total cost.Total, chain, turn string) cost.Total {
	for _, p := range l.pending {
		if p.latest.chain == chain && (turn == "" || p.latest.turn == turn) {
			total = total.Plus(p.latest.total()).Minus(p.stored.total())
		}
	}
	return total
}
