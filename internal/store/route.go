package store

import (
	"context"
	"time"

	"postern/internal/record"
	"postern/internal/store/column"
	"postern/internal/store/db"
)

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

// PromptSize returns the size that a route has learned under some settings since a time, or 0.
func (s *Store) PromptSize(ctx context.Context, route, settings string, since time.Time) (int64, error) {
	return record.OrZero(read(s, func(q *db.Queries) (int64, error) {
		return q.PromptSize(ctx, route, settings, column.MillisOf(since))
	}))
}

// SetPromptSize replaces the size that a route has learned.
func (s *Store) SetPromptSize(ctx context.Context, route, settings string, tokens int64) error {
	return s.write(ctx, func(q *db.Queries) error {
		return q.PutPromptSize(ctx, route, settings, tokens, column.MillisOf(time.Now()))
	})
}

// AddOmission records that a route has left something out of a conversation, and reports whether that is the first time.
func (s *Store) AddOmission(ctx context.Context, route, conversation string) (first bool, _ error) {
	err := s.write(ctx, func(q *db.Queries) error {
		added, err := q.AddOmission(ctx, route, conversation, column.MillisOf(time.Now()))
		first = added > 0
		return err
	})
	return first, err
}

// PruneRoutes deletes the session ids last used before a time, and the omissions recorded before it.
func (s *Store) PruneRoutes(ctx context.Context, before time.Time) error {
	return s.write(ctx, func(q *db.Queries) error {
		if _, err := q.PruneSessions(ctx, column.MillisOf(before)); err != nil {
			return err
		}
		return q.PruneOmissions(ctx, column.MillisOf(before))
	})
}
