package confine

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/fsnotify/fsnotify"
)

// A watchList is the files whose mounts are all that protects them. Linux drops
// a mount when its file is replaced from outside, as many editors do when they save.
type watchList []resolution

// guard is a proc.Guard that fails once one of the files has been replaced.
func (w watchList) guard(ctx context.Context) error {
	if len(w) == 0 {
		<-ctx.Done()
		return nil
	}
	changed := make(chan struct{}, 1)
	defer watcher.remove(changed)
	if err := watcher.add(changed, w); err != nil {
		return fmt.Errorf("stopped, since its read-only files cannot be watched (%w); raise the sysctls fs.inotify.max_user_*", err)
	}
	for {
		for _, file := range w {
			if now, err := os.Lstat(file.path); err != nil || !os.SameFile(file.info, now) {
				return fmt.Errorf("stopped, since %s was replaced and its confinement no longer covered it; ask again", filepath.Base(file.path))
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil
		}
	}
}

// watcher serves all guards, since a user may have only 128 inotify instances.
// Unlike package filewatch, it does not wait for edits to settle.
var watcher = &sharedWatcher{lists: map[chan struct{}]watchList{}}

type sharedWatcher struct {
	mu     sync.Mutex
	lists  map[chan struct{}]watchList
	notify *fsnotify.Watcher // Nil while there is no list.
}

// add has changed signalled whenever one of the files may have been replaced.
func (s *sharedWatcher) add(changed chan struct{}, w watchList) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.notify == nil {
		notify, err := fsnotify.NewWatcher()
		if err != nil {
			return err
		}
		s.notify = notify
		go s.relay(notify)
	}
	s.lists[changed] = w
	for _, file := range w {
		if err := s.notify.Add(filepath.Dir(file.path)); err != nil {
			return err
		}
	}
	return nil
}

func (s *sharedWatcher) remove(changed chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if delete(s.lists, changed); len(s.lists) == 0 && s.notify != nil {
		go s.notify.Close() // It takes milliseconds, which a reply need not wait for.
		s.notify = nil
	}
}

// relay runs until notify is closed.
func (s *sharedWatcher) relay(notify *fsnotify.Watcher) {
	for open := true; open; {
		var event fsnotify.Event
		select {
		case event, open = <-notify.Events:
		case _, open = <-notify.Errors: // Events were lost, so every file is looked at.
		}
		s.signal(event.Name)
	}
}

// signal wakes the guards of the files at or below path, or all if it is empty.
func (s *sharedWatcher) signal(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for changed, w := range s.lists {
		if slices.ContainsFunc(w, func(file resolution) bool { return within(path, file.path) }) {
			select {
			case changed <- struct{}{}:
			default:
			}
		}
	}
}
