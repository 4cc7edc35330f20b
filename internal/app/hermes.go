package app

import (
	"context"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	"postern/internal/control"
	"postern/internal/feature/jobs"
	"postern/internal/feature/setup"
	"postern/internal/feature/setup/hermes"
	"postern/internal/rpc"
)

// reloadWait is how long a running gateway gets to notice a new profile.
const reloadWait = 10 * time.Second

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
	report, err := found.Apply(dryRun)
	if err != nil || dryRun {
		return report, err
	}
	for _, profile := range report.Halted {
		halt := func(gateway rpc.Caller) error {
			_, err := control.OrderHalt.Call(ctx, gateway, control.Target{Profile: profile})
			return err
		}
		_, err := backoff.Retry(ctx, func() (none struct{}, _ error) {
			return none, command(ctx, o, access{names: []string{runName}}, halt) // A sandbox's halt would not last.
		}, backoff.WithBackOff(backoff.NewConstantBackOff(20*time.Millisecond)), backoff.WithMaxElapsedTime(reloadWait))
		if err != nil {
			return report, fmt.Errorf("the profiles are written, but %s is paused in Hermes and could not be halted here (%w); run `postern halt` now", profile, err)
		}
	}
	return report, nil
}
