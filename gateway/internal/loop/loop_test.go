package loop

import (
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"postern/internal/panics"
)

// An agent's process may report work from a goroutine of its own while the gateway stops.
func TestWorkThatBeginsDuringStopRunsAndIsNotWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := slog.New(slog.DiscardHandler)
		l, began, ran := New(log, panics.NewReporter(log, nil), nil), time.Now(), make(chan struct{})
		l.Go(func() { time.Sleep(time.Second) })
		time.AfterFunc(time.Second/2, func() {
			l.Go(func() { time.Sleep(time.Minute); close(ran) })
		})
		l.Stop()
		if took := time.Since(began); took != time.Second {
			t.Errorf("Stop took %s, want the second of the work that began before it", took)
		}
		<-ran
	})
}
