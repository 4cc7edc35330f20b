package discord

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"postern/internal/broadcast"
	"postern/internal/chat"
)

const (
	// intents are GUILDS, GUILD_WEBHOOKS, GUILD_MESSAGES, DIRECT_MESSAGES and MESSAGE_CONTENT.
	intents = 1<<0 | 1<<5 | 1<<9 | 1<<12 | 1<<15
	// A new session is started once maxResumes in a row have failed on sockets that opened, over at least
	// resumePatience. A dial that fails says nothing of the session, which is then kept for sessionLife.
	maxResumes     = 4
	resumePatience = 10 * time.Second
	sessionLife    = 5 * time.Minute
	// A connection shorter than stableAfter is a flap. After maxFlaps in a
	// row, even connections that succeed are followed by growing pauses.
	stableAfter = 30 * time.Second
	maxFlaps    = 20
	// identifyInterval is how often Discord lets a bot start a session.
	identifyInterval = 5 * time.Second
)

var (
	errReconnect = errors.New("the gateway asked for a new connection")
	errInvalid   = errors.New("the gateway declared the session invalid")
)

var fatalCloses = map[websocket.StatusCode]fatalError{
	4004: errToken,
	4010: "Discord refused the connection as an invalid shard (4010): give Postern a bot of its own",
	4011: "the bot is in too many servers for one connection (4011): give Postern a bot of its own",
	4012: "Discord no longer speaks version 10 of its gateway (4012): upgrade Postern",
	4013: "Discord does not know the intents that Postern asks for (4013): upgrade Postern",
	4014: errIntent,
}

// A session is the stream of events, over as many sockets as it takes. Its
// fields belong to the goroutine that reads the socket.
type session struct {
	*Client
	handler     Handler
	startAction func(interaction)

	id                    string
	gatewayURL, resumeURL string
	seq                   atomic.Int64 // Heartbeats read it too.
	resumes, failedDials  int          // Since the session was last established.
	lost                  time.Time    // When its last socket ended.
	pendingGuilds         []chat.ID    // Allowed servers that READY named and that have yet to come.
	unrecorded            []time.Time  // Identifies of the last day that the store failed to keep.
}

// A connection is the state of a session while it is on one socket.
type connection struct {
	*session
	socket         *socket
	end            context.CancelCauseFunc
	tasks          sync.WaitGroup
	handshakeTimer *time.Timer // Ends the connection if a step of the handshake takes too long.
	loaded         broadcast.Signal

	helloSeen, established bool
}

