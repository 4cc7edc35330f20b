package usage

import (
	"time"

	"postern/breaker"
	"postern/internal/chat"
	"postern/internal/control"
	"postern/internal/cost"
	"postern/internal/ledger"
	"postern/internal/work"
)

// A Report is what was spent in a period.
type Report struct {
	TotalUSD      float64          `json:"total_usd"` // Of the costs that are known.
	TotalMicroUSD int64            `json:"total_micro_usd"`
	Since         time.Time        `json:"since,omitzero"` // Zero for all that the ledger has.
	Until         time.Time        `json:"until"`
	By            ledger.Dimension `json:"by"`
	Total         Sum              `json:"total"`
	Groups        []Group          `json:"groups"`
	Rest          *Rest            `json:"rest,omitempty"`
	Limits        []Limit          `json:"limits"` // Today's, whatever the period.
}

// A Group is what one profile, model, chain, day, route or kind of work has spent.
type Group struct {
	Name  string `json:"name"`
	Label string `json:"label"` // The name for people.
	Sum
	control.Origin // A chain's, while it is retained.
}

// A Rest sums the groups that a report does not list.
type Rest struct {
	Groups int `json:"groups"`
	Sum
}

// A Sum adds up rows of the ledger.
type Sum struct {
	cost.Figures
	Sources  []cost.Source   `json:"sources,omitempty"`
	Kinds    []chat.WorkKind `json:"kinds,omitempty"`
	Profiles []string        `json:"profiles,omitempty"`
	Routes   []string        `json:"routes,omitempty"`
	Unpriced []string        `json:"unpriced_routes,omitempty"`
}

func sumOf(g ledger.Group) Sum {
	return Sum{Figures: g.Figures(), Sources: g.Sources, Kinds: g.Kinds, Profiles: g.Profiles, Routes: g.Routes, Unpriced: g.Unpriced}
}

// A Limit is a daily limit, and how much of it is used.
type Limit struct {
	Rule    breaker.Rule `json:"rule"`
	Key     string       `json:"key"`
	Route   string       `json:"route,omitempty"` // Empty for the limit of all routes.
	Label   string       `json:"label"`
	Unit    string       `json:"unit"` // tokens or micro_usd.
	Used    int64        `json:"used"`
	Limit   int64        `json:"limit"` // With what Continue has added.
	Reached bool         `json:"reached"`
}

func limitsOf(limits []work.Limit) []Limit {
	return mapped(limits, func(l work.Limit) Limit {
		limit := Limit{
			Rule: l.Rule, Key: work.LimitKeys[l.Rule], Route: l.Scope, Label: l.Name,
			Unit: "micro_usd", Used: l.Spent, Limit: l.Ceiling(), Reached: l.Reached(),
		}
		if l.Rule == work.DailyTokens {
			limit.Unit = "tokens"
		}
		if l.Rule == work.TotalCost {
			limit.Label = "All agents"
		}
		return limit
	})
}
