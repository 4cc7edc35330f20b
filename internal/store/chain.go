package store

import (
	"context"
	"database/sql/driver"
	"time"

	"postern/breaker"
	"postern/internal/chat"
	"postern/internal/record"
)

func chainFields(c *record.Chain) []any {
	return []any{&c.ID, &c.Origin, asJSON{&c.Starter}, asJSON{&c.Members}, &c.State, asBreaker{&c.Breaker},
		&c.Trips, &c.Rule, asJSON{&c.HaltedBy}, asMillis{&c.Updated}}
}

// asBreaker is a column that holds a breaker's state.
type asBreaker struct{ chain *breaker.Chain }

func (b asBreaker) Value() (driver.Value, error) { return b.chain.MarshalBinary() }

func (b asBreaker) Scan(src any) error {
	data, _ := src.([]byte)
	return b.chain.UnmarshalBinary(data)
}

func (w *writer) putChain(c *record.Chain) {
	w.exec("INSERT OR REPLACE INTO chains VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", chainFields(c)...)
}

// Chain returns a stored chain, or record.ErrNotFound.
func (s *Store) Chain(ctx context.Context, id string) (record.Chain, error) {
	return find(ctx, s, chainFields, "SELECT * FROM chains WHERE id = ?", id)
}

func linkFields(l *record.Link) []any { return []any{&l.Channel, &l.Bot, &l.Chain, asMillis{&l.At}} }

func (w *writer) putLink(l *record.Link) {
	w.exec("INSERT OR REPLACE INTO links VALUES (?, ?, ?, ?)", linkFields(l)...)
}

// Links returns the links made in a channel since a time.
func (s *Store) Links(ctx context.Context, channel chat.ID, since time.Time) ([]record.Link, error) {
	return all(ctx, s, linkFields, "SELECT * FROM links WHERE channel = ? AND at >= ?", channel, since.UnixMilli())
}
