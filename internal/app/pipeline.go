package app

import (
	"context"
	"path/filepath"
	"time"

	"postern/internal/broadcast"
	"postern/internal/feature/pipeline"
	"postern/internal/feature/pipeline/runner"
	"postern/internal/supervisor"
)

func (in *instance) addPipeline() {
	p := pipeline.New(pipeline.Config{
		Core: in.gateway, Store: in.store, Keys: in.keys, Ledger: in.ledger, Meter: in.meter, Dir: filepath.Join(in.stateDir, "runs"),
		Settings: in.settings.Load, Directory: in.discord.Directory, Channel: in.control.Channel,
		Log: in.Log, Tasks: in.newTasks("pipeline"), Metrics: in.registry, Nodes: in.onNodes, Sandbox: in.sandbox,
	})
	in.gateway.RegisterWorker(pipeline.Adapter, p)
	in.gateway.RegisterActions(p.Actions()...)
	p.Serve(in.commands)
	in.runItems, in.runHistory, in.runOfTurn, in.retryRun = p.ConsoleItems, p.History, p.ItemOfTurn, p.Retry
	in.parts.Add(supervisor.Part{Name: "pipeline", Run: p.Run, Prune: p.Prune, Warnings: p.Warnings, Reload: p.Reload, AfterCommand: p.EndAbandonedRuns})
	webhooks := pipeline.NewListener(p, in.mux)
	in.parts.Add(supervisor.Part{Name: "webhooks", Run: webhooks.Run, Warnings: webhooks.Warnings})
}

// addPipeline has a node do the gateway's runs.
func (w *worker) addPipeline() {
	w.runs = &pipeline.NodeHost{
		Jobs: runner.Local{Dir: filepath.Join(w.Home, "runs")}, Settings: w.settings.Load, Keys: w.host.Keys, Meter: w.meter, Adopt: w.host.Adopt, Log: w.Log,
	}
	w.handlers[pipeline.KindRun] = w.runs.Handler()
	tasks := &supervisor.Tasks{Part: "pipeline", Settings: w.settings.Load, Log: w.Log, Panics: w.panics}
	w.parts.Add(supervisor.Part{Name: "pipeline", Run: func(ctx context.Context) error {
		tasks.Repeat(ctx, "tidy up after runs", time.Minute, new(broadcast.Signal), w.runs.Sweep)
		return nil
	}})
}

// TryRun is `postern runs try`. It fills in the trial's settings.
func TryRun(ctx context.Context, o Options, t pipeline.Trial) (_ pipeline.Run, err error) {
	if t.Settings, err = o.load(); err != nil {
		return pipeline.Run{}, err
	}
	return t.Run(ctx)
}
