package proc

import (
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// maxPipeSize is the most that Linux lets a pipe hold.
const maxPipeSize = 1 << 20

// A pipe is the reading end of a child's output.
type pipe struct {
	file     *os.File
	readLate int // The bytes that were read after the deadline.
}

func newPipe() (_ *pipe, childEnd *os.File, _ error) {
	file, childEnd, err := os.Pipe()
	if err != nil {
		return nil, nil, fmt.Errorf("make a pipe: %w", err)
	}
	return &pipe{file: file}, childEnd, nil
}

// endSoon keeps Read from waiting longer than pipeDelay, since a process that has outlived the child may hold the pipe open.
func (p *pipe) endSoon() {
	_ = p.file.SetReadDeadline(time.Now().Add(pipeDelay)) // It fails only if the pipe is closed.
}

// Read returns what the pipe holds even after the deadline, so that a slow reader loses none of the child's output.
func (p *pipe) Read(b []byte) (int, error) {
	n, err := p.file.Read(b)
	if !errors.Is(err, os.ErrDeadlineExceeded) || p.readLate >= maxPipeSize {
		return n, err
	}
	if raw, err := p.file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), b) }) // It does not block.
	}
	if n <= 0 {
		return 0, err
	}
	p.readLate += n
	return n, nil
}

func (p *pipe) Close() error { return p.file.Close() }

// A copier passes a child's output to writers. exec.Cmd would drop what is unread at the end of its WaitDelay.
type copier struct {
	pipes     []*pipe
	childEnds []*os.File
	copying   errgroup.Group
}

// to returns the file through which the child writes to w.
func (c *copier) to(w io.Writer) (*os.File, error) {
	if file, ok := w.(*os.File); ok {
		return file, nil
	}
	p, childEnd, err := newPipe()
	if err != nil {
		return nil, err
	}
	c.pipes, c.childEnds = append(c.pipes, p), append(c.childEnds, childEnd)
	c.copying.Go(func() error {
		defer p.Close()
		if _, err := io.Copy(w, p); !errors.Is(err, os.ErrDeadlineExceeded) {
			return err
		}
		return nil
	})
	return childEnd, nil
}

// closeChildEnds must be called once the child has started, or has failed to.
func (c *copier) closeChildEnds() {
	for _, file := range c.childEnds {
		_ = file.Close()
	}
}

// wait returns once all the output of a child that has exited is copied.
func (c *copier) wait() error {
	for _, p := range c.pipes {
		p.endSoon()
	}
	return c.copying.Wait()
}

// abandon drops the output that is not read yet, and returns once the writers are no longer in use.
func (c *copier) abandon() {
	for _, p := range c.pipes {
		_ = p.Close() // The copy may have closed it.
	}
	_ = c.copying.Wait() // The caller has the outcome already.
}
