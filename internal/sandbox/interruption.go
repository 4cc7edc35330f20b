package sandbox

import (
	"slices"
	"strconv"

	"github.com/coder/websocket"
)

// An Interruption disturbs a bot's socket. People's sockets are never interrupted.
type Interruption func(*Server, *socket)

// Drop cuts the connection with no close frame. The session can be resumed.
func Drop() Interruption {
	return func(s *Server, sock *socket) {
		sock.silenced = true
		sock.drop()
		s.detachSession(sock, true)
	}
}

// CloseWith closes the socket. Codes 4003, 4004, 4007 and 4009 end the session.
func CloseWith(code int) Interruption {
	return func(s *Server, sock *socket) { s.closeSocket(sock, websocket.StatusCode(code)) }
}

// Reconnect sends op 7. Further events wait for the resume.
func Reconnect() Interruption {
	return func(s *Server, sock *socket) {
		sock.sendOp(opReconnect, "null")
		s.detachSession(sock, true)
	}
}

// InvalidSession sends op 9, and ends the session unless it is resumable.
func InvalidSession(resumable bool) Interruption {
	return func(s *Server, sock *socket) {
		sock.sendOp(opInvalidSession, strconv.FormatBool(resumable))
		s.detachSession(sock, resumable)
	}
}

// Silence leaves the socket open and never sends on it again, not even the
// acknowledgement of a heartbeat. The session can be resumed, unless the
// client closes with 1000 or 1001.
func Silence() Interruption {
	return func(_ *Server, sock *socket) { sock.silenced = true }
}

// RawFrame sends any text as a frame: `{"op":1,"d":null}` asks for a heartbeat.
func RawFrame(text string) Interruption {
	return func(_ *Server, sock *socket) { sock.send(frame{data: []byte(text)}) }
}

// Stage is a point in a socket's handshake.
type Stage int

// The stages at which an interruption can take the place of the usual answer.
const (
	AtHello Stage = iota
	AtIdentify
	AtResume
)

// Interrupt applies an interruption to every bot's socket now.
func (s *Server) Interrupt(i Interruption) {
	s.mu.Lock()
	defer s.unlockAndNotify()
	for sock := range s.sockets {
		if !sock.byPerson {
			i(s, sock)
		}
	}
}

// InterruptNext applies an interruption to the next socket that reaches a stage.
// Calls for one stage queue up, and each is used once.
func (s *Server) InterruptNext(at Stage, i Interruption) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.interruptions[at] = append(s.interruptions[at], i)
}

func (s *Server) interrupted(sock *socket, at Stage) bool {
	queue := s.interruptions[at]
	if sock.byPerson || len(queue) == 0 {
		return false
	}
	s.interruptions[at] = queue[1:]
	queue[0](s, sock)
	return true
}

// ForgetSessions ends every bot's session without telling it. Its socket gets
// no more events, and a resume is answered with op 9.
func (s *Server) ForgetSessions() {
	s.mu.Lock()
	defer s.unlockAndNotify()
	for sock := range s.sockets {
		if !sock.byPerson {
			s.detachSession(sock, false)
		}
	}
	s.sessions = slices.DeleteFunc(s.sessions, func(sess *session) bool { return sess.user.Bot })
}

// LoseEvents keeps the next n events of a name, such as "MESSAGE_CREATE",
// from the bots. No gap shows in the sequence.
func (s *Server) LoseEvents(event string, n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.eventsToLose[event] = n
}

// Redeliver announces a message again, under a new sequence number.
func (s *Server) Redeliver(messageID string) {
	s.mu.Lock()
	defer s.unlockAndNotify()
	s.announceMessage("MESSAGE_CREATE", must(s.message(messageID)))
}

// Dispatch sends every bot's session an event with a payload in JSON, which
// is not checked. It changes nothing in the sandbox.
func (s *Server) Dispatch(event, payload string) {
	s.mu.Lock()
	defer s.unlockAndNotify()
	for _, sess := range s.sessions {
		if sess.user.Bot {
			sess.dispatch(event, []byte(payload))
		}
	}
}

// SetMessageContent switches a bot's Message Content intent, as the Developer
// Portal does. Turning it off closes the sockets that use it, with 4014.
func (s *Server) SetMessageContent(bot User, enabled bool) {
	s.mu.Lock()
	defer s.unlockAndNotify()
	u := must(s.user(bot.ID))
	u.readsContent = enabled
	if !enabled {
		s.endSessions(closeDisallowedIntent, func(sess *session) bool { return sess.user == u && sess.intents&intentContent != 0 })
	}
}

// RevokeToken makes a bot's token invalid, and closes its sockets with 4004.
func (s *Server) RevokeToken(bot User) {
	s.mu.Lock()
	defer s.unlockAndNotify()
	s.revoke(must(s.user(bot.ID)))
}

func (s *Server) revoke(u *user) {
	u.revoked = true
	s.endSessions(closeBadToken, func(sess *session) bool { return sess.user == u })
}

func (s *Server) endSessions(code websocket.StatusCode, match func(*session) bool) {
	for sock := range s.sockets {
		if sock.session != nil && match(sock.session) {
			s.closeSocket(sock, code)
		}
	}
	s.sessions = slices.DeleteFunc(s.sessions, match)
}
