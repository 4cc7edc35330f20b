// Package loopback reserves addresses for tests.
package loopback

import (
	"net"
	"testing"

	"postern/internal/harness/assert"
)

// Reserve returns an address that nothing listens on, for a server that must know its port beforehand
// or keep it across a restart. Until the test ends, a listener that asks for port 0 cannot get this port.
func Reserve(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	assert.NoError(t, err)
	defer listener.Close()

	// An open connection keeps the port taken, and does not stop a server from listening on it.
	near, err := net.Dial("tcp", listener.Addr().String())
	assert.NoError(t, err)
	far, err := listener.Accept()
	assert.NoError(t, err)
	t.Cleanup(func() { _, _ = near.Close(), far.Close() })
	return listener.Addr().String()
}

// ReservePort is Reserve for a server that takes only the port.
func ReservePort(t testing.TB) string {
	t.Helper()
	_, port, err := net.SplitHostPort(Reserve(t))
	assert.NoError(t, err)
	return port
}
