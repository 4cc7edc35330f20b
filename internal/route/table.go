// Package route connects each profile to the agent that answers for it. A
// route is one profile's adapter, with a time-out, a circuit, limits on spending
// and a health check. A turn that one route cannot take goes to its fallback.
package route

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"postern/adapters"
	"postern/breaker"
	"postern/internal/chat"
	"postern/internal/panics"
	"postern/internal/proc"
	"postern/internal/route/driver"
	"postern/internal/work"
	"postern/internal/workdir"
	"postern/profiles"
)

const (
	pruneEvery = 24 * time.Hour
	// sessionLife is how long an agent's id for a conversation outlives its last use.
	sessionLife = 90 * 24 * time.Hour

	panicPart = "route" // The label in postern_panics_total.
)

// Config is what a Table needs. All but Settings may be left out.
type Config struct {
	Settings func() *profiles.Set // Returns the settings in force.
	Store    Store
	Alert    func(work.Alert) // Must not block.
	Log      *slog.Logger
	Metrics  prometheus.Registerer
	Ledger   Ledger
	Meter    work.Meter
	Tools    Toolbox
	Workdirs *workdir.Manager // Without it, agents work in their profiles' folders.
	Drivers  []driver.Driver  // These take the place of the listed drivers of their names.
	// Admit returns why an actor may spend no more on a route, or nil.
	Admit func(ctx context.Context, a chat.Actor, route string) error
	// Guard returns a context that a HALT of the profile ends, or has ended already.
	Guard func(ctx context.Context, profile string) (context.Context, context.CancelCauseFunc)
}

// A Table keeps one route for each profile. Any goroutine may use it.
type Table struct {
	settings      func() *profiles.Set
	store         Store
	alert         func(work.Alert)
	guard         func(context.Context, string) (context.Context, context.CancelCauseFunc)
	log           *slog.Logger
	metrics       metrics
	panics        *panics.Reporter
	ledger        Ledger
	meter         work.Meter
	tools         Toolbox
	workdirs      *workdir.Manager
	ownDrivers    []driver.Driver
	admitSpending func(context.Context, chat.Actor, string) error
	open          func(*profiles.Profile, driver.Sessions) adapters.Agent // Tests replace it.
	closing       sync.WaitGroup                                          // The retired routes that are not closed yet.

	mu            sync.Mutex
	set           *profiles.Set // The settings that the routes were made from.
	routes        map[string]*route
	startChecking func(*route) // Starts a route's health checks. It does nothing before Run.
	closed        bool
}

// New returns a Table. One that is never Run checks no health, and must be closed.
func New(c Config) *Table {
	if c.Store == nil {
		c.Store = noStore{}
	}
	if c.Ledger == nil {
		c.Ledger = noLedger{}
	}
	if c.Tools == nil {
		c.Tools = noTools{}
	}
	if c.Admit == nil {
		c.Admit = func(context.Context, chat.Actor, string) error { return nil }
	}
	if c.Alert == nil {
		c.Alert = func(work.Alert) {}
	}
	if c.Guard == nil {
		c.Guard = func(ctx context.Context, _ string) (context.Context, context.CancelCauseFunc) {
			return context.WithCancelCause(ctx)
		}
	}
	if c.Log == nil {
		c.Log = slog.New(slog.DiscardHandler)
	}
	t := &Table{
		settings: c.Settings, store: c.Store, alert: c.Alert, guard: c.Guard, log: c.Log, metrics: newMetrics(c.Metrics),
		panics: panics.NewReporter(c.Log, c.Metrics), ledger: c.Ledger, meter: c.Meter, tools: c.Tools, admitSpending: c.Admit,
		workdirs: c.Workdirs, ownDrivers: c.Drivers, startChecking: func(*route) {},
		set: new(profiles.Set), routes: map[string]*route{},
	}
	t.open = t.openAgent
	return t
}

// Run checks the routes' health until ctx ends, and then closes the table.
func (t *Table) Run(ctx context.Context) error {
	defer t.Close()
	t.startChecks(ctx)
	// The cut-off follows the pauses and not the wall clock, where one jump ahead would expire every session.
	for before := time.Now().Add(-sessionLife); ; before = before.Add(pruneEvery) {
		if err := t.store.PruneRoutes(ctx, before); err != nil {
			t.log.Error("cannot prune the agents' old session ids", "err", err)
		}
		select {
		case <-time.After(pruneEvery):
		case <-ctx.Done():
			return nil
		}
	}
}

// Reload applies new settings at once. Without it, the next use of any route does.
func (t *Table) Reload() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.syncRoutes()
}

// Close waits for running turns, and stops every agent's processes.
func (t *Table) Close() {
	t.mu.Lock()
	t.closed = true
	for id := range t.routes {
		t.retire(id)
	}
	t.mu.Unlock()
	t.closing.Wait()
}

// For returns a profile's agent: its own route, and then its fallbacks.
func (t *Table) For(p *profiles.Profile) adapters.Agent { return profileAgent{t, p.ID} }

// Reap kills whatever a dead process left running for a turn.
func (*Table) Reap(turn string) error { return proc.KillMarked("POSTERN_TURN=" + turn) }

func (t *Table) startChecks(ctx context.Context) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.startChecking = func(r *route) {
		ctx, stop := context.WithCancel(ctx)
		r.stopChecks = stop
		r.inUse.Go(func() { t.checkLoop(ctx, r) })
	}
	for _, r := range t.routes {
		t.startChecking(r)
	}
	t.syncRoutes()
}

// syncRoutes brings the routes in line with the settings. A route whose own
// settings are as they were keeps its state. The caller holds t.mu.
func (t *Table) syncRoutes() {
	set := t.settings()
	if set == t.set || t.closed { // A Set never changes, so only a reload gives another pointer.
		return
	}
	t.set = set
	for id, r := range t.routes {
		if p := set.Get(id); p == nil || !t.isCurrent(r, p) {
			t.retire(id)
		}
	}
	for _, p := range set.Routes() {
		t.metrics.start(p)
		if r := t.routes[p.ID]; r != nil {
			r.checkSoon()
			continue
		}
		r := t.newRoute(p)
		t.routes[p.ID] = r
		t.startChecking(r)
	}
}

func (t *Table) newRoute(p *profiles.Profile) *route {
	r := &route{name: p.ID, stopChecks: func() {}, checkDue: make(chan struct{}, 1), circuit: breaker.NewCircuit()}
	if err := t.catch(func() { r.config, r.agent = configOf(p), t.open(t.withProviderKeys(p), sessions{t.store, p.ID}) }); err != nil {
		r.agent, r.checkErr = failingAgent{err}, err
	}
	return r
}

// isCurrent reports whether r was made from p's present settings.
func (t *Table) isCurrent(r *route, p *profiles.Profile) (current bool) {
	_ = t.catch(func() { current = r.config.equal(configOf(p)) }) // After a panic, the route is made anew.
	return current
}

// catch runs an adapter's or a driver's code. It logs and counts a panic, and returns it as an error.
func (t *Table) catch(fn func()) error {
	return t.panics.Catch(panicPart, func() error { fn(); return nil })
}

// retire takes a route out of use. Its running turns finish first. The caller holds t.mu.
func (t *Table) retire(id string) {
	r := t.routes[id]
	delete(t.routes, id)
	r.stopChecks()
	t.closing.Go(func() {
		r.inUse.Wait()
		t.closeAgent(r.agent)
	})
}
