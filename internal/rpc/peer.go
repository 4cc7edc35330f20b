package rpc

import (
	"net"
	"strconv"
)

// keyHeader carries the caller's agent key.
const keyHeader = "Postern-Agent-Key"

// A Peer is the process at the other end of the socket.
type Peer struct {
	PID int    // Zero if the system does not say.
	Key string // The agent key that it has sent, if any.
}

// A peerListener gives each connection its peer's pid as the remote address,
// which net/http passes on in Request.RemoteAddr.
type peerListener struct{ *net.UnixListener }

func (l peerListener) Accept() (net.Conn, error) {
	conn, err := l.AcceptUnix()
	if err != nil {
		return nil, err
	}
	return peerConn{conn, peerPID(conn)}, nil
}

type peerConn struct {
	*net.UnixConn
	pid int
}

func (c peerConn) RemoteAddr() net.Addr { return &net.UnixAddr{Net: "pid", Name: strconv.Itoa(c.pid)} }
