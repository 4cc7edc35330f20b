package ledger

import (
	"context"
	"time"

	"postern/internal/cost"
	"postern/internal/ledger/db"
	"postern/internal/store"
	"postern/internal/store/column"
)

// The reports in this file read sums that are kept as rows are stored, so their cost does not grow with the ledger.

// addToSums adds the stored row of an id, if there is one, to the sums of its day and its chain. A sign of -1 takes it out.
func addToSums(ctx context.Context, q *db.Queries, id string, sign int64) error {
	if err := q.AddToDay(ctx, sign, id); err != nil {
		return err
	}
	return q.AddToChain(ctx, sign, id)
}

// A RouteDay is what one route has spent in one UTC day.
type RouteDay struct {
	Day   time.Time
	Route string
	cost.Total
}

// Days returns what each route has spent on each day from since on, oldest first.
func (l *Ledger) Days(ctx context.Context, since time.Time) (days []RouteDay, _ error) {
	rows, err := store.Read(ctx, l.tables, func(q *db.Queries) ([]db.LedgerDay, error) { return q.Days(ctx, column.MillisOf(since)) })
	for _, r := range rows {
		days = append(days, RouteDay{r.Day.Time().UTC(), r.Route, cost.Total{
			Rows: r.RowCount, Fresh: r.Fresh, Cached: r.Cached, Output: r.Output, Cost: cost.USD(r.Cost),
			Unknown: r.Unknown, Subscription: r.Subscription, Estimated: r.Estimated,
		}})
	}
	return days, err
}

// DearestChains returns the ids of up to limit chains that have spent anything since a time, by their whole known cost.
func (l *Ledger) DearestChains(ctx context.Context, since time.Time, limit int) ([]string, error) {
	return store.Read(ctx, l.tables, func(q *db.Queries) ([]string, error) {
		return q.DearestChains(ctx, column.MillisOf(since), int64(limit))
	})
}

// TurnTotals returns what is stored of the spending of each turn of a chain, by the turn's id.
func (l *Ledger) TurnTotals(ctx context.Context, chain string) (map[string]cost.Total, error) {
	rows, err := store.Read(ctx, l.tables, func(q *db.Queries) ([]db.TurnTotalsRow, error) { return q.TurnTotals(ctx, chain) })
	totals := make(map[string]cost.Total, len(rows))
	for _, r := range rows {
		totals[r.Turn] = cost.Total{
			Rows: r.RowCount, Fresh: r.Fresh, Cached: r.Cached, Output: r.Output, Cost: cost.USD(r.Cost),
			Unknown: r.Unknown, Subscription: r.Subscription, Estimated: r.Estimated,
		}
	}
	return totals, err
}
