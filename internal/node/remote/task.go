package remote

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// confirmWithin is how long a node gets to confirm a stop before HubConfig.Unconfirmed hears of it.
const confirmWithin = 2 * time.Second

// A Task is the gateway's side of one attempt at a piece of work. Read it with Next until
// that returns an error, and then call Close. At a shutdown of the gateway just leave it: the
// work goes on, and the next gateway takes it up.
type Task struct {
	*session
	Ref  Ref
	Node string
	// TakenUp means that an earlier gateway began the task, and may have acted on some of its events.
	TakenUp bool
	hub     *Hub

	result json.RawMessage // Guarded by the session's lock.

	// The hub's lock guards the rest.
	offer   frame     // Kept for a node that restarts.
	claimed bool      // Start has returned it. Otherwise only the node has named it, as after a restart of the gateway.
	wanted  bool      // It is not claimed, and HubConfig.Wanted says that its owner is still running.
	closed  bool      // Its log may go once its owner has ended.
	stopped time.Time // When the node was first told to stop it.
	halted  bool      // Stop was called, and neither the node's confirmation nor its absence has been reported.
	stored  int64     // The bytes of its log that JetStream holds.
}

// Start offers work to a node, and returns without waiting for the node. If the work has
// begun under an earlier gateway, the task gives all its events again, from the first.
// The request must encode as JSON.
func (h *Hub) Start(ctx context.Context, node string, ref Ref, request any) (*Task, error) {
	offer := frame{Type: offerFrame}.with(request, nil)
	if offer.Err != "" {
		return nil, fmt.Errorf("offer work to the node %s: %s", node, offer.Err)
	}
	select {
	case <-h.ready:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	others := h.attempts[workOf(ref)]
	if h.superseded(ref) {
		return nil, ErrSuperseded
	}
	if i := slices.IndexFunc(others, func(o *Task) bool { return o.Ref == ref && o.claimed && (o.Node != node || !o.closed) }); i >= 0 {
		return nil, fmt.Errorf("the node %s has been given this work already", others[i].Node)
	}
	for _, other := range others {
		if ref.supersedes(other.Ref) {
			other.stopLocked()
			other.finish(ErrSuperseded)
		}
	}
	_, known := h.peer(node).tasks[ref]
	t := h.task(node, ref)
	t.TakenUp = known
	if t.claimed, t.closed = true, false; !t.ended() {
		t.offer = offer
		t.out.write(offer)
	}
	return t, nil
}

// superseded reports whether Start has been given a later attempt. The caller holds h.mu.
func (h *Hub) superseded(ref Ref) bool {
	return slices.ContainsFunc(h.attempts[workOf(ref)], func(t *Task) bool { return t.claimed && t.Ref.supersedes(ref) })
}

// Unclaimed returns a node's last attempt at want's work, for want's owner, that an earlier gateway started and
// that Start can take up. Ask once the node is in contact: until then the hub may not know of all its attempts.
// The hub has only a node's word for them, so what other nodes say of the same work does not count.
func (h *Hub) Unclaimed(node string, want Ref) (ref Ref, ok bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, t := range h.attempts[workOf(want)] {
		if t.Node == node && t.Ref.Owner == want.Owner && !t.claimed && t.stopped.IsZero() && (!ok || t.Ref.supersedes(ref)) {
			ref, ok = t.Ref, true
		}
	}
	return ref, ok
}

// Stop tells the node to stop the work, at once and then until it confirms, which closes Done.
// HubConfig.Unconfirmed hears if it does not.
func (t *Task) Stop() {
	t.hub.mu.Lock()
	defer t.hub.mu.Unlock()
	t.halted = t.halted || t.stopped.IsZero()
	t.stopLocked()
}

// Close gives the task up. Work that has not ended is stopped, and nobody hears whether the node confirms that.
func (t *Task) Close() {
	t.hub.mu.Lock()
	defer t.hub.mu.Unlock()
	t.closed = true
	t.stopLocked()
}

func (t *Task) stopLocked() {
	if t.stopped.IsZero() && !t.ended() {
		t.stopped = time.Now()
		t.hub.send(t.Node, grant{Stop: []Ref{t.Ref}})
	}
}

// Result waits for the end of work that sends no events, and reads what its handler returned.
// After Next has returned io.EOF it does not wait.
func (t *Task) Result(ctx context.Context, v any) error {
	select {
	case <-t.done:
	case <-ctx.Done():
		if !t.ended() { // A result that has come counts, whatever else has happened.
			return context.Cause(ctx)
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.result == nil {
		return t.end
	}
	return decode(t.result, "", v)
}

// Do runs short work that sends no events and has no owner, and reads its result.
func (h *Hub) Do(ctx context.Context, node, kind string, request, result any) error {
	t, err := h.Start(ctx, node, Ref{Kind: kind, ID: rand.Text()}, request)
	if err != nil {
		return err
	}
	defer t.Close()
	return t.Result(ctx, result)
}

// take hands the task one part of the node's log.
func (t *Task) take(p part, data []byte) {
	frames, err := t.add(p, data)
	if err != nil {
		t.hub.mu.Lock()
		defer t.hub.mu.Unlock()
		t.stopLocked()
		t.finish(err)
		return
	}
	for _, f := range frames {
		switch {
		case f.Type != endFrame:
			t.receive(f)
		case f.Err != "":
			t.finish(errorFrom(f.Err))
		case !t.ended():
			t.locked(func() { t.result = f.Data })
			t.finish(nil)
		}
	}
}
