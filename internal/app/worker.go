package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"postern/internal/agentkey"
	"postern/internal/confine"
	"postern/internal/feature/pipeline"
	"postern/internal/feature/worktrees"
	"postern/internal/meter"
	"postern/internal/node/link"
	"postern/internal/node/nodehost"
	"postern/internal/node/remote"
	"postern/internal/panics"
	"postern/internal/route"
	"postern/internal/rpc"
	"postern/internal/store"
	"postern/internal/supervisor"
	"postern/internal/web"
	"postern/internal/workdir"
	"postern/profiles"
)

// A worker is a node's agents with what they need, put together but not started. Its
// database has only their keys and the ids of their sessions: the gateway's is the record.
type worker struct {
	Options
	dir      string // The node's own folder.
	settings atomic.Pointer[profiles.Set]
	store    *store.Store
	meter    *meter.Meter
	routes   *route.Table
	host     *nodehost.Host
	runs     *pipeline.NodeHost
	panics   *panics.Reporter

	// What kinds of work add themselves to.
	parts    *supervisor.Supervisor
	handlers map[string]remote.Handler
}

// assembleWorker kills what an earlier node left running. The caller must hold the home's lock, and close the worker.
func assembleWorker(ctx context.Context, o Options) (_ *worker, err error) {
	set, err := o.load()
	if err != nil {
		return nil, err
	}
	w := &worker{Options: o, dir: filepath.Join(o.Home, nodeDir), host: nodehost.New(), panics: panics.NewReporter(o.Log, nil)}
	if w.store, err = store.Open(ctx, filepath.Join(w.dir, databaseFile)); err != nil {
		return nil, err
	}
	w.settings.Store(set)
	w.logProblems()
	keys, books := agentkey.New(w.store, o.Home, false), w.host.Books()
	w.meter = meter.New(meter.Config{
		Settings: w.settings.Load, Keys: books, Ledger: books, Guard: books.Guard, PortFile: filepath.Join(w.dir, "meter.port"), Log: o.Log, Panics: w.panics,
	})
	workdirs := workdir.NewManager(o.Home, o.Environ, w.settings.Load)
	w.routes = route.New(route.Config{Settings: w.settings.Load, Store: w.store, Log: o.Log, Meter: w.meter, Workdirs: workdirs})
	w.host.Settings, w.host.Agents, w.host.Keys, w.host.Meter, w.host.Log = w.settings.Load, w.routes, keys, w.meter, o.Log
	w.handlers = w.host.Handlers()

	w.parts = supervisor.New(w.panics)
	w.parts.Add(supervisor.Part{Name: "settings", Run: func(ctx context.Context) error {
		return profiles.Watch(ctx, o.Home, o.Environ, w.settings.Load(), func(set *profiles.Set) {
			w.settings.Store(set)
			w.parts.Reload()
			w.logProblems()
		})
	}})
	w.parts.Add(supervisor.Part{Name: "routes", Reload: w.routes.Reload})
	w.parts.Add(supervisor.Part{Name: "commands", Run: w.serveCommands})
	trees := &worktrees.Service{
		Manager: workdirs, Settings: w.settings.Load, Log: o.Log, Tasks: &supervisor.Tasks{Part: "node", Settings: w.settings.Load, Log: o.Log, Panics: w.panics},
	}
	w.parts.Add(supervisor.Part{Name: "worktrees", Run: trees.Run, Reload: trees.Reload})
	w.handlers[worktrees.KindDiff] = trees.DiffHandler()
	w.addPipeline()

	if err := errors.Join(keys.KillLeftovers(ctx), keys.Prune(ctx, time.Time{})); err != nil {
		o.Log.Error("an agent may be running ungoverned", "err", err)
	}
	return w, nil
}

func (w *worker) logProblems() {
	set := w.settings.Load()
	var names []string
	for _, p := range set.Routes() {
		names = append(names, p.ID+" ("+p.Adapter+")")
	}
	w.Log.Info("settings loaded", "profiles", names)
	for _, p := range set.Problems {
		w.Log.Error("a file does not load", "err", p.Err)
	}
	for _, warning := range confine.Warnings(set) {
		w.Log.Warn(warning)
	}
}

// serveCommands passes the commands of the node's agents to the gateway. A node has no socket for operators.
func (w *worker) serveCommands(ctx context.Context) error {
	if err := os.MkdirAll(filepath.Join(w.Home, rpc.AgentDir), 0o700); err != nil {
		return fmt.Errorf("make the folder for the agents' socket: %w", err)
	}
	l, err := rpc.Listen(agentSocketPath(w.Home, runName))
	if err != nil {
		return err
	}
	return web.Serve(ctx, l, w.panics.Handler("command", rpc.Handler(w.host.Keys.Identify, w.host.Command)))
}

// serve works for the gateway until ctx ends, the gateway refuses the node, or a part fails.
func (w *worker) serve(ctx context.Context, client *link.Client) error {
	w.parts.Add(supervisor.Part{Name: "link", NoRestart: true, Run: func(ctx context.Context) error { return client.Run(ctx, w.host.Running) }})
	w.parts.Add(supervisor.Part{Name: "remote", NoRestart: true, Run: func(ctx context.Context) error {
		return remote.Serve(ctx, client.Conn, remote.WorkerConfig{Name: client.Name, Dir: filepath.Join(w.dir, "begun"), Handlers: w.handlers, Log: w.Log})
	}})
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	return w.parts.Run(ctx, stop)
}

func (w *worker) close() {
	w.routes.Close()
	w.meter.Close()
	if err := w.store.Close(); err != nil {
		w.Log.Error("cannot close in order", "err", err)
	}
}
