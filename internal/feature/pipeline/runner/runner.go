// Package runner runs the pipeline's jobs on this machine, each under a
// supervisor that outlives the gateway.
//
// All that is known of a job is in its folder, so any process can adopt it. The
// lock is held for as long as the supervisor lives. The manifest and the exit
// are each written once, by whoever comes first: the manifest makes a job begin
// only once, and the exit gives it only one ending.
package runner

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"postern/internal/confine"
	"postern/internal/proc"
)

// Subcommand is the argument with which the binary must call Supervise on the next one.
const Subcommand = "supervise"

// stopTimeout is how long a supervisor gets to end its job before it is killed too.
const stopTimeout = 900 * time.Millisecond

// A Job is a command to run in a fresh workspace.
type Job struct {
	Args    []string      `json:"args"`
	Timeout time.Duration `json:"timeout"`
	Task    string        `json:"-"` // The text of the file that PIPELINE_TASK_FILE names.
	Environ []string      `json:"-"` // It holds secrets, so it is never written down.
	// Lease, if set, ends the job once that long has passed without a call of Renew.
	Lease time.Duration `json:"lease,omitempty"`
	// Confine, if set, confines the command. The supervisor stays outside.
	Confine *confine.Policy `json:"confine,omitempty"`
	// Loader is the part of a confined job's environment that the supervisor must not have. Start sets it.
	Loader []string `json:"loader,omitempty"`
}

// A Result is the way in which a job ended.
type Result string

// The results that a runner finds by itself. Stop can give any other.
const (
	Succeeded Result = "succeeded"
	Failed    Result = "failed"
	TimedOut  Result = "timed out"
	Lost      Result = "lost"
)

// An Exit is the end of a job. The zero Exit is that of one still running.
type Exit struct {
	Result Result    `json:"result"`
	Detail string    `json:"detail,omitempty"`
	At     time.Time `json:"at"`
}

// NewExit returns an Exit at this moment.
func NewExit(r Result, detail string) Exit { return Exit{r, detail, time.Now()} }

// Local keeps each job in the folder of its name, within Dir.
type Local struct{ Dir string }

func (l Local) folder(name string) folder { return folder(filepath.Join(l.Dir, name)) }

// Start starts a job, unless one of that name has begun or been stopped.
func (l Local) Start(name string, job Job) error {
	f := l.folder(name)
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return err
	}
	lock, err := f.lock()
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil // An earlier process got this far.
	} else if err != nil {
		return err
	}
	defer lock.Close()
	if f.has(manifestFile) || f.has(exitFile) {
		return nil
	}
	if job.Confine, err = job.Confine.Bound(); err != nil { // The supervisor has the job's PATH, not ours.
		return err
	}
	if job.Confine != nil {
		job.Environ, job.Loader = confine.SplitLoaderVariables(job.Environ)
	}
	if err := f.populate(job); err != nil {
		return fmt.Errorf("make the workspace: %w", err)
	}
	return spawn(f, lock, job)
}

// spawn hands the supervisor the lock already taken, so that there is no moment
// in which it lives and looks dead.
func spawn(f folder, lock *os.File, job Job) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, Subcommand, string(f))
	cmd.Env = append(slices.Clip(job.Environ), "PIPELINE_TASK_FILE="+f.path(taskFile), "PIPELINE_RESULT_FILE="+filepath.Join(f.path(reportDir), reportFile), f.mark())
	cmd.ExtraFiles = []*os.File{lock}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Out of reach of the gateway's Ctrl-C.
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start the supervisor: %w", err)
	}
	go func() { _ = cmd.Wait() }() // Only to reap it: the exit is in the folder.
	return nil
}

// Status returns the exit of a job that has been started. Stop a job that is
// lost: its processes may have outlived their supervisor.
func (l Local) Status(name string) Exit {
	f := l.folder(name)
	if f.locked() {
		return Exit{}
	}
	exit, err := f.readExit()
	if err != nil {
		return f.missingExit()
	}
	return exit
}

// Stop kills all of a job's processes, or keeps it from beginning. It returns
// the exit that counts, which is an earlier one if the job had ended.
func (l Local) Stop(name string, exit Exit) (Exit, error) {
	f := l.folder(name)
	// The supervisor writes the manifest and then looks for an exit, so one of
	// the two sees the other.
	err := errors.Join(os.MkdirAll(string(f), 0o700), f.writeExit(exit))
	if err == nil {
		var first Exit
		if first, err = f.readExit(); err == nil {
			exit = first
		}
	}
	var m manifest
	if f.read(manifestFile, &m) == nil && m.Supervisor > 1 && f.locked() { // While the lock is held, the id is still the supervisor's.
		_ = syscall.Kill(m.Supervisor, syscall.SIGTERM) // It may have ended just now.
	}
	for deadline := time.Now().Add(stopTimeout); f.locked() && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	return exit, errors.Join(err, proc.KillMarked(f.mark()))
}

// Output returns at most limit bytes of what a job has printed from an offset
// on, and how much it has printed in all.
func (l Local) Output(name string, from, limit int64) (data []byte, size int64, _ error) {
	log, err := os.Open(l.folder(name).path(logFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, 0, nil
	} else if err != nil {
		return nil, 0, err
	}
	defer log.Close()
	info, err := log.Stat()
	if err != nil {
		return nil, 0, err
	}
	data = make([]byte, max(0, min(limit, info.Size()-from)))
	_, err = log.ReadAt(data, from)
	return data, info.Size(), err
}
