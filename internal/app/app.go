// Package app wires Postern's parts together, and starts and stops them in order.
package app

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"postern/internal/backup"
	"postern/internal/control"
	"postern/internal/record"
	"postern/internal/rpc"
	"postern/internal/secret"
	"postern/internal/store"
	"postern/profiles"
)

// The files that Postern keeps in a home.
const (
	databaseFile = "postern.db"
	runName      = "postern" // Names the lock and the socket of `postern run`.
	sandboxName  = "sandbox" // A sandbox has its own, so both can run at once.
)

// lockTimeout outlasts a command that holds the lock for a moment.
const lockTimeout = time.Second

// commandLockTimeout outlasts a command that starts a gateway of its own, on a busy machine.
const commandLockTimeout = 15 * time.Second

var errInUse = errors.New("another Postern is running on this home")

// Options holds the home, the environment and the log of any command.
type Options struct {
	Home    string // An absolute path.
	Environ []string
	Version string
	Log     *slog.Logger
	// AgentKey is set if an agent has started this process, or one of its ancestors.
	AgentKey secret.Value
}

// load reads the home.
func (o Options) load() (*profiles.Set, error) {
	set, err := profiles.Load(o.Home, o.Environ, nil)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, noHomeError{o.Home}
	}
	return set, err
}

type noHomeError struct{ home string }

func (e noHomeError) Error() string {
	return fmt.Sprintf("there is no home at %s; run `postern init` and put your DISCORD_BOT_TOKEN in its .env, or pass --home", e.home)
}

func (o Options) hasEnv(key string) bool {
	return slices.ContainsFunc(o.Environ, func(entry string) bool { return strings.HasPrefix(entry, key+"=") && entry != key+"=" })
}

// lock takes the lock file of a name in dir. Closing it, or the end of the process, releases it.
func lock(ctx context.Context, dir, name string, timeout time.Duration) (*flock.Flock, error) {
	l := flock.New(filepath.Join(dir, name+".lock"))
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	locked, err := l.TryLockContext(ctx, 20*time.Millisecond)
	switch {
	case locked:
		return l, nil
	case ctx.Err() != nil:
		return nil, fmt.Errorf("%w (%s); stop that one first, or pass another --home", errInUse, dir)
	}
	return nil, fmt.Errorf("lock the home: %w", err)
}

// Backup copies the home's database, which may be in use, to a new file.
func Backup(ctx context.Context, o Options, to string) error {
	return store.Backup(ctx, filepath.Join(o.Home, databaseFile), to)
}

// BackupHome writes the whole home, which may be in use, to a new archive. It returns the links that lead out of the home.
func BackupHome(ctx context.Context, o Options, to string) (outside []string, _ error) {
	return backup.Home{Dir: o.Home, Database: databaseFile, CopyDatabase: store.Backup}.Write(ctx, to)
}

// Status is `postern status`. If no gateway runs and watches the database, it
// checks the file without the home's lock, which `postern run` may want meanwhile.
func Status(ctx context.Context, o Options) (status control.Status, err error) {
	err = Query(ctx, o, func(gateway rpc.Caller) (err error) {
		status, err = control.AskStatus.Call(ctx, gateway, struct{}{})
		return err
	})
	if err == nil && !status.Running && !slices.Contains(status.Problems, record.ErrCorrupt.Error()) {
		if err := store.Check(ctx, filepath.Join(o.Home, databaseFile)); err != nil {
			status.Problems = append(status.Problems, err.Error())
		}
	}
	return status, err
}
