// Package retention applies POSTERN_RETENTION.
package retention

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"postern/profiles"
)

// A Pruner deletes old records.
type Pruner struct {
	Settings func() *profiles.Set
	// Core and Features delete what has not been used since a time.
	Core     func(ctx context.Context, before time.Time) (deleted int64, _ error)
	Features func(ctx context.Context, before time.Time) error
	Log      *slog.Logger

	jump atomic.Int64 // How far the wall clock is from the trusted time, as a Duration.
}

// Run prunes at once, and then hourly, or more often if the retention is shorter.
func (p *Pruner) Run(ctx context.Context) error {
	return p.run(ctx, func() time.Time { return time.Now().Round(0) })
}

// run follows the wall clock only while it agrees with the monotonic clock. A
// wall clock that jumps a year ahead would otherwise make every record too old.
func (p *Pruner) run(ctx context.Context, wallClock func() time.Time) error {
	trusted, trustedAt := wallClock(), time.Now()
	for {
		pause := time.Hour
		if keep := p.Settings().Gateway.Retention; keep > 0 {
			pause = min(pause, max(keep, time.Second))
			now := wallClock()
			jump := now.Sub(trusted) - time.Since(trustedAt)
			if jump.Abs() <= keep/10 { // Drift, or a machine that slept.
				trusted, trustedAt, jump = now, time.Now(), 0
			}
			if before := p.jump.Swap(int64(jump)); before == 0 && jump != 0 {
				p.Log.Warn(jumpWarning(jump))
			}
			p.prune(ctx, now.Add(-max(jump, 0)).Add(-keep))
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil
		}
	}
}

func (p *Pruner) prune(ctx context.Context, before time.Time) {
	featuresErr := p.Features(ctx, before) // First, since Core also returns their space to the disk.
	n, err := p.Core(ctx, before)
	if err = errors.Join(err, featuresErr); err != nil && ctx.Err() == nil {
		p.Log.Error("cannot prune old records", "err", err)
	} else if n > 0 {
		p.Log.Info("pruned old records", "count", n)
	}
}

// Warnings says whether the clock had jumped when records were last pruned.
func (p *Pruner) Warnings() []string {
	if jump := time.Duration(p.jump.Load()); jump != 0 {
		return []string{jumpWarning(jump)}
	}
	return nil
}

func jumpWarning(jump time.Duration) string {
	return fmt.Sprintf("the clock has jumped by %s, so records may be kept for longer than POSTERN_RETENTION; "+
		"correct the clock, or restart Postern if it is right", jump.Round(time.Second))
}
