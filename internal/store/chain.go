package store

import (
	"context"
	"time"

	"postern/breaker"
	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/store/column"
	"postern/internal/store/db"
)

func putChain(ctx context.Context, q *db.Queries, c record.Chain) error {
	state, err := c.Breaker.MarshalBinary()
	if err != nil {
		return rejected(err)
	}
	return q.PutChain(ctx, db.PutChainParams{
		ID: c.ID, Origin: c.Origin, Starter: toJSON(c.Starter), Guests: toJSON(c.Guests), Members: toJSON(c.Members), State: c.State,
		Breaker: state, Trips: c.Trips, Rule: c.Rule, LimitedRoute: c.LimitedRoute, HaltedBy: toJSON(c.HaltedBy), Updated: column.MillisOf(c.Updated),
	})
}

func decodeChain(row db.Chain) (record.Chain, error) {
	c := record.Chain{ID: row.ID, Origin: row.Origin, State: row.State, Trips: row.Trips, Rule: row.Rule, LimitedRoute: row.LimitedRoute, Updated: row.Updated.Time()}
	var d decoder
	d.json("starter", row.Starter, &c.Starter)
	d.json("guests", row.Guests, &c.Guests)
	d.json("members", row.Members, &c.Members)
	d.json("halted_by", row.HaltedBy, &c.HaltedBy)
	d.check("breaker", c.Breaker.UnmarshalBinary(row.Breaker))
	d.check("state", oneOf(c.State, record.ChainOpen, record.ChainHeld, record.ChainStopped, record.ChainHalted))
	if d.err == nil {
		return c, nil
	}
	c.State, c.Breaker = record.ChainStopped, breaker.Chain{}
	return c, &record.DamagedError{Row: "chain " + c.ID, Err: d.err, Repair: record.Change{Chains: []record.Chain{c}}}
}

// Chain returns a stored chain, or record.ErrNotFound.
func (s *Store) Chain(ctx context.Context, id string) (record.Chain, error) {
	row, err := read(s, func(q *db.Queries) (db.Chain, error) { return q.Chain(ctx, id) })
	if err != nil {
		return record.Chain{}, err
	}
	return decodeChain(row)
}

// ActiveChains returns the ids of up to 8 chains with open turns, those that are merely
// held last, and then those of the 8 latest chains. Each group has the newest chain first.
// It reads a bounded number of turns, however many are stored.
func (s *Store) ActiveChains(ctx context.Context) ([]string, error) {
	return read(s, func(q *db.Queries) ([]string, error) { return q.ActiveChains(ctx) })
}

func putLink(ctx context.Context, q *db.Queries, l record.Link) error {
	return q.PutLink(ctx, l.Channel, l.Bot, l.Chain, column.MillisOf(l.At))
}

// Links returns the links made in a channel since a time.
func (s *Store) Links(ctx context.Context, channel chat.ID, since time.Time) (links []record.Link, _ error) {
	rows, err := read(s, func(q *db.Queries) ([]db.Link, error) { return q.Links(ctx, channel, column.MillisOf(since)) })
	for _, row := range rows {
		links = append(links, record.Link{Channel: row.Channel, Bot: row.Bot, Chain: row.Chain, At: row.At.Time()})
	}
	return links, err
}
