package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"postern/internal/feature/jobs/db"
	"postern/internal/record"
	"postern/internal/rpc"
	"postern/internal/store"
	"postern/profiles"
)

// The methods behind `postern jobs`. Those that take a string take a job's name.
const (
	AskList    rpc.Method[struct{}, List]        = "jobs/list"
	AskHistory rpc.Method[string, History]       = "jobs/history"
	Add        rpc.Method[AddRequest, Saved]     = "jobs/add"
	Restore    rpc.Method[RestoreRequest, Saved] = "jobs/restore"
	Start      rpc.Method[string, Run]           = "jobs/run"
)

// AskCachedList is AskList as of the last scan, for a page that asks again and again.
// It reads no file, and so never keeps a half-written one as a version.
const AskCachedList rpc.Method[struct{}, List] = "jobs/glance"

// maxFile is the most that a job's file may hold and still be read.
const maxFile = 1 << 20

var newName = regexp.MustCompile(`^[^/]+/([\pL\pN][\pL\pM\pN._-]*)$`)

// validName counts by itself: a counted repeat of these classes compiles to megabytes.
func validName(name string) bool {
	match := newName.FindStringSubmatch(name)
	return match != nil && utf8.RuneCountInString(match[1]) <= 60
}

// An AddRequest is a new job.
type AddRequest struct {
	Name    string
	Header  Header
	Text    string // The prompt or, without a schedule in the header, the whole file.
	Replace bool
}

// A Header is the front matter of a job's file.
type Header struct {
	Schedule string   `yaml:"schedule"`
	Timezone string   `yaml:"timezone,omitempty"`
	Deliver  []string `yaml:"deliver,omitempty"`
	Script   string   `yaml:"script,omitempty"`
}

// A RestoreRequest asks for a version back. Zero is the newest valid one that differs from the file.
type RestoreRequest struct {
	Name    string
	Version int
}

// Serve answers the commands on a server. running reports whether Run is at work.
func (s *Scheduler) Serve(server rpc.Server, running func() bool) {
	AskList.Serve(server, afterScan(s, s.listAll))
	AskCachedList.Serve(server, s.cachedList)
	AskHistory.Serve(server, afterScan(s, s.history))
	Add.Serve(server, afterScan(s, s.add))
	Restore.Serve(server, afterScan(s, s.restore))
	Start.Serve(server, afterScan(s, func(ctx context.Context, name string) (Run, error) {
		if !running() {
			return Run{}, errors.New("a job needs a running gateway; start `postern run`, or `postern sandbox` to rehearse it")
		}
		return s.start(ctx, name)
	}))
}

// afterScan has a command work under the lock, on the files as they stand.
func afterScan[In, Out any](s *Scheduler, command func(context.Context, In) (Out, error)) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, in In) (out Out, _ error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if err := s.scan(ctx, 0); err != nil {
			return out, err
		}
		return command(ctx, in)
	}
}

// resolve returns a job's name as it is stored, and its profile, which is nil if it is not loaded.
func (s *Scheduler) resolve(typed string) (name string, p *profiles.Profile, _ error) {
	id, base, _ := strings.Cut(strings.TrimSuffix(typed, extension), "/")
	if id == "" || base == "" {
		return "", nil, fmt.Errorf("%q is not a job's name; write PROFILE/NAME, as in stella/price-check", typed)
	}
	if p = s.Settings().FindRoute(id); p != nil {
		id = p.ID
	}
	return strings.ToLower(id) + "/" + base, p, nil
}

func errUnknown(name string) error {
	return fmt.Errorf("there is no job called %s; `postern jobs list` shows them all", name)
}

func (s *Scheduler) cachedList(ctx context.Context, _ struct{}) (List, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.files == nil {
		return List{}, nil // There has been no scan yet.
	}
	return s.listAll(ctx, struct{}{})
}

func (s *Scheduler) listAll(ctx context.Context, _ struct{}) (List, error) {
	names, err := store.Read(ctx, s.tables, func(q *db.Queries) ([]string, error) { return q.JobNames(ctx) })
	if err != nil {
		return List{}, err
	}
	list := List{Jobs: []Entry{}, Warnings: append([]string{}, s.warnings...), Sandbox: s.Sandbox}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(names, maps.Keys(s.files))))) {
		runs, err := s.runs(ctx, name, 1)
		if err != nil {
			return List{}, err
		}
		e := s.entry(name)
		if len(runs) > 0 {
			e.Last, runs[0].Output = &runs[0], ""
		}
		list.Jobs = append(list.Jobs, e)
	}
	return list, nil
}

func (s *Scheduler) entry(name string) Entry {
	switch f := s.files[name]; {
	case f == nil && s.Settings().Get(profileOf(name)) == nil:
		return Entry{Name: name, State: "no profile"}
	case f == nil:
		return Entry{Name: name, State: "deleted"}
	case f.job == nil:
		return Entry{Name: name, State: "off"}
	default:
		return Entry{
			Name: name, State: "on", Version: s.positions[name].version, Schedule: f.job.when, Timezone: f.job.zone.String(),
			Deliver: f.job.deliver, Next: s.next(name, f).In(f.job.zone),
		}
	}
}

