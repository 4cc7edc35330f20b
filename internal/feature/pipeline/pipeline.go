// Package pipeline is the pipeline bot: it queues runs that Discord and GitHub
// ask for, has a runner do them, and tells both how they go.
//
// A run is an activity of the gateway's, so policy, chains and HALT are the
// core's. The tables hold all state, and every step is safe to take again: a
// new process recovers by doing the same as the old one.
package pipeline

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"postern/internal/agentkey"
	"postern/internal/broadcast"
	"postern/internal/chat"
	"postern/internal/feature/pipeline/db"
	"postern/internal/feature/pipeline/runner"
	"postern/internal/github"
	"postern/internal/node/nodeagent"
	"postern/internal/store"
	"postern/internal/supervisor"
	"postern/internal/work"
	"postern/profiles"
)

// A Runner does jobs somewhere, and knows each by its name. A job outlives the
// process that started it. runner.Local says what each method promises.
type Runner interface {
	Start(name string, job runner.Job) error
	Status(name string) runner.Exit
	Stop(name string, exit runner.Exit) (runner.Exit, error)
	Output(name string, from, limit int64) (data []byte, size int64, _ error)
	Report(name string) ([]byte, error)
}

// A Core is the gateway, as the pipeline uses it.
type Core interface {
	Ready() error
	AdmitSpending(ctx context.Context, a chat.Actor, route string) error
	Submit(context.Context, work.Trigger) error
	Notify(ctx context.Context, p chat.Post, slot string) error
	Await(ctx context.Context, turn string) (work.Outcome, error)
	Outcome(ctx context.Context, turn string) (work.Outcome, error)
}

// A Config holds what a Pipeline works with.
type Config struct {
	Core      Core
	Store     *store.Store
	Keys      *agentkey.Keys
	Ledger    Ledger
	Meter     work.Meter
	Dir       string // Gets a folder for each run.
	Settings  func() *profiles.Set
	Directory func() *chat.Directory
	Channel   func(nameOrID string) (chat.Channel, error)
	Log       *slog.Logger
	Tasks     *supervisor.Tasks
	Metrics   prometheus.Registerer
	Nodes     *nodeagent.Gateway // Nil unless nodes can connect.
	// Sandbox keeps away from GitHub, gives no run the token, and ends the runs with the process.
	Sandbox bool
}

// A Pipeline serves all pipeline profiles. Any goroutine may call its methods.
type Pipeline struct {
	Config
	tables   *tables
	gitHub   github.Clients
	places   atomic.Pointer[map[int]int] // From the number of each run that waits to its place, as last read.
	wakes    sync.Map                    // From the number of each run in drive to its *broadcast.Signal.
	runner   Runner
	folders  runner.Local
	metrics  metrics
	enqueued broadcast.Signal // Notified for each new run.
	reloaded broadcast.Signal
	hints    sync.Map // Has each pullKey that a webhook has named, until the watcher reads it.
	hinted   broadcast.Signal

	nodeTasks sync.Map // From the number of each run that has been offered to a node to its *remote.Task.
}

// New returns a Pipeline. Give it to the gateway as the worker for Adapter.
func New(c Config) *Pipeline {
	local, queries := runner.Local{Dir: c.Dir}, store.NewTables(c.Store, db.New)
	return &Pipeline{Config: c, tables: &tables{Tables: queries.Retrying(c.Log)}, runner: local, folders: local, metrics: newMetrics(c.Metrics, queries)}
}

// Run does the work that belongs to no single run, until ctx ends.
func (p *Pipeline) Run(ctx context.Context) error {
	var loops sync.WaitGroup
	start := func(task string, pause time.Duration, wake *broadcast.Signal, step func(context.Context) error) {
		loops.Go(func() { p.Tasks.Repeat(ctx, task, pause, wake, step) })
	}
	loops.Go(func() { p.Tasks.ForEachTurn(ctx, &p.enqueued, p.openTurns, p.awaitTurn) })
	never := new(broadcast.Signal)
	start("tidy up after runs", time.Minute, never, (&sweeper{p, map[int]time.Time{}}).sweep)
	start("show the board", time.Second, never, (&board{Pipeline: p}).refresh)
	start("follow the settings", time.Minute, &p.reloaded, p.wakeNext)
	if p.Nodes != nil {
		start("follow the nodes", time.Second, never, p.wakeForNodes)
	}
	if !p.Sandbox {
		start("poll GitHub", pollCheckEvery, never, (&poller{Pipeline: p}).pollDue)
		start("start labelled runs", time.Second, &p.tables.changes, (&dispatcher{Pipeline: p}).dispatch)
		start("watch pull requests", pollCheckEvery, &p.hinted, (&watcher{Pipeline: p}).readDue)
		start("answer reviews", time.Second, &p.tables.changes, p.dispatchFeedback)
		start("report to GitHub", time.Second, &p.tables.changes, (&reporter{Pipeline: p}).report)
	}
	loops.Wait()
	if p.Sandbox {
		return p.endAll(context.WithoutCancel(ctx))
	}
	return nil
}

// Reload has the queue look again, since new settings may add workers.
func (p *Pipeline) Reload() { p.reloaded.Notify() }

// Warnings returns what `postern status` should say of the pipeline.
func (p *Pipeline) Warnings() []string {
	warnings := p.Tasks.Warnings()
	for _, profile := range pipelines(p.Settings()) {
		warnings = append(warnings, p.nodeWarnings(profile)...)
		if !hasCommand(profile) {
			continue
		}
		if err := checkCommand(profile); err != nil {
			warnings = append(warnings, fmt.Sprintf("%s's PIPELINE_COMMAND cannot start: %s", profile.Name, p.cause(err)))
		}
	}
	return warnings
}

func (p *Pipeline) redact(text string) string { return p.Settings().Redactor().Redact(text) }

// cause returns an error as one line without secrets.
func (p *Pipeline) cause(err error) string {
	return p.Settings().Redactor().Line(err.Error())
}

// account is empty in the sandbox.
func (p *Pipeline) account(profile *profiles.Profile) github.Account {
	if p.Sandbox {
		return github.Account{}
	}
	return github.AccountOf(profile.Settings)
}
