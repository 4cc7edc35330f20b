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
	"postern/internal/atomicfile"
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
		return app.CommandOutsideSandbox(ctx, o, func(gateway rpc.Caller) error { return handOff(ctx, gateway, c.Build, c.Repo) })
	}
	client, err := c.newClient(ctx, o)
	if err != nil {
		return err
	}
	return app.Deliberate(ctx, o, os.Stderr, func(ctx context.Context, gateway rpc.Caller) error {
		report, err := client.Run(ctx, gateway)
		if err := c.print(report, err); err != nil {
			return err
		}
		// The report is printed, so a gateway that wants the home must not make this start again.
		return followUp(context.WithoutCancel(ctx), o, gateway, report)
	})
}

// followUp says where the transcript is, and hands the synthesis off or says how to.
func followUp(ctx context.Context, o app.Options, gateway rpc.Caller, report council.Report) error {
	err := keepTranscript(o, report)
	if report.Auto {
		return errors.Join(err, handOff(ctx, gateway, report.ID, report.Repos[0]))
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
	client := &council.Client{Council: c.Profile, ID: c.Retry, Progress: os.Stderr}
	if c.Retry != "" {
		return client, nil
	}
	if o.AgentKey == "" { // A person hears of a wrong name before typing. An agent may be unable to read the home.
		if client.Council, err = app.PickCouncil(o, c.Profile); err != nil {
			return nil, err
		}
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
// An agent, which may be unable to write there, is told how to get it.
func keepTranscript(o app.Options, r council.Report) error {
	switch {
	case o.AgentKey != "" && r.PullRequest != "":
		fmt.Fprintln(os.Stderr, r.Published)
		return nil
	case o.AgentKey != "":
		fmt.Fprintf(os.Stderr, "%s\nIt is stored, and --json prints it. To try again: postern deliberate --retry %s\n", r.Published, r.ID)
		return errReported
	}
	file := filepath.Join(o.Home, "deliberation-"+r.ID+".md")
	if r.PullRequest != "" {
		fmt.Fprintln(os.Stderr, r.Published)
		if err := os.Remove(file); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	if err := atomicfile.Write(file, []byte(r.Transcript)); err != nil {
		return errors.Join(errors.New(r.Published), err)
	}
	fmt.Fprintf(os.Stderr, "%s\nA copy is in %s. To try again: postern deliberate --retry %s\n", r.Published, file, r.ID)
	return errReported
}

func handOff(ctx context.Context, gateway rpc.Caller, id, repo string) error {
	summary, err := council.Build.Call(ctx, gateway, council.BuildRequest{ID: id, Repo: repo})
	if err == nil {
		fmt.Fprintln(os.Stderr, summary)
	}
	return err
}
