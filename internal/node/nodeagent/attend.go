package nodeagent

import (
	"context"

	"postern/internal/chat"
	"postern/internal/node/remote"
	"postern/profiles"
)

// Attend serves the processes of a task that is no turn, such as a run's, as an actor's. Give handle each message that
// the task's owner does not know: it enters charges in the ledger, admits calls of the model and runs commands.
// refused hears of each call that is not admitted. Call release after the last message.
func (g Gateway) Attend(ctx context.Context, task *remote.Task, p *profiles.Profile, as chat.Actor, refused func(error)) (handle func(remote.Message), release func()) {
	admit := g.Admit
	g.Admit = func(ctx context.Context, a chat.Actor, route string) error {
		err := admit(ctx, a, route)
		if err != nil {
			refused(err)
		}
		return err
	}
	x := newExchange(&agent{Gateway: &g, config: config{profile: p.ID, node: task.Node}, opened: p, life: ctx}, task, as, nil)
	return x.handle, x.release
}
