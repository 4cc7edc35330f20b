package route

import (
	"context"
	"fmt"

	"postern/adapters"
	"postern/internal/work"
	"postern/profiles"
)

const worktreeInstructions = "\n\nYou work in this thread's own git worktree, on the branch %s. " +
	"The other agents in this thread share it. Stay in this folder and on this branch."

// enterWorkdir gives a turn the working folder of the profile that was asked, which its fallbacks use too.
// Unless it fails, leave must be called at the turn's end.
func (t *Table) enterWorkdir(ctx context.Context, p *profiles.Profile, turn *adapters.Turn) (leave func(), _ error) {
	if t.workdirs == nil || p != nil && drivers[p.Adapter].Elsewhere {
		return func() {}, nil
	}
	place, leave, err := t.workdirs.Enter(ctx, p, work.ActorOf(ctx))
	if turn.Workdir, turn.Writable = place.Dir, place.Writable; place.Branch != "" {
		turn.Instructions += fmt.Sprintf(worktreeInstructions, place.Branch)
	}
	return leave, err
}