// run connects again and again, until ctx ends or the error is fatal.
func (s *session) run(ctx context.Context) error {
	// Actions outlive the socket that brought them, but not the session's end.
	running := &actions{Client: s.Client, handler: s.handler}
	running.tasks.SetLimit(maxActions)
	defer func() { _ = running.tasks.Wait() }() // The tasks log their own errors.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.startAction = func(i interaction) { running.start(ctx, &i) }

	pauses, flaps := newBackOff(), 0
	for {
		conn, began, fresh := &connection{session: s}, time.Now(), s.id == ""
		err := conn.run(ctx)
		if conn.established {
			s.lost, s.failedDials = time.Now(), 0
		}
		if err = s.classifyClose(err); ctx.Err() != nil || isFatal(err) {
			return err
		}
		if conn.established {
			if flaps++; time.Since(began) >= stableAfter {
				flaps = 0
			}
			if flaps <= maxFlaps {
				pauses.Reset()
			}
		} else {
			s.recordAttempt(err)
		}
		pause := pauses.NextBackOff()
		if fresh && !conn.established && errors.Is(err, errInvalid) {
			pause = max(pause, identifyInterval)
		}
		s.log.Warn("not connected to Discord", "cause", err, "retry_in", pause.Round(time.Millisecond), "resumable", s.id != "")
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// classifyClose returns a fatalError for a close code that a person must
// fix, and otherwise err. It forgets a session that cannot be resumed.
func (s *session) classifyClose(err error) error {
	code := websocket.CloseStatus(err)
	if f, ok := fatalCloses[code]; ok {
		return f
	}
	const notIdentified, badSequence, timedOut = 4003, 4007, 4009
	down := time.Since(s.lost)
	if code == notIdentified || code == badSequence || code == timedOut || s.resumes >= maxResumes && down >= resumePatience || down >= sessionLife {
		s.forget()
	}
	return err
}

func (s *session) forget() {
	s.id, s.resumes = "", 0
	s.seq.Store(0)
}

// run dials and reads until the connection ends, and returns the cause.
func (c *connection) run(ctx context.Context) (err error) {
	if c.socket, err = c.dial(ctx); err != nil {
		return err
	}
	ctx, c.end = context.WithCancelCause(ctx)
	c.handshakeTimer = time.AfterFunc(gatewayTimeout, func() { c.end(errSilent) })
	defer c.handshakeTimer.Stop()
	c.tasks.Go(func() {
		<-ctx.Done()
		_ = c.socket.conn.CloseNow()
	})

	c.end(c.read(ctx))
	c.tasks.Wait()
	c.connected.Store(false)
	c.queue.setUp(false)
	return context.Cause(ctx)
}

// dial opens a socket on which to resume the session, or to start one if there is none.
func (s *session) dial(ctx context.Context) (sock *socket, err error) {
	if s.id == "" {
		if s.gatewayURL, err = s.awaitIdentify(ctx); err != nil {
			return nil, err
		}
		s.resumeURL = s.gatewayURL // In case READY names none.
		return s.rest.dial(ctx, s.gatewayURL)
	}
	sock, err = s.rest.dial(ctx, s.resumeURL)
	if err != nil && s.failedDials >= maxResumes && s.resumeURL != s.gatewayURL {
		sock, err = s.rest.dial(ctx, s.gatewayURL) // It may be only the session's own address that is down.
	}
	if err != nil {
		s.failedDials++
		return nil, err
	}
	s.resumes++
	return sock, nil
}

func (c *connection) read(ctx context.Context) error {
	for {
		data, err := c.socket.read()
		if err != nil {
			return err
		}
		f, err := decodeFrame(data)
		if err != nil {
			c.log.Warn("skipped a frame that is not understood", "error", err)
			continue
		}
		if err := c.handle(ctx, f); err != nil {
			return err
		}
	}
}

func (c *connection) handle(ctx context.Context, f *frame) error {
	switch f.Op {
	case opDispatch:
		if !c.established {
			c.handshakeTimer.Reset(gatewayTimeout) // Resuming may replay many events before RESUMED.
		}
		_ = c.catchPanic(func() error { c.callTap(f); return nil })
		if err := c.catchPanic(func() error { return c.dispatch(ctx, f) }); err != nil {
			c.log.Warn("skipped an event that is not understood", "event", f.Event, "error", err)
		}
		c.seq.Store(max(c.seq.Load(), f.Seq))
	case opHello:
		return c.onHello(ctx, f)
	case opHeartbeat:
		c.socket.sendHeartbeat(ctx, c.seq.Load())
	case opReconnect:
		return errReconnect
	case opInvalidSession:
		if resumable, _ := payloadOf[bool](f.raw); !resumable {
			c.forget()
		}
		return errInvalid
	}
	return nil
}

func (c *connection) onHello(ctx context.Context, f *frame) error {
	if c.helloSeen {
		return nil
	}
	c.helloSeen = true
	hello, err := payloadOf[struct {
		Millis float64 `json:"heartbeat_interval"`
	}](f.raw)
	if err != nil || hello.Millis < 1 {
		return cmp.Or(err, errors.New("the gateway's greeting has no heartbeat interval"))
	}
	interval := time.Duration(min(hello.Millis, float64(time.Hour.Milliseconds()))) * time.Millisecond
	c.tasks.Go(func() { c.end(c.socket.keepAlive(ctx, interval, &c.seq)) })
	c.handshakeTimer.Reset(gatewayTimeout)
	if err := c.logIn(ctx); err != nil {
		return fmt.Errorf("log in: %w", err)
	}
	return nil
}

func (c *connection) logIn(ctx context.Context) error {
	token := c.rest.token.Reveal()
	if c.id != "" {
		return c.socket.send(ctx, opResume, struct {
			Token   string `json:"token"`
			Session string `json:"session_id"`
			Seq     int64  `json:"seq"`
		}{token, c.id, c.seq.Load()})
	}
	c.recordIdentify(ctx)
	return c.socket.send(ctx, opIdentify, struct {
		Token      string            `json:"token"`
		Intents    int               `json:"intents"`
		Properties map[string]string `json:"properties"`
	}{token, intents, map[string]string{"os": runtime.GOOS, "browser": "postern", "device": "postern"}})
}
