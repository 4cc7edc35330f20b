package route

import (
	"slices"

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
		c.users.Add(1)
		id = c.profile.Fallback
	}
	return candidates
}

func release(candidates []candidate) {
	for _, c := range candidates {
		if c.route != nil {
			c.users.Done()
		}
	}
}
