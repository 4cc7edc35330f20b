package app

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"postern/internal/chat"
	"postern/internal/feature/setup"
	"postern/internal/panics"
	"postern/internal/rpc"
	"postern/internal/supervisor"
)

func newHome(t *testing.T) Options {
	t.Helper()
	o := Options{Home: t.TempDir(), Log: slog.New(slog.DiscardHandler)}
	if _, err := setup.Init(o.Home); err != nil {
		t.Fatal(err)
	}
	return o
}

func TestACommandOpensNoDatabaseWithoutTheLock(t *testing.T) {
	o := newHome(t)
	held, err := lock(t.Context(), o.Home, runName, lockTimeout)
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	if err := Command(t.Context(), o, func(rpc.Caller) error { return nil }); !errors.Is(err, errInUse) {
		t.Errorf("got %v, want %v", err, errInUse)
	}
	if _, err := os.Stat(filepath.Join(o.Home, databaseFile)); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("want no database, got %v", err)
	}
}

func TestACommandThatPanicsFailsAlone(t *testing.T) {
	var log strings.Builder
	in := &instance{commands: rpc.Server{}}
	in.panics = panics.NewReporter(slog.New(slog.NewTextHandler(&log, nil)), prometheus.NewRegistry())
	in.parts = supervisor.New(in.panics)
	const divide rpc.Method[int, int] = "divide"
	divide.Serve(in.commands, func(_ context.Context, by int) (int, error) { return 6 / by, nil })
	path := socketPath(t.TempDir(), runName)
	socket, err := rpc.Listen(path)
	if err != nil {
		t.Fatal(err)
	}
	in.addServer("command", socket, in.commands.Handler(func(context.Context, rpc.Peer) (chat.Actor, error) { return chat.Actor{}, nil }))
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- in.parts.Run(ctx, stop) }()

	gateway, err := rpc.Dial(ctx, path, "")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := divide.Call(ctx, gateway, 0); err == nil || !strings.Contains(err.Error(), "divide by zero") {
		t.Errorf("got %v, want the panic as an error", err)
	}
	if got, err := divide.Call(ctx, gateway, 2); got != 3 || err != nil {
		t.Errorf("the next command gave %d, %v", got, err)
	}
	stop()
	if err := <-stopped; err != nil || !strings.Contains(log.String(), "app_test.go") {
		t.Errorf("want a clean stop and the stack in the log, got %v and:\n%s", err, &log)
	}
}

func TestRunWaitsForASlowCommandToReleaseTheLock(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0") // So that Run ends just after it has the lock.
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	o := newHome(t)
	o.Environ = []string{"DISCORD_BOT_TOKEN=token", "POSTERN_LISTEN=" + taken.Addr().String()}
	synctest.Test(t, func(t *testing.T) {
		held, err := lock(t.Context(), o.Home, runName, lockTimeout)
		if err != nil {
			t.Fatal(err)
		}
		defer held.Close()
		if err := Run(t.Context(), o); !errors.Is(err, errInUse) {
			t.Errorf("with a lock that is never released: got %v, want %v", err, errInUse)
		}
		time.AfterFunc(5*time.Second, func() { _ = held.Close() })
		if err := Run(t.Context(), o); !errors.Is(err, syscall.EADDRINUSE) {
			t.Errorf("got %v, want Run to get as far as listening", err)
		}
	})
}
