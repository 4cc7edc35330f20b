package botport

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/coder/websocket"
)

const (
	heartbeat = 41250 * time.Millisecond
	// ackDelay lets discord.py note that it has sent a heartbeat before the answer
	// comes. Otherwise it warns each time that it is 41 seconds behind.
	ackDelay = 50 * time.Millisecond
	// clientTimeout bounds a write to a client, and its wait for Postern to be ready. A login may take three times as long.
	clientTimeout = 10 * time.Second
	// maxCommand is the largest frame that Discord takes.
	maxCommand = 4096
)

// Gateway opcodes.
const (
	opHeartbeat = 1
	opIdentify  = 2
	opPresence  = 3
	opVoice     = 4
	opResume    = 6
	opMembers   = 8
)

// A closeError ends a socket with one of Discord's codes. Clients give up after
// 4004 and 4010, and come back after the rest.
type closeError struct {
	code   websocket.StatusCode
	reason string
}

func (c *closeError) Error() string { return c.reason }

var (
	closeReconnect         = &closeError{4000, "connect again"}
	closeNotReady          = &closeError{4000, "Postern is not connected to Discord"}
	closeSlow              = &closeError{4000, "the client reads too slowly"}
	closeSilent            = &closeError{4000, "the client has gone silent"}
	closeDecodeError       = &closeError{4002, "Postern reads only JSON frames of Discord's gateway"}
	closeNotIdentified     = &closeError{4003, "identify first"}
	closeToken             = &closeError{4004, "no single profile of Postern's has this AGENT_TOKEN"}
	closeReplaced          = &closeError{4004, "another process has connected to Postern with this AGENT_TOKEN"}
	closeAlreadyIdentified = &closeError{4005, "identified already"}
	closeShards            = &closeError{4010, "Postern serves one shard"}
)

// A socket is one connection of a client.
type socket struct {
	port *Port
	conn *websocket.Conn
	url  string // Where to resume.
	ctx  context.Context
	end  context.CancelCauseFunc

	session *session // Nil until the client has logged in. Only the reader uses it.
}

func (p *Port) serveSocket(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return // Accept has answered.
	}
	conn.SetReadLimit(maxCommand)
	k := &socket{port: p, conn: conn, url: p.socketURL(r)}
	k.ctx, k.end = context.WithCancelCause(r.Context())
	context.AfterFunc(k.ctx, k.close)
	defer context.AfterFunc(p.lifetime, func() { k.end(closeReconnect) })()
	k.write(fmt.Appendf(nil, `{"op":10,"d":{"heartbeat_interval":%d},"s":null,"t":null}`, heartbeat.Milliseconds()))
	k.end(k.read())
	if k.session != nil {
		k.session.bot.log.Info("a bot has disconnected", "cause", context.Cause(k.ctx))
	}
}

func (k *socket) close() {
	if why, ok := errors.AsType[*closeError](context.Cause(k.ctx)); ok {
		_ = k.conn.Close(why.code, why.reason) // It gives up on a client that does not answer.
	}
	_ = k.conn.CloseNow()
}

// write reports whether the frame was written. If not, the socket has ended.
func (k *socket) write(frame []byte) bool {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(k.ctx), clientTimeout)
	defer cancel()
	err := k.conn.Write(ctx, websocket.MessageText, frame)
	if err != nil {
		k.end(fmt.Errorf("write to the client: %w", err))
	}
	return err == nil
}

// read returns why the socket has ended.
func (k *socket) read() error {
	watchdog := time.AfterFunc(3*clientTimeout, func() { k.end(closeSilent) })
	defer watchdog.Stop()
	for {
		_, data, err := k.conn.Read(context.WithoutCancel(k.ctx))
		if err != nil {
			return err
		}
		var frame struct {
			Op   int             `json:"op"`
			Data json.RawMessage `json:"d"`
		}
		if json.Unmarshal(data, &frame) != nil {
			return closeDecodeError
		}
		if err := k.handle(frame.Op, frame.Data); err != nil {
			return err
		}
		if k.session != nil {
			watchdog.Reset(2 * heartbeat)
		}
	}
}

func (k *socket) handle(op int, data json.RawMessage) error {
	switch {
	case op == opHeartbeat:
		time.AfterFunc(ackDelay, func() { k.write([]byte(`{"op":11,"d":null,"s":null,"t":null}`)) })
	case op == opIdentify, op == opResume:
		return k.logIn(op, data)
	case op == opPresence: // There is one presence, Postern's own.
	case k.session == nil:
		return closeNotIdentified
	case op == opMembers:
		return k.port.sendMembers(k.ctx, k.session, data)
	case op == opVoice:
		k.session.bot.warn("has asked for voice, which Postern does not carry")
	default:
		k.session.bot.warn(fmt.Sprintf("has sent gateway opcode %d, which Postern does not carry", op))
	}
	return nil
}

func (k *socket) logIn(op int, data json.RawMessage) error {
	var login struct {
		Token   string `json:"token"`
		Session string `json:"session_id"`
		Seq     int64  `json:"seq"`
		Shard   [2]int `json:"shard"`
	}
	if json.Unmarshal(data, &login) != nil {
		return closeDecodeError
	}
	b, err := k.port.authenticate(login.Token)
	switch {
	case err != nil:
		return closeToken
	case k.session != nil:
		return closeAlreadyIdentified
	case login.Shard[1] > 1:
		b.warn("has asked for several shards; Postern serves one")
		return closeShards
	case op == opIdentify:
		return k.identify(b)
	}
	if k.session = b.resume(login.Session, login.Seq, k); k.session == nil {
		k.write([]byte(`{"op":9,"d":false,"s":null,"t":null}`))
	} else {
		b.log.Info("a bot has resumed its session")
	}
	return nil
}

// identify begins a session, with READY and a GUILD_CREATE for each server.
func (k *socket) identify(b *bot) error {
	if !k.port.awaitReady(k.ctx) {
		return closeNotReady
	}
	v, err := k.port.view(b)
	if err != nil {
		return closeToken
	}
	s, guilds := b.newSession(), v.Discord.Guilds()
	s.dispatch("READY", v.ready(s.id, k.url, guilds))
	for _, id := range guilds {
		if err := v.announceGuild(k.ctx, s, id); err != nil {
			b.log.Warn("cannot describe a server to a bot; it will try again", "server", id, "err", err)
			return closeNotReady
		}
	}
	k.session = s
	b.startSession(s, k)
	b.log.Info("a bot has connected")
	return nil
}

// awaitReady reports whether Postern knows its servers, or soon does.
func (p *Port) awaitReady(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, clientTimeout)
	defer cancel()
	for p.Core.Ready() != nil {
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			return false
		}
	}
	return true
}
