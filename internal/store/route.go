package store

import (
	"context"
	"time"

	"postern/internal/record"
	"postern/internal/store/column"
	"postern/internal/store/db"
)

// Tokens returns what a route has spent on the day that starts at a time.
func (s *Store) Tokens(ctx context.Context, route string, day time.Time) (int64, error) {
	return record.OrZero(read(s, func(q *db.Queries) (int64, error) { return q.Tokens(ctx, route, column.MillisOf(day)) }))
}

// AddTokens adds to what a route has spent on a day, and forgets any other day.
func (s *Store) AddTokens(ctx context.Context, route string, day time.Time, tokens int64) error {
	return s.write(ctx, func(q *db.Queries) error { return q.AddTokens(ctx, route, column.MillisOf(day), tokens) })
}

// AgentSession returns the session id that a route's agent gave a conversation,
// or "". Asking counts as a use, which keeps the session from being pruned.
func (s *Store) AgentSession(ctx context.Context, route, conversation string) (string, error) {
	return record.OrZero(read(s, func(q *db.Queries) (string, error) {
		return q.UseSession(ctx, column.MillisOf(time.Now()), route, conversation)
	}))
}

// SetAgentSession replaces a conversation's session id. An empty id forgets the session.
func (s *Store) SetAgentSession(ctx context.Context, route, conversation, id string) error {
	return s.write(ctx, func(q *db.Queries) error {
		if id == "" {
			return q.DeleteSession(ctx, route, conversation)
		}
		return q.PutSession(ctx, route, conversation, id, column.MillisOf(time.Now()))
	})
}

// PruneRoutes deletes the session ids and token counts last used before a time.
func (s *Store) PruneRoutes(ctx context.Context, before time.Time) error {
	return s.write(ctx, func(q *db.Queries) error {
		if _, err := q.PruneSessions(ctx, column.MillisOf(before)); err != nil {
			return err
		}
		return q.PruneTokens(ctx, column.MillisOf(before))
	})
}
