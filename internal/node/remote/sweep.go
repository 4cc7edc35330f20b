package remote

import (
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// sweepEvery is short enough for a HALT to reach, within a second, work that no one has taken up yet.
const sweepEvery = 500 * time.Millisecond

func (h *Hub) sweepLoop(ctx context.Context) {
	ticker := time.NewTicker(sweepEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		idle, unconfirmed := h.survey()
		for node, work := range unconfirmed {
			h.config.Unconfirmed(ctx, node, work)
		}
		finished := map[string][]Ref{}
		for _, t := range idle {
			if h.settle(t, t.Ref.Owner != "" && h.config.Wanted(ctx, t.Ref.Owner)) {
				finished[t.Node] = append(finished[t.Node], t.Ref)
			}
		}
		for node, work := range finished {
			h.send(node, grant{Forget: work})
		}
		h.endpoint.start(func() { h.purge(ctx, finished) })
	}
}

// survey notes which nodes have fallen silent. It returns the tasks that nobody reads, and the stops that are overdue.
func (h *Hub) survey() (idle []*Task, unconfirmed map[string][]Ref) {
	h.mu.Lock()
	defer h.mu.Unlock()
	unconfirmed = map[string][]Ref{}
	for node, p := range h.nodes {
		refusal := h.Refusal(node)
		if refusal != nil {
			p.set(refused)
		} else if silence := min(time.Since(p.heard), time.Since(h.started)); silence > awayAfter(h.config.Lease) {
			p.set(away)
		}
		for _, t := range p.tasks {
			if refusal != nil {
				t.stopLocked()
				t.finish(refusal)
			}
			if t.halted && !t.ended() && time.Since(t.stopped) > confirmWithin {
				t.halted, unconfirmed[node] = false, append(unconfirmed[node], t.Ref)
			}
			if awaitsNode := !t.stopped.IsZero() && !t.over(); (t.closed || !t.claimed) && !awaitsNode {
				idle = append(idle, t)
			}
		}
	}
	return idle, unconfirmed
}

// over reports whether no more is to be expected of the node. The caller holds the hub's lock.
func (t *Task) over() bool {
	return t.ended() || !t.stopped.IsZero() && time.Since(t.stopped) > keepFor
}

// settle stops a task that nobody reads or wants, and reports whether it has been forgotten.
func (h *Hub) settle(t *Task, wanted bool) (forgotten bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch t.wanted = wanted; {
	case wanted, t.claimed && !t.closed: // Start may have claimed it since the survey.
	case t.over():
		t.finish(ErrStopped)
		h.forget(t)
		return true
	default:
		t.stopLocked()
	}
	return false
}

// purge deletes the logs of each node's finished work. One that it fails to delete is found by the next gateway, or expires.
func (h *Hub) purge(ctx context.Context, finished map[string][]Ref) {
	for node, work := range finished {
		for _, ref := range work {
			if err := h.from.Purge(ctx, jetstream.WithPurgeSubject(fromLog(node, ref.token()))); err != nil {
				if ctx.Err() == nil {
					h.config.Log.Warn("cannot delete the log of finished work", "node", node, "err", err)
				}
				return
			}
		}
	}
}
