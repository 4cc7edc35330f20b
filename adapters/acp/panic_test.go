package acp_test

import (
	"context"
	"errors"
	"testing"

	"postern/adapters"
	"postern/internal/panics"
)

type panickingOutput struct{ adapters.Discard }

func (panickingOutput) Draft(string) { panic("boom") }

func (panickingOutput) Approve(context.Context, adapters.Approval) string { panic("boom") }

func TestAPanicOnTheConnectionFailsOnlyItsTurn(t *testing.T) {
	b := newBench(t)
	for _, text := range []string{"ping", "ask"} {
		_, err := b.Answer(t.Context(), turnOf(text), panickingOutput{})
		if _, ok := errors.AsType[*panics.Error](err); !ok {
			t.Errorf("%s: got %v, want the panic", text, err)
		}
	}
	b.want(turnOf("ping"), "pong")
}
