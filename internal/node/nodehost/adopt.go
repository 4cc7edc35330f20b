package nodehost

import (
	"context"
	"crypto/rand"

	"postern/internal/node/nodeagent"
	"postern/internal/node/remote"
)

// Adopt lets the processes of a job that is no turn, such as a run's, reach the meter and the gateway's commands. They
// are those whose key has the job's ID as its turn. release cuts off their calls, and returns once those are charged.
func (h *Host) Adopt(ctx context.Context, job *remote.Job, profile string) (release func()) {
	ctx, cancel := context.WithCancel(ctx)
	id := job.Ref.ID
	t := &turn{
		host: h, id: rand.Text(), job: job, ctx: ctx, request: nodeagent.Request{Profile: profile},
		conversation: conversation{profile, id}, holds: 1, released: make(chan struct{}),
	}
	h.locked(func() { h.turns[t.id], h.open[t.conversation], h.processes[id] = t, t, &process{id: id, startedBy: t} })
	return func() {
		h.locked(func() { delete(h.open, t.conversation); delete(h.processes, id) })
		cancel()
		t.release()
		<-t.released
	}
}
