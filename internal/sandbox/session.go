package sandbox

import (
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/coder/websocket"
)

type intents uint64

const (
	intentGuilds    intents = 1 << 0
	intentWebhooks  intents = 1 << 5
	intentMessages  intents = 1 << 9
	intentReactions intents = 1 << 10
	intentTyping    intents = 1 << 11
	intentContent   intents = 1 << 15
	allIntents      intents = 1<<17 - 1 | 1<<20 | 1<<21 | 1<<24 | 1<<25

	// resumeWindow is how long a session outlives its socket.
	resumeWindow = 5 * time.Minute
)

// session is a numbered stream of events, which can move between sockets.
type session struct {
	id         string
	user       *user
	intents    intents
	seq        int
	recent     []frame // the latest events, for a resume
	keep       int     // the bound on recent
	socket     *socket // nil while it awaits a resume
	detachedAt time.Time
}

func (sess *session) dispatch(event string, data []byte) {
	sess.seq++
	f := frame{event: event, seq: sess.seq, data: data}
	sess.recent = appendBounded(sess.recent, f, sess.keep)
	if sess.socket != nil {
		sess.socket.send(f)
	}
}

// emit offers an event to the sessions that hold an intent. payload returns
// nil to skip a session.
func (s *Server) emit(event string, intent intents, payload func(*session) []byte) {
	lost := s.eventsToLose[event] > 0
	if lost {
		s.eventsToLose[event]--
	}
	for _, sess := range s.sessions {
		if sess.intents&intent != intent || lost && sess.user.Bot {
			continue
		}
		if data := payload(sess); data != nil {
			sess.dispatch(event, data)
		}
	}
}

// broadcast sends one payload to everyone who can see ch or, if ch is nil, to everyone.
func (s *Server) broadcast(event string, intent intents, ch *channel, payload any) {
	s.multicast(event, intent, payload, func(u *user) bool { return ch == nil || ch.visibleTo(u) })
}

// multicast sends one payload to the users for whom receives is true.
func (s *Server) multicast(event string, intent intents, payload any, receives func(*user) bool) {
	data := encode(payload)
	s.emit(event, intent, func(sess *session) []byte {
		if !receives(sess.user) {
			return nil
		}
		return data
	})
}

// detachSession separates a socket from its session. The session then waits for a resume, or ends.
func (s *Server) detachSession(sock *socket, resumable bool) {
	sess := sock.session
	if sess == nil {
		return
	}
	sock.session, sess.socket, sess.detachedAt = nil, nil, time.Now()
	if !resumable {
		s.sessions = slices.DeleteFunc(s.sessions, func(other *session) bool { return other == sess })
	}
}

// login is the payload of Identify or of Resume.
type login struct {
	Token      string    `json:"token"`
	Intents    *intents  `json:"intents"`
	Properties *struct{} `json:"properties"`
	Shard      []int     `json:"shard"`
	SessionID  string    `json:"session_id"`
	Seq        int       `json:"seq"`
}

func (s *Server) logIn(sock *socket, op int, data json.RawMessage) websocket.StatusCode {
	var req login
	if json.Unmarshal(data, &req) != nil {
		return closeBadPayload
	}
	if sock.session != nil {
		return closeIdentifiedTwice
	}
	s.sessions = slices.DeleteFunc(s.sessions, func(sess *session) bool {
		return sess.socket == nil && time.Since(sess.detachedAt) > resumeWindow
	})
	u := s.userByToken(strings.TrimPrefix(req.Token, "Bot "))
	sock.byPerson = u != nil && !u.Bot
	stage, attempts, proceed := AtIdentify, &s.counters.Identifies, s.identify
	if op == opResume {
		stage, attempts, proceed = AtResume, &s.counters.Resumes, s.resume
	}
	if !sock.byPerson {
		*attempts++
	}
	if u == nil {
		return closeBadToken
	}
	if op == opResume {
		s.attachSession(sock, u, req.SessionID)
	}
	if s.interrupted(sock, stage) {
		return 0
	}
	return proceed(sock, u, req)
}

func (req login) check(bot *user) websocket.StatusCode {
	switch {
	case req.Properties == nil:
		return closeBadPayload
	case req.Shard != nil && !slices.Equal(req.Shard, []int{0, 1}):
		return closeBadShard
	case req.Intents == nil || *req.Intents&^allIntents != 0:
		return closeInvalidIntent
	case *req.Intents&intentContent != 0 && !bot.readsContent:
		return closeDisallowedIntent
	default:
		return 0
	}
}

func (s *Server) identify(sock *socket, u *user, req login) websocket.StatusCode {
	sess := &session{id: rand.Text(), user: u, intents: allIntents, keep: s.opts.ReplayLimit, socket: sock}
	if u.Bot {
		if code := req.check(u); code != 0 {
			return code
		}
		if !s.window("identify "+u.ID).take(s.opts.Limits.Identify, time.Now()) {
			sock.sendOp(opInvalidSession, "false")
			return 0
		}
		if !u.identifies.take(identifyBudget, time.Now()) {
			s.revoke(u)
			return closeBadToken
		}
		sess.intents = *req.Intents
	}
	sock.session = sess
	s.sessions = append(s.sessions, sess)
	sess.dispatch("READY", encode(s.ready(sess, req.Shard)))
	for _, g := range s.guilds {
		s.sendGuild(sess, g)
	}
	return 0
}

type wireReady struct {
	Version     int                `json:"v"`
	User        wireSelf           `json:"user"`
	Guilds      []unavailableGuild `json:"guilds"`
	SessionID   string             `json:"session_id"`
	ResumeURL   string             `json:"resume_gateway_url"`
	Shard       []int              `json:"shard,omitempty"`
	Application struct {
		ID    string `json:"id"`
		Flags int    `json:"flags"`
	} `json:"application"`
}

type unavailableGuild struct {
	ID          string `json:"id"`
	Unavailable bool   `json:"unavailable"`
}

func (s *Server) ready(sess *session, shard []int) wireReady {
	r := wireReady{Version: 10, User: sess.user.self(), SessionID: sess.id, ResumeURL: gatewayURL(sess.socket.host), Shard: shard}
	r.Application.ID, r.Application.Flags = sess.user.ID, sess.user.applicationFlags()
	for _, g := range s.guilds {
		r.Guilds = append(r.Guilds, unavailableGuild{g.id, true})
	}
	return r
}

// attachSession moves one of u's sessions to sock, if the session exists, and drops the old socket.
func (s *Server) attachSession(sock *socket, u *user, id string) {
	for _, sess := range s.sessions {
		if sess.id != id || sess.user != u {
			continue
		}
		if old := sess.socket; old != nil {
			old.session = nil
			old.drop()
		}
		sess.socket, sock.session = sock, sess
	}
}

func (s *Server) resume(sock *socket, _ *user, req login) websocket.StatusCode {
	sess := sock.session
	switch {
	case sess == nil || req.Seq < sess.seq-len(sess.recent):
		s.detachSession(sock, false)
		sock.sendOp(opInvalidSession, "false")
	case req.Seq > sess.seq:
		return closeBadSequence
	default:
		for _, f := range sess.recent[len(sess.recent)-(sess.seq-req.Seq):] {
			if f.event != "RESUMED" {
				sock.send(f)
			}
		}
		sess.dispatch("RESUMED", []byte("{}"))
	}
	return 0
}
