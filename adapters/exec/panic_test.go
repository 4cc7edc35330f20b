package exec

import (
	"crypto/rand"
	"errors"
	"os"
	"testing"

	"postern/adapters"
	"postern/internal/panics"
)

type panickingOutput struct{ adapters.Discard }

func (panickingOutput) Draft(string) { panic("boom") }

func TestAPanicOverTheOutputStopsTheCommandAndFailsTheTurn(t *testing.T) {
	agent := New(Config{Command: []string{"sh", "-c", "echo one; echo two; sleep 600"}, Dir: t.TempDir(), Environ: []string{"PATH=" + os.Getenv("PATH")}})
	_, err := agent.Answer(t.Context(), adapters.Turn{ID: rand.Text()}, panickingOutput{})
	if _, ok := errors.AsType[*panics.Error](err); !ok {
		t.Errorf("got %v, want the panic", err)
	}
}
