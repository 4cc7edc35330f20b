package jobs

import (
	"context"
	"path/filepath"
	"slices"
	"time"

	"postern/internal/filewatch"
)

// unwatchedPause is how often the files are read if the system cannot watch them.
const unwatchedPause = 5 * time.Second

// inputs are the paths that the last scan depended on.
type inputs struct {
	files, dirs []string
	outdated    context.CancelFunc // Ends the wait on these paths, if there is one.
}

// updateInputs has watch follow the folders, the files and the scripts of the last scan.
func (s *Scheduler) updateInputs() {
	var files, dirs []string
	for _, p := range s.scanned.Routes() {
		dirs = append(dirs, filepath.Join(p.Dir, jobsDir))
	}
	for name, f := range s.files {
		p := s.scanned.FindRoute(profileOf(name))
		files = append(files, pathOf(p, name)) // It may be a link.
		if f.parsed != nil && f.parsed.script != "" {
			files = append(files, scriptPaths(s.Home, p, f.parsed.script)...)
		}
	}
	slices.Sort(files)
	if slices.Equal(files, s.inputs.files) && slices.Equal(dirs, s.inputs.dirs) {
		return
	}
	if s.inputs.outdated != nil {
		s.inputs.outdated()
	}
	s.inputs = inputs{files: files, dirs: dirs}
}

// watch asks for a scan after each edit, until ctx ends.
func (s *Scheduler) watch(ctx context.Context) {
	for failing := false; ctx.Err() == nil; {
		err := s.awaitEdit(ctx)
		if err != nil && !failing {
			s.Log.Warn("cannot watch the jobs' files, so they are read again and again", "every", unwatchedPause, "err", err)
		}
		if failing = err != nil; failing {
			select {
			case <-time.After(unwatchedPause):
			case <-ctx.Done():
			}
		}
	}
}

// awaitEdit returns after an edit, or once the inputs have changed.
func (s *Scheduler) awaitEdit(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.mu.Lock()
	s.inputs.outdated = cancel
	watched := s.inputs
	s.mu.Unlock()

	w, err := filewatch.New(watched.files, watched.dirs)
	// Watching first, then scanning, leaves no moment in which an edit is missed.
	s.stale.Store(true)
	s.wakeUp()
	if err != nil {
		return err
	}
	w.Wait(ctx)
	return w.Close()
}
