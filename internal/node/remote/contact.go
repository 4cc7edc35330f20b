package remote

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"postern/internal/broadcast"
)

// maxDoublings bounds the growth of the pause between offers of the same work.
const maxDoublings = 6

// A peer is what the hub knows of one node. The hub's lock guards it.
type peer struct {
	tasks    map[Ref]*Task
	stored   int64 // The sum over its tasks.
	instance string
	heard    time.Time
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
	for _, ref := range b.Jobs {
		switch t := h.namedTask(node, ref); {
		case t == nil: // It gets no lease.
		case t.ended(), !t.stopped.IsZero():
			g.Stop = append(g.Stop, ref)
		case h.superseded(ref): // An earlier gateway's offer, which the hub did not know of when it started the next attempt.
			t.stopLocked()
		case t.claimed, t.wanted:
			g.Renew = append(g.Renew, ref)
		}
	}
	if !b.OneJob {
		g.Stop = append(g.Stop, p.follow(b, awayAfter(h.config.Lease))...)
		if p.heard = time.Now(); p.presence != present {
			h.endpoint.writing.Go(func() { h.config.Arrived(node) })
		}
		p.set(present)
	}
	h.send(node, g)
}

// follow returns the work that a node has yet to stop. It offers the node its open work again if the node has restarted,
// and any that its beats have not listed for a while: NATS may have lost the offer or the end.
func (p *peer) follow(b beat, patience time.Duration) (stop []Ref) {
	restarted := p.instance != "" && p.instance != b.Instance
	p.instance = b.Instance
	for ref, t := range p.tasks {
		switch {
		case t.ended():
		case !t.stopped.IsZero():
			stop = append(stop, ref)
		case !t.claimed:
		case restarted:
			t.out.write(t.offer)
		case slices.Contains(b.Jobs, ref):
			t.unlisted = time.Time{}
		case t.unlisted.IsZero():
			t.unlisted = time.Now()
		case time.Since(t.unlisted) > patience<<t.reoffers: // A large offer may only be slow.
			t.unlisted, t.reoffers = time.Time{}, min(t.reoffers+1, maxDoublings)
			t.out.write(t.offer)
		}
	}
	return stop
}

// Presence is InContact without the wait. In the hub's first seconds a node may be neither present nor away.
func (h *Hub) Presence(node string) (isPresent, isAway bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := h.peer(node).presence
	return now == present, now == away || now == refused
}
