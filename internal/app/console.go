package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"postern/internal/control"
	"postern/internal/feature/console"
	"postern/internal/feature/jobs"
	"postern/internal/rpc"
)

// ConsoleLink is `postern console`. It asks the gateway that is running, else a
// running sandbox, for a link that starts with base or with its own address.
func ConsoleLink(ctx context.Context, o Options, base string, sandboxOnly bool) (console.Link, error) {
	names, what := []string{runName, sandboxName}, "`postern run` or `postern sandbox`"
	if sandboxOnly {
		names, what = names[1:], "`postern sandbox`"
	}
	running, err := o.dial(ctx, names...)
	if errors.Is(err, errNotRunning) {
		return console.Link{}, fmt.Errorf("there is no console on %s; start %s first, or pass --home", o.Home, what)
	} else if err != nil {
		return console.Link{}, err
	}
	return console.AskLink.Call(ctx, running, base)
}

// ConsoleSignOut is `postern console --sign-out`. It works whether or not the gateway is running.
func ConsoleSignOut(ctx context.Context, o Options, sandbox bool) (result control.Result, err error) {
	signOut := func(gateway rpc.Caller) (err error) {
		result, err = console.OrderSignOut.Call(ctx, gateway, struct{}{})
		return err
	}
	if !sandbox {
		err = CommandOutsideSandbox(ctx, o, signOut)
		return result, err
	}
	running, err := o.dial(ctx, sandboxName)
	if errors.Is(err, errNotRunning) {
		return control.Result{Summary: "No sandbox is running, and its sign-ins ended with it."}, nil
	} else if err == nil {
		err = signOut(running)
	}
	return result, err
}

func (in *instance) addConsole() {
	c := console.New(console.Config{
		Control: in.control, Runs: in.runItems, Jobs: in.jobItems, PastRuns: in.runHistory, PastCouncils: in.council.History,
		WorkOfTurn: []console.Finder{in.runOfTurn, in.council.ItemOfTurn}, RetryRun: in.retryRun,
		HomeFlag: in.homeFlag(), SignInFile: filepath.Join(in.stateDir, "console-sign-ins.json"), Log: in.Log,
		RunJob: func(ctx context.Context, name string) error {
			_, err := jobs.Start.Call(ctx, in.commands, name)
			return err
		},
	})
	in.mux.Handle(console.Path+"/", c.Handler())
	console.OrderSignOut.Serve(in.commands, func(context.Context, struct{}) (control.Result, error) { return c.SignOutAll() })
	console.AskLink.Serve(in.commands, func(_ context.Context, base string) (console.Link, error) {
		in.Log.Info("made a link to the console")
		return c.Link(cmp.Or(base, in.url)), nil
	})
}
