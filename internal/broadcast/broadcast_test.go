package broadcast

import "testing"

func TestNotifyWakesEarlierWaitersAndNoLaterOnes(t *testing.T) {
	closed := func(c <-chan struct{}) bool {
		select {
		case <-c:
			return true
		default:
			return false
		}
	}
	var s Signal
	s.Notify()
	first, second := s.Changed(), s.Changed()
	if closed(first) {
		t.Error("a change from before the wait woke it")
	}
	s.Notify()
	if !closed(first) || !closed(second) || closed(s.Changed()) {
		t.Error("want both earlier waiters woken, and a later one not")
	}
}
