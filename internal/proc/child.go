package proc

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
)

// A Child is a program that runs until it is stopped, and is spoken to through
// pipes. If it ends by itself, all that it started is killed.
type Child struct {
	Stdin io.Writer // A write that is blocked fails once the child has been stopped.
	// Stdout ends soon after the child does. The caller closes it.
	Stdout io.ReadCloser

	stop   func() error
	exited chan error
	exit   ExitError // Set before exited is closed.
}

// Start starts c, of which it ignores Stdin, MaxOutput and Watch.
func Start(c Command) (*Child, error) {
	childIn, stdin, err := os.Pipe()
	if err != nil {
		return nil, fmt.Errorf("make a pipe: %w", err)
	}
	defer childIn.Close()
	stdout, childOut, err := newPipe()
	if err != nil {
		return nil, errors.Join(err, stdin.Close())
	}
	defer childOut.Close()
	stderr := &tailBuffer{}
	cmd, err := c.start(childIn, childOut, stderr)
	if err != nil {
		return nil, errors.Join(err, stdin.Close(), stdout.Close())
	}

	child := &Child{Stdin: stdin, Stdout: stdout, exited: make(chan error)}
	child.stop = sync.OnceValue(func() error {
		defer stdin.Close()
		err := stop(cmd.tree(c.Mark), child.exited)
		stdout.endSoon()
		return err
	})
	go func() {
		_ = cmd.wait() // status has the outcome.
		child.exit = ExitError{Status: cmd.status(), Stderr: stderr.bytes}
		close(child.exited)
		// Stop at once, before the child's pid can be reused. Stop keeps the error.
		_ = child.Stop()
	}()
	return child, nil
}

// Stop kills the child and its descendants within a second. It may be called again.
func (c *Child) Stop() error { return c.stop() }

// Exit returns how the child ended, after it has closed its pipes. A child that still runs is stopped.
func (c *Child) Exit() *ExitError {
	await(c.exited, termGrace)
	_ = c.Stop() // Stop keeps the error.
	select {
	case <-c.exited:
		return &c.exit
	default:
		return &ExitError{Status: "still running"}
	}
}
