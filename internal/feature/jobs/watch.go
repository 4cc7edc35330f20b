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
type inputs struct{ files, dirs []string }

// updateInputs notes the folders, the files and the scripts of the last scan.
func (s *Scheduler) updateInputs() {
	var files []string
	dirs := []string{filepath.Join(s.Home, jobsDir)} // Where a job may be misplaced.
	for _, p := range s.scanned.Routes() {
		dirs = append(dirs, filepath.Join(p.Dir, jobsDir))
	}
	for name, f := range s.files {
		p := s.scanned.FindRoute(profileOf(name))
		files = append(files, s.pathOf(p, name)) // It may be a link.
		if f.parsed != nil && f.parsed.script != "" {
			files = append(files, scriptPaths(s.Home, p, f.parsed.script)...)
		}
	}
	slices.Sort(files)
	if old := s.inputs.Load(); !slices.Equal(files, old.files) || !slices.Equal(dirs, old.dirs) {
		s.inputs.Store(&inputs{files, dirs})
	}
}

// watch returns a context that ends after the next edit of the inputs.
func (s *Scheduler) watch(ctx context.Context, in *inputs) (context.Context, context.CancelFunc) {
	w, err := filewatch.New(in.files, in.dirs)
	s.Tasks.Warn("be watched for edits, so their files are read every "+unwatchedPause.String(), err)
	if err != nil {
		return context.WithTimeout(ctx, unwatchedPause)
	}
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer w.Close()
		defer cancel()
		w.Wait(ctx)
	}()
	return ctx, cancel
}
