package jobs

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"postern/internal/work"
)

// Loaded reports whether every job's file is in force as it stands.
func (s *Scheduler) Loaded() bool { return !s.broken.Load() }

// Warnings names the tasks that fail, and the jobs that do not load or could not be delivered.
func (s *Scheduler) Warnings() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.files != nil {
		s.updateWarnings()
	} else if err := s.scan(context.Background(), 0); err != nil { // Run has not been called.
		return []string{"the jobs cannot be read: " + err.Error()}
	}
	warnings := append(s.Tasks.Warnings(), s.warnings...)
	for _, name := range slices.Sorted(maps.Keys(s.files)) {
		if faults, ok := s.untold.Load(name); ok && s.files[name].job != nil {
			warnings = append(warnings, faults.(string))
		}
	}
	return warnings
}

// updateWarnings checks the jobs as last read, and alerts to each warning that is new.
func (s *Scheduler) updateWarnings() {
	now := s.now()
	warnings := append(s.misplaced(), s.folderWarnings...)
	for _, name := range slices.Sorted(maps.Keys(s.files)) {
		warnings = append(warnings, s.warningsOf(name, s.files[name])...)
	}
	if s.clock.wasAhead = s.clock.wasAhead && now.Sub(s.clock.setAt) < clockWarningTime; s.clock.wasAhead {
		warnings = append(warnings, "the clock has gone back, so some jobs last ran in the future; they go on from the present. Check the machine's time")
	}
	for i, w := range warnings {
		if warnings[i] = s.Settings().Redactor().Redact(w); !slices.Contains(s.warnings, warnings[i]) {
			s.Log.Error("a job needs attention", "err", warnings[i])
			s.Alert(work.Alert{Kind: work.ReloadFailed, Text: warnings[i]})
		}
	}
	s.warnings = warnings
}

// misplaced warns of jobs in the home itself, where scripts may lie but jobs have no profile.
func (s *Scheduler) misplaced() (warnings []string) {
	paths, _ := fs.Glob(os.DirFS(s.Home), jobsDir+"/*"+extension) // The pattern is well formed.
	for _, path := range paths {
		warnings = append(warnings, path+": this file is not read; move it to profiles/NAME/"+jobsDir)
	}
	return warnings
}

// warningsOf returns what keeps a job from running, or from being delivered.
func (s *Scheduler) warningsOf(name string, f *file) (warnings []string) {
	switch {
	case f.err != nil && f.job == nil:
		return []string{fmt.Sprintf("the job %s is off: %v", name, f.err)}
	case f.err != nil:
		warnings = append(warnings, fmt.Sprintf("the job %s does not load, so version %d stays in force: %v", name, s.positions[name].version, f.err))
	case f.job == nil:
		return nil
	}
	if at, ok := f.job.schedule.(once); ok && !time.Time(at).After(s.position(name, f.job).since) {
		warnings = append(warnings, fmt.Sprintf("the job %s will not run: %s had passed when it was loaded", name, f.job.when))
	}
	if s.next(name, f).IsZero() {
		return warnings
	}
	for _, to := range f.job.deliver {
		if err := s.Delivery.Check(profileOf(name), to); err != nil {
			warnings = append(warnings, fmt.Sprintf("the job %s cannot deliver to %s: %v", name, to, err))
		}
	}
	return warnings
}
