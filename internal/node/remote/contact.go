package remote

import (
	"context"
	"encoding/json"
	"time"

	"github.com/nats-io/nats.go"

	"postern/internal/broadcast"
)

// A peer is what the hub knows of one node. The hub's lock guards it.
type peer struct {
	tasks    map[Ref]*Task
	stored   int64 // The sum over its tasks.
	instance string
	heard    time.Time
	repaired time.Time // When its consumer was last replaced.
	presence presence
	changed  broadcast.Signal // Of presence.
}

type presence int

const (
	unknown presence = iota // The hub has only just started.
	present
	away
	refused
)

// peer returns a node's state, which it adds if need be. The caller holds h.mu.
func (h *Hub) peer(node string) *peer {
	if h.nodes[node] == nil {
		h.nodes[node] = &peer{tasks: map[Ref]*Task{}}
	}
	return h.nodes[node]
}

func (p *peer) set(to presence) {
	if p.presence != to {
		p.presence = to
		p.changed.Notify()
	}
}

// InContact reports whether a node is ready for work, and returns a channel that is closed when that changes, or
// when the node is refused. In the hub's first seconds it waits for the node's first sign of life. It reports false if ctx ends first.
func (h *Hub) InContact(ctx context.Context, node string) (ok bool, changed <-chan struct{}) {
	for {
		h.mu.Lock()
		p := h.peer(node)
		if p.presence == unknown && isClosed(h.overdue) {
			p.set(away)
		}
		now, changed := p.presence, p.changed.Changed()
		h.mu.Unlock()
		if now != unknown {
			return now == present, changed
		}
		select {
		case <-changed:
		case <-h.overdue:
		case <-ctx.Done():
			return false, changed
		}
	}
}

// onBeat renews the leases of a node's jobs, or tells it to stop them.
func (h *Hub) onBeat(m *nats.Msg) {
	node := senderOf(m.Subject)
	var b beat
	if m.Subject != fromLease(node) || json.Unmarshal(m.Data, &b) != nil || b.Instance == "" || h.Refusal(node) != nil {
		return
	}
	if b.NoConsumer {
		h.ensureConsumer(node)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	p := h.peer(node)
	if b.Leaving {
		p.set(away)
		return
	}
	g := grant{Instance: b.Instance, Awake: b.Awake, Lease: h.config.Lease}
	for _, job := range b.Jobs {
		if t := h.namedTask(node, job.Ref); t != nil { // Otherwise it gets no lease.
			h.answer(t, &g)
		}
	}
	if !b.OneJob {
		stop, overdue := p.follow(b, awayAfter(h.config.Lease))
		g.Stop = append(g.Stop, stop...)
		h.resend(node, overdue)
		if p.heard = time.Now(); p.presence != present {
			h.endpoint.start(func() { h.config.Arrived(node) })
		}
		p.set(present)
	}
	h.send(node, g)
}

// answer adds to a grant what a node is to do with a job that it has listed. The caller holds h.mu.
func (h *Hub) answer(t *Task, g *grant) {
	switch {
	case t.ended():
		g.Stop = append(g.Stop, t.Ref)
		return
	case !t.stopped.IsZero():
		g.Stop = append(g.Stop, t.Ref)
	case h.superseded(t.Ref): // An earlier gateway's offer, which the hub did not know of when it started the next attempt.
		t.stopLocked()
	case t.claimed, t.wanted:
		g.Renew = append(g.Renew, t.receipt())
		return
	}
	g.Unleased = append(g.Unleased, t.receipt())
}

// follow returns the work that a node has yet to stop, and the work of whose log the node has
// long lacked a part. If the node has restarted, it offers the node its open work again.
func (p *peer) follow(b beat, patience time.Duration) (stop []Ref, overdue []*Task) {
	restarted := p.instance != "" && p.instance != b.Instance
	p.instance = b.Instance
	read := make(map[Ref]position, len(b.Jobs))
	for _, job := range b.Jobs {
		read[job.Ref] = job.position
	}
	for ref, t := range p.tasks {
		switch late := t.out.confirm(read[ref], patience); {
		case t.ended():
		case !t.stopped.IsZero():
			stop = append(stop, ref)
		case !t.claimed:
		case restarted:
			t.out.resend() // The new process reads on only from the oldest part that is kept.
			t.out.write(t.offer)
		case late:
			overdue = append(overdue, t)
		}
	}
	return stop, overdue
}

// resend publishes the unread parts of a node's tasks again, after it has replaced the consumer
// that may have skipped them. The caller holds h.mu.
func (h *Hub) resend(node string, tasks []*Task) {
	if len(tasks) == 0 {
		return
	}
	p := h.peer(node)
	repair := time.Since(p.repaired) > awayAfter(h.config.Lease) // The node needs time to find the new consumer.
	if repair {
		p.repaired = time.Now()
	}
	h.endpoint.start(func() {
		h.config.Log.Warn("a node lacks a part of its work, so it is sent again", "node", node)
		if repair {
			h.replaceConsumer(node)
		}
		for _, t := range tasks {
			t.out.resend()
		}
	})
}

// Presence is InContact without the wait. In the hub's first seconds a node may be neither present nor away.
func (h *Hub) Presence(node string) (isPresent, isAway bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := h.peer(node).presence
	return now == present, now == away || now == refused
}
