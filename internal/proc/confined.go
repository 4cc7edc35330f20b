package proc

import (
	"cmp"
	"context"
	"os/exec"
	"runtime"
	"syscall"
)

// A Confinement limits what a child can reach. In both methods c.Args[0] is an absolute path.
type Confinement interface {
	// Check reports why Wrap would fail, and changes nothing.
	Check(c Command) error
	// Wrap returns the command that runs c confined, or c and no Guard if c is to run as it is.
	// The wrapper must end with the thread that started it, and all inside must end with the wrapper.
	Wrap(c Command) (Command, Guard, error)
}

// A Guard returns an error as soon as a child's confinement no longer holds, and nil once ctx ends.
type Guard func(ctx context.Context) error

// A started is a child that has been started.
type started struct {
	*exec.Cmd
	output *copier
	// wait waits for the child's exit, and for its output. Call it once.
	wait func() error
	// wrapped says that the process is a confinement's wrapper, and the program its descendant.
	wrapped  bool
	guardErr error // Why the Guard had the child killed. Set before wait returns.
}

// launch starts cmd, under guard if there is one.
func launch(cmd *exec.Cmd, output *copier, guard Guard) (*started, error) {
	s := &started{Cmd: cmd, output: output, wait: func() error { return cmp.Or(waitListed(cmd), output.wait()) }, wrapped: guard != nil}
	if guard == nil {
		return s, startListed(cmd)
	}
	ctx, exited := context.WithCancel(context.Background())
	begun, guarded := make(chan error), make(chan error, 1)
	go func() {
		// The wrapper dies with this thread, which another goroutine could otherwise take and end.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := startListed(cmd)
		if begun <- err; err != nil {
			return
		}
		if err = guard(ctx); err != nil && ctx.Err() == nil {
			signalGroup(cmd.Process.Pid, syscall.SIGKILL)
		}
		guarded <- err
	}()
	if err := <-begun; err != nil {
		exited()
		return nil, err
	}
	wait := s.wait
	s.wait = func() error {
		err := wait()
		exited()
		if guardErr := <-guarded; guardErr != nil && err != nil {
			s.guardErr, err = guardErr, guardErr
		}
		return err
	}
	return s, nil
}

// status says how the child ended.
func (s *started) status() string {
	if s.guardErr != nil {
		return s.guardErr.Error()
	}
	return s.ProcessState.String()
}

// tree returns the child and all that descends from it.
func (s *started) tree(mark string) *tree {
	t := newTree(mark, s.Process.Pid)
	if s.wrapped {
		t.wrapper = s.Process.Pid
	}
	return t
}
