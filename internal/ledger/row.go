package ledger

import (
	"cmp"
	"context"
	"strings"
	"time"

	"postern/internal/chat"
	"postern/internal/cost"
	"postern/internal/ledger/db"
	"postern/internal/markdown"
	"postern/internal/store/column"
	"postern/internal/work"
)

// maxModelName bounds what a server may put in every row.
const maxModelName = 100

// A row is a charge with its cost. The zero row stands for none.
type row struct {
	id, profile, route, chain, turn string

	at     column.Millis
	kind   chat.WorkKind
	usage  cost.Usage
	cost   cost.USD
	source cost.Source

	withdrawn bool // It counts for nothing, and is deleted.
}

func newRow(c work.Charge, now time.Time) row {
	r := row{
		id: c.ID, profile: cmp.Or(c.Actor.Profile, c.Route.ID), route: c.Route.ID, chain: c.Actor.Chain, turn: c.Actor.Turn,
		at: column.MillisOf(now), kind: cmp.Or(c.Actor.Kind, chat.TurnWork), usage: c.Usage.Clamped(),
	}
	if c.Withdrawn {
		r.usage, r.withdrawn = cost.Usage{}, true
		return r
	}
	r.usage.Model = markdown.Clip(strings.Join(strings.Fields(strings.ToValidUTF8(cmp.Or(r.usage.Model, c.Route.Model), "")), " "), maxModelName)
	r.cost, r.source = costOf(c, r.usage)
	return r
}

// costOf prices a charge by the best source that it has. u is its usage, made fit for storing.
func costOf(c work.Charge, u cost.Usage) (cost.USD, cost.Source) {
	price := c.Route.Price
	switch {
	case u.Reported:
		return u.Cost, cost.Reported
	case c.Audio != nil:
		return costOfAudio(*c.Audio)
	case price != nil && (price.Free() || !u.IsZero()):
		return price.Of(u), cost.Setting
	case u.IsZero():
		return 0, cost.Unknown
	case c.Subscription:
		return 0, cost.Subscription
	}
	for _, model := range []string{u.Model, c.Route.Model} { // A server may answer under another name than it was asked by.
		if listed, ok := cost.ListPrice(cmp.Or(c.Address, c.Route.URL), model); ok {
			return listed.Of(u), cost.Table
		}
	}
	return 0, cost.Unknown
}

// costOfAudio leaves the table out, which has only the prices of text.
func costOfAudio(u cost.AudioUsage) (cost.USD, cost.Source) {
	if amount, known := u.AtPrice(); known {
		return amount, cost.Setting
	}
	return 0, cost.Unknown
}

func (r row) total() cost.Total {
	return cost.Total{
		Rows: oneIf(r.id != "" && !r.withdrawn), Fresh: r.usage.Fresh(), Cached: r.usage.Cached, Output: r.usage.Output, Cost: r.cost,
		Unknown: oneIf(r.source == cost.Unknown), Subscription: oneIf(r.source == cost.Subscription), Estimated: oneIf(r.usage.Estimated),
	}
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}

func (r row) store(ctx context.Context, q *db.Queries) error {
	if err := addToSums(ctx, q, r.id, -1); err != nil {
		return err
	}
	if r.withdrawn {
		return q.DeleteRow(ctx, r.id)
	}
	if err := q.PutRow(ctx, r.params()); err != nil {
		return err
	}
	return addToSums(ctx, q, r.id, 1)
}

func (r row) params() db.PutRowParams {
	p := db.PutRowParams{
		ID: r.id, At: r.at, Profile: r.profile, Route: r.route, Model: r.usage.Model, Chain: r.chain, Turn: r.turn, Kind: r.kind,
		Fresh: r.usage.Fresh(), Cached: r.usage.Cached, Output: r.usage.Output, Source: r.source, Estimated: column.Flag(r.usage.Estimated),
	}
	if r.source.Priced() {
		p.Cost = new(int64(r.cost))
	}
	return p
}
