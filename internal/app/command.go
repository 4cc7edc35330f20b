package app

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"postern/internal/agentkey"
	"postern/internal/rpc"
)

// Command lets fn call the home's gateway: the one that is running,
// else a running sandbox, else one that is started for this command, without a
// connection, so that a halt means the same whether Postern is up or down.
func Command(ctx context.Context, o Options, fn func(rpc.Caller) error) error {
	return command(ctx, o, access{names: []string{runName, sandboxName}}, fn)
}

// Query is like Command, but leaves no files in a home that has never run.
func Query(ctx context.Context, o Options, fn func(rpc.Caller) error) error {
	return command(ctx, o, access{names: []string{runName, sandboxName}, readOnly: true}, fn)
}

// access says how a command reaches a gateway.
type access struct {
	names    []string // The running processes that may answer, best first.
	readOnly bool
}

func command(ctx context.Context, o Options, a access, fn func(rpc.Caller) error) error {
	return connect(ctx, o, a, fn, func(in *instance) error {
		by, err := in.keys.Identify(ctx, rpc.Peer{Key: o.AgentKey.Reveal()})
		if err != nil {
			return err
		}
		return fn(in.commands.As(by))
	})
}

// connect calls remote with a running gateway or else, under the home's lock, local with its own.
func connect(ctx context.Context, o Options, a access, remote func(rpc.Caller) error, local func(*instance) error) (err error) {
	// A gateway that is starting or stopping has the lock and no socket.
	for range 25 {
		if running, err := o.dial(ctx, a.names...); err == nil {
			return remote(running)
		} else if !errors.Is(err, errNotRunning) {
			return err
		}
		if err = offline(ctx, o, a.readOnly, local); !errors.Is(err, errInUse) {
			break
		}
	}
	return err
}

var errAgentOffline = errors.New("Postern is not running; try again once it is") //nolint:staticcheck // A name, so capitalised.

func offline(ctx context.Context, o Options, readOnly bool, fn func(*instance) error) error {
	_, err := os.Stat(filepath.Join(o.Home, databaseFile))
	noDatabase := errors.Is(err, fs.ErrNotExist)
	if o.AgentKey != "" && (noDatabase || agentkey.OfSandbox(o.AgentKey)) { // Its key cannot be checked, as under confinement.
		return errAgentOffline
	}
	set, err := o.load()
	if err != nil {
		return err
	}
	if node := o.describeNode(set); node != "" { // A halt that was stored here would stop nothing.
		return errors.New(node + "; run this command on the gateway")
	}
	stateDir := o.Home
	if readOnly && noDatabase {
		if stateDir, err = os.MkdirTemp("", "postern-"); err != nil {
			return err
		}
		defer os.RemoveAll(stateDir)
	}
	held, err := lock(ctx, stateDir, runName, 200*time.Millisecond)
	if err != nil {
		return err
	}
	defer held.Close()
	o.Log = slog.New(slog.DiscardHandler) // The command prints all that matters.
	in, err := assemble(ctx, o, set, realMode(stateDir))
	if err != nil {
		return err
	}
	defer in.close()
	defer in.meter.Close()
	defer in.routes.Close()

	leftovers := in.keys.KillLeftovers(ctx)
	ctx, stop := context.WithCancel(ctx)
	stopped := make(chan error, 1)
	go func() { stopped <- in.gateway.Run(ctx) }()
	if _, err = in.gateway.Turns(ctx); err == nil { // Answered once the stored state is loaded.
		err = fn(in)
		if !readOnly {
			err = errors.Join(err, in.parts.AfterCommand(ctx))
		}
	}
	stop()
	return errors.Join(err, leftovers, <-stopped)
}
