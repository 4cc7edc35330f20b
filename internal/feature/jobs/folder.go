package jobs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"postern/internal/envfile"
	"postern/internal/feature/jobs/db"
	"postern/profiles"
)

const (
	jobsDir   = "jobs"
	extension = ".md"
)

// misnamed matches what was probably meant to be a job, and is no editor's backup.
var misnamed = regexp.MustCompile(`(?i)\.(md|markdown|txt|ya?ml)$`)

// errUnreadable marks a file whose text is not among the versions, and so must not be overwritten.
var errUnreadable = errors.New("cannot be read")

// A file is a job's file as it was last read.
type file struct {
	text    string
	version int
	owner   owner // Of that version.
	parsed  *job
	invalid error // Why the text does not parse.
	err     error // Why it is not in force.
	job     *job  // The last version that loaded, if any has.
}

func profileOf(name string) string {
	id, _, _ := strings.Cut(name, "/")
	return id
}

// pathOf returns a job's file. In a sandbox, a file that an agent has written hides the home's.
func (s *Scheduler) pathOf(p *profiles.Profile, name string) string {
	if s.inSandbox() {
		if _, err := os.Stat(s.sandboxPath(name)); err == nil {
			return s.sandboxPath(name)
		}
	}
	return filepath.Join(p.Dir, jobsDir, strings.TrimPrefix(name, p.ID+"/")+extension)
}

// relative returns a path as messages give it: from the home.
func (s *Scheduler) relative(path string) string {
	return strings.TrimPrefix(path, s.Home+string(filepath.Separator))
}

// scan reads every profile's jobs. A file saved less than settle ago may be half
// written, and is left for the next scan. scan fails only if the database does.
func (s *Scheduler) scan(ctx context.Context, settle time.Duration) error {
	if err := s.loadState(ctx); err != nil {
		return err
	}
	set, found, broken := s.Settings(), map[string]*file{}, false
	var warnings []string
	for _, p := range set.Routes() {
		names, ignored, err := s.list(p)
		if warnings = append(warnings, ignored...); err != nil {
			warnings, broken = append(warnings, err.Error()), true
			continue
		}
		for _, name := range names {
			if found[name], err = s.read(ctx, p, name, settle); err != nil {
				return err
			}
			broken = broken || found[name].err != nil
		}
		if err := s.forgetDeleted(ctx, p, found); err != nil {
			return err
		}
	}
	s.scanned, s.files, s.folderWarnings, s.nextCheck = set, found, warnings, time.Time{}
	s.broken.Store(broken)
	s.updateInputs()
	s.updateWarnings()
	return nil
}

// list returns the names of a profile's jobs, and a warning for each file that is passed over.
func (s *Scheduler) list(p *profiles.Profile) (names, ignored []string, _ error) {
	dir := filepath.Join(p.Dir, jobsDir)
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, fmt.Errorf("%s's jobs do not run: %w", p.Name, err)
	}
	for _, entry := range entries {
		switch base, isJob := strings.CutSuffix(entry.Name(), extension); {
		case strings.HasPrefix(entry.Name(), "."):
		case isJob:
			names = append(names, p.ID+"/"+base)
		case entry.IsDir():
			ignored = append(ignored, s.relative(filepath.Join(dir, base))+": this folder is not read; move its jobs up, or begin its name with a dot")
		case misnamed.MatchString(base):
			ignored = append(ignored, s.relative(filepath.Join(dir, base))+": this file is not read; a job's name ends in "+extension)
		}
	}
	return s.addSandboxJobs(p, names), ignored, nil
}

// read returns a job's file as it stands, with its text and its position stored.
func (s *Scheduler) read(ctx context.Context, p *profiles.Profile, name string, settle time.Duration) (*file, error) {
	f, err := s.lastKnown(ctx, name)
	if err != nil {
		return nil, err
	}
	path := s.pathOf(p, name)
	text, err := envfile.ReadText(path)
	// The age is checked after the read, since a save may begin during it.
	if info, err := os.Stat(path); err == nil && time.Since(info.ModTime()).Abs() < settle {
		s.stale.Store(true)
		return f, nil
	}
	if err != nil {
		f.err = fmt.Errorf("%s %w: %w", s.relative(path), errUnreadable, errors.Unwrap(err))
		return f, nil
	}
	if f.version == 0 || f.text != text {
		v, err := s.addVersion(ctx, name, text, nil)
		if err != nil {
			return nil, err
		}
		f.text, f.version, f.owner = text, v.Number, v.owner
		f.parsed, f.invalid = v.parse(s.relative(path))
	}
	if f.err = f.invalid; f.err == nil {
		f.err = s.check(p, name, f.parsed)
	}
	if f.err == nil {
		f.job = f.parsed
		err = s.activate(ctx, p, name, f)
	} else if p.Hidden {
		f.job = nil
	}
	return f, err
}

// lastKnown returns a copy of what the last scan knew of a file, or else of what the database does.
func (s *Scheduler) lastKnown(ctx context.Context, name string) (*file, error) {
	if known := s.files[name]; known != nil {
		return new(*known), nil
	}
	v, err := s.version(ctx, name, s.positions[name].version)
	inForce, _ := v.parse(name) // Nil if there is no such version.
	return &file{job: inForce, owner: v.owner}, err
}

// parse returns the version's job, with its owner.
func (v Version) parse(file string) (*job, error) {
	j, err := parse(file, v.Text)
	if err == nil {
		j.owner = v.owner
	}
	if err == nil && j.here && j.owner.Channel.ID == 0 {
		return nil, fmt.Errorf("%s: %w", file, errNowhere)
	}
	return j, err
}

// activate puts a file's version in force. A timetable that the job did not have starts now.
// An agent's new job is announced first, so that no crash leaves it running unannounced.
func (s *Scheduler) activate(ctx context.Context, p *profiles.Profile, name string, f *file) error {
	at, known := s.positions[name]
	if at.version == f.version {
		return nil
	}
	if now := s.now(); at.timetable != f.job.timetable() {
		at = position{job: name, timetable: f.job.timetable(), since: now, handled: now}
		if slot, ok := f.job.oneOff(); ok && !slot.After(now) { // Postern was killed while the reminder was being set.
			at.since, at.handled = slot.Add(-time.Second), slot.Add(-time.Second)
		}
	}
	if !known && f.owner.isAgent() {
		if err := s.announce(ctx, p, at, f.job); err != nil {
			return err
		}
	}
	at.version = f.version
	err := s.tables.Write(ctx, func(q *db.Queries) error { return at.put(ctx, q) })
	if err == nil {
		s.positions[name] = at
	}
	return err
}

// check says why a job that parses cannot be put in force.
func (s *Scheduler) check(p *profiles.Profile, name string, j *job) (err error) {
	if p.Hidden {
		err = errors.New("a hidden profile runs no jobs; move the file, or unset AGENT_HIDDEN")
	} else if j.script != "" {
		_, err = findScript(s.Home, p, j.script)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", s.relative(s.pathOf(p, name)), err)
	}
	return nil
}

// forgetDeleted drops the positions of a profile's deleted jobs, so that a job
// which comes back owes no slot of the time between.
func (s *Scheduler) forgetDeleted(ctx context.Context, p *profiles.Profile, found map[string]*file) error {
	for name := range s.positions {
		if found[name] == nil && profileOf(name) == p.ID {
			if err := s.tables.Write(ctx, func(q *db.Queries) error { return q.DeletePosition(ctx, name) }); err != nil {
				return err
			}
			delete(s.positions, name)
		}
	}
	return nil
}
