package discord

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
)

// gatewayTimeout bounds each step of the handshake and the wait for a heartbeat's answer.
const gatewayTimeout = 15 * time.Second

var errSilent = errors.New("the gateway has gone silent")

// A socket is one connection to the gateway. It is ended by dropping it, never
// by a close frame, which leaves the session resumable and cannot hang.
type socket struct {
	conn     *websocket.Conn
	received atomic.Bool // Something has arrived since the last heartbeat.
}

func (t *transport) dial(ctx context.Context, address string) (*socket, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, fmt.Errorf("dial the gateway: %w", err)
	}
	query := u.Query()
	query.Set("v", "10")
	query.Set("encoding", "json")
	u.RawQuery = query.Encode()

	ctx, cancel := context.WithTimeout(ctx, gatewayTimeout)
	defer cancel()
	conn, _, err := websocket.Dial(ctx, u.String(), &websocket.DialOptions{ //nolint:bodyclose // Dial owns the body.
		HTTPClient: t.http,
		HTTPHeader: http.Header{"User-Agent": {t.userAgent}},
	})
	if err != nil {
		return nil, fmt.Errorf("dial the gateway: %w", err)
	}
	conn.SetReadLimit(maxPayload)
	return &socket{conn: conn}, nil
}

// read returns the next frame. Only closing the connection interrupts it.
func (s *socket) read() ([]byte, error) {
	_, data, err := s.conn.Read(context.Background())
	s.received.Store(true)
	return data, err
}

func (s *socket) send(ctx context.Context, op int, data any) error {
	payload, err := json.Marshal(struct {
		Op   int `json:"op"`
		Data any `json:"d"`
	}{op, data})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, gatewayTimeout)
	defer cancel()
	return s.conn.Write(ctx, websocket.MessageText, payload)
}

// sendHeartbeat ignores a failure to send: the reader meets the
// same failure, and may also get the close code that explains it.
func (s *socket) sendHeartbeat(ctx context.Context, seq int64) {
	var last *int64
	if seq != 0 {
		last = &seq
	}
	_ = s.send(ctx, opHeartbeat, last)
}

// keepAlive sends heartbeats until ctx ends or one goes unanswered. Any frame counts
// as an answer, since in a burst the acknowledgement queues behind the events.
func (s *socket) keepAlive(ctx context.Context, interval time.Duration, seq *atomic.Int64) error {
	grace := min(interval, gatewayTimeout)
	for pause := rand.N(interval); sleep(ctx, pause) == nil; pause = interval - grace {
		s.received.Store(false)
		s.sendHeartbeat(ctx, seq.Load())
		if sleep(ctx, grace) == nil && !s.received.Load() {
			return errSilent
		}
	}
	return ctx.Err()
}
