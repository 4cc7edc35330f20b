package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/term"

	"postern/internal/app"
	"postern/internal/feature/council"
	"postern/internal/rpc"
)

type deliberateCmd struct {
	output
	Profile string `help:"The council, if there are several. The question is read from standard input." placeholder:"NAME" predictor:"profile"`
	Retry   string `help:"Go on with a deliberation that was stopped, or whose transcript is not published." placeholder:"ID" xor:"id"`
	Build   string `help:"Hand a deliberation's synthesis to the pipeline." placeholder:"ID" xor:"id" and:"build"`
	Repo    string `help:"With --build: where to build." placeholder:"OWNER/NAME" and:"build"`
}

// Run prints the result on standard output, and all else on standard error.
func (c *deliberateCmd) Run(ctx context.Context, o app.Options) error {
	if c.Build != "" {
		return handOff(ctx, o, c.Build, c.Repo)
	}
	client, err := c.newClient(ctx, o)
	if err != nil {
		return err
	}
	var report council.Report
	err = app.Deliberate(ctx, o, os.Stderr, func(ctx context.Context, gateway rpc.Caller) (err error) {
		report, err = client.Run(ctx, gateway)
		return c.print(report, err)
	})
	if err != nil {
		return err
	}
	err = keepTranscript(o, report)
	if report.Auto {
		return errors.Join(err, handOff(ctx, o, report.ID, report.Repos[0]))
	}
	for _, repo := range report.Repos {
		fmt.Fprintf(os.Stderr, "Plan and build in %s: postern deliberate --build %s --repo %[1]s\n", repo, report.ID)
	}
	if err == nil && !report.Reviewed {
		return errReported
	}
	return err
}

// newClient reads the question before any lock is taken, since a person may be typing it.
func (c *deliberateCmd) newClient(ctx context.Context, o app.Options) (_ *council.Client, err error) {
	client := &council.Client{ID: c.Retry, Progress: os.Stderr}
	if c.Retry != "" {
		return client, nil
	}
	if client.Council, err = app.PickCouncil(o, c.Profile); err != nil {
		return nil, err
	}
	if term.IsTerminal(int(os.Stdin.Fd())) {
		fmt.Fprintln(os.Stderr, "Type the question, and end it with Ctrl-D on a line of its own.")
	}
	return client, client.ReadQuestion(interruptible(ctx))
}

// interruptible returns standard input as a reader that Ctrl-C ends.
func interruptible(ctx context.Context) io.Reader {
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(context.Cause(ctx)) })
	go func() {
		_, err := io.Copy(w, os.Stdin)
		w.CloseWithError(err)
	}()
	return r
}

// keepTranscript keeps the transcript in a file of the home until it has a pull request.
func keepTranscript(o app.Options, r council.Report) error {
	file := filepath.Join(o.Home, "deliberation-"+r.ID+".md")
	if r.PullRequest != "" {
		fmt.Fprintln(os.Stderr, r.Published)
		if err := os.Remove(file); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	if err := os.WriteFile(file, []byte(r.Transcript), 0o600); err != nil {
		return errors.Join(errors.New(r.Published), err)
	}
	fmt.Fprintf(os.Stderr, "%s\nA copy is in %s. To try again: postern deliberate --retry %s\n", r.Published, file, r.ID)
	return errReported
}

func handOff(ctx context.Context, o app.Options, id, repo string) error {
	summary, err := app.Build(ctx, o, council.BuildRequest{ID: id, Repo: repo})
	if err == nil {
		fmt.Fprintln(os.Stderr, summary)
	}
	return err
}
