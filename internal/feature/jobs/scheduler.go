package jobs

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"postern/internal/broadcast"
	"postern/internal/chat"
	"postern/internal/feature/jobs/db"
	"postern/internal/record"
	"postern/internal/store"
	"postern/internal/supervisor"
	"postern/internal/tool"
	"postern/internal/work"
	"postern/profiles"
)

const (
	// tick is how often the wall clock is read. A timer would
	// not notice a machine that slept, or a clock that was set.
	tick = 500 * time.Millisecond
	// settleTime outlasts the moment in a save when the file is half written.
	settleTime = 250 * time.Millisecond
	// maxScripts bounds the scripts that run at once. More wait.
	maxScripts = 8
)

// A Core is the gateway, as jobs need it.
type Core interface {
	Ready() error
	AwaitLive(ctx context.Context, in chat.Channel) error
	GuardAs(ctx context.Context, a chat.Actor) (context.Context, context.CancelCauseFunc)
	Submit(ctx context.Context, t work.Trigger) error
	SubmitAfter(ctx context.Context, t work.Trigger, script func(ctx context.Context, key string) (text string)) error
	Outcome(ctx context.Context, turn string) (work.Outcome, error)
	AwaitChain(ctx context.Context, turn string) (work.Outcome, error)
	AwaitAnswers(ctx context.Context, chain string) error
	NoteBlocked(ctx context.Context, by chat.Actor, turnOrChain string) error
	Stop(ctx context.Context, turn, why string) (bool, error)
	StopChain(ctx context.Context, chain, why string) error
	Notify(ctx context.Context, p chat.Post, slot string) error
}

// A Deliverer takes text to a profile's targets.
type Deliverer interface {
	// Check says why a delivery would fail, as far as the settings show.
	Check(profile string, to work.Target) error
	// Locate returns the channel of a target, or the zero Channel if the profile can use none.
	Locate(profile string, to work.Target) chat.Channel
	// Deliver sends once for each key. After an error, call it again.
	Deliver(ctx context.Context, r work.PostRequest, to []work.Target) ([]work.Receipt, error)
	// Announce sends a notice. A channel shows only one for each key.
	Announce(ctx context.Context, profile string, to work.Target, key, subject string, lines []string) error
	// Resolve returns the target that an agent's tool names, if the agent may post there.
	Resolve(ctx context.Context, by chat.Actor, typed string) (work.Target, chat.Channel, error)
	// CheckStarter refuses an agent's command the channels in which its chain's starter may not post.
	CheckStarter(ctx context.Context, by chat.Actor, to []work.Target) error
	// Show tells people what an agent's tool did.
	Show(ctx context.Context, call tool.Call, did string) error
}

// A Config holds what a Scheduler works with.
type Config struct {
	Home     string
	Settings func() *profiles.Set
	Store    *store.Store
	Core     Core
	Delivery Deliverer
	Meter    work.Meter
	Alert    func(work.Alert)
	Log      *slog.Logger
	Tasks    *supervisor.Tasks
	// IsOperator reports whether someone is an operator, as things stand.
	IsOperator func(chat.Author) bool
	Directory  func() *chat.Directory
	// SandboxDir is a sandbox's temporary folder, and is empty in a real gateway. A sandbox keeps
	// agents' jobs there, and runs no job by its schedule except their reminders.
	SandboxDir string
}

// A Scheduler runs one home's jobs. Any goroutine may call its methods.
type Scheduler struct {
	Config
	untold  sync.Map // From a job's name to its last faults, if none of its targets could be told.
	tables  store.Tables[*db.Queries]
	broken  atomic.Bool            // A file did not load in the last scan.
	inputs  atomic.Pointer[inputs] // Replaced only when they differ.
	stale   atomic.Bool            // A file may have changed since the last scan.
	asked   broadcast.Signal       // A command has begun a run, which should not wait for the next tick.
	scripts chan struct{}          // Holds a value for each script that runs.

	mu             sync.Mutex
	clock          clock
	nextCheck      time.Time     // No job comes due before this.
	ready          bool          // Whether the gateway was ready at the last step.
	scanned        *profiles.Set // The settings of the last scan.
	folderWarnings []string
	warnings       []string // Replaced, never changed in place.

	// By job.
	files      map[string]*file
	positions  map[string]position // Nil until loadState.
	waiting    map[string]Run      // Stored as running, and yet to be launched.
	launched   map[string]bool
	stops      map[string]context.CancelCauseFunc // Each ends a launched run.
	deleted    map[string]bool                    // Its run is to end, even if that has no stop yet.
	complaints map[string]complaint
}

// New returns a Scheduler that answers commands at once, and starts nothing until Run.
func New(c Config) *Scheduler {
	s := &Scheduler{
		Config: c, tables: store.NewTables(c.Store, db.New), clock: clock{read: time.Now},
		waiting: map[string]Run{}, launched: map[string]bool{}, complaints: map[string]complaint{},
		stops: map[string]context.CancelCauseFunc{}, deleted: map[string]bool{}, scripts: make(chan struct{}, maxScripts),
	}
	s.inputs.Store(&inputs{})
	return s
}

