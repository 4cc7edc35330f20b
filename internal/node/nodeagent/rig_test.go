package nodeagent_test

import (
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/harness/loopback"
)

func TestMain(m *testing.M) { harness.Main(m) }

// A rig is a running gateway whose Bob is on the node laptop, which has joined and is not running yet.
type rig struct {
	*harness.Rig
	node *harness.Node
	line *line
}

// newRig gives the gateway's root file the settings.
func newRig(t *testing.T, settings ...string) rig {
	t.Helper()
	r := harness.NewParallel(t)
	address := loopback.Reserve(t)
	l := newLine(t, address)
	r.Set("", append(settings, "POSTERN_NODES_LISTEN="+address, "POSTERN_NODES_URL=ws://"+l.Addr().String(), "POSTERN_DRAIN=10ms")...)
	r.Set("bob", "AGENT_ADAPTER=node", "AGENT_NODE=laptop")
	r.Start()
	return rig{r, r.JoinNode("laptop"), l}
}

// withACP returns a rig whose node is running, with the scripted ACP agent as Bob.
func withACP(t *testing.T, settings ...string) rig {
	t.Helper()
	r := newRig(t, settings...)
	r.node.AddACP("bob")
	r.node.Start()
	return r
}

// work has Bob say something, and then go on only once finish is called.
func (r rig) work() (finish func()) {
	r.Say("@Bob work")
	r.Hear("Bob", r.General, "Looking.")
	return func() { r.node.Write("profiles/bob/finish", "") }
}

// A line is the network between the node and the gateway, which a test can cut.
type line struct {
	net.Listener
	mu    sync.Mutex
	down  bool
	conns []net.Conn
}

func newLine(t *testing.T, to string) *line {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	assert.NoError(t, err)
	l := &line{Listener: listener}
	t.Cleanup(func() { _ = l.Close(); l.setDown(true) })
	go func() {
		for near, err := l.Accept(); err == nil; near, err = l.Accept() {
			l.connect(near, to)
		}
	}()
	return l
}

func (l *line) connect(near net.Conn, to string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.down {
		if far, err := net.Dial("tcp", to); err == nil {
			l.conns = append(l.conns, near, far)
			go func() { _, _ = io.Copy(near, far); _ = near.Close() }()
			go func() { _, _ = io.Copy(far, near); _ = far.Close() }()
			return
		}
	}
	_ = near.Close()
}

func (l *line) setDown(down bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.down = down
	for _, c := range l.conns {
		_ = c.Close()
	}
	l.conns = nil
}

// says reports whether anyone has said something in #general.
func (r rig) says(text string) bool {
	return strings.Contains(strings.Join(r.Lines(r.General), "\n"), text)
}
