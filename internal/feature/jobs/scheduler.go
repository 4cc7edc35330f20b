package jobs

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"postern/internal/chat"
	"postern/internal/store"
	"postern/internal/work"
	"postern/profiles"
)

const (
	// tick is how often the folders and the wall clock are read. A timer would
	// not notice a machine that slept, or a clock that was set.
	tick = 500 * time.Millisecond
	// settleTime outlasts the moment in a save when the file is half written.
	settleTime = 250 * time.Millisecond
)

// A Core is the gateway, as jobs need it.
type Core interface {
	Ready() error
	Guard(ctx context.Context, profile string) (context.Context, context.CancelCauseFunc)
	Submit(ctx context.Context, t work.Trigger) error
	Outcome(ctx context.Context, turn string) (work.Outcome, error)
	AwaitChain(ctx context.Context, turn string) (work.Outcome, error)
	Stop(ctx context.Context, turn, why string) (bool, error)
}

// A Deliverer takes text to a profile's targets.
type Deliverer interface {
	// Check says why a delivery would fail, as far as the settings show.
	Check(profile string, to work.Target) error
	// Locate returns the channel of a target, or the zero one if there is none to use.
	Locate(profile string, to work.Target) chat.Channel
	// Deliver sends once for each key. After an error, call it again.
	Deliver(ctx context.Context, r work.PostRequest, to []work.Target) ([]work.Receipt, error)
	// Announce sends a notice.
	Announce(ctx context.Context, profile string, to work.Target, subject string, lines []string) error
}

// A Config holds what a Scheduler works with.
type Config struct {
	Home     string
	Settings func() *profiles.Set
	Store    *store.Store
	Core     Core
	Delivery Deliverer
	Alert    func(work.Alert)
	Log      *slog.Logger
	// Sandbox sets every schedule aside.
	Sandbox bool
}

// A Scheduler runs one home's jobs. Any goroutine may call its methods.
type Scheduler struct {
	Config
	ledger   ledger
	problems atomic.Pointer[[]string] // As of the last scan.
	broken   atomic.Bool              // Likewise: a file does not load.
	asked    chan struct{}            // A run is waiting.

	mu       sync.Mutex
	files    map[string]*file // By job, as are the rest.
	places   map[string]place // Nil until takeUp.
	waiting  map[string]Run   // Stored as running, and yet to be launched.
	launched map[string]bool
	told     map[string]complaint
}

// New returns a Scheduler that answers commands at once, and starts nothing until Run.
func New(c Config) *Scheduler {
	return &Scheduler{
		Config: c, ledger: ledger{c.Store}, asked: make(chan struct{}, 1),
		waiting: map[string]Run{}, launched: map[string]bool{}, told: map[string]complaint{},
	}
}

// wallClock returns the time as it is stored, and so without a monotonic reading.
func wallClock() time.Time { return time.UnixMilli(time.Now().UnixMilli()) }

// takeUp reads, once, what the last process left.
func (s *Scheduler) takeUp(ctx context.Context) error {
	if s.places != nil {
		return nil
	}
	places, err := s.ledger.places(ctx)
	if err != nil {
		return err
	}
	runs, err := s.ledger.unfinished(ctx)
	if err != nil {
		return err
	}
	s.places = map[string]place{}
	for _, p := range places {
		s.places[p.job] = p
	}
	for _, r := range runs {
		s.waiting[r.Job] = r
	}
	return nil
}

// Run starts jobs as they come due, until ctx ends. A run that is cut short
// goes on in the next process.
func (s *Scheduler) Run(ctx context.Context) error {
	var runs sync.WaitGroup
	defer runs.Wait()
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for failing := false; ; {
		due, err := s.step(ctx)
		if err != nil && !failing {
			s.Log.Error("no job starts until the database works again", "err", err)
		}
		failing = err != nil
		for _, r := range due {
			runs.Go(func() { s.see(ctx, r) })
		}
		select {
		case <-ticker.C:
		case <-s.asked:
		case <-ctx.Done():
			return nil
		}
	}
}

// step returns the runs to launch now. There are none until the gateway has
// read what it missed, since a HALT may be among that.
func (s *Scheduler) step(ctx context.Context) (due []Run, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.scan(ctx, settleTime); err != nil || s.Core.Ready() != nil {
		return nil, err
	}
	now := wallClock()
	for name, f := range s.files {
		if slot := s.next(name, f); slot.IsZero() || slot.After(now) || s.Sandbox || s.busy(name) {
			continue
		}
		at := s.places[name]
		at.handled = now // Which makes one of all the slots that were missed.
		if _, err := s.begin(ctx, at, now); err != nil {
			return nil, err
		}
	}
	for name, r := range s.waiting {
		due, s.launched[name] = append(due, r), true
	}
	clear(s.waiting)
	return due, nil
}

// next returns a job's next slot, or zero.
func (s *Scheduler) next(name string, f *file) time.Time {
	if f.job == nil {
		return time.Time{}
	}
	return f.job.schedule.next(s.places[name].since, s.places[name].handled)
}

func (s *Scheduler) busy(name string) bool {
	_, waiting := s.waiting[name]
	return waiting || s.launched[name]
}

// begin stores a run together with the job's place, so that no slot runs twice or is lost.
func (s *Scheduler) begin(ctx context.Context, at place, now time.Time) (Run, error) {
	r := Run{Job: at.job, Started: now, Version: at.version, State: Running}
	err := s.ledger.Write(ctx, func(exec store.Exec) {
		at.put(exec)
		r.put(exec)
	})
	if err == nil {
		s.places[r.Job], s.waiting[r.Job] = at, r
	}
	return r, err
}

// see takes a run to its end and stores that, unless Postern stops first.
func (s *Scheduler) see(ctx context.Context, r Run) {
	for ctx.Err() == nil {
		ended, err := s.execute(ctx, r)
		if err == nil {
			r = ended
			break
		}
		s.pause(ctx, r, err)
	}
	for r.State != Running {
		s.mu.Lock()
		err := s.ledger.Write(ctx, r.put)
		s.launched[r.Job] = err != nil
		s.mu.Unlock()
		if err == nil || !s.pause(ctx, r, err) {
			return
		}
	}
}

// pause waits before a run tries again, and reports whether it should.
func (s *Scheduler) pause(ctx context.Context, r Run, cause error) bool {
	select {
	case <-time.After(10 * time.Second):
		s.Log.Error("a job cannot go on; trying again", "job", r.Job, "err", cause)
		return true
	case <-ctx.Done():
		return false
	}
}

// Prune deletes old outputs. It deletes no version.
func (s *Scheduler) Prune(ctx context.Context, before time.Time) error {
	return s.ledger.prune(ctx, before)
}

// Loaded reports whether every job's file is in force as it stands.
func (s *Scheduler) Loaded() bool { return !s.broken.Load() }

// Warnings names the jobs that do not load, or could not be delivered.
func (s *Scheduler) Warnings() []string {
	if s.problems.Load() == nil { // Postern is not running.
		s.mu.Lock()
		defer s.mu.Unlock()
		if err := s.scan(context.Background(), 0); err != nil {
			return []string{"the jobs cannot be read: " + err.Error()}
		}
	}
	return *s.problems.Load()
}
