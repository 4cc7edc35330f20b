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
	id      string
	user    *user
	intents intents
	seq     int
	recent  []frame // the latest events, for a resume
	keep    int     // how many of them
	socket  *socket // nil while it awaits a resume
	left    time.Time
}

func (sn *session) dispatch(event string, data []byte) {
	sn.seq++
	f := frame{event: event, seq: sn.seq, data: data}
	sn.recent = appendBounded(sn.recent, f, sn.keep)
	if sn.socket != nil {
		sn.socket.send(f)
	}
}

// emit offers an event to the sessions that hold an intent. payload returns
// nil for a session that is not to get it.
func (s *Server) emit(event string, intent intents, payload func(*session) []byte) {
	lost := s.toLose[event] > 0
	if lost {
		s.toLose[event]--
	}
	for _, sn := range s.sessions {
		if sn.intents&intent != intent || lost && sn.user.Bot {
			continue
		}
		if data := payload(sn); data != nil {
			sn.dispatch(event, data)
		}
	}
}

// broadcast sends one payload to all who can see a channel, or with nil to all.
func (s *Server) broadcast(event string, intent intents, ch *channel, payload any) {
	s.multicast(event, intent, payload, func(u *user) bool { return ch == nil || ch.visibleTo(u) })
}

// multicast sends one payload to the users for whom receives is true.
func (s *Server) multicast(event string, intent intents, payload any, receives func(*user) bool) {
	data := encode(payload)
	s.emit(event, intent, func(sn *session) []byte {
		if !receives(sn.user) {
			return nil
		}
		return data
	})
}

// release parts a socket from its session, which waits for a resume or ends.
func (s *Server) release(k *socket, resumable bool) {
	sn := k.session
	if sn == nil {
		return
	}
	k.session, sn.socket, sn.left = nil, nil, time.Now()
	if !resumable {
		s.sessions = slices.DeleteFunc(s.sessions, func(other *session) bool { return other == sn })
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

func (s *Server) logIn(k *socket, op int, data json.RawMessage) websocket.StatusCode {
	var req login
	if json.Unmarshal(data, &req) != nil {
		return closeBadPayload
	}
	if k.session != nil {
		return closeIdentifiedTwice
	}
	s.sessions = slices.DeleteFunc(s.sessions, func(sn *session) bool {
		return sn.socket == nil && time.Since(sn.left) > resumeWindow
	})
	u := s.userByToken(strings.TrimPrefix(req.Token, "Bot "))
	k.byPerson = u != nil && !u.Bot
	stage, attempts, proceed := AtIdentify, &s.counters.Identifies, s.identify
	if op == opResume {
		stage, attempts, proceed = AtResume, &s.counters.Resumes, s.resume
	}
	if !k.byPerson {
		*attempts++
	}
	if u == nil {
		return closeBadToken
	}
	if op == opResume {
		s.adopt(k, u, req.SessionID)
	}
	if s.interrupted(k, stage) {
		return 0
	}
	return proceed(k, u, req)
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

func (s *Server) identify(k *socket, u *user, req login) websocket.StatusCode {
	sn := &session{id: rand.Text(), user: u, intents: allIntents, keep: s.opts.ReplayLimit, socket: k}
	if u.Bot {
		if code := req.check(u); code != 0 {
			return code
		}
		if !s.window("identify "+u.ID).take(s.opts.Limits.Identify, time.Now()) {
			k.sendOp(opInvalidSession, "false")
			return 0
		}
		if !u.identifies.take(identifyBudget, time.Now()) {
			s.revoke(u)
			return closeBadToken
		}
		sn.intents = *req.Intents
	}
	k.session = sn
	s.sessions = append(s.sessions, sn)
	sn.dispatch("READY", encode(s.ready(sn, req.Shard)))
	for _, g := range s.guilds {
		s.introduce(sn, g)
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

func (s *Server) ready(sn *session, shard []int) wireReady {
	r := wireReady{Version: 10, User: sn.user.self(), SessionID: sn.id, ResumeURL: gatewayURL(sn.socket.host), Shard: shard}
	r.Application.ID, r.Application.Flags = sn.user.ID, sn.user.applicationFlags()
	for _, g := range s.guilds {
		r.Guilds = append(r.Guilds, unavailableGuild{g.id, true})
	}
	return r
}

// adopt moves one of u's sessions to k, if it exists, and drops its old socket.
func (s *Server) adopt(k *socket, u *user, id string) {
	for _, sn := range s.sessions {
		if sn.id != id || sn.user != u {
			continue
		}
		if old := sn.socket; old != nil {
			old.session = nil
			old.drop()
		}
		sn.socket, k.session = k, sn
	}
}

func (s *Server) resume(k *socket, _ *user, req login) websocket.StatusCode {
	sn := k.session
	switch {
	case sn == nil || req.Seq < sn.seq-len(sn.recent):
		s.release(k, false)
		k.sendOp(opInvalidSession, "false")
	case req.Seq > sn.seq:
		return closeBadSequence
	default:
		for _, f := range sn.recent[len(sn.recent)-(sn.seq-req.Seq):] {
			if f.event != "RESUMED" {
				k.send(f)
			}
		}
		sn.dispatch("RESUMED", []byte("{}"))
	}
	return 0
}
