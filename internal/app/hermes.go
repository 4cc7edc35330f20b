package app

import (
	"context"

	"postern/internal/control"
	"postern/internal/feature/jobs"
	"postern/internal/feature/setup"
	"postern/internal/feature/setup/hermes"
	"postern/internal/rpc"
)

// ReadHermes converts the Hermes home in dir for this home, and writes nothing.
func ReadHermes(o Options, dir string) (*hermes.Import, error) {
	home, err := setup.Open(o.Home, o.Environ)
	if err != nil {
		return nil, err
	}
	return hermes.Read(dir, home, jobs.Check)
}

// ImportHermes writes an import, unless this is a dry run, and halts the profiles that are paused in Hermes.
func ImportHermes(ctx context.Context, o Options, found *hermes.Import, dryRun bool) (hermes.Report, error) {
	return found.Apply(dryRun, func(profile string) error {
		return CommandOutsideSandbox(ctx, o, func(gateway rpc.Caller) error { // A sandbox's halt would not last.
			_, err := control.OrderHalt.Call(ctx, gateway, control.Target{Profile: profile, Unwritten: true})
			return err
		})
	})
}
