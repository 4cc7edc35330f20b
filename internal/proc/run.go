// Package proc runs child processes with bounded output, and stops them with
// all that they started.
//
// On Linux it finds descendants through /proc, by group, session, parent and
// environment. Elsewhere it reaches only the child's process group, and
// KillMarked finds nothing.
package proc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	// termGrace is how long a child has to tidy up between SIGTERM and SIGKILL.
	termGrace = 300 * time.Millisecond
	// pipeDelay is how long more output is awaited once the child has exited,
	// if something that it left in the background holds the pipe open.
	pipeDelay = 250 * time.Millisecond
)

// ErrOutputLimit is the failure of a child that wrote more than MaxOutput.
var ErrOutputLimit = errors.New("output limit passed")

// A Command is a program to run.
type Command struct {
	// Args[0] is looked up in Environ's PATH or, if it holds a slash, from Dir.
	Args []string
	Dir  string
	// Workdir, if set, is where the child starts in place of Dir.
	Workdir string
	// Environ is the child's whole environment, but for Mark.
	Environ []string
	// Mark is a NAME=VALUE entry that no other child has. Descendants inherit
	// it, which identifies them after they have left their group and their parent.
	Mark      string
	Stdin     string
	MaxOutput int // In bytes, of standard output.
	// Watch, if set, sees standard output as it arrives, until Run returns. It must not block, or keep the bytes.
	Watch func([]byte)
	// Confine, if set, limits what the child can reach.
	Confine Confinement
	// Shared are folders with the child's own files, which it can write to even if confined.
	Shared []string
	// Readable are folders that it is to read, and that a confinement might hide.
	Readable []string
	// Writable are folders that it is to work in. A confinement checks them, since others may have changed where they lead.
	Writable []string
}

// An ExitError is the failure of a child that started and did not succeed.
type ExitError struct {
	Status string // Such as "exit status 2" or "signal: killed".
	Stderr []byte // The end of its standard error, which may hold secrets.
}

func (e *ExitError) Error() string { return e.Status }

// Run runs c and returns its standard output.
//
// If ctx ends or the output passes its limit, Run kills the child and its
// descendants within a second, and returns the cause. If the child ends by
// itself, what is left of its process group is killed, but not a daemon that
// has left the group.
func Run(ctx context.Context, c Command) ([]byte, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	stdout := &limitedBuffer{limit: c.MaxOutput, watch: c.Watch, overflow: func() { cancel(ErrOutputLimit) }}
	stderr := &tailBuffer{}
	cmd, err := c.start(strings.NewReader(c.Stdin), stdout, stderr)
	if err != nil {
		return nil, err
	}
	defer cmd.output.abandon()
	exited, err := waitOrCancel(ctx, cmd)
	if ctx.Err() != nil {
		return nil, errors.Join(context.Cause(ctx), stop(cmd.tree(c.Mark), exited))
	}
	signalGroup(cmd.Process.Pid, syscall.SIGKILL)

	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, &ExitError{Status: exit.String(), Stderr: stderr.bytes}
	}
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return nil, fmt.Errorf("run %s: %w", c.Args[0], err)
	}
	return stdout.bytes, nil
}

// waitOrCancel waits for cmd to exit or ctx to end. The channel is closed once it has exited.
func waitOrCancel(ctx context.Context, cmd *started) (<-chan error, error) {
	exited := make(chan error, 1)
	go func() {
		exited <- cmd.wait()
		close(exited)
	}()
	select {
	case err := <-exited:
		return exited, err
	case <-ctx.Done():
		return exited, nil
	}
}

// Stream runs c with no input, and writes all that it prints to out. It ignores
// Stdin, MaxOutput and Watch. However c ends, none of its descendants outlives it.
func Stream(ctx context.Context, c Command, out io.Writer) error {
	cmd, err := c.start(nil, out, nil)
	if err != nil {
		return err
	}
	defer cmd.output.abandon()
	exited, err := waitOrCancel(ctx, cmd)
	return errors.Join(cmp.Or(context.Cause(ctx), err), stop(cmd.tree(c.Mark), exited))
}

// start starts c. With a nil stderr, both outputs go to stdout.
func (c Command) start(stdin io.Reader, stdout, stderr io.Writer) (*started, error) {
	path, err := c.program()
	if err != nil {
		return nil, programError{err}
	}
	c = c.inWorkdir()
	var guard Guard
	if c.Confine != nil {
		c.Args = append([]string{path}, c.Args[1:]...)
		if c, guard, err = c.Confine.Wrap(c); err != nil {
			return nil, err
		}
		path = c.Args[0]
	}
	cmd := &exec.Cmd{
		Path:      path,
		Args:      c.Args,
		Dir:       c.Dir,
		Env:       append(slices.Clip(c.Environ), c.Mark),
		Stdin:     stdin,
		WaitDelay: pipeDelay,
		// A new session is a new group with no terminal, so a program that
		// wants to ask for a password fails instead of waiting for ever.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	output := new(copier)
	defer output.closeChildEnds()
	cmd.Stdout, err = output.to(stdout)
	if cmd.Stderr = cmd.Stdout; err == nil && stderr != nil {
		cmd.Stderr, err = output.to(stderr)
	}
	if err != nil {
		return nil, err
	}
	child, err := launch(cmd, output, guard)
	if err != nil {
		return nil, startFailure(c.Args[0], err)
	}
	return child, nil
}

// stop sends SIGTERM first, because wrappers such as "docker run" can pass SIGTERM on
// to what they run, and cannot pass on SIGKILL.
func stop(t *tree, exited <-chan error) error {
	t.terminate()
	await(exited, termGrace)
	if err := t.kill(); err != nil {
		return err
	}
	await(exited, pipeDelay)
	return nil
}

func await(exited <-chan error, limit time.Duration) {
	select {
	case <-exited:
	case <-time.After(limit):
	}
}
