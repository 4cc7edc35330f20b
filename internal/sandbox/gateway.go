package sandbox

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/coder/websocket"
)

const (
	opHeartbeat      = 1
	opIdentify       = 2
	opPresence       = 3
	opVoiceState     = 4
	opResume         = 6
	opReconnect      = 7
	opRequestMembers = 8
	opInvalidSession = 9
	opHello          = 10
	opHeartbeatAck   = 11

	closeUnknownOp        websocket.StatusCode = 4001
	closeBadPayload       websocket.StatusCode = 4002
	closeNotIdentified    websocket.StatusCode = 4003
	closeBadToken         websocket.StatusCode = 4004
	closeIdentifiedTwice  websocket.StatusCode = 4005
	closeBadSequence      websocket.StatusCode = 4007
	closeTooFast          websocket.StatusCode = 4008
	closeTimedOut         websocket.StatusCode = 4009
	closeBadShard         websocket.StatusCode = 4010
	closeBadVersion       websocket.StatusCode = 4012
	closeInvalidIntent    websocket.StatusCode = 4013
	closeDisallowedIntent websocket.StatusCode = 4014

	maxFrameBytes = 4096
)

var closeReasons = map[websocket.StatusCode]string{
	closeUnknownOp:        "Unknown opcode.",
	closeBadPayload:       "Error while decoding payload.",
	closeNotIdentified:    "Not authenticated.",
	closeBadToken:         "Authentication failed.",
	closeIdentifiedTwice:  "Already authenticated.",
	closeBadSequence:      "Invalid seq.",
	closeTooFast:          "Rate limited.",
	closeTimedOut:         "Session timed out.",
	closeBadShard:         "Invalid shard.",
	closeBadVersion:       "Invalid API version.",
	closeInvalidIntent:    "Invalid intent(s).",
	closeDisallowedIntent: "Disallowed intent(s).",
}

func gatewayURL(host string) string { return "ws://" + host + "/gateway" }

type wireGateway struct {
	URL    string      `json:"url"`
	Shards int         `json:"shards,omitempty"`
	Limit  *startLimit `json:"session_start_limit,omitempty"`
}

type startLimit struct {
	Total          int   `json:"total"`
	Remaining      int   `json:"remaining"`
	ResetAfter     int64 `json:"reset_after"`
	MaxConcurrency int   `json:"max_concurrency"`
}

var identifyBudget = Limit{1000, 24 * time.Hour}

// RenewIdentifyBudget gives the bot all of a day's sessions again, as a new day does.
func (s *Server) RenewIdentifyBudget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.bot.identifies = window{}
}

func (s *Server) getGateway(c *call) (any, error) { return wireGateway{URL: gatewayURL(c.Host)}, nil }

func (s *Server) getGatewayBot(c *call) (any, error) {
	limit := &startLimit{identifyBudget.Requests, identifyBudget.Requests, identifyBudget.Per.Milliseconds(), 1}
	if w := c.user.identifies; time.Now().Before(w.reset) {
		limit.Remaining -= w.used
		limit.ResetAfter = time.Until(w.reset).Milliseconds()
	}
	return wireGateway{gatewayURL(c.Host), 1, limit}, nil
}

func (sock *socket) sendOp(op int, data string) {
	sock.send(frame{data: fmt.Appendf(nil, `{"t":null,"s":null,"op":%d,"d":%s}`, op, data)})
}

// closeSocket closes a socket after what is queued for it. Some codes also end the session.
func (s *Server) closeSocket(sock *socket, code websocket.StatusCode) {
	sock.send(frame{close: code})
	sock.silenced = true
	s.detachSession(sock, !slices.Contains([]websocket.StatusCode{closeNotIdentified, closeBadToken, closeBadSequence, closeTimedOut}, code))
}

func (s *Server) connect(sock *socket, query url.Values) {
	s.mu.Lock()
	defer s.unlockAndNotify()
	s.sockets[sock] = struct{}{}
	if !sock.byPerson {
		s.counters.Dials++
	}
	switch {
	case s.closed:
		sock.drop()
	case !slices.Contains([]string{"", "9", "10"}, query.Get("v")):
		s.closeSocket(sock, closeBadVersion)
	case !s.interrupted(sock, AtHello):
		sock.sendOp(opHello, fmt.Sprintf(`{"heartbeat_interval":%d}`, s.opts.Heartbeat.Milliseconds()))
	}
}

// disconnect handles the end of a socket. A clean close by the client ends its session.
func (s *Server) disconnect(sock *socket, code websocket.StatusCode) {
	s.mu.Lock()
	defer s.unlockAndNotify()
	delete(s.sockets, sock)
	s.detachSession(sock, code != websocket.StatusNormalClosure && code != websocket.StatusGoingAway)
}

func (s *Server) receive(sock *socket, data []byte) {
	var f struct {
		Op   int             `json:"op"`
		Data json.RawMessage `json:"d"`
	}
	wellFormed := len(data) <= maxFrameBytes && json.Unmarshal(data, &f) == nil
	s.mu.Lock()
	defer s.unlockAndNotify()
	switch {
	case sock.silenced:
	case !wellFormed:
		s.closeSocket(sock, closeBadPayload)
	case !sock.byPerson && !sock.received.take(s.opts.Limits.Frames, time.Now()):
		s.closeSocket(sock, closeTooFast)
	default:
		if code := s.handleFrame(sock, f.Op, f.Data); code != 0 {
			s.closeSocket(sock, code)
		}
	}
}

// handleFrame carries out a client's frame. It returns the code to close with, or 0.
func (s *Server) handleFrame(sock *socket, op int, data json.RawMessage) websocket.StatusCode {
	switch op {
	case opHeartbeat:
		if !sock.byPerson {
			s.counters.Heartbeats++
		}
		sock.sendOp(opHeartbeatAck, "null")
		return 0
	case opIdentify, opResume:
		return s.logIn(sock, op, data)
	case opPresence, opVoiceState, opRequestMembers:
		if sock.session == nil {
			return closeNotIdentified
		}
		if op == opRequestMembers {
			return s.sendMembers(sock.session, data)
		}
		return 0
	default:
		return closeUnknownOp
	}
}

func (s *Server) sendMembers(sess *session, data json.RawMessage) websocket.StatusCode {
	var chunk struct {
		GuildID jsonID    `json:"guild_id"`
		Nonce   string    `json:"nonce,omitempty"`
		Members []*member `json:"members"`
		Index   int       `json:"chunk_index"`
		Count   int       `json:"chunk_count"`
	}
	if json.Unmarshal(data, &chunk) != nil {
		return closeBadPayload
	}
	if g, err := s.guild(string(chunk.GuildID)); err == nil {
		chunk.Members, chunk.Count = s.membersOf(g), 1
		sess.dispatch("GUILD_MEMBERS_CHUNK", encode(chunk))
	}
	return 0
}
