package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"postern/internal/chat"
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

	reminder bool // The schedule tool asks.
}

// A Header is the front matter of a job's file.
type Header struct {
	Schedule string   `yaml:"schedule"`
	Timezone string   `yaml:"timezone,omitempty"`
	Deliver  []string `yaml:"deliver,omitempty"`
	Script   string   `yaml:"script,omitempty"`

	SkipIfEmpty  bool   `yaml:"skip_if_empty,omitempty"`
	Conversation string `yaml:"conversation,omitempty"`
}

// A RestoreRequest asks for a version back. Zero is the newest valid one that differs from the file.
type RestoreRequest struct {
	Name    string
	Version int
}

// Serve answers the commands on a server. running reports whether Run is at work.
// An agent reaches only the jobs of its own profile.
func (s *Scheduler) Serve(server rpc.Server, running func() bool) {
	AskList.ServeActors(server, afterScan(s, s.listFor))
	AskCachedList.Serve(server, s.cachedList)
	AskHistory.ServeActors(server, afterScan(s, s.history))
	Add.ServeActors(server, afterScan(s, s.add))
	Restore.ServeActors(server, afterScan(s, s.restore))
	Start.ServeActors(server, afterScan(s, func(ctx context.Context, by chat.Actor, name string) (Run, error) {
		if !running() {
			return Run{}, errors.New("a job needs a running gateway; start `postern run`, or `postern sandbox` to rehearse it")
		}
		return s.start(ctx, by, name)
	}))
}

// afterScan has a command work under the lock, on the files as they stand.
func afterScan[In, Out any](s *Scheduler, command func(context.Context, chat.Actor, In) (Out, error)) func(context.Context, chat.Actor, In) (Out, error) {
	return func(ctx context.Context, by chat.Actor, in In) (out Out, _ error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if err := s.scan(ctx, 0); err != nil {
			return out, err
		}
		return command(ctx, by, in)
	}
}

// resolve returns a job's name as it is stored, and its profile, which is nil if it is not loaded.
func (s *Scheduler) resolve(by chat.Actor, typed string) (name string, p *profiles.Profile, _ error) {
	id, base, qualified := strings.Cut(strings.TrimSuffix(typed, extension), "/")
	if !qualified && by.IsAgent() {
		id, base = by.Profile, id
	}
	if id == "" || base == "" {
		return "", nil, fmt.Errorf("%q is not a job's name; write PROFILE/NAME, as in stella/price-check", typed)
	}
	if p = s.Settings().FindRoute(id); p != nil {
		id = p.ID
	}
	if id = strings.ToLower(id); by.IsAgent() && id != by.Profile {
		return "", nil, fmt.Errorf("an agent has only its own jobs, and this command was run by %s; write %[1]s/%s", by.Profile, base)
	}
	return id + "/" + base, p, nil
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
	return s.listFor(ctx, chat.Actor{}, struct{}{})
}

func (s *Scheduler) listFor(ctx context.Context, by chat.Actor, _ struct{}) (List, error) {
	names, err := store.Read(ctx, s.tables, func(q *db.Queries) ([]string, error) { return q.JobNames(ctx) })
	if err != nil {
		return List{}, err
	}
	list := List{Jobs: []Entry{}, Warnings: append([]string{}, s.warnings...), Sandbox: s.inSandbox()}
	names = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(names, maps.Keys(s.files)))))
	if by.IsAgent() {
		names, list.Warnings = slices.DeleteFunc(names, func(name string) bool { return profileOf(name) != by.Profile }), []string{}
	}
	for _, name := range names {
		if f := s.files[name]; f != nil && by.IsAgent() {
			list.Warnings = append(list.Warnings, s.warningsOf(name, f)...)
		}
		runs, err := s.runs(ctx, name, 1)
		if err != nil {
			return List{}, err
		}
		e := s.entry(name)
		if f := s.files[name]; f != nil && f.err != nil {
			e.Problem = s.redact(f.err.Error())
		}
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
		return Entry{Name: name, State: "off", AddedBy: f.owner.addedBy()}
	default:
		return Entry{
			Name: name, State: "on", Version: s.positions[name].version, Schedule: f.job.when, Timezone: f.job.zone.String(),
			Deliver: f.job.targets(), AddedBy: f.job.owner.addedBy(), Next: s.next(name, f).In(f.job.zone), ScriptOnly: f.job.scriptOnly(),
			Reminder: f.owner.Reminder,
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

func (s *Scheduler) history(ctx context.Context, by chat.Actor, typed string) (h History, err error) {
	if h.Name, _, err = s.resolve(by, typed); err != nil {
		return h, err
	}
	if h.Versions, err = s.versions(ctx, h.Name); err != nil || len(h.Versions) == 0 {
		return h, cmp.Or(err, errUnknown(h.Name))
	}
	h.Entry = s.entry(h.Name)
	h.Runs, err = s.runs(ctx, h.Name, 3*keptRuns)
	// `postern jobs run --wait` asks for the history until the run has ended.
	if i := slices.IndexFunc(h.Runs, func(r Run) bool { return r.State == Running }); i >= 0 && err == nil && by.IsAgent() {
		err = s.Core.NoteBlocked(ctx, by, h.Runs[i].chain())
	}
	return h, err
}

func (s *Scheduler) start(ctx context.Context, by chat.Actor, typed string) (Run, error) {
	name, p, err := s.resolve(by, typed)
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
	o, at, now := f.owner, s.positions[name], s.now()
	if by.IsAgent() {
		if o, err = s.ownerOfRun(ctx, name, by); err != nil {
			return Run{}, err
		}
		if f.owner.isAgent() {
			at.handled = now // Its next slot keeps agentGap from this run too.
		}
	}
	if s.halted(ctx, p.ID, o.Channel) || s.halted(ctx, p.ID, by.Channel) || s.targetsHalted(ctx, p.ID, f.job) {
		return Run{}, fmt.Errorf("%s is halted where this job runs; `postern status` shows the halts in force", p.Name)
	}
	defer s.asked.Notify()
	return s.begin(ctx, at, now, o)
}
