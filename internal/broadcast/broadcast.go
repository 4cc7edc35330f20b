// Package broadcast wakes every goroutine that waits for some state to change.
package broadcast

import "sync"

// A Signal announces changes. Unlike a sync.Cond, it can be waited for in a
// select. The zero value is ready, and any goroutine may use it.
type Signal struct {
	mu   sync.Mutex
	next chan struct{}
}

// Changed returns a channel that the next Notify closes. Call it before
// reading the state, or a change in between is missed.
func (s *Signal) Changed() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

// Notify wakes all who wait. It never blocks.
func (s *Signal) Notify() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}
