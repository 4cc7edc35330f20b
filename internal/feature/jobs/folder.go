package jobs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"postern/internal/envfile"
	"postern/internal/secret"
	"postern/internal/work"
	"postern/profiles"
)

const (
	jobsDir   = "jobs"
	extension = ".md"
)

// misnamed matches what was probably meant to be a job, and is no editor's backup.
var misnamed = regexp.MustCompile(`(?i)\.(md|markdown|txt|ya?ml)$`)

// errUnkept marks a file whose text is not among the versions.
var errUnkept = errors.New("cannot be read")

// A file is a job's file as it was last read.
type file struct {
	text    string
	version int
	parsed  *job
	invalid error // Why the text does not parse.
	err     error // Why it is not in force.
	job     *job  // The last version that loaded, if any has.
}

func profileOf(name string) string {
	id, _, _ := strings.Cut(name, "/")
	return id
}

func pathOf(p *profiles.Profile, name string) string {
	return filepath.Join(p.Dir, jobsDir, strings.TrimPrefix(name, p.ID+"/")+extension)
}

// shown returns a path as messages give it: from the home.
func (s *Scheduler) shown(path string) string {
	return strings.TrimPrefix(path, s.Home+string(filepath.Separator))
}

// scan reads every profile's jobs, but for files saved less than settle ago,
// which may be half written. It fails only if the database does.
func (s *Scheduler) scan(ctx context.Context, settle time.Duration) error {
	if err := s.takeUp(ctx); err != nil {
		return err
	}
	set, found := s.Settings(), map[string]*file{}
	problems, broken := s.misplaced(), false
	for _, p := range set.Routes() {
		names, strays, err := s.list(p)
		if problems = append(problems, strays...); err != nil {
			problems, broken = append(problems, err.Error()), true
			continue
		}
		for _, name := range names {
			if found[name], err = s.read(ctx, p, name, settle); err != nil {
				return err
			}
			problems = append(problems, s.doubts(p, name, found[name])...)
			broken = broken || found[name].err != nil
		}
		if err := s.forgetDeleted(ctx, p, names); err != nil {
			return err
		}
	}
	s.files = found
	s.broken.Store(broken)
	for i := range problems {
		problems[i] = secret.Redact(problems[i], set.Secrets())
	}
	s.publish(problems)
	return nil
}

// misplaced warns of jobs in the home itself, where scripts may lie but jobs have no profile.
func (s *Scheduler) misplaced() (warnings []string) {
	paths, _ := fs.Glob(os.DirFS(s.Home), jobsDir+"/*"+extension) // The pattern is well formed.
	for _, path := range paths {
		warnings = append(warnings, path+": this file is not read; move it to profiles/NAME/"+jobsDir)
	}
	return warnings
}

// list returns the names of a profile's jobs, and a warning for each file that is passed over.
func (s *Scheduler) list(p *profiles.Profile) (names, strays []string, _ error) {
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
			strays = append(strays, s.shown(filepath.Join(dir, base))+": this folder is not read; move its jobs up, or begin its name with a dot")
		case misnamed.MatchString(base):
			strays = append(strays, s.shown(filepath.Join(dir, base))+": this file is not read; a job's name ends in "+extension)
		}
	}
	return names, strays, nil
}

// read returns a job's file as it stands, with its text and its place stored.
func (s *Scheduler) read(ctx context.Context, p *profiles.Profile, name string, settle time.Duration) (*file, error) {
	f, err := s.recall(ctx, name)
	if err != nil {
		return nil, err
	}
	path := pathOf(p, name)
	if info, err := os.Stat(path); err == nil && time.Since(info.ModTime()).Abs() < settle {
		return f, nil
	}
	text, err := envfile.ReadText(path)
	if err != nil {
		f.err = fmt.Errorf("%s %w: %w", s.shown(path), errUnkept, errors.Unwrap(err))
		return f, nil
	}
	if f.version == 0 || f.text != text {
		if f.version, err = s.ledger.keep(ctx, name, text); err != nil {
			return nil, err
		}
		f.text = text
		f.parsed, f.invalid = parse(s.shown(path), text)
	}
	if f.err = f.invalid; f.err == nil {
		f.err = s.check(p, name, f.parsed)
	}
	if f.err == nil {
		f.job = f.parsed
		err = s.enter(ctx, name, f)
	} else if p.Hidden {
		f.job = nil
	}
	return f, err
}

// recall returns a copy of what the last scan knew of a file, or else of what the database does.
func (s *Scheduler) recall(ctx context.Context, name string) (*file, error) {
	if known := s.files[name]; known != nil {
		return new(*known), nil
	}
	v, err := s.ledger.version(ctx, name, s.places[name].version)
	inForce, _ := parse(name, v.Text) // Nil if there is no such version.
	return &file{job: inForce}, err
}

// enter puts a file's version in force. A timetable that the job did not have starts now.
func (s *Scheduler) enter(ctx context.Context, name string, f *file) error {
	at := s.places[name]
	if at.version == f.version {
		return nil
	}
	if now := wallClock(); at.timetable != f.job.timetable() {
		at = place{job: name, timetable: f.job.timetable(), since: now, handled: now}
	}
	at.version = f.version
	err := s.ledger.Write(ctx, at.put)
	if err == nil {
		s.places[name] = at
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
		return fmt.Errorf("%s: %w", s.shown(pathOf(p, name)), err)
	}
	return nil
}

// doubts returns what keeps a job from running, or from being delivered.
func (s *Scheduler) doubts(p *profiles.Profile, name string, f *file) (doubts []string) {
	at := s.places[name]
	switch {
	case f.err != nil && f.job == nil:
		return []string{fmt.Sprintf("the job %s is off: %v", name, f.err)}
	case f.err != nil:
		doubts = append(doubts, fmt.Sprintf("the job %s does not load, so version %d stays in force: %v", name, at.version, f.err))
	case f.job == nil:
		return nil
	}
	if once, ok := f.job.schedule.(moment); ok && !time.Time(once).After(at.since) {
		doubts = append(doubts, fmt.Sprintf("the job %s will not run: %s had passed when it was loaded", name, f.job.when))
	}
	if s.next(name, f).IsZero() {
		return doubts
	}
	for _, to := range f.job.deliver {
		if err := s.Delivery.Check(p.ID, to); err != nil {
			doubts = append(doubts, fmt.Sprintf("the job %s cannot deliver to %s: %v", name, to, err))
		}
	}
	return doubts
}

// forgetDeleted sees to it that a job which comes back owes no slot of the time between.
func (s *Scheduler) forgetDeleted(ctx context.Context, p *profiles.Profile, present []string) error {
	for name := range s.places {
		if profileOf(name) == p.ID && !slices.Contains(present, name) {
			if err := s.ledger.forgetPlace(ctx, name); err != nil {
				return err
			}
			delete(s.places, name)
		}
	}
	return nil
}

// publish makes the problems known, and tells of those that are new.
func (s *Scheduler) publish(problems []string) {
	old := s.problems.Swap(&problems)
	for _, p := range problems {
		if old == nil || !slices.Contains(*old, p) {
			s.Log.Error("a job needs attention", "err", p)
			s.Alert(work.Alert{Kind: work.ReloadFailed, Text: p})
		}
	}
}