// runs returns a job's latest runs, newest first, with what has become of their queued deliveries.
func (s *Scheduler) runs(ctx context.Context, name string, limit int64) ([]Run, error) {
	rows, err := store.Read(ctx, s.tables, func(q *db.Queries) ([]db.JobRun, error) { return q.Runs(ctx, name, limit) })
	runs := []Run{}
	for _, row := range rows {
		r := runOf(row)
		for i, receipt := range r.Receipts {
			outcome, err := s.Core.Outcome(ctx, receipt.Turn)
			if record.Permanent(err) {
				r.note(err.Error())
			} else if err != nil {
				return nil, err
			}
			r.Receipts[i] = receipt.After(outcome)
		}
		runs = append(runs, r)
	}
	return runs, err
}

func (s *Scheduler) history(ctx context.Context, typed string) (h History, err error) {
	if h.Name, _, err = s.resolve(typed); err != nil {
		return h, err
	}
	if h.Versions, err = s.versions(ctx, h.Name); err != nil || len(h.Versions) == 0 {
		return h, cmp.Or(err, errUnknown(h.Name))
	}
	h.Entry = s.entry(h.Name)
	h.Runs, err = s.runs(ctx, h.Name, 2*keptRuns)
	return h, err
}

func (s *Scheduler) start(ctx context.Context, typed string) (Run, error) {
	name, p, err := s.resolve(typed)
	f := s.files[name]
	switch {
	case err != nil:
		return Run{}, err
	case f == nil:
		return Run{}, errUnknown(name)
	case f.err != nil:
		return Run{}, f.err
	case s.busy(name):
		return Run{}, fmt.Errorf("%s is running already", name)
	}
	guarded, release := s.Core.Guard(ctx, p.ID)
	defer release(nil)
	if guarded.Err() != nil {
		return Run{}, fmt.Errorf("%s is halted; `postern status` shows the halts in force", p.Name)
	}
	defer s.asked.Notify()
	return s.begin(ctx, s.positions[name], s.now())
}

func (s *Scheduler) add(ctx context.Context, a AddRequest) (Saved, error) {
	name, p, err := s.resolveToWrite(a.Name)
	switch {
	case err != nil:
		return Saved{}, err
	case s.files[name] != nil && !a.Replace:
		return Saved{}, fmt.Errorf("%s exists; add --replace, which keeps the old version", name)
	case s.files[name] == nil && !validName(name):
		return Saved{}, fmt.Errorf("%q is not a name for a job; after the slash use at most 60 letters, digits and hyphens", a.Name)
	}
	if a.Header.Schedule != "" {
		header, _ := yaml.Marshal(a.Header) // Strings cannot fail.
		a.Text = "---\n" + string(header) + "---\n" + strings.TrimSpace(a.Text) + "\n"
	}
	j, err := parse(name, a.Text)
	switch {
	case errors.Is(err, errNoHeader):
		return Saved{}, errors.New("give --schedule and --deliver, or else a whole job's file on standard input")
	case err != nil:
		return Saved{}, err
	case len(a.Text) > maxFile:
		return Saved{}, errors.New("the job is larger than 1 MiB; make it smaller")
	}
	if at, ok := j.schedule.(once); ok && time.Time(at).Before(time.Now()) {
		return Saved{}, fmt.Errorf("%s has passed; it is now %s", j.when, time.Now().In(j.zone).Format(timeLayout))
	}
	if err := s.check(p, name, j); err != nil {
		return Saved{}, err
	}
	return s.save(ctx, p, name, a.Text)
}

func (s *Scheduler) restore(ctx context.Context, r RestoreRequest) (Saved, error) {
	name, p, err := s.resolveToWrite(r.Name)
	if err != nil {
		return Saved{}, err
	}
	versions, err := s.versions(ctx, name)
	if err != nil || len(versions) == 0 {
		return Saved{}, cmp.Or(err, errUnknown(name))
	}
	isFallback := func(v Version) bool {
		_, err := parse(name, v.Text)
		return err == nil && (s.files[name] == nil || s.files[name].text != v.Text)
	}
	for _, v := range versions {
		if v.Number == r.Version || r.Version == 0 && isFallback(v) {
			return s.save(ctx, p, name, v.Text)
		}
	}
	return Saved{}, fmt.Errorf("%s has no such version, or no other valid one; `postern jobs history %[1]s` lists them", name)
}

// resolveToWrite is resolve for a file that may be written with nothing lost.
func (s *Scheduler) resolveToWrite(typed string) (string, *profiles.Profile, error) {
	name, p, err := s.resolve(typed)
	if err == nil && p == nil {
		err = fmt.Errorf("no profile called %s is loaded; `postern status` lists the profiles", profileOf(name))
	} else if f := s.files[name]; f != nil && errors.Is(f.err, errUnreadable) {
		err = fmt.Errorf("%w; mend it or move it away first", f.err)
	}
	return name, p, err
}

func (s *Scheduler) save(ctx context.Context, p *profiles.Profile, name, text string) (Saved, error) {
	path := pathOf(p, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return Saved{}, err
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		return Saved{}, err
	}
	if err := s.scan(ctx, 0); err != nil {
		return Saved{}, err
	}
	saved := Saved{Entry: s.entry(name), File: path}
	if f := s.files[name]; f != nil {
		saved.Warnings = s.warningsOf(name, f)
	}
	return saved, nil
}
