// Package filewatch waits for files to be edited, however an editor saves them.
package filewatch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// settleTime outlasts the moment in a save when the file is empty or missing.
	settleTime = 250 * time.Millisecond
	// longestSettle keeps a file that is always being written from holding back other edits.
	longestSettle = 750 * time.Millisecond
)

// A Watcher hears of the edits made since New. Make a new Watcher after each
// edit, to follow what was renamed or relinked.
type Watcher struct {
	events *fsnotify.Watcher
	paths  map[string]bool // A change to one of these is an edit.
	dirs   map[string]bool // So is a change to any entry of these.
}

// New watches files, and every entry of dirs. The paths are absolute, and need
// not exist. The caller must close the Watcher.
func New(files, dirs []string) (*Watcher, error) {
	const remedy = "raise the system's limits on open files and inotify"
	events, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, remedy)
	}
	w := &Watcher{events: events, paths: map[string]bool{}, dirs: map[string]bool{}}
	watched := map[string]bool{}
	for _, dir := range dirs {
		dir = followLinks(dir, w.paths)
		w.dirs[dir], watched[dir] = true, true
	}
	for _, file := range files {
		followLinks(file, w.paths)
	}
	// A watch on a file itself would be lost when an editor renames another over it.
	for path := range w.paths {
		watched[filepath.Dir(path)] = true
	}
	// Parents come first, so that a folder which is made meanwhile is either watched or heard of.
	for _, dir := range slices.Sorted(maps.Keys(watched)) {
		w.paths[dir] = true
		if _, err := os.Stat(dir); err != nil {
			continue // A missing or unreadable path is for its reader to report.
		}
		if err := events.Add(dir); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return nil, errors.Join(fmt.Errorf("%w; %s", err, remedy), w.Close())
		}
	}
	return w, nil
}

// Close stops watching.
func (w *Watcher) Close() error { return w.events.Close() }

// maxLinks ends a circle of links. It is Linux's own limit.
const maxLinks = 40

// followLinks walks an absolute path to its end, or to its first part that cannot be reached,
// and returns that. It adds to seen the end and each link on the way, since a
// change to any of them changes what the path means.
func followLinks(path string, seen map[string]bool) string {
	const separator = string(filepath.Separator)
	at, parts := separator, strings.Split(path, separator)
	for links := 0; len(parts) > 0 && links < maxLinks; {
		at, parts = filepath.Join(at, parts[0]), parts[1:]
		target, err := os.Readlink(at)
		if errors.Is(err, syscall.EINVAL) {
			continue // Not a link.
		}
		if err != nil {
			break
		}
		links++
		seen[at] = true
		at, parts = filepath.Dir(at), append(strings.Split(target, separator), parts...)
		if filepath.IsAbs(target) {
			at = separator
		}
	}
	seen[at] = true
	return at
}

// Wait returns when an edit has settled, or ctx ends.
func (w *Watcher) Wait(ctx context.Context) {
	var settled, overdue <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-settled:
			return
		case <-overdue:
			return
		case <-w.events.Errors: // Events were lost, so any file may have changed.
		case event := <-w.events.Events:
			if name := filepath.Clean(event.Name); !w.paths[name] && !w.dirs[filepath.Dir(name)] {
				continue
			}
		}
		settled = time.After(settleTime)
		if overdue == nil {
			overdue = time.After(longestSettle)
		}
	}
}