// Run starts jobs as they come due, until ctx ends. A run that is cut short
// goes on in the next process.
func (s *Scheduler) Run(ctx context.Context) error {
	var runs sync.WaitGroup
	defer runs.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel() // After a panic, or Wait would not return.
	for ctx.Err() == nil {
		s.runUntilEdit(ctx, &runs)
	}
	return nil
}

// runUntilEdit reads the files, and takes steps until one of them changes or
// the jobs come to depend on others.
func (s *Scheduler) runUntilEdit(ctx context.Context, runs *sync.WaitGroup) {
	watched := s.inputs.Load()
	unedited, stop := s.watch(ctx, watched)
	defer stop()
	s.stale.Store(true) // Watching first, then scanning, leaves no moment in which an edit is missed.
	for ticks := time.Tick(tick); ; {
		asked := s.asked.Changed()
		due, err := s.step(ctx)
		s.Tasks.Warn("start", err)
		for _, r := range due {
			runs.Go(func() {
				s.Tasks.Warn("end a run of "+r.Job, s.Tasks.Catch(func() error { return s.finish(ctx, r) }))
			})
		}
		if s.inputs.Load() != watched {
			return
		}
		select {
		case <-ticks:
		case <-asked:
		case <-unedited.Done():
			return
		}
	}
}

// step returns the runs to launch now. There are none until the gateway has
// read what it missed, since a HALT may be among that. A step reads no file and
// looks at no job unless something has changed or come due.
func (s *Scheduler) step(ctx context.Context) (due []Run, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stale.Swap(false) || s.scanned != s.Settings() {
		if err := s.scan(ctx, settleTime); err != nil {
			s.stale.Store(true)
			return nil, err
		}
	}
	wasReady := s.ready
	if s.ready = s.Core.Ready() == nil; !s.ready {
		return nil, nil
	}
	if !wasReady { // The channels that jobs deliver to are known now.
		s.updateWarnings()
	}
	if now := s.now(); !now.Before(s.nextCheck) {
		if err := s.beginDue(ctx, now); err != nil {
			return nil, err
		}
	}
	for name, r := range s.waiting {
		due, s.launched[name] = append(due, r), true
	}
	clear(s.waiting)
	return due, nil
}

// beginDue begins a run of each job whose slot has come, and sets nextCheck.
func (s *Scheduler) beginDue(ctx context.Context, now time.Time) error {
	nextCheck, warned := now.Add(clockWarningTime), s.clock.wasAhead
	for name, f := range s.files {
		switch slot := s.next(name, f); {
		case s.busy(name), s.inSandbox() && !f.owner.Reminder: // The end of a run resets nextCheck.
		case slot.IsZero():
			s.removeIfOneOff(name, f)
		case !slot.After(now):
			p := s.position(name, f.job)
			p.handled = now // One run stands for all the slots that were missed.
			if _, err := s.begin(ctx, p, now, f.job.owner); err != nil {
				return err
			}
		case slot.Before(nextCheck):
			nextCheck = slot
		}
	}
	s.nextCheck = nextCheck
	if s.clock.wasAhead && !warned {
		s.updateWarnings()
	}
	return nil
}

func (s *Scheduler) busy(name string) bool {
	_, waiting := s.waiting[name]
	return waiting || s.launched[name]
}

// begin stores a run together with the job's position, so that no slot runs twice or is lost.
func (s *Scheduler) begin(ctx context.Context, p position, now time.Time, o owner) (Run, error) {
	r := Run{Job: p.job, Started: now, Version: p.version, State: Running, owner: o}
	err := s.tables.Write(ctx, func(q *db.Queries) error {
		if err := p.put(ctx, q); err != nil {
			return err
		}
		return r.put(ctx, q)
	})
	if err == nil {
		s.positions[r.Job], s.waiting[r.Job] = p, r
	}
	return r, err
}

// finish takes a run to its end and stores that, unless ctx ends first.
func (s *Scheduler) finish(ctx context.Context, r Run) error {
	logged := false
	failed := func(err error) {
		if !logged && ctx.Err() == nil && !errors.Is(err, work.ErrShutdown) {
			s.Log.Error("a job cannot go on; trying again", "job", r.Job, "err", err)
			logged = true
		}
	}
	e := &execution{Scheduler: s}
	err := s.Tasks.Catch(func() error {
		return record.Retry(ctx, failed, func() error { return e.execute(ctx, r) })
	})
	if err != nil && ctx.Err() != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.waiting[r.Job] = r // For the next call of Run.
		return nil
	} else if err != nil {
		e.abort(err)
	}
	s.Log.Info("a job has ended", "job", r.Job, "state", e.run.State, "detail", e.run.Detail, "deliveries", e.run.Receipts)
	if err := record.Retry(ctx, failed, func() error { return s.end(ctx, e.run) }); err != nil && ctx.Err() == nil {
		return fmt.Errorf("%w; the job waits for a restart", err)
	}
	return nil
}

// end stores a run that has ended, and lets its job run again.
func (s *Scheduler) end(ctx context.Context, r Run) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.tables.Write(ctx, func(q *db.Queries) error { return r.put(ctx, q) })
	if err == nil {
		delete(s.launched, r.Job)
		delete(s.stops, r.Job)
		delete(s.deleted, r.Job)
		s.nextCheck = time.Time{}
	}
	return err
}
