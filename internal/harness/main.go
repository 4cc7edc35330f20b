package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"postern/internal/feature/pipeline/runner"
)

// Main is the TestMain of every package that calls New. It runs the tests, and
// fails them if a goroutine outlives them.
//
// The pipeline starts its own executable as each run's supervisor. Here that
// executable is the test binary, so Main plays the supervisor too, and the reaper.
func Main(m *testing.M) {
	var err error
	switch {
	case len(os.Args) == 3 && os.Args[1] == runner.Subcommand:
		err = supervise(os.Args[2])
	case len(os.Args) == 2 && os.Args[1] == reaperSubcommand:
		err = reap(os.Stdin)
	default:
		enableReaper()
		err = runTests(m)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "harness:", err)
		os.Exit(1)
	}
}

func supervise(dir string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	return runner.Supervise(ctx, dir)
}

// runTests first sets the few things that Postern reads from the process's own
// environment, which all of the package's gateways share.
func runTests(m *testing.M) error {
	dir, err := os.MkdirTemp("", "harness")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	roots := filepath.Join(dir, "roots.pem")
	if err := os.WriteFile(roots, mailRoots(), 0o600); err != nil {
		return err
	}
	if err := errors.Join(os.Setenv("SSL_CERT_FILE", roots), os.Unsetenv("NOTIFY_SOCKET")); err != nil {
		return err
	}
	if m.Run() != 0 {
		return nil // The testing package keeps the exit code. A failed test may well leak.
	}
	return findLeaks()
}

// findLeaks is patient, since a goroutine may be waiting to reap a supervisor whose home has only just gone.
func findLeaks() error {
	deadline := time.Now().Add(10 * time.Second)
	for {
		if err := goleak.Find(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}
