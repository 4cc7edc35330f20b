package gateway

import (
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
