package route

import (
	"context"

	"postern/profiles"
)

// A contextSizer is an agent that can ask its server how many tokens its model takes.
type contextSizer interface {
	ContextSize(ctx context.Context) (tokens int64, cuts bool)
}

// ContextSize returns the context that a profile's server states, or 0. cuts means
// that the server shortens a longer prompt in place of refusing it.
func (t *Table) ContextSize(ctx context.Context, p *profiles.Profile) (tokens int64, cuts bool) {
	candidates := t.acquire(p.ID)
	defer release(candidates)
	if c := candidates[0]; c.route != nil {
		if sizer, ok := c.agent.(contextSizer); ok {
			_ = t.catch(func() { tokens, cuts = sizer.ContextSize(ctx) }) // After a panic, nothing is known.
		}
	}
	return tokens, cuts
}
