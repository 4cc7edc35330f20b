// Package lease gets an adapter the lease for a process.
package lease

import (
	"context"

	"postern/adapters"
	"postern/internal/secret"
)

// Take returns a lease for a process of the turn. If the turn offers none, as in
// a health check, nothing governs the process, and it may ask nothing of Postern.
func Take(ctx context.Context, turn adapters.Turn) (adapters.Lease, error) {
	if turn.Lease != nil {
		return turn.Lease(ctx)
	}
	return adapters.Lease{Environ: []string{secret.AgentKeyEntry(secret.NoAgentKey)}, Working: func(adapters.Agent) {}, Release: func() {}}, nil
}
