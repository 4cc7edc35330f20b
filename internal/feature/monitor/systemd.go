package monitor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"postern/gateway"
)

// statusEvery is how often `systemctl status` is brought up to date.
const statusEvery = 5 * time.Second

// NotifySystemd reports to the service manager, if one started this process.
//
// The service counts as started without Discord, and as alive on a failing
// database: a restart mends neither, and would lose a HALT that is not stored yet.
func NotifySystemd(ctx context.Context, core *gateway.Gateway, log *slog.Logger) error {
	if sent, err := daemon.SdNotify(false, daemon.SdNotifyReady); err != nil {
		return fmt.Errorf("report to systemd: %w", err)
	} else if !sent {
		return nil
	}
	every := statusEvery
	if watchdog, err := daemon.SdWatchdogEnabled(false); err != nil {
		return err
	} else if watchdog > 0 {
		every = min(every, watchdog/2)
	}
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for {
		if _, err := daemon.SdNotify(false, serviceState(ctx, core, every)); err != nil {
			log.Warn("cannot report to systemd", "err", err)
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return nil
		}
	}
}

// serviceState returns the message for systemd, which feeds the watchdog only if the core's loop answers in time.
func serviceState(ctx context.Context, core *gateway.Gateway, timeout time.Duration) string {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if _, err := core.Turns(ctx); errors.Is(err, context.DeadlineExceeded) {
		return "STATUS=not responding"
	}
	status := "connected and routing"
	if err := core.Ready(); err != nil {
		status = "not ready: " + err.Error()
	} else if len(core.Halts()) > 0 {
		status += "; a HALT is in force"
	}
	return daemon.SdNotifyWatchdog + "\nSTATUS=" + status
}
