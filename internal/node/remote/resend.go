package remote

import (
	"slices"
	"time"
)

const (
	// keepRead is how long a node keeps a part that the gateway has read, since a gateway that restarts needs
	// the part again. It outlasts the two minutes for which JetStream may hold a message without a disk sync.
	keepRead = 3 * time.Minute
	// maxDoublings bounds the growth of the pause between resends.
	maxDoublings = 6
)

// A position is how far a reader has read a log without a gap.
type position struct {
	Writer string `json:"writer,omitempty"`
	Seq    int64  `json:"seq,omitempty"`
}

// A receipt tells the other side how much of its log about a piece of work has arrived.
type receipt struct {
	Ref
	position
}

// A keptPart is a part with its body, ready to be published.
type keptPart struct {
	part
	data    []byte
	written time.Time
}

// A history holds a writer's parts until the reader has confirmed them. JetStream's acknowledgement is not enough: a server
// that is killed may lose a message that it has acknowledged, or give it a number that a consumer has passed already.
type history struct {
	parts  []keptPart
	stored int64 // The last part that JetStream has acknowledged.

	read    int64     // By the last receipt.
	stalled time.Time // Since when the receipts have stood still, short of stored.
	resends int       // Since the last progress.
}

// confirm takes the number of the last part that has been read, and drops the parts up to it that are older than keep.
// It reports whether the reader has waited for the next part for so long that NATS has probably lost it.
func (h *history) confirm(read int64, now time.Time, keep, patience time.Duration) (overdue bool) {
	h.parts = slices.DeleteFunc(h.parts, func(p keptPart) bool { return p.Seq <= read && now.Sub(p.written) >= keep })
	if read != h.read {
		h.read, h.stalled, h.resends = read, time.Time{}, 0
	}
	switch {
	case read >= h.stored:
	case h.stalled.IsZero():
		h.stalled = now
	case now.Sub(h.stalled) > patience<<h.resends: // The line may only be slow.
		h.stalled, h.resends = now, min(h.resends+1, maxDoublings)
		return true
	}
	return false
}

// unread returns the parts that the last receipt does not cover.
func (h *history) unread() []keptPart {
	return slices.DeleteFunc(slices.Clone(h.parts), func(p keptPart) bool { return p.Seq <= h.read })
}

// oldest returns the number of the first part that can still be sent again, and at most seq.
func (h *history) oldest(seq int64) int64 {
	if len(h.parts) == 0 {
		return seq
	}
	return min(h.parts[0].Seq, seq)
}

// confirm takes the reader's position, and reports whether it is time for resend.
func (w *writer) confirm(at position, patience time.Duration) (overdue bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if at.Writer != w.id {
		at.Seq = 0
	}
	return w.history.confirm(at.Seq, time.Now(), w.keep, patience)
}

// resend publishes the unread parts again. It never blocks.
func (w *writer) resend() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.resending = true
	w.startDraining()
}
