package sandbox

import (
	"cmp"
	"time"
)

func (s *Server) setThreadState(ch *channel, archived, locked bool) {
	if archived != ch.state.Archived {
		ch.state.ArchivedAt = timestamp(time.Now())
	}
	ch.state.Archived, ch.state.Locked = archived, locked
	s.noteActivity(ch)
	s.announceChannel("UPDATE", ch)
}

// noteActivity starts a thread's idle time again. At its end the thread is archived.
func (s *Server) noteActivity(ch *channel) {
	ch.stopIdling()
	if ch.state.Archived || s.closed {
		return
	}
	var idle *time.Timer
	idle = time.AfterFunc(cmp.Or(s.opts.ArchiveAfter, time.Duration(ch.state.ArchiveMinutes)*time.Minute), func() {
		s.mu.Lock()
		defer s.unlockAndNotify()
		if ch.idle == idle { // Otherwise it was stopped while it waited for the lock.
			s.setThreadState(ch, true, ch.state.Locked)
		}
	})
	ch.idle = idle
}

func (ch *channel) stopIdling() {
	if ch.idle != nil {
		ch.idle.Stop()
		ch.idle = nil
	}
}
