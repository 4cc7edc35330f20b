package route

import (
	"context"
	"slices"

	"postern/adapters"
	"postern/profiles"
)

// Interactive reports whether a profile's agent takes commands, such as /model.
func (*Table) Interactive(p *profiles.Profile) bool { return drivers[p.Adapter].Interactive }

// keepFollowUps has the messages that one route takes in mid-turn added to the turn, so that a fallback answers them too.
func (a *attempts) keepFollowUps() {
	offer := a.turn.FollowUps
	if offer == nil {
		return
	}
	a.turn.FollowUps = func(ctx context.Context, steer adapters.Steer) {
		if steer == nil {
			offer(ctx, nil)
			return
		}
		offer(ctx, func(lines []adapters.Line) bool {
			taken := steer(lines)
			if taken {
				a.turn.New = slices.Concat(a.turn.New, lines)
			}
			return taken
		})
	}
}

// declineFollowUps says that the turn cannot be steered, if the candidate's adapter would never say so itself.
func (a *attempts) declineFollowUps(ctx context.Context, c candidate) {
	if a.turn.FollowUps != nil && !drivers[c.config.adapter].Interactive {
		a.turn.FollowUps(ctx, nil)
	}
}
