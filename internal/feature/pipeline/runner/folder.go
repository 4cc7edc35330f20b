package runner

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// What a job's folder holds.
const (
	jobFile      = "job.json"
	taskFile     = "task.md"
	lockFile     = "lock"
	manifestFile = "manifest.json"
	logFile      = "output.log"
	exitFile     = "exit.json"
	reserveFile  = "exit.reserve" // Holds disk space for exitFile until that is written.
	workspace    = "workspace"
	reportDir    = "result" // A folder, so that a confined job can write reportFile in any way.
	reportFile   = "result.json"
)

// reserveSize is one block, and much more than an exit needs.
const reserveSize = 4096

// A manifest says that a job has begun, and who watches it.
type manifest struct {
	Supervisor int `json:"supervisor_pid"`
}

// A folder is the absolute path of one job's folder.
type folder string

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

// mark is in the environment of the job's processes and of no others, not even another home's.
func (f folder) mark() string { return "POSTERN_RUN=" + string(f) }

func (f folder) has(name string) bool {
	_, err := os.Stat(f.path(name))
	return err == nil
}

func (f folder) populate(job Job) error {
	spec, err := json.Marshal(job)
	return cmp.Or(err,
		os.MkdirAll(f.path(workspace), 0o700),
		os.WriteFile(f.path(reserveFile), bytes.Repeat([]byte(" "), reserveSize), 0o600),
		os.WriteFile(f.path(taskFile), []byte(job.Task), 0o600),
		os.WriteFile(f.path(jobFile), spec, 0o600),
	)
}

// lock takes the lock, which lasts until every copy of the file is closed.
func (f folder) lock() (*os.File, error) {
	file, err := os.OpenFile(f.path(lockFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// locked also reports true if it cannot tell, so that running out of file descriptors loses no job.
func (f folder) locked() bool {
	file, err := os.Open(f.path(lockFile))
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)
	}
	defer file.Close()
	return syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) != nil
}

func (f folder) read(name string, into any) error {
	data, err := os.ReadFile(f.path(name))
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// writeOnce makes a file appear whole, or fails with fs.ErrExist.
func (f folder) writeOnce(name string, value any) error {
	temp, err := os.CreateTemp(string(f), name)
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	if err := errors.Join(json.NewEncoder(temp).Encode(value), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Link(temp.Name(), f.path(name))
}

// readExit returns how the job ended.
func (f folder) readExit() (exit Exit, _ error) {
	err := f.read(exitFile, &exit)
	if err == nil && (exit.Result == "" || exit.At.IsZero()) {
		err = fmt.Errorf("%s has no result or no time", f.path(exitFile))
	}
	return exit, err
}

// writeExit records how the job ended, unless that is recorded already. On a
// full disk it uses the reserve, which a folder of an older Postern lacks.
func (f folder) writeExit(exit Exit) error {
	err := f.writeOnce(exitFile, exit)
	if err != nil && !f.has(exitFile) {
		if exit.Result == Failed { // The command may have failed for the same reason, with no way to say so.
			exit.Detail += "; " + unwritable(err)
		}
		err = errors.Join(err, f.writeExitToReserve(exit))
	}
	if !f.has(exitFile) {
		return err
	}
	_ = os.Remove(f.path(reserveFile)) // If it stays, it goes with the folder.
	return nil
}

// writeExitToReserve overwrites the reserve in place, which takes no new space.
func (f folder) writeExitToReserve(exit Exit) error {
	taken := f.path(reserveFile + ".taken")
	if err := os.Rename(f.path(reserveFile), taken); err != nil { // Only one writer's rename succeeds.
		return err
	}
	defer os.Remove(taken)
	file, err := os.OpenFile(taken, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(file).Encode(exit), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Link(taken, f.path(exitFile))
}

// missingExit explains why a job that has no supervisor has no exit either.
func (f folder) missingExit() Exit {
	const probe = "probe"
	defer os.Remove(f.path(probe))
	if err := os.WriteFile(f.path(probe), make([]byte, reserveSize), 0o600); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return NewExit(Failed, "its supervisor left no result; "+unwritable(err))
	}
	return NewExit(Lost, "its supervisor vanished and left no result; it may have been killed, or the machine restarted")
}

// unwritable describes a failed write to a job's folder, with the remedy.
func unwritable(err error) string {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	return fmt.Sprintf("its folder cannot be written (%v), so check the disk that holds Postern's home", err)
}

// Names returns the name of every job that has a folder.
func (l Local) Names() ([]string, error) {
	return fs.Glob(os.DirFS(l.Dir), "[^.]*")
}

// Remove deletes all that is left of a job.
func (l Local) Remove(name string) error { return removeAll(string(l.folder(name))) }

// RemoveWorkspace deletes a job's workspace, and leaves its task and its output.
func (l Local) RemoveWorkspace(name string) error { return removeAll(l.folder(name).path(workspace)) }

// removeAll also removes read-only folders, such as those of Go's module cache.
func removeAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // What this cannot mend, RemoveAll reports.
		}
		return nil
	})
	return os.RemoveAll(path)
}
