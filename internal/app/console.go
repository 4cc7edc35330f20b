package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"postern/internal/feature/console"
	"postern/internal/feature/jobs"
	"postern/internal/feature/pipeline"
	"postern/internal/work"
)

// ConsoleLink is `postern console`. It asks the gateway that is running, else a
// running sandbox, for a link that starts with base or with its own address.
func ConsoleLink(ctx context.Context, o Options, base string, sandboxOnly bool) (console.Link, error) {
	names, what := []string{runName, sandboxName}, "`postern run` or `postern sandbox`"
	if sandboxOnly {
		names, what = names[1:], "`postern sandbox`"
	}
	running, err := dial(ctx, o.Home, names...)
	if errors.Is(err, errNotRunning) {
		return console.Link{}, fmt.Errorf("there is no console on %s; start %s first, or pass --home", o.Home, what)
	} else if err != nil {
		return console.Link{}, err
	}
	return console.AskLink.Call(ctx, running, base)
}

// addConsole adds the console to routes that are served at address.
func (in *instance) addConsole(routes *http.ServeMux, address string) {
	c := console.New(console.Config{
		Store: in.store, Settings: in.settings.Load, Channels: in.discord.Channels, Directory: in.discord.Directory,
		Control: in.control, Runs: in.consoleRuns, Jobs: in.consoleJobs,
	})
	routes.Handle(console.Path+"/", c.Handler())
	console.AskLink.Serve(in.commands, func(_ context.Context, base string) (console.Link, error) {
		in.Log.Info("made a link to the console")
		return c.Link(cmp.Or(base, address)), nil
	})
}

// endedRuns is how many runs the console shows besides the open ones.
const endedRuns = 5

func (in *instance) consoleRuns(ctx context.Context) (items []console.Item, _ error) {
	runs, err := pipeline.List.Call(ctx, in.commands, endedRuns)
	for _, r := range runs {
		target := string(r.Repo)
		if r.Issue != 0 {
			target += fmt.Sprint("#", r.Issue)
		}
		item := console.Item{
			Name: fmt.Sprint("Run ", r.Number), Text: r.Title, Facts: []string{target, r.Asker},
			State: string(r.State), Time: slices.MaxFunc([]time.Time{r.Created, r.Started, r.Ended}, time.Time.Compare),
		}
		if !r.Succeeded() {
			item.Detail = r.Detail
		}
		items = append(items, item)
	}
	return items, err
}

func (in *instance) consoleJobs(ctx context.Context) (items []console.Item, _ error) {
	list, err := jobs.AskCachedList.Call(ctx, in.commands, struct{}{})
	for _, e := range list.Jobs {
		if e.State == "deleted" {
			continue
		}
		item := console.Item{Name: e.Name, Facts: []string{e.Schedule}, State: e.State}
		if !list.OnlyWhenAsked {
			item.Next = e.Next
		}
		if e.State == "on" && e.Last != nil {
			item.Time = e.Last.Started
			item.State, item.Detail = outcomeOf(*e.Last)
		}
		items = append(items, item)
	}
	return items, err
}

// outcomeOf does not call a job's run done while its result has not arrived everywhere.
func outcomeOf(r jobs.Run) (state, detail string) {
	for _, receipt := range r.Receipts {
		if r.State == jobs.Done && receipt.State != work.Sent {
			return string(receipt.State), receipt.String()
		}
	}
	return string(r.State), r.Detail
}
