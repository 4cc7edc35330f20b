package remote_test

import (
	"testing"
	"time"

	"postern/internal/harness/assert"
	"postern/internal/node/remote"
	"postern/internal/node/remote/remotetest"
)

func TestAnEarlierGatewaysWaitingOfferDoesNotRunBesideTheNextAttempt(t *testing.T) {
	t.Parallel()
	net := remotetest.New(t)
	node := net.Node("laptop")
	hub, stop := net.Hub(remote.HubConfig{Wanted: always})
	assert.NoError(t, start(t, hub, first, nil).Flush(t.Context()))
	stop()

	hub, _ = net.Hub(remote.HubConfig{Wanted: always})
	second := first
	second.Attempt++
	task := start(t, hub, second, nil)
	run, _ := lingering()
	node.Serve(handling(run))
	next(t, task, "begun", nil) // The node has asked for the first attempt's lease before this one's.
	if ref, ok := hub.Unclaimed("laptop", first); ok {
		t.Errorf("%v has not been stopped", ref)
	}
}

func TestAnOfferThatNATSHasLostIsMadeAgain(t *testing.T) {
	t.Parallel()
	net := remotetest.New(t)
	hub, _ := net.Hub(remote.HubConfig{Lease: 4 * time.Second})
	node := net.Node("laptop")
	task := start(t, hub, first, nil)
	assert.NoError(t, task.Flush(t.Context()))
	offers, err := jetStreamOf(t, net).Stream(t.Context(), toNodes)
	assert.NoError(t, err)
	assert.NoError(t, offers.Purge(t.Context()))
	run, _ := lingering()
	node.Serve(handling(run))
	next(t, task, "begun", nil)
}
