package ledger

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"postern/internal/chat"
	"postern/internal/cost"
	"postern/internal/ledger/db"
	"postern/internal/record"
	"postern/internal/store"
	"postern/internal/store/column"
	"postern/internal/work"
	"postern/profiles"
)

// Limits returns the limits that bind an actor's work on a route, by the settings in
// force, each with what is used of it. If one is in dollars and the route has
// turned out to have no price, it returns an error as well as the limits.
func (l *Ledger) Limits(ctx context.Context, a chat.Actor, route string) ([]work.Limit, error) {
	limits, err := l.limitsOf(ctx, a, route)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(limits, inDollars); i >= 0 {
		return limits, l.checkPriced(route, limits[i])
	}
	return limits, nil
}

func inDollars(limit work.Limit) bool { return limit.Rule != work.DailyTokens }

// isFree reports whether a route costs nothing, and so may work on when the money has run out.
func isFree(route *profiles.Profile) bool {
	return route.Script != "" || route.Price != nil && route.Price.Free()
}

// Exhausted returns the daily limit that a route has reached, as an error, or nil. It does not wait for the disk.
func (l *Ledger) Exhausted(route string) error {
	set := l.settings()
	if p := set.Get(route); p != nil {
		for _, limit := range l.dailyLimitsOf(set, p) {
			if limit.Reached() {
				return &work.LimitError{Limit: limit, Route: route}
			}
		}
	}
	return nil
}

// limitsOf is Limits without the check for a price.
func (l *Ledger) limitsOf(ctx context.Context, a chat.Actor, route string) ([]work.Limit, error) {
	set := l.settings()
	p := set.Get(route)
	if route == work.VoiceRoute {
		p = &profiles.Profile{ID: route} // Only the limit of all routes binds it.
	} else if p == nil {
		return nil, nil
	}
	if err := l.Load(ctx); err != nil {
		return nil, err
	}
	limits, maxCost := l.dailyLimitsOf(set, p), cmp.Or(set.Get(a.Profile), p).MaxChainCost
	if maxCost == 0 || a.Chain == "" || isFree(p) {
		return limits, nil
	}
	limit, err := l.chainLimit(ctx, a.Chain, maxCost)
	if err != nil {
		return nil, err
	}
	return append(limits, limit), nil
}

func (l *Ledger) chainLimit(ctx context.Context, chain string, maxCost cost.USD) (work.Limit, error) {
	total, err := l.Total(ctx, chain, "")
	limit := work.Limit{Rule: work.ChainCost, Scope: chain, Spent: int64(total.Cost), Max: int64(maxCost)}
	if err == nil && limit.Near() { // Until then no renewal changes the answer.
		limit.Base, err = record.OrZero(store.Read(ctx, l.tables, func(q *db.Queries) (int64, error) { return q.ChainBase(ctx, limit.Rule, chain) }))
	}
	return limit, err
}

// dayOf returns the day that a limit is for. A chain's is for no day.
func (l *Ledger) dayOf(limit work.Limit) column.Millis {
	if limit.Rule == work.ChainCost {
		return 0
	}
	return l.today()
}

// Renew grants a limit's whole amount once more, from what has been spent. A daily limit is as before after midnight.
func (l *Ledger) Renew(ctx context.Context, limit work.Limit) error {
	l.storing.Lock()
	defer l.storing.Unlock()
	day := l.dayOf(limit)
	if err := l.tables.Write(ctx, func(q *db.Queries) error { return q.Renew(ctx, limit.Rule, limit.Scope, day, limit.Spent) }); err != nil {
		return fmt.Errorf("renew %s: %w", work.LimitKeys[limit.Rule], err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if limit.Rule != work.ChainCost && l.day.start == day {
		l.day.bases[limitID{limit.Rule, limit.Scope}] = limit.Spent
	}
	return nil
}

// warnIfNear warns of each limit of a charge that is near, once for each ceiling.
func (l *Ledger) warnIfNear(ctx context.Context, c work.Charge) error {
	limits, err := l.limitsOf(ctx, c.Actor, c.Route.ID)
	for _, limit := range limits {
		if !limit.Near() {
			continue
		}
		var marked int64
		err = l.tables.Write(ctx, func(q *db.Queries) (err error) {
			marked, err = q.MarkWarned(ctx, limit.Rule, limit.Scope, l.dayOf(limit), limit.Ceiling())
			return err
		})
		if err != nil {
			break
		} else if marked > 0 {
			l.warn(c.Actor, limit)
		}
	}
	return err
}
