package console

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"postern/internal/cost"
	"postern/internal/ledger"
	"postern/internal/work"
)

const (
	maxDays     = 90
	dearestMost = 10
)

// An amount is a total for the page. Its text never shows an unknown cost as zero.
type amount struct {
	Text    string  `json:"text"`
	USD     float64 `json:"usd,omitempty"` // The part that is known.
	Tokens  int64   `json:"tokens,omitempty"`
	Unknown bool    `json:"unknown,omitempty"` // Some of the cost is not known.
	// Cached is the share of the input that was read from a cache, or nil if there was no input.
	Cached *float64 `json:"cached,omitempty"`
}

func amountOf(t cost.Total) amount {
	if t.Rows == 0 {
		return amount{Text: "none recorded"}
	}
	a := amount{Text: t.String(), USD: t.Cost.Dollars(), Tokens: t.Tokens(), Unknown: t.Unknown > 0}
	if input := t.Fresh + t.Cached; input > 0 {
		a.Cached = new(float64(t.Cached) / float64(input))
	}
	return a
}

// A spending is what the last days have cost. Its agents are routes, as those of the limits are.
type spending struct {
	Total   amount       `json:"total"`
	Agents  []agentSpent `json:"agents,omitempty"` // Dearest first.
	Days    []day        `json:"days"`             // Oldest first.
	Limits  []limit      `json:"limits,omitempty"`
	Dearest []entry      `json:"dearest,omitempty"`
}

type agentSpent struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	Total amount `json:"total"`
}

type day struct {
	Date   string            `json:"date"` // In UTC.
	Total  amount            `json:"total"`
	Agents map[string]amount `json:"agents"` // By id.
}

// A limit is a daily limit as it stands today.
type limit struct {
	Key   string  `json:"key"`
	Agent string  `json:"agent"` // Empty for the limit of all agents.
	Unit  string  `json:"unit"`  // The field of an amount that it bounds: usd or tokens.
	Max   float64 `json:"max"`
	Used  float64 `json:"used"` // A share of today's ceiling.
	Text  string  `json:"text"`
}

func (r reader) spending(request *http.Request) (s spending, _ error) {
	ctx := request.Context()
	days, err := strconv.Atoi(cmp.Or(request.FormValue("days"), "14"))
	if err != nil || days < 1 || days > maxDays {
		return s, fmt.Errorf("days must be a number from 1 to %d", maxDays)
	}
	since := time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, 1-days)
	spent, spentErr := r.Ledger.Days(ctx, since)
	limits, limitsErr := r.Ledger.DailyLimits(ctx)
	dearest, dearestErr := r.Ledger.DearestChains(ctx, since, dearestMost)
	if err := cmp.Or(spentErr, limitsErr, dearestErr); err != nil {
		return s, err
	}
	s.Days = byDay(spent, since, days)
	s.Agents, s.Total = r.byAgent(spent)
	for _, l := range limits {
		s.Limits = append(s.Limits, limitOf(l))
	}
	for _, id := range dearest {
		e, err := r.entry(ctx, id)
		if err != nil {
			return s, err
		}
		s.Dearest = append(s.Dearest, e)
	}
	return s, nil
}

// byDay returns n days from since on, those without spending included. spent is oldest first.
func byDay(spent []ledger.RouteDay, since time.Time, n int) (days []day) {
	for i := range n {
		date, total, agents := since.AddDate(0, 0, i), cost.Total{}, make(map[string]amount)
		for ; len(spent) > 0 && spent[0].Day.Equal(date); spent = spent[1:] {
			total, agents[spent[0].Route] = total.Plus(spent[0].Total), amountOf(spent[0].Total)
		}
		days = append(days, day{date.Format(time.DateOnly), amountOf(total), agents})
	}
	return days
}

func (r reader) byAgent(spent []ledger.RouteDay) (agents []agentSpent, all amount) {
	totals, total := make(map[string]cost.Total), cost.Total{}
	for _, d := range spent {
		totals[d.Route], total = totals[d.Route].Plus(d.Total), total.Plus(d.Total)
	}
	for _, id := range slices.SortedFunc(maps.Keys(totals), func(a, b string) int {
		return cmp.Or(cmp.Compare(totals[b].Cost, totals[a].Cost), cmp.Compare(totals[b].Tokens(), totals[a].Tokens()), cmp.Compare(a, b))
	}) {
		agents = append(agents, agentSpent{id, r.profile(id).Name, amountOf(totals[id])})
	}
	return agents, amountOf(total)
}

func limitOf(l work.Limit) limit {
	shown := limit{
		Key: work.LimitKeys[l.Rule], Agent: l.Scope, Unit: "usd", Max: cost.USD(l.Max).Dollars(),
		Used: float64(l.Spent) / float64(l.Ceiling()), Text: l.String(),
	}
	if l.Rule == work.DailyTokens {
		shown.Unit, shown.Max = "tokens", float64(l.Max)
	}
	return shown
}
