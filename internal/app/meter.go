package app

import (
	"context"
	"path/filepath"

	"postern/internal/chat"
	"postern/internal/meter"
	"postern/internal/supervisor"
)

// addMeter sets in.meter. It comes before the routes and the core, which use it.
func (in *instance) addMeter() {
	in.meter = meter.New(meter.Config{
		Settings: in.settings.Load, Keys: in.keys, Ledger: in.ledger, Log: in.Log, Panics: in.panics,
		PortFile: filepath.Join(in.stateDir, "meter.port"),
		Guard: func(ctx context.Context, a chat.Actor, route string) (context.Context, context.CancelCauseFunc) {
			return in.gateway.GuardCall(ctx, a, route)
		},
	})
	in.parts.Add(supervisor.Part{Name: "meter", NoRestart: true, Warnings: in.meter.Warnings, Run: func(ctx context.Context) error {
		// A run may call at once, and the core answers only when it has loaded the halts. If it cannot, the process ends.
		_, _ = in.gateway.Turns(ctx)
		return in.meter.Run(ctx)
	}})
}
