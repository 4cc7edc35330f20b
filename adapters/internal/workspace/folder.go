// Package workspace is the private folder through which a command is given
// files and hands files back.
package workspace

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

const (
	inbox  = "inbox"
	outbox = "outbox"
)

// A Folder serves one turn at a time. It is locked until Remove, which is how
// Sweep tells it from a folder that a crash has left.
type Folder struct {
	Path string
	root *os.Root
	lock *os.File

	saved int // The files in the inbox.
}

// New makes a Folder in the temporary directory, for a command that runs in dir.
func New(dir string) (*Folder, error) {
	f := &Folder{}
	if err := f.create(prefix(dir)); err != nil {
		f.Remove()
		return nil, fmt.Errorf("make a folder for the agent's files: %w; set TMPDIR to a place that Postern can write to", err)
	}
	return f, nil
}

func (f *Folder) create(prefix string) error {
	temp, err := tempDir()
	if err != nil {
		return err
	}
	// It gets the name that Sweep looks for only once it is locked.
	if f.Path, err = os.MkdirTemp(temp, "postern-new-"); err != nil {
		return err
	}
	if f.lock, err = lock(f.Path); err != nil {
		return err
	}
	path := filepath.Join(temp, prefix+rand.Text()[:12])
	if err := os.Rename(f.Path, path); err != nil {
		return err
	}
	f.Path = path
	if f.root, err = os.OpenRoot(path); err != nil {
		return err
	}
	return f.root.Mkdir(outbox, 0o700)
}

// tempDir is absolute, since the agent runs in another folder.
func tempDir() (string, error) { return filepath.Abs(os.TempDir()) }

func lock(path string) (*os.File, error) {
	dir, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(fmt.Errorf("lock %s: %w", path, err), dir.Close())
	}
	return dir, nil
}

// Variable is the entry that names the outbox in the agent's environment.
func (f *Folder) Variable() string { return variable(f.Path) }

func variable(path string) string { return "POSTERN_OUTBOX=" + filepath.Join(path, outbox) }

// EmptyInbox deletes the files of earlier turns.
func (f *Folder) EmptyInbox() error {
	f.saved = 0
	return f.empty(inbox)
}

// EmptyOutbox deletes the files that have been collected.
func (f *Folder) EmptyOutbox() error { return f.empty(outbox) }

func (f *Folder) empty(name string) error {
	if err := errors.Join(f.root.RemoveAll(name), f.root.Mkdir(name, 0o700)); err != nil {
		return fmt.Errorf("empty the folder for the agent's files: %w", err)
	}
	return nil
}

// Remove deletes the folder. If that fails, the next Sweep tries again.
func (f *Folder) Remove() {
	_ = os.RemoveAll(f.Path)
	if f.root != nil {
		_ = f.root.Close()
	}
	if f.lock != nil {
		_ = f.lock.Close()
	}
}
