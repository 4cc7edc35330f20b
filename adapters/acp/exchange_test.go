package acp

import (
	"context"
	"errors"
	"testing"

	sdk "github.com/coder/acp-go-sdk"

	"postern/adapters"
)

// draws is how often a test repeats a step that could otherwise pass by chance.
const draws = 100

var errStopped = errors.New("stopped")

func TestATurnThatHasEndedBeforeItAttachesSendsNoPrompt(t *testing.T) {
	ctx, halt := context.WithCancelCause(t.Context())
	halt(errStopped)
	for range draws {
		s := &session{} // It has no process to send to.
		e := newExchange(s)
		e.attach(ctx, adapters.Discard{}, nil, adapters.Turn{})
		if _, err := s.prompt(e.ctx, []sdk.ContentBlock{sdk.TextBlock("ping")}); !errors.Is(err, errStopped) {
			t.Fatalf("got %v, want the cause", err)
		}
	}
}

func TestAPauseDoesNotHideThatWorkBetweenTurnsWasStopped(t *testing.T) {
	for range draws {
		e := newExchange(&session{process: &process{}})
		e.phase = phaseDone
		e.stop(errStopped)
		if err := e.awaitPause(); !errors.Is(err, errStopped) {
			t.Fatalf("got %v, want the cause", err)
		}
	}
}
