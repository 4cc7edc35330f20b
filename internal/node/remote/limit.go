package remote

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
)

// What one node can make the gateway hold.
const (
	// maxShare bounds a node's logs, so that the others always have room in the stream.
	maxShare = maxFromBytes / 4 * 3
	// maxTasks and maxRefSize bound the work that a node may name without having been offered it by this gateway.
	maxTasks   = 4096
	maxRefSize = 1024
	// maxOpenCalls bounds the unanswered calls of one piece of work, each of which may take a goroutine.
	maxOpenCalls = 256
)

var (
	errOverShare    = fmt.Errorf("the node's unfinished work has sent more than the %d MiB that the gateway holds for one node; give it fewer workers", maxShare>>20)
	errTooManyCalls = fmt.Errorf("%d calls are waiting for an answer already", maxOpenCalls)
)

// namedTask is like task, for a ref that comes from the node. Past the limits it returns nil. The caller holds h.mu.
func (h *Hub) namedTask(node string, ref Ref) *Task {
	tasks := h.peer(node).tasks
	if tasks[ref] == nil && (len(tasks) >= maxTasks || len(ref.Kind)+len(ref.ID)+len(ref.Owner) > maxRefSize) {
		return nil
	}
	return h.task(node, ref)
}

// account adds a stored part to its node's share, and returns the part's task. It returns nil if
// the part may not be kept. The task whose part exceeds the share fails.
func (h *Hub) account(node string, ref Ref, size int64) *Task {
	h.mu.Lock()
	defer h.mu.Unlock()
	t, p := h.namedTask(node, ref), h.peer(node)
	if t == nil {
		return nil
	}
	if p.stored+size > h.share {
		t.stopLocked()
		t.finish(errOverShare)
		return nil
	}
	t.stored, p.stored = t.stored+size, p.stored+size
	return t
}

// sizeOf returns about what a message takes up in its stream.
func sizeOf(m jetstream.Msg) int64 {
	size := len(m.Subject()) + len(m.Data())
	for key, values := range m.Headers() {
		for _, value := range values {
			size += len(key) + len(value)
		}
	}
	return int64(size)
}

// discard deletes a message that belongs to no task. No sweep would, so it would take up the stream until it expires.
func (h *Hub) discard(m jetstream.Msg) {
	ctx, cancel := context.WithTimeout(h.endpoint.ctx, requestTimeout)
	defer cancel()
	at, err := m.Metadata()
	if err == nil {
		err = h.from.DeleteMsg(ctx, at.Sequence.Stream)
	}
	h.config.Log.Warn("dropped a node's message that belongs to no work, or is past a limit", "node", senderOf(m.Subject()), "err", err)
}
