package app

import (
	"context"
	"sync"

	"postern/internal/confine"
	"postern/internal/supervisor"
)

// addConfinement has the status show where programs run unconfined against the settings, and the log say so once.
func (in *instance) addConfinement() {
	var logged sync.Map
	warnings := func() []string { return confine.Warnings(in.settings.Load()) }
	logNew := func() {
		for _, warning := range warnings() {
			if _, known := logged.LoadOrStore(warning, true); !known {
				in.Log.Warn(warning)
			}
		}
	}
	run := func(context.Context) error { logNew(); return nil }
	in.parts.Add(supervisor.Part{Name: "confinement", Run: run, Reload: logNew, Warnings: warnings})
}
