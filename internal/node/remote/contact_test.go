package remote

import (
	"context"
	"encoding/json"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go"

	"postern/internal/harness/assert"
)

func messageOf(t *testing.T, subject string, v any) *nats.Msg {
	t.Helper()
	data, err := json.Marshal(v)
	assert.NoError(t, err)
	return &nats.Msg{Subject: subject, Data: data}
}

// The end of a subscription does not wait for a message that is being handled.
func TestABeatThatOutlastsTheHubBeginsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stopped, stop := context.WithCancel(t.Context())
		stop()
		h := NewHub(HubConfig{Arrived: func(string) { t.Error("a hub that has stopped reports an arrival") }})
		h.endpoint = &endpoint{ctx: stopped}
		h.onBeat(messageOf(t, fromLease("laptop"), beat{Instance: "one"}))
		synctest.Wait()
	})
}

func TestAShorterLeaseQuickensTheBeatsAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := &Worker{config: WorkerConfig{Name: "laptop", Dir: t.TempDir()}, conn: new(nats.Conn), shortened: make(chan struct{}, 1), lease: DefaultLease}
		go w.beatLoop(t.Context())
		time.Sleep(retryAfter) // No gateway has answered, so the next beat is as far off as under the default lease.
		synctest.Wait()

		w.onGrant(messageOf(t, toLease("laptop"), grant{Lease: minLease}))
		time.Sleep(minLease / 2)
		synctest.Wait()
		w.mu.Lock()
		defer w.mu.Unlock()
		assert.Equal(t, "the node's clock, which moves with each beat", w.awake, retryAfter+minLease/2)
	})
}
