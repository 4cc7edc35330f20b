package remote

import (
	"errors"
	"time"

	"postern/internal/setting"
)

// minLease leaves room for a few beats, and for a slow line.
const minLease = 2 * time.Second

// KeyLease is HubConfig.Lease.
var KeyLease = setting.Declare(setting.Keys, setting.Kind[time.Duration]{Parse: parseLease, Format: setting.Duration().Format}, setting.Spec{
	Name: "POSTERN_NODES_LEASE", Default: setting.Duration().Format(DefaultLease), RootOnly: true, Policy: true,
	Help: "How long a node goes on working without contact with the gateway",
})

func parseLease(text string) (time.Duration, error) {
	d, err := setting.Duration().Parse(text)
	if err == nil && d < minLease {
		err = errors.New("use 2s or more")
	}
	return d, err
}
