package route

import (
	"context"
	"slices"

	"postern/internal/work"
	"postern/profiles"
)

// A candidate is a route that a turn may take, with the settings that its profile had when the turn began.
type candidate struct {
	*route  // Nil if the profile is off or gone.
	id      string
	profile *profiles.Profile
}

// acquire returns a profile's route and then its fallbacks. A reload closes
// none of them until they are released.
func (t *Table) acquire(id string) (candidates []candidate) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.syncRoutes()
	// Circles are refused at load, but last good settings of different ages could form one.
	for id != "" && !slices.ContainsFunc(candidates, func(c candidate) bool { return c.id == id }) {
		c := candidate{route: t.routes[id], id: id, profile: t.set.Get(id)}
		candidates = append(candidates, c)
		if c.route == nil {
			break
		}
		c.inUse.Add(1)
		id = c.profile.Fallback
	}
	return candidates
}

func release(candidates []candidate) {
	for _, c := range candidates {
		if c.route != nil {
			c.inUse.Done()
		}
	}
}

// admit returns why a candidate may take no turn, whatever its health: it is off, or at a limit on spending.
func (t *Table) admit(ctx context.Context, c candidate) error {
	if c.route == nil {
		return errOff
	}
	return t.admitSpending(ctx, work.ActorOf(ctx), c.id)
}

// Exhausted returns why neither a profile nor any fallback of it may take a turn today, or nil.
func (t *Table) Exhausted(ctx context.Context, profile string) error {
	candidates := t.acquire(profile)
	defer release(candidates)
	causes := make([]error, len(candidates))
	for i, c := range candidates {
		if causes[i] = t.admit(ctx, c); causes[i] == nil {
			return nil
		}
	}
	if candidates[0].route == nil { // A worker or a connected bot answers for it.
		return nil
	}
	return t.failure(candidates, causes)
}
