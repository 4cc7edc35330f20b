// Package exec is the adapter for agents that are commands: one process for
// each turn, with the prompt on standard input and the reply on standard output.
package exec

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"postern/adapters"
	"postern/adapters/internal/lease"
	"postern/adapters/internal/workspace"
	"postern/internal/panics"
	"postern/internal/proc"
	"postern/internal/terminal"
)

// Config says what to run.
type Config struct {
	// Command is run without a shell. Its program is looked up in Environ's
	// PATH or, if it holds a slash, from Dir.
	Command []string
	Dir     string
	// Environ is the command's whole environment, but for POSTERN_TURN, POSTERN_OUTBOX and POSTERN_AGENT_KEY.
	Environ []string
	Confine proc.Confinement // Nil runs the command unconfined.
}

// New returns an agent that runs the command once for each turn. It is an
// adapters.Checker.
func New(config Config) adapters.Agent { return &agent{config} }

type agent struct{ Config }

func (a *agent) Answer(ctx context.Context, turn adapters.Turn, out adapters.Output) (adapters.Reply, error) {
	folder, err := workspace.New(a.Dir)
	if err != nil {
		return adapters.Reply{}, err
	}
	defer folder.Remove()
	prompt, err := folder.Prompt(turn)
	if err != nil {
		return adapters.Reply{}, err
	}

	held, err := lease.Take(ctx, turn)
	if err != nil {
		return adapters.Reply{}, err
	}
	defer held.Release()

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	stdout := &terminal.Stream{Draft: out.Draft}
	watch := func(output []byte) { // Called on another goroutine, where a panic would end the process.
		if turn.Progress != nil && len(bytes.TrimSpace(output)) > 0 { // A draft waits for the end of a line.
			turn.Progress("")
		}
		if err := panics.Catch(func() error { stdout.Add(output); return nil }); err != nil {
			stop(err)
		}
	}
	_, err = proc.Run(ctx, proc.Command{
		Args:      a.Command,
		Dir:       a.Dir,
		Environ:   slices.Concat(a.Environ, []string{folder.Variable()}, held.Environ),
		Mark:      "POSTERN_TURN=" + turn.ID,
		Stdin:     prompt + "\n",
		MaxOutput: adapters.MaxReply,
		Watch:     watch,
		Confine:   a.Confine,
		Shared:    []string{folder.Path},
		Readable:  turn.Readable,
		Workdir:   turn.Workdir,
		Writable:  turn.Writable,
	})
	if bug, ok := errors.AsType[*panics.Error](context.Cause(ctx)); ok {
		return adapters.Reply{}, bug
	}
	text := stdout.End()
	if errors.Is(err, proc.ErrOutputLimit) {
		return adapters.Reply{}, adapters.ErrTooLong
	}
	if exit, ok := errors.AsType[*proc.ExitError](err); ok {
		return adapters.Reply{}, terminal.Failure(a.Command[0], a.Environ, exit, []byte(text))
	}
	if err != nil {
		return adapters.Reply{}, err
	}
	files, notes := folder.Collect()
	return adapters.Reply{Text: text, Files: files, Notes: notes}, nil
}

// Check also clears away what a killed Postern left behind.
func (a *agent) Check(context.Context) error {
	if err := workspace.Sweep(a.Dir); err != nil {
		return err
	}
	return proc.Command{Args: a.Command, Dir: a.Dir, Environ: a.Environ, Confine: a.Confine}.Check()
}

// Recovered implements driver.Rechecker.
func (*agent) Recovered(_ context.Context, cause error) bool { return proc.CheckSees(cause) }
