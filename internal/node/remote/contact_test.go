package remote

import (
	"context"
	"encoding/json"
	"testing"
	"testing/synctest"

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
