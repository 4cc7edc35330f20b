package acp

import (
	"slices"
	"sync"
	"time"
)

// maxIdle bounds one profile's idle processes, each of which may take hundreds
// of megabytes. Past it, the one that has waited longest is closed.
const maxIdle = 4

// A pool keeps sessions between their turns.
type pool struct {
	keepers sync.WaitGroup

	mu      sync.Mutex
	waiting []*waiter // Oldest first.
	closed  bool
}

// A waiter is an idle session.
type waiter struct {
	*session
	released chan struct{} // Closed when it has left the pool.
	taken    bool          // Whether it left for a turn.
}

// take hands over a conversation's session, or returns nil.
func (p *pool) take(conversation string) *session {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.release(p.find(conversation), true)
}

// put keeps a session until it is taken, has been idle too long, or dies.
func (p *pool) put(s *session, idle time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		_ = s.close() // See keep.
		return
	}
	p.release(p.find(s.conversation), false)
	if len(p.waiting) == maxIdle {
		p.release(0, false)
	}
	w := &waiter{session: s, released: make(chan struct{})}
	p.waiting = append(p.waiting, w)
	p.keepers.Go(func() { p.keep(w, idle) })
}

func (p *pool) keep(w *waiter, idle time.Duration) {
	select {
	case <-w.released:
	case <-time.After(idle):
	case <-w.peer.drained:
	}
	p.mu.Lock()
	p.release(slices.Index(p.waiting, w), false)
	p.mu.Unlock()
	if !w.taken {
		logPanic(func() { _ = w.close() }) // There is no turn to be told of a process that survives.
	}
}

func (p *pool) close() {
	p.mu.Lock()
	p.closed = true
	for len(p.waiting) > 0 {
		p.release(0, false)
	}
	p.mu.Unlock()
	p.keepers.Wait()
}

func (p *pool) find(conversation string) int {
	return slices.IndexFunc(p.waiting, func(w *waiter) bool { return w.conversation == conversation })
}

// release ends the wait of the session at i, if there is one. The caller holds p.mu.
func (p *pool) release(i int, taken bool) *session {
	if i < 0 {
		return nil
	}
	w := p.waiting[i]
	p.waiting = slices.Delete(p.waiting, i, i+1)
	w.taken = taken
	close(w.released)
	return w.session
}
