package ledger

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"postern/internal/chat"
	"postern/internal/cost"
	"postern/internal/ledger/db"
	"postern/internal/record"
	"postern/internal/store"
	"postern/internal/store/column"
)

// A Dimension is what rows are grouped by.
type Dimension string

// The dimensions. The query Sums spells them the same.
const (
	ByProfile Dimension = "profile"
	ByModel   Dimension = "model"
	ByChain   Dimension = "chain"
	ByDay     Dimension = "day" // In UTC, written as 2030-12-31.
	ByRoute   Dimension = "route"
	ByKind    Dimension = "kind"
)

// A Group sums the rows that have one name in a dimension. Its lists are sorted.
type Group struct {
	Name string
	cost.Total
	Profiles, Routes []string
	Kinds            []chat.WorkKind
	Sources          []cost.Source
	Unpriced         []string // The routes whose rows have an unknown cost.
}

// Merge returns one group with the rows of all, and no name.
func Merge(groups []Group) (all Group) {
	for _, g := range groups {
		all.add(g)
	}
	return all
}

func (g *Group) add(h Group) {
	g.Total = g.Plus(h.Total)
	g.Profiles, g.Routes, g.Unpriced = union(g.Profiles, h.Profiles), union(g.Routes, h.Routes), union(g.Unpriced, h.Unpriced)
	g.Kinds, g.Sources = union(g.Kinds, h.Kinds), union(g.Sources, h.Sources)
}

func union[T cmp.Ordered](sorted, more []T) []T {
	for _, v := range more {
		if i, found := slices.BinarySearch(sorted, v); !found {
			sorted = slices.Insert(sorted, i, v)
		}
	}
	return sorted
}

// Groups adds up all that was spent from since until just before until, dearest first.
// It reads a slice of time at once, so that a long report holds up no turn and no HALT.
func (l *Ledger) Groups(ctx context.Context, by Dimension, since, until time.Time) ([]Group, error) {
	if err := l.Flush(ctx); err != nil {
		return nil, err
	}
	groups := make(map[string]Group)
	for from, end := column.MillisOf(since), column.MillisOf(until); from < end; {
		sums, next, err := l.readSlice(ctx, by, from, end)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, fmt.Errorf("add up the ledger: %w", err)
		}
		for _, sum := range sums {
			g := groups[sum.Name]
			g.Name = sum.Name
			g.add(groupOf(sum))
			groups[sum.Name] = g
		}
		from = next
	}
	return slices.SortedFunc(maps.Values(groups), func(a, b Group) int {
		return cmp.Or(cmp.Compare(b.Cost, a.Cost), cmp.Compare(b.Tokens(), a.Tokens()), cmp.Compare(a.Name, b.Name))
	}), nil
}

// readSlice sums the first rows of a period, and returns the time at which the others begin.
func (l *Ledger) readSlice(ctx context.Context, by Dimension, from, end column.Millis) ([]db.SumsRow, column.Millis, error) {
	next, err := record.OrZero(store.Read(ctx, l.tables, func(q *db.Queries) (column.Millis, error) { return q.SliceEnd(ctx, from) }))
	if err != nil {
		return nil, 0, err
	}
	next = min(cmp.Or(next, end), end)
	sums, err := store.Read(ctx, l.tables, func(q *db.Queries) ([]db.SumsRow, error) { return q.Sums(ctx, string(by), from, next) })
	return sums, next, err
}

func groupOf(sum db.SumsRow) Group {
	g := Group{
		Total:    cost.Total{Rows: sum.RowCount, Fresh: sum.Fresh, Cached: sum.Cached, Output: sum.Output, Cost: cost.USD(sum.Cost)},
		Profiles: []string{sum.Profile}, Routes: []string{sum.Route}, Kinds: []chat.WorkKind{sum.Kind}, Sources: []cost.Source{sum.Source},
	}
	if sum.Estimated {
		g.Estimated = g.Rows
	}
	if sum.Source == cost.Unknown {
		g.Unknown, g.Unpriced = g.Rows, g.Routes
	}
	if sum.Source == cost.Subscription {
		g.Subscription = g.Rows
	}
	return g
}
