package doctor_test

import (
	"log/slog"
	"testing"

	"postern/internal/app"
	"postern/internal/harness"
	"postern/internal/harness/assert"
)

func TestTheDoctorsPromptsAreInTheLedger(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("", harness.DollarPrice)
	doctor := func() { app.Doctor(t.Context(), app.Options{Home: r.Home, Log: slog.New(slog.DiscardHandler)}, true) }
	const probes = "ledger WHERE kind = 'probe' AND route = 'bob' AND cost > 0"
	r.Start()
	doctor()
	assert.Equal(t, "rows beside a gateway", r.Count(probes), 1)
	r.Stop()
	doctor()
	assert.Equal(t, "rows without one", r.Count(probes), 2)
}
