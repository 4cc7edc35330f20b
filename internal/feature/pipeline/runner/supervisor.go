package runner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"postern/internal/proc"
)

const (
	// lockDescriptor is where spawn puts the lock.
	lockDescriptor = 3
	// maxOutput keeps a job that prints for ever from filling the disk.
	maxOutput = 1 << 30
)

var (
	errTimeout       = errors.New("timed out")
	errTooMuchOutput = errors.New("it printed more than 1 GiB")
)

// Supervise runs the job in dir and writes down how it ended. It is all that a
// supervisor's process does, and ctx must end on SIGTERM.
func Supervise(ctx context.Context, dir string) error {
	// A daemon that the job starts must not keep the job looking alive.
	syscall.CloseOnExec(lockDescriptor)
	f := folder(dir)
	err := f.writeOnce(manifestFile, manifest{os.Getpid()})
	if errors.Is(err, fs.ErrExist) || f.has(exitFile) {
		return nil
	} else if err == nil {
		err = execute(ctx, f)
	}
	exit := NewExit(Succeeded, "")
	switch {
	case errors.Is(err, errTimeout):
		exit = NewExit(TimedOut, "PIPELINE_TIMEOUT has passed")
	case err != nil && ctx.Err() != nil:
		exit = NewExit(Failed, "its supervisor was told to stop, and not by Postern")
	case err != nil:
		exit = NewExit(Failed, err.Error())
	}
	return f.writeExit(exit)
}

func execute(ctx context.Context, f folder) error {
	var job Job
	if err := f.read(jobFile, &job); err != nil {
		return err
	}
	file, err := os.OpenFile(f.path(logFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := os.MkdirAll(f.path(reportDir), 0o700); err != nil {
		return err
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	if job.Lease > 0 {
		go watchLease(ctx, f, job.Lease, abort)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, job.Timeout, errTimeout)
	defer cancel()
	command := proc.Command{Args: job.Args, Dir: f.path(workspace), Environ: append(os.Environ(), job.Loader...), Mark: f.mark()}
	if policy := job.Confine; policy != nil {
		policy.Hidden = append(policy.Hidden, filepath.Dir(string(f)))
		policy.ReadOnly = append(policy.ReadOnly, f.path(taskFile))
		command.Confine, command.Shared = policy, []string{f.path(workspace), f.path(reportDir)}
	}
	return proc.Stream(ctx, command, &logWriter{file: file, abort: abort})
}

// A logWriter stands between a job and its file. Given the file itself, a script
// would empty it with the first `echo >/dev/stderr`.
type logWriter struct {
	file  *os.File
	size  int
	abort context.CancelCauseFunc
}

func (l *logWriter) Write(p []byte) (int, error) {
	n, err := l.file.Write(p)
	if l.size += n; err != nil {
		l.abort(fmt.Errorf("keep its output: %w", err))
	} else if l.size > maxOutput {
		err = errTooMuchOutput
		l.abort(err)
	}
	return n, err
}
