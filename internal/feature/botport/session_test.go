package botport

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"

	"postern/internal/panics"
	"postern/profiles"
)

func TestAPanicWhileWritingEndsThatSocketAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := slog.New(slog.DiscardHandler)
		b := newBot(&profiles.Profile{ID: "bot"}, "", log)
		k := &socket{port: New(Config{Panics: panics.NewReporter(log, nil)})} // With no connection, a write panics.
		k.ctx, k.end = context.WithCancelCause(t.Context())
		s := b.newSession()
		b.startSession(s, k)
		s.dispatch("READY", object{})
		synctest.Wait()
		if cause := context.Cause(k.ctx); !errors.Is(cause, closeReconnect) || b.connected() {
			t.Errorf("the socket ended with %v; the bot is connected: %t", cause, b.connected())
		}
	})
}
