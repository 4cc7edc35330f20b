package ledger

import (
	"context"
	"errors"

	"postern/internal/cost"
	"postern/internal/ledger/db"
	"postern/internal/record"
	"postern/internal/store"
)

// Recall is for a charge that an earlier gateway may have stored, as when a turn on a node is
// taken up. The next charge with its ID then replaces the row in the totals too, and does not add to it.
func (l *Ledger) Recall(ctx context.Context, id string) (found bool) {
	ctx = context.WithoutCancel(ctx)
	l.storing.Lock()
	defer l.storing.Unlock()
	old, err := store.Read(ctx, l.tables, func(q *db.Queries) (db.RowRow, error) { return q.Row(ctx, id) })
	if err != nil {
		if !errors.Is(err, record.ErrNotFound) {
			l.log.Error("a cost may count twice towards the limits until Postern restarts", "err", err)
		}
		return false
	}
	r := row{
		id: id, at: old.At, route: old.Route, chain: old.Chain, turn: old.Turn, cost: cost.USD(old.Cost), source: old.Source,
		usage: cost.Usage{Input: old.Fresh + old.Cached, Cached: old.Cached, Output: old.Output, Estimated: bool(old.Estimated)},
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pending[id] == nil {
		l.pending[id] = &pendingRow{latest: r, stored: r}
	}
	return true
}
