package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
	_ "time/tzdata" // A job's time zone must load on a machine that has none.

	"postern/internal/app"
	"postern/internal/feature/jobs"
	"postern/internal/rpc"
	"postern/internal/work"
)

type jobsCmd struct {
	List    jobsListCmd    `cmd:"" default:"withargs" help:"Show every job, deleted ones too."`
	Add     jobsAddCmd     `cmd:"" help:"Write a job, with standard input as its prompt."`
	Run     jobsRunCmd     `cmd:"" help:"Start a job now."`
	History jobsHistoryCmd `cmd:"" help:"Show a job's versions and recent outputs."`
	Restore jobsRestoreCmd `cmd:"" help:"Bring back a deleted job, or an earlier version."`
}

// jobArgs is the part of the command line that all but list share.
type jobArgs struct {
	output
	Job string `arg:"" help:"PROFILE/NAME, such as stella/price-check. An agent may leave out its profile."`
}

type jobsListCmd struct{ output }

func (c *jobsListCmd) Run(ctx context.Context, o app.Options) error {
	return app.Query(ctx, o, func(to rpc.Caller) error { return c.print(jobs.AskList.Call(ctx, to, struct{}{})) })
}

type jobsHistoryCmd struct{ jobArgs }

func (c *jobsHistoryCmd) Run(ctx context.Context, o app.Options) error {
	return app.Query(ctx, o, func(to rpc.Caller) error { return c.print(jobs.AskHistory.Call(ctx, to, c.Job)) })
}

type jobsAddCmd struct {
	jobArgs
	Schedule     string   `help:"Cron, 'every 30m', one time such as '2030-12-31 09:00', or manual. Without it, standard input is a whole job's file." placeholder:"WHEN"`
	Timezone     string   `help:"Such as Europe/Paris. By default, the machine's." placeholder:"ZONE"`
	Deliver      []string `help:"email, email:ADDRESS, discord or discord:CHANNEL. May be repeated." placeholder:"TARGET"`
	Script       string   `help:"A program in a scripts folder, whose output joins the prompt. With empty standard input there is no prompt, and the output is delivered as it is." placeholder:"FILE"`
	SkipIfEmpty  bool     `help:"Wake no agent when the script prints nothing."`
	Conversation string   `help:"With fresh, each run has a conversation of its own. By default it is shared with the channel." placeholder:"fresh"`
	Replace      bool     `help:"Write over a job of that name."`
}

func (c *jobsAddCmd) Validate() error {
	if (c.Schedule == "") != (len(c.Deliver) == 0) || c.Schedule == "" && (c.Timezone+c.Script+c.Conversation != "" || c.SkipIfEmpty) {
		return errors.New("give both --schedule and --deliver, or no part of the header at all")
	}
	return nil
}

func (c *jobsAddCmd) Run(ctx context.Context, o app.Options) error {
	text, err := readInput(ctx, "the prompt")
	if scriptOnly := c.Script != "" && errors.Is(err, errEmptyInput); err != nil && !scriptOnly {
		return err
	}
	header := jobs.Header{
		Schedule: c.Schedule, Timezone: c.Timezone, Deliver: c.Deliver, Script: c.Script, SkipIfEmpty: c.SkipIfEmpty, Conversation: c.Conversation,
	}
	return app.Command(ctx, o, func(to rpc.Caller) error {
		return c.print(jobs.Add.Call(ctx, to, jobs.AddRequest{Name: c.Job, Header: header, Text: text, Replace: c.Replace}))
	})
}

type jobsRestoreCmd struct {
	jobArgs
	Version int `arg:"" optional:"" help:"By default, the newest valid one that differs from the file."`
}

func (c *jobsRestoreCmd) Run(ctx context.Context, o app.Options) error {
	return app.Command(ctx, o, func(to rpc.Caller) error {
		return c.print(jobs.Restore.Call(ctx, to, jobs.RestoreRequest{Name: c.Job, Version: c.Version}))
	})
}

type jobsRunCmd struct {
	jobArgs
	Wait bool `help:"Wait for its end, and show its output."`
}

func (c *jobsRunCmd) Run(ctx context.Context, o app.Options) error {
	return app.Query(ctx, o, func(to rpc.Caller) error {
		run, err := jobs.Start.Call(ctx, to, c.Job)
		if err == nil && !c.Wait && !c.JSON {
			_, err = fmt.Printf("Started %s. `postern jobs history %[1]s` shows how it went.\n", run.Job)
			return err
		}
		for err == nil && c.Wait && run.State == jobs.Running {
			time.Sleep(200 * time.Millisecond)
			run, err = refreshRun(ctx, to, run)
		}
		missed := slices.ContainsFunc(run.Receipts, func(r work.Receipt) bool { return r.State == work.Failed })
		if err := c.print(run, err); err != nil || !missed && run.State != jobs.Failed && run.State != jobs.Halted {
			return err
		}
		return errReported
	})
}

// refreshRun returns a run as it stands now.
func refreshRun(ctx context.Context, to rpc.Caller, run jobs.Run) (jobs.Run, error) {
	history, err := jobs.AskHistory.Call(ctx, to, run.Job)
	if i := slices.IndexFunc(history.Runs, func(r jobs.Run) bool { return r.Started.Equal(run.Started) }); i >= 0 {
		return history.Runs[i], nil
	} else if err == nil {
		err = errors.New("the run is no longer on record")
	}
	return run, err
}
