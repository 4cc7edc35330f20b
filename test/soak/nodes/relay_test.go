//go:build soak

package nodes

import (
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"postern/internal/harness/assert"
)

// A relay is a line on loopback. While it is cut it passes no bytes, and closes no connection.
type relay struct {
	address string
	down    atomic.Bool
}

func newRelay(t *testing.T, to string) *relay {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	assert.NoError(t, err)
	r := &relay{address: l.Addr().String()}
	t.Cleanup(func() { r.mend(); _ = l.Close() })
	go func() {
		for {
			near, err := l.Accept()
			if err != nil {
				return
			}
			go r.serve(near, to)
		}
	}()
	return r
}

func (r *relay) cut()            { r.down.Store(true) }
func (r *relay) mend()           { r.down.Store(false) }
func (*relay) wrapper() []string { return nil }

func (r *relay) serve(near net.Conn, to string) {
	defer near.Close()
	r.awaitLine()
	far, err := net.Dial("tcp", to)
	if err != nil {
		return
	}
	var passing sync.WaitGroup
	passing.Go(func() { r.pass(far, near) })
	r.pass(near, far)
	passing.Wait()
}

func (r *relay) pass(to, from net.Conn) {
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		r.awaitLine()
		if _, failed := to.Write(buffer[:n]); err != nil || failed != nil {
			return
		}
	}
}

func (r *relay) awaitLine() {
	for r.down.Load() {
		time.Sleep(10 * time.Millisecond)
	}
}
