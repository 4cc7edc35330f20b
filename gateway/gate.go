package gateway

import (
	"context"
	"slices"
	"sync"
	"time"

	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/work"
)

// maxPendingHalts bounds the HALTs that wait for the loop each on its own. Any
// more are merged into one last entry, which has one halt for each scope.
const maxPendingHalts = 256

// The gate is the one piece of live state that the loop shares, so that a HALT
// takes hold at once whatever the loop or the disk is doing. Every turn and
// every agent's send runs inside it.
type gate struct {
	mu       sync.Mutex
	halts    []record.Halt // As stored. Replaced, never changed in place.
	pending  []pendingHalt // Oldest first.
	inside   map[*guarded]bool
	lastHalt chat.ID // The newest HALT that was typed.
	newest   chat.ID // The newest message that was heard live.
}

// A pendingHalt holds in memory and has yet to be stored.
type pendingHalt struct {
	halts  []record.Halt
	store  func(context.Context, *change) error // Adds them to a change. Nil for the merged entry.
	alive  []chat.Actor                         // The agents that had a process when the halts were given.
	failed chan<- error                         // If set, it has room for why they will never be stored.
}

// guarded is a piece of work inside the gate.
type guarded struct {
	profile string
	channel chat.Channel
	cancel  context.CancelCauseFunc
}

// guardedKey is the key under which a context holds its *guarded.
type guardedKey struct{}

// covered reports whether any of the halts covers a profile's work in a channel.
func covered(halts []record.Halt, profile string, in chat.Channel) bool {
	return slices.ContainsFunc(halts, func(h record.Halt) bool { return h.Covers(profile, in) })
}

func (w *guarded) cancelIfCovered(halts []record.Halt) {
	if covered(halts, w.profile, w.channel) {
		w.cancel(work.ErrHalted)
	}
}

func newGate() *gate { return &gate{inside: make(map[*guarded]bool)} }

// enter returns the context for a piece of work, already ended if a pending halt
// covers it. The caller must call cancel when the work is over.
func (g *gate) enter(ctx context.Context, profile string, in chat.Channel) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	w := &guarded{profile, in, cancel}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.inside[w] = true
	for _, p := range g.pending {
		w.cancelIfCovered(p.halts)
	}
	return context.WithValue(ctx, guardedKey{}, w), func(cause error) {
		cancel(cause)
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.inside, w)
	}
}

// move notes that a piece of work now takes place elsewhere. ctx is the one
// that enter returned for the work, or is derived from that one.
func (g *gate) move(ctx context.Context, to chat.Channel) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if w, ok := ctx.Value(guardedKey{}).(*guarded); ok {
		w.channel = to
	}
}

// halt cancels the work that p covers, and keeps p for the loop to store.
func (g *gate) halt(p pendingHalt) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for w := range g.inside {
		w.cancelIfCovered(p.halts)
	}
	switch last := len(g.pending) - 1; {
	case len(g.pending) < maxPendingHalts:
		g.pending = append(g.pending, p)
	case g.pending[last].store == nil:
		g.pending[last].halts = mergeHalts(g.pending[last].halts, p.halts)
	default:
		g.pending = append(g.pending, pendingHalt{halts: p.halts})
	}
}

// cancelCovered cancels the work that stored halts cover.
func (g *gate) cancelCovered(halts []record.Halt) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for w := range g.inside {
		w.cancelIfCovered(halts)
	}
}

// cancelProfiles cancels the work of some profiles, and leaves no halt.
func (g *gate) cancelProfiles(ids []string, cause error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for w := range g.inside {
		if slices.Contains(ids, w.profile) {
			w.cancel(cause)
		}
	}
}

// isNewHalt reports whether a typed HALT is newer than all before it. A HALT that
// is delivered again must not cancel what began after its RESUME.
func (g *gate) isNewHalt(message chat.ID) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	last := g.lastHalt
	g.lastHalt = max(last, message)
	return message > last
}

// hear takes the id of a message that Discord has just delivered as Discord's
// time. A halt from the command line is dated by this machine's clock, and if
// that runs ahead, the halt would outrank a later RESUME or mention. So a halt
// that is in force already is dated no later than the message.
func (g *gate) hear(message chat.ID) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if message <= g.newest {
		return
	}
	g.newest = message
	for i, h := range g.halts {
		if h.At > message {
			g.halts = slices.Clone(g.halts)
			g.halts[i].At = message
		}
	}
}

// lastHeard returns the newest message that was heard live, or zero.
func (g *gate) lastHeard() chat.ID {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.newest
}

// now returns the date of a halt that is given at this moment. It is later than
// all that has been heard, even if this machine's clock is behind.
func (g *gate) now() chat.ID {
	g.mu.Lock()
	defer g.mu.Unlock()
	return max(chat.IDAt(time.Now()), g.newest+1)
}

func (g *gate) haltPending() bool {
	_, ok := g.oldestPending()
	return ok
}

func (g *gate) oldestPending() (p pendingHalt, ok bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.pending) == 0 {
		return p, false
	}
	return g.pending[0], true
}

func (g *gate) dropOldestPending() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.pending = slices.Delete(g.pending, 0, 1)
}

func (g *gate) apply(resumed []record.Scope, halts []record.Halt) {
	if len(resumed)+len(halts) == 0 {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.halts = mergeHalts(slices.DeleteFunc(slices.Clone(g.halts), func(h record.Halt) bool {
		return slices.Contains(resumed, h.Scope)
	}), halts)
}

// stored returns the halts on disk.
func (g *gate) stored() []record.Halt {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.halts
}

// inForce returns the halts on disk and those on their way there.
func (g *gate) inForce() []record.Halt {
	g.mu.Lock()
	defer g.mu.Unlock()
	halts := g.halts
	for _, p := range g.pending {
		halts = mergeHalts(halts, p.halts)
	}
	return halts
}

// mergeHalts returns the halts of both lists. Of two with one scope, the newer list's stays.
func mergeHalts(older, newer []record.Halt) []record.Halt {
	return append(slices.DeleteFunc(slices.Clone(older), func(h record.Halt) bool {
		return slices.ContainsFunc(newer, func(n record.Halt) bool { return n.Scope == h.Scope })
	}), newer...)
}
