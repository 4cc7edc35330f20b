package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"postern/internal/feature/console"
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

func (in *instance) addConsole() {
	c := console.New(console.Config{Control: in.control, Runs: in.runItems, Jobs: in.jobItems})
	in.mux.Handle(console.Path+"/", c.Handler())
	console.AskLink.Serve(in.commands, func(_ context.Context, base string) (console.Link, error) {
		in.Log.Info("made a link to the console")
		return c.Link(cmp.Or(base, in.url)), nil
	})
}
