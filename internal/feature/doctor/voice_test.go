package doctor_test

import (
	"fmt"
	"log/slog"
	"testing"

	"postern/internal/app"
	"postern/internal/harness"
	"postern/internal/harness/assert"
)

func TestTheDoctorTriesTheTranscriptionServer(t *testing.T) {
	r := harness.NewParallel(t)
	server := r.Transcribe()
	doctor := func(prompts bool) string {
		return fmt.Sprint(app.Doctor(t.Context(), app.Options{Home: r.Home, Log: slog.New(slog.DiscardHandler)}, prompts).Findings)
	}
	assert.Contains(t, doctor(false), "was not tried")
	assert.Contains(t, doctor(true), "whisper-1 transcribed", "POSTERN_TRANSCRIBE_PRICE")
	assert.Equal(t, "calls", len(server.Heard()), 1)
}
