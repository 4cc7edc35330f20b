package ledger

import (
	"context"
	"fmt"
	"slices"
	"time"

	"postern/breaker"
	"postern/internal/cost"
	"postern/internal/ledger/db"
	"postern/internal/store"
	"postern/internal/store/column"
	"postern/internal/work"
	"postern/profiles"
)

const dayMillis = column.Millis(24 * time.Hour / time.Millisecond)

// A day has the stored totals of one UTC day, so that a model call need not add up its rows.
type day struct {
	start  column.Millis
	routes map[string]amounts
	bases  map[limitID]int64 // For each limit that was renewed, what had been spent by then.
}

type limitID struct {
	rule  breaker.Rule
	scope string
}

// amounts are what the daily limits count.
type amounts struct{ tokens, cost int64 }

func (a amounts) plus(b amounts) amounts  { return amounts{a.tokens + b.tokens, a.cost + b.cost} }
func (a amounts) minus(b amounts) amounts { return amounts{a.tokens - b.tokens, a.cost - b.cost} }

// share returns what a row adds to the day. A turn that runs past midnight counts on the day of its latest call.
func (d day) share(r row) amounts {
	if r.at < d.start || r.at >= d.start+dayMillis {
		return amounts{}
	}
	return amounts{r.usage.Tokens(), int64(r.cost)}
}

// replace notes that the store has a new version of a row.
func (d day) replace(old, latest row) {
	if d.routes != nil {
		d.routes[latest.route] = d.routes[latest.route].plus(d.share(latest)).minus(d.share(old))
	}
}

func (l *Ledger) today() column.Millis { return column.MillisOf(l.now().Truncate(24 * time.Hour)) }

// Load reads today's totals, once a day. Any other day starts afresh, even an
// earlier one, so a clock that was wrong blocks no route.
func (l *Ledger) Load(ctx context.Context) error {
	start := l.today()
	if l.hasLoaded(start) {
		return nil
	}
	l.storing.Lock()
	defer l.storing.Unlock()
	loaded, err := store.Read(ctx, l.tables, func(q *db.Queries) (day, error) { return readDay(ctx, q, start) })
	if err != nil {
		return fmt.Errorf("add up what has been spent today: %w", err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.day = loaded
	return nil
}

func (l *Ledger) hasLoaded(start column.Millis) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.day.start == start
}

func readDay(ctx context.Context, q *db.Queries, start column.Millis) (day, error) {
	d := day{start, make(map[string]amounts), make(map[limitID]int64)}
	totals, err := q.DayTotals(ctx, start, start+dayMillis)
	if err != nil {
		return d, err
	}
	for _, t := range totals {
		d.routes[t.Route] = amounts{t.Tokens, t.Cost}
	}
	renewed, err := q.DayBases(ctx, start)
	for _, r := range renewed {
		d.bases[limitID{r.Rule, r.Scope}] = r.Base
	}
	return d, err
}

// dailyLimitsOf returns the daily limits that are set for a route, each with what is used
// of it. It does not read the store, so a day that is not loaded has only the pending rows.
func (l *Ledger) dailyLimitsOf(set *profiles.Set, route *profiles.Profile) []work.Limit {
	l.mu.Lock()
	defer l.mu.Unlock()
	d := l.day
	if today := l.today(); d.start != today {
		d = day{start: today}
	}
	own, all := d.routes[route.ID], amounts{}
	for _, stored := range d.routes {
		all = all.plus(stored)
	}
	for _, p := range l.pending {
		gained := d.share(p.latest).minus(d.share(p.stored))
		if all = all.plus(gained); p.latest.route == route.ID {
			own = own.plus(gained)
		}
	}
	limits := []work.Limit{
		{Rule: work.TotalCost, Spent: all.cost, Max: int64(set.Gateway.MaxCostPerDay)},
		{Rule: work.DailyCost, Scope: route.ID, Name: route.Name, Spent: own.cost, Max: int64(route.MaxCostPerDay)},
		{Rule: work.DailyTokens, Scope: route.ID, Name: route.Name, Spent: own.tokens, Max: route.MaxTokensPerDay},
	}
	for i, limit := range limits {
		limits[i].Base = d.bases[limitID{limit.Rule, limit.Scope}]
	}
	return slices.DeleteFunc(limits, func(limit work.Limit) bool {
		return limit.Max == 0 || inDollars(limit) && isFree(route) && own.cost == 0
	})
}

// DailyLimits returns every daily limit that is set, each with what is used of it. That of all routes comes first.
func (l *Ledger) DailyLimits(ctx context.Context) (limits []work.Limit, _ error) {
	if err := l.Load(ctx); err != nil {
		return nil, err
	}
	set := l.settings()
	for _, route := range set.Routes() {
		limits = append(limits, l.dailyLimitsOf(set, route)...)
	}
	shared := func(limit work.Limit) bool { return limit.Rule == work.TotalCost }
	if i := slices.IndexFunc(limits, shared); i >= 0 {
		first := limits[i]
		limits = slices.Insert(slices.DeleteFunc(limits, shared), 0, first)
	}
	return limits, nil
}

// Today returns the tokens and the known cost that are stored for this UTC day. It does not wait for the disk.
func (l *Ledger) Today() (tokens int64, spent cost.USD) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.day.start != l.today() {
		return 0, 0
	}
	for _, route := range l.day.routes {
		tokens, spent = tokens+route.tokens, spent+cost.USD(route.cost)
	}
	return tokens, spent
}
