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
	expiring sync.WaitGroup

	mu     sync.Mutex
	idle   []*idleSession // Oldest first.
	closed bool
}

// An idleSession waits in the pool for its next turn.
type idleSession struct {
	*session
	released chan struct{} // Closed when it has left the pool.
	taken    bool          // Whether it left for a turn.
}

// take hands over a conversation's session, or returns nil.
func (p *pool) take(conversation string) *session {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.takeAt(p.find(conversation))
}

// takeSession hands over that very session, and reports whether it could.
func (p *pool) takeSession(s *session) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.takeAt(slices.IndexFunc(p.idle, func(w *idleSession) bool { return w.session == s })) != nil
}

// takeAt hands over the session at i, unless it is about to be closed. The caller holds p.mu.
func (p *pool) takeAt(i int) *session {
	if i < 0 {
		return nil
	}
	select {
	case <-p.idle[i].lease.Revoked:
		return nil
	case <-p.idle[i].process.drained:
		return nil
	default:
	}
	if claim := p.idle[i].lease.Claim; claim != nil && !claim() {
		return nil
	}
	return p.release(i, true)
}

// put keeps a session until it is taken, has been idle too long, loses its lease, or dies.
func (p *pool) put(s *session, timeout time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		_ = s.close() // No turn is left to hear of a failure.
		return
	}
	p.release(p.find(s.conversation), false)
	if len(p.idle) == maxIdle {
		p.release(0, false)
	}
	s.reportIdle()
	w := &idleSession{session: s, released: make(chan struct{})}
	p.idle = append(p.idle, w)
	p.expiring.Go(func() { p.expire(w, timeout) })
}

// reportIdle tells the lease that the process may give way, unless it has begun to work again already.
func (s *session) reportIdle() {
	e := s.process.exchange.Load()
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.phase == phaseIdle && s.lease.Idle != nil {
		s.lease.Idle()
	}
}

// expire closes a session when it leaves the pool, unless a turn has taken it.
func (p *pool) expire(w *idleSession, timeout time.Duration) {
	select {
	case <-w.released:
	case <-time.After(timeout):
	case <-w.lease.Revoked:
	case <-w.process.drained:
	}
	p.mu.Lock()
	p.release(slices.Index(p.idle, w), false)
	p.mu.Unlock()
	if !w.taken {
		logPanic(func() { _ = w.close() }) // No turn is left to hear of a failure.
	}
}

func (p *pool) close() {
	p.mu.Lock()
	p.closed = true
	for len(p.idle) > 0 {
		p.release(0, false)
	}
	p.mu.Unlock()
	p.expiring.Wait()
}

func (p *pool) find(conversation string) int {
	return slices.IndexFunc(p.idle, func(w *idleSession) bool { return w.conversation == conversation })
}

// release ends the wait of the session at i, if there is one. The caller holds p.mu.
func (p *pool) release(i int, taken bool) *session {
	if i < 0 {
		return nil
	}
	w := p.idle[i]
	p.idle = slices.Delete(p.idle, i, i+1)
	w.taken = taken
	close(w.released)
	return w.session
}
