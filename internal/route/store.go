package route

import (
	"context"
	"time"
)

// A Store keeps what routes must remember across restarts. A route is named
// by its profile's ID.
type Store interface {
	// AgentSession returns the agent's own id for a conversation, or "".
	AgentSession(ctx context.Context, route, conversation string) (string, error)
	// SetAgentSession replaces that id. An empty one forgets it.
	SetAgentSession(ctx context.Context, route, conversation, id string) error

	// PromptSize returns the size that a route has learned under some settings since a time, or 0.
	PromptSize(ctx context.Context, route, settings string, since time.Time) (tokens int64, _ error)
	SetPromptSize(ctx context.Context, route, settings string, tokens int64) error
	// AddOmission records that a route has left something out of a conversation, and reports whether that is the first time.
	AddOmission(ctx context.Context, route, conversation string) (first bool, _ error)

	// PruneRoutes deletes what was last used before a time.
	PruneRoutes(ctx context.Context, before time.Time) error
}

// sessions are one route's part of a Store.
type sessions struct {
	store Store
	route string
}

func (s sessions) Session(ctx context.Context, conversation string) (string, error) {
	return s.store.AgentSession(ctx, s.route, conversation)
}

func (s sessions) SetSession(ctx context.Context, conversation, id string) error {
	return s.store.SetAgentSession(ctx, s.route, conversation, id)
}

// noStore is for work that leaves no record, such as a replay.
type noStore struct{}

func (noStore) AgentSession(context.Context, string, string) (string, error)  { return "", nil }
func (noStore) SetAgentSession(context.Context, string, string, string) error { return nil }
func (noStore) PruneRoutes(context.Context, time.Time) error                  { return nil }

func (noStore) PromptSize(context.Context, string, string, time.Time) (int64, error) { return 0, nil }
func (noStore) SetPromptSize(context.Context, string, string, int64) error           { return nil }
func (noStore) AddOmission(context.Context, string, string) (bool, error)            { return true, nil }
