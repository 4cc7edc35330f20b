package gateway

import (
	"context"

	"postern/internal/chat"
	"postern/internal/work"
)

// Employ has a worker answer for the profiles of an adapter.
//
// Deprecated: Use [Gateway.RegisterWorker].
func (g *Gateway) Employ(adapter string, w work.Worker) { g.RegisterWorker(adapter, w) }

// Relay has r take the turns of an adapter's profiles.
//
// Deprecated: Use [Gateway.RegisterRelay].
func (g *Gateway) Relay(adapter string, r work.Relay) { g.RegisterRelay(adapter, r) }

// Offer adds commands and buttons.
//
// Deprecated: Use [Gateway.RegisterActions].
func (g *Gateway) Offer(actions ...Action) { g.RegisterActions(actions...) }

// Glance applies a message at once if it is a HALT.
//
// Deprecated: Use [Gateway.PreemptHalt].
func (g *Gateway) Glance(m chat.Message) { g.PreemptHalt(m) }

// Say has a profile post or mail something without being asked.
//
// Deprecated: Use [Gateway.Post].
func (g *Gateway) Say(ctx context.Context, s work.Statement) error {
	_, err := g.Post(ctx, s.Request())
	return err
}

// Speak posts for a connected bot.
//
// Deprecated: Use [Gateway.Post].
func (g *Gateway) Speak(ctx context.Context, s work.Speech) (chat.ID, error) {
	return g.Post(ctx, s.Request())
}
