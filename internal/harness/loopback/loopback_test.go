package loopback_test

import (
	"net"
	"testing"

	"postern/internal/harness/assert"
	"postern/internal/harness/loopback"
)

func TestAReservedAddressGoesOnlyToAServerThatNamesIt(t *testing.T) {
	reserved := map[string]bool{}
	for range 100 { // Of ports that were merely free, a dozen would come up below.
		reserved[loopback.Reserve(t)] = true
	}
	for range 2000 {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		assert.NoError(t, err)
		assert.NoError(t, l.Close())
		if reserved[l.Addr().String()] {
			t.Fatalf("%s was given away", l.Addr())
		}
	}
	for address := range reserved {
		l, err := net.Listen("tcp", address)
		assert.NoError(t, err)
		assert.NoError(t, l.Close())
	}
}
