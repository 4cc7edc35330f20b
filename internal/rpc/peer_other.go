//go:build !linux

package rpc

import "net"

// peerPID returns zero: without /proc, a pid would tell nothing.
func peerPID(*net.UnixConn) int { return 0 }
