package runner

import (
	"context"
	"errors"
	"os"
	"time"
)

var errLeaseExpired = errors.New("`postern node` was not running, or had no gateway, for longer than POSTERN_NODES_LEASE")

// Renew begins a job's Lease afresh.
func (l Local) Renew(name string) error {
	now := time.Now()
	return os.Chtimes(l.folder(name).path(lockFile), now, now)
}

// watchLease aborts the job if a lease passes with no Renew. It counts ticks, so time in which the machine sleeps does not count.
func watchLease(ctx context.Context, f folder, lease time.Duration, abort context.CancelCauseFunc) {
	const ticks = 20
	var renewed time.Time
	for left := ticks; left > 0; left-- {
		select {
		case <-time.After(lease / ticks):
		case <-ctx.Done():
			return
		}
		if info, err := os.Stat(f.path(lockFile)); err == nil && !info.ModTime().Equal(renewed) {
			renewed, left = info.ModTime(), ticks+1
		}
	}
	abort(errLeaseExpired)
}
