package delivery_test

import (
	"context"
	"errors"
	"testing"

	"postern/internal/chat"
	"postern/internal/feature/delivery"
	"postern/internal/harness/assert"
	"postern/internal/work"
	"postern/profiles"
)

// stoppedCore is a gateway that has shut down.
type stoppedCore struct{ delivery.Core }

func (stoppedCore) Post(context.Context, work.PostRequest) (chat.ID, error) {
	return 0, work.ErrShutdown
}

func TestAShutdownIsNoFailureOfATarget(t *testing.T) {
	set, err := profiles.Load(t.TempDir(), nil, nil)
	assert.NoError(t, err)
	s := &delivery.Service{Core: stoppedCore{}, Settings: func() *profiles.Set { return set }, Sandbox: true}

	receipts, err := s.Deliver(t.Context(), work.PostRequest{Text: "the report", Mail: &chat.Mail{}}, []work.Target{work.HomeAddress})
	if !errors.Is(err, work.ErrShutdown) {
		t.Errorf("got %v, %v; want an error, so that the next process delivers it", receipts, err)
	}
}
