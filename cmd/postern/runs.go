package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"postern/internal/app"
	"postern/internal/feature/pipeline"
	"postern/internal/feature/pipeline/runner"
	"postern/internal/rpc"
)

// followEvery is how often `runs follow` asks for more, once it has caught up.
const followEvery = 300 * time.Millisecond

type runsCmd struct {
	List   runsListCmd   `cmd:"" agents:"" default:"withargs" help:"List the pipeline's runs."`
	Follow runsFollowCmd `cmd:"" agents:"" help:"Print a run's output until it ends."`
	Cancel runsCancelCmd `cmd:"" help:"End a run, or take it out of the queue."`
	Try    runsTryCmd    `cmd:"" help:"Run PIPELINE_COMMAND once, with no Discord."`
}

type runsListCmd struct {
	output
	Last uint16 `help:"How many of the runs that have ended to list." default:"20" placeholder:"N"`
}

func (c runsListCmd) Run(ctx context.Context, o app.Options) error {
	return app.Query(ctx, o, func(to rpc.Caller) error { return c.print(pipeline.List.Call(ctx, to, int(c.Last))) })
}

type runsCancelCmd struct {
	output
	Number int `arg:"" help:"The run's number."`
}

func (c runsCancelCmd) Run(ctx context.Context, o app.Options) error {
	return app.Query(ctx, o, func(to rpc.Caller) error { return c.print(pipeline.Cancel.Call(ctx, to, c.Number)) })
}

type runsFollowCmd struct {
	Number int `arg:"" help:"The run's number."`
}

// Run finds the gateway anew for each call, so it follows a run across a restart.
func (c runsFollowCmd) Run(ctx context.Context, o app.Options) error {
	for at := (pipeline.Cursor{Run: c.Number}); ctx.Err() == nil; {
		var f pipeline.Following
		err := app.Query(ctx, o, func(to rpc.Caller) (err error) {
			f, err = pipeline.Follow.Call(ctx, to, at)
			return err
		})
		if err == nil {
			_, err = fmt.Print(f.Text)
		}
		switch {
		case err != nil:
			return err
		case f.Next == at && !f.Run.Open():
			return printResult(f.Run)
		case f.Next == at:
			time.Sleep(followEvery)
		}
		at = f.Next
	}
	return errReported
}

// printResult says how a run ended, apart from its output, and fails unless it succeeded.
func printResult(r pipeline.Run) error {
	if fmt.Fprint(os.Stderr, r); !r.Succeeded() {
		return errReported
	}
	return nil
}

type runsTryCmd struct {
	Repo    string   `arg:"" help:"owner/repo, or owner/repo#12 for an issue."`
	Task    []string `arg:"" optional:"" help:"What to do, in quotes if a word starts with -. An issue needs none."`
	Profile string   `help:"The pipeline profile. By default, the first that lists the repository." placeholder:"NAME" predictor:"profile"`
	Keep    bool     `help:"Keep the workspace, and say where it is."`
}

func (c runsTryCmd) Run(ctx context.Context, o app.Options) error {
	// Left to their default, these would end Postern and leave the run going unseen.
	signals := slices.DeleteFunc([]os.Signal{syscall.SIGHUP}, signal.Ignored) // It is ignored under nohup.
	ctx, stop := signal.NotifyContext(ctx, append(signals, syscall.SIGPIPE)...)
	defer stop()
	r, err := app.TryRun(ctx, o, pipeline.Trial{
		Profile: c.Profile, Request: c.Repo + " " + strings.Join(c.Task, " "), Keep: c.Keep, Out: os.Stdout, Err: os.Stderr,
	})
	if err != nil {
		return err
	}
	return printResult(r)
}

// superviseCmd is runner.Subcommand, which the gateway starts for each run.
type superviseCmd struct {
	Dir string `arg:""`
}

func (c superviseCmd) Run(ctx context.Context) error { return runner.Supervise(ctx, c.Dir) }
