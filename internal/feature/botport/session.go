package botport

import (
	"context"
	"fmt"

	"postern/internal/chat"
)

// maxReplay bounds the events that a session keeps. A client that falls further
// behind is cut off, and must identify again.
const maxReplay = 256

// A session is a bot's stream of events, over as many sockets as it takes. Its
// bot's lock guards it. Adding an event never waits for the client.
type session struct {
	bot *bot
	id  string

	frames  [][]byte // The latest events, kept for a resume.
	dropped int64    // How many events came before frames.
	written int64    // The number of the last event written to a socket.
	socket  *socket  // Nil while the client is away.

	known map[chat.ID]bool // The servers and channels that the client has been told of.
}

func (s *session) seq() int64     { return s.dropped + int64(len(s.frames)) }
func (s *session) attached() bool { return s != nil && s.socket != nil }

func (s *session) attach(k *socket, after int64) {
	s.socket, s.written = k, after
	go func() {
		cause := closeToken // The socket has ended already, unless the bot is retired.
		if k.port.Panics.Catch("botport", func() error { s.writeLoop(k); return nil }) != nil {
			cause = closeReconnect
		}
		s.bot.update(func() {
			if s.socket == k {
				s.detach(cause)
			}
		})
	}()
}

func (s *session) detach(why *closeError) {
	if s.attached() {
		s.socket.end(why)
		s.socket = nil
	}
}

func (s *session) add(event string, data []byte) {
	s.frames = append(s.frames, fmt.Appendf(nil, `{"op":0,"s":%d,"t":%q,"d":%s}`, s.seq()+1, event, data))
	if len(s.frames) > maxReplay {
		s.frames[0] = nil
		s.frames, s.dropped = s.frames[1:], s.dropped+1
	}
	if s.written < s.dropped {
		s.detach(closeSlow)
	}
}

// dispatch queues an event, and returns its number. A nil session drops it.
func (s *session) dispatch(event string, data any) (seq int64) {
	if s == nil {
		return 0
	}
	encoded := encode(data)
	s.bot.update(func() {
		s.add(event, encoded)
		seq = s.seq()
	})
	return seq
}

func (s *session) knows(id chat.ID) bool {
	s.bot.mu.Lock()
	defer s.bot.mu.Unlock()
	return s.known[id]
}

// dispatchChannels is dispatch for an event that tells the client of servers or
// channels or, if known is false, takes them from it.
func (s *session) dispatchChannels(event string, data any, known bool, ids ...chat.ID) {
	s.dispatch(event, data)
	s.bot.update(func() {
		for _, id := range ids {
			if s.known[id] = known; !known {
				delete(s.known, id)
			}
		}
	})
}

// writeLoop writes the session's events to a socket, until the socket ends.
func (s *session) writeLoop(k *socket) {
	for k.ctx.Err() == nil {
		var frame []byte
		err := s.bot.await(k.ctx, func() bool {
			if s.socket == k && s.written < s.seq() {
				frame = s.frames[s.written-s.dropped]
			}
			return frame != nil
		})
		if err != nil || !k.write(frame) {
			break
		}
		s.bot.update(func() {
			if s.socket == k {
				s.written++
			}
		})
	}
}

// awaitWritten waits until an event has been written, or the session has been replaced.
func (s *session) awaitWritten(ctx context.Context, seq int64) (written bool, _ error) {
	err := s.bot.await(ctx, func() bool {
		written = s.written >= seq
		return written || s.bot.session != s
	})
	return written, err
}
