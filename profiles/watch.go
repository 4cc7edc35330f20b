package profiles

import (
	"context"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"postern/internal/filewatch"
)

// removalGrace outlasts the moment in which an editor, git or mv has taken a profile's files away.
const removalGrace = 500 * time.Millisecond

// Watch loads the home folder again after each edit, starting from current,
// and calls changed with each Set that differs from the one before. Edits
// since current was loaded count too. A home that cannot be read is a Problem
// of the root.
//
// Calls to changed come one at a time, from Watch's own goroutine. Watch
// returns nil when ctx ends, and an error if the system cannot watch files.
func Watch(ctx context.Context, home string, environ []string, current *Set, changed func(*Set)) error {
	home, err := filepath.Abs(home)
	if err != nil {
		return fmt.Errorf("watch the home folder: %w", err)
	}
	for ctx.Err() == nil {
		// Watching first, then loading, leaves no moment in which an edit is
		// missed. A new watcher each time follows what was renamed or relinked.
		watched := current.inputs
		w, err := filewatch.New(watched, []string{filepath.Join(home, profilesDir)})
		if err != nil {
			return fmt.Errorf("watch %s for edits: %w", home, err)
		}
		next := reload(ctx, home, environ, current)
		if !next.equal(current) {
			changed(next)
		}
		if current = next; slices.Equal(current.inputs, watched) {
			w.Wait(ctx)
		}
		if err := w.Close(); err != nil {
			return fmt.Errorf("watch %s for edits: %w", home, err)
		}
	}
	return nil
}

// reload reads the home again. Removing a profile ends its work, so a profile that
// is missing is looked for a second time.
func reload(ctx context.Context, home string, environ []string, current *Set) *Set {
	next, err := Load(home, environ, current)
	if err == nil && len(current.Removed(next)) > 0 {
		select {
		case <-time.After(removalGrace):
		case <-ctx.Done():
			return current
		}
		next, err = Load(home, environ, current)
	}
	if err != nil {
		return current.withRootProblem(err)
	}
	return next
}

// equal reports whether the sets are the same to those who use them.
func (s *Set) equal(other *Set) bool {
	a, b := *s, *other
	a.inputs, b.inputs = nil, nil
	return reflect.DeepEqual(a, b)
}
