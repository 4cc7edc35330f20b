package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"postern/internal/chat"
	"postern/internal/control"
	"postern/internal/feature/council"
	"postern/internal/panics"
	"postern/internal/rpc"
	"postern/profiles"
)

const (
	// yield asks `postern deliberate` to stop its gateway and release the home's lock.
	yield rpc.Method[struct{}, struct{}] = "yield"
	// yieldTimeout covers the shutdown of that gateway.
	yieldTimeout = 10 * time.Second
	// answerGrace is how long that gateway goes on with other commands once its own has ended.
	answerGrace = 3 * time.Second
	// reconnectPause lets a `postern run` that is starting take the lock first.
	reconnectPause = 2 * time.Second
)

// PickCouncil returns the ID of the council of a name, or of the home's only council.
func PickCouncil(o Options, name string) (string, error) {
	set, err := o.load()
	if err != nil {
		return "", err
	}
	p, err := council.Pick(set, name, chat.Channel{})
	if err != nil {
		return "", err
	}
	return p.ID, nil
}

// Deliberate is like Command, but never uses a sandbox, and calls fn again with
// the next gateway whenever fn returns council.ErrDisconnected.
func Deliberate(ctx context.Context, o Options, progress io.Writer, fn func(context.Context, rpc.Caller) error) error {
	for {
		// After Ctrl-C, fn still needs a gateway, to stop its turn.
		err := connect(context.WithoutCancel(ctx), o, access{names: []string{runName}},
			func(running rpc.Caller) error { return fn(ctx, running) },
			func(in *instance) error {
				if o.AgentKey != "" { // The members would be its descendants, and pass for it.
					return errAgentOffline
				}
				in.council.Log = o.Log // The instance's is discarded, and a full disk would look like a slow member.
				return in.hostDeliberation(ctx, progress, fn)
			})
		if !errors.Is(err, council.ErrDisconnected) {
			return err
		}
		fmt.Fprintln(progress, "The gateway has stopped. The deliberation goes on in a moment.")
		time.Sleep(reconnectPause)
	}
}

// hostDeliberation runs fn on the command's own gateway. That holds the home's
// lock for minutes, so meanwhile it serves the other commands and follows the settings.
func (in *instance) hostDeliberation(ctx context.Context, progress io.Writer, fn func(context.Context, rpc.Caller) error) error {
	var background sync.WaitGroup
	defer background.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	yield.Serve(in.commands, func(context.Context, struct{}) (struct{}, error) {
		cancel(council.ErrDisconnected)
		return struct{}{}, nil
	})
	halt := in.commands[string(control.OrderHalt)]
	in.commands[string(control.OrderHalt)] = func(ctx context.Context, by chat.Actor, request []byte) ([]byte, error) {
		result, err := halt(ctx, by, request)
		return result, errors.Join(err, in.parts.AfterCommand(ctx))
	}
	sockets, err := in.listen(runName)
	if err != nil {
		fmt.Fprintln(progress, "Warning: no other command, not even `postern halt`, works on this home until this one ends:", err)
	}
	for _, socket := range sockets {
		server := &http.Server{Handler: in.panics.Handler("command", socket.handler), ReadHeaderTimeout: answerGrace}
		background.Go(func() { _ = server.Serve(socket) }) // If it fails, the commands that it leaves unanswered say so.
		defer shutDown(server)
	}
	background.Go(func() {
		if err := panics.Catch(func() error { return profiles.Watch(ctx, in.Home, in.Environ, in.settings.Load(), in.settings.Replace) }); err != nil {
			fmt.Fprintln(progress, "Warning: edits to the settings do not apply until this command ends:", err)
		}
	})
	err = fn(ctx, in.commands)
	in.council.AwaitCommands(ctx, func() {
		fmt.Fprintln(progress, "Waiting for another `postern deliberate`, which uses this command's gateway. Ctrl-C leaves it to go on alone.")
	})
	return err
}

// shutDown lets the commands in hand get their answers, such as the halt that has ended the deliberation.
func shutDown(server *http.Server) {
	ctx, cancel := context.WithTimeout(context.Background(), answerGrace)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		_ = server.Close() // Only closing the listener can fail, and Shutdown has done that.
	}
}

// askToYield has a `postern deliberate` that holds the home's lock release it.
// It returns how long to wait for the lock.
func askToYield(ctx context.Context, o Options) time.Duration {
	holder, err := o.dial(ctx, runName)
	if err != nil { // A holder without a socket is a short command, or a gateway that is starting or stopping.
		return commandLockTimeout
	}
	if _, err := yield.Call(ctx, holder, struct{}{}); err != nil {
		return lockTimeout
	}
	o.Log.Info("taking the home over from `postern deliberate`")
	return yieldTimeout
}

// CommandOutsideSandbox is like Command, but never uses a sandbox.
func CommandOutsideSandbox(ctx context.Context, o Options, fn func(rpc.Caller) error) error {
	return command(ctx, o, access{names: []string{runName}}, fn)
}
