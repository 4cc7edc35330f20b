package sandbox

import (
	"bufio"
	"context"
	"net"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/coder/websocket"
)

// maxBacklog bounds the frames that wait for one client, and is many seconds
// of the fastest traffic. A client further behind is dropped.
const maxBacklog = 500_000

// frame is something to send. Its data is shared among sockets.
type frame struct {
	data  []byte // the whole frame, or the payload of an event
	event string
	seq   int
	close websocket.StatusCode // if set, close instead
}

func (f frame) appendTo(b []byte) []byte {
	if f.event == "" {
		return append(b, f.data...)
	}
	b = append(b, `{"t":"`...)
	b = append(b, f.event...)
	b = append(b, `","s":`...)
	b = strconv.AppendInt(b, int64(f.seq), 10)
	b = append(b, `,"op":0,"d":`...)
	b = append(b, f.data...)
	return append(b, '}')
}

// socket is one connection to the gateway.
type socket struct {
	ws   *websocket.Conn
	conn *batchConn
	host string

	// Guarded by the server's lock.
	session  *session
	byPerson bool
	silenced bool // nothing more is read or queued
	received window

	mu      sync.Mutex
	backlog []frame
	wake    chan struct{}
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	upgrade := &batchUpgrade{ResponseWriter: w}
	ws, err := websocket.Accept(upgrade, r, nil)
	if err != nil {
		return // Accept has answered.
	}
	// Only browsers send an Origin, and sameOriginOnly has refused every browser but the page.
	sock := &socket{ws: ws, conn: upgrade.conn, host: r.Host, byPerson: r.Header.Get("Origin") != "", wake: make(chan struct{}, 1)}
	done := make(chan struct{})
	s.running.Go(func() { sock.writeUntil(done) })
	s.connect(sock, r.URL.Query())
	for err == nil {
		var data []byte
		if _, data, err = ws.Read(context.Background()); err == nil {
			s.receive(sock, data)
		}
	}
	s.disconnect(sock, websocket.CloseStatus(err))
	close(done)
	sock.drop()
	_ = ws.CloseNow() // This only frees its buffers.
}

func (sock *socket) send(f frame) {
	if sock.silenced {
		return
	}
	sock.mu.Lock()
	defer sock.mu.Unlock()
	if len(sock.backlog) == maxBacklog {
		sock.drop()
		return
	}
	sock.backlog = append(sock.backlog, f)
	select {
	case sock.wake <- struct{}{}:
	default:
	}
}

// drop cuts the connection with no close frame, which ends its reader.
func (sock *socket) drop() { _ = sock.conn.Close() }

func (sock *socket) writeUntil(done <-chan struct{}) {
	for {
		select {
		case <-sock.wake:
		case <-done:
			return
		}
		sock.mu.Lock()
		batch := sock.backlog
		sock.backlog = nil
		sock.mu.Unlock()
		if sock.write(batch) != nil {
			sock.drop()
			return
		}
	}
}

func (sock *socket) write(batch []frame) error {
	var buf []byte
	for i, f := range batch {
		sock.conn.more.Store(i+1 < len(batch))
		if f.close != 0 {
			sock.conn.more.Store(false)
			return sock.ws.Close(f.close, closeReasons[f.close])
		}
		buf = f.appendTo(buf[:0])
		if err := sock.ws.Write(context.Background(), websocket.MessageText, buf); err != nil {
			return err
		}
	}
	return nil
}

// batchUpgrade puts a batchConn under the WebSocket library.
type batchUpgrade struct {
	http.ResponseWriter
	conn *batchConn
}

func (u *batchUpgrade) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, rw, err := http.NewResponseController(u.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	u.conn = &batchConn{Conn: conn, buffer: bufio.NewWriterSize(conn, 64<<10)}
	return u.conn, bufio.NewReadWriter(rw.Reader, bufio.NewWriter(u.conn)), nil
}

// batchConn buffers writes while more frames are queued. The library flushes
// every frame, and a system call for each would cap a burst's rate.
type batchConn struct {
	net.Conn
	buffer *bufio.Writer // The library makes one write at a time.
	more   atomic.Bool
}

func (c *batchConn) Write(p []byte) (int, error) {
	n, err := c.buffer.Write(p)
	if err == nil && !c.more.Load() {
		err = c.buffer.Flush()
	}
	return n, err
}
