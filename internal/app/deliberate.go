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
	"postern/internal/rpc"
	"postern/internal/web"
)

const (
	// yield asks `postern deliberate` to stop its gateway and release the home's lock.
	yield rpc.Method[struct{}, struct{}] = "yield"
	// yieldTimeout covers the shutdown of that gateway.
	yieldTimeout = 10 * time.Second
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
			func(in *instance) error { return in.hostDeliberation(ctx, progress, fn) })
		if !errors.Is(err, council.ErrDisconnected) {
			return err
		}
		fmt.Fprintln(progress, "The gateway has stopped. The deliberation goes on in a moment.")
		time.Sleep(reconnectPause)
	}
}

// hostDeliberation runs fn on the command's own gateway. That holds the home's
// lock for minutes, so it serves the other commands meanwhile.
func (in *instance) hostDeliberation(ctx context.Context, progress io.Writer, fn func(context.Context, rpc.Caller) error) error {
	var server sync.WaitGroup
	defer server.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	yield.Serve(in.commands, func(context.Context, struct{}) (struct{}, error) {
		cancel(council.ErrDisconnected)
		return struct{}{}, nil
	})
	server.Go(func() {
		socket, err := rpc.Listen(socketPath(in.Home, runName))
		if err == nil {
			err = web.Serve(ctx, socket, in.panics.Handler("command", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				in.commands.ServeHTTP(w, r)
				if r.URL.Path != "/"+string(control.OrderHalt) {
					return
				}
				if err := in.parts.AfterCommand(r.Context()); err != nil {
					fmt.Fprintln(progress, "Warning: a halt has not reached everything:", err)
				}
			})))
		}
		if err != nil {
			fmt.Fprintln(progress, "Warning: no other command, not even `postern halt`, works on this home until this one ends:", err)
		}
	})
	err := fn(ctx, in.commands)
	in.council.AwaitCommands(ctx, func() {
		fmt.Fprintln(progress, "Waiting for another `postern deliberate`, which uses this command's gateway. Ctrl-C leaves it to go on alone.")
	})
	return err
}

// askToYield has a `postern deliberate` that holds the home's lock release it.
// It returns how long to wait for the lock.
func askToYield(ctx context.Context, o Options) time.Duration {
	holder, err := dial(ctx, o.Home, runName)
	if err == nil {
		_, err = yield.Call(ctx, holder, struct{}{})
	}
	if err != nil && !errors.Is(err, io.EOF) { // The socket may close before the answer is written.
		return lockTimeout
	}
	o.Log.Info("taking the home over from `postern deliberate`")
	return yieldTimeout
}

// Build hands a synthesis to the home's own gateway, running or not, and never to a sandbox.
func Build(ctx context.Context, o Options, request council.BuildRequest) (summary string, err error) {
	err = command(ctx, o, access{names: []string{runName}}, func(gateway rpc.Caller) (err error) {
		summary, err = council.Build.Call(ctx, gateway, request)
		return err
	})
	return summary, err
}
