package app

import (
	"context"
	"path/filepath"

	"postern/internal/feature/pipeline"
	"postern/internal/supervisor"
)

func (in *instance) addPipeline() {
	p := pipeline.New(pipeline.Config{
		Core: in.gateway, Store: in.store, Keys: in.keys, Dir: filepath.Join(in.stateDir, "runs"),
		Settings: in.settings.Load, Directory: in.discord.Directory, Channel: in.control.Channel,
		Log: in.Log, Tasks: in.newTasks("pipeline"), Metrics: in.registry, Sandbox: in.sandbox,
	})
	in.gateway.RegisterWorker(pipeline.Adapter, p)
	in.gateway.RegisterActions(p.Actions()...)
	p.Serve(in.commands)
	in.runItems = p.ConsoleItems
	in.parts.Add(supervisor.Part{Name: "pipeline", Run: p.Run, Prune: p.Prune, Warnings: p.Warnings, Reload: p.Reload, AfterCommand: p.EndAbandonedRuns})
	webhooks := pipeline.NewListener(p, in.mux)
	in.parts.Add(supervisor.Part{Name: "webhooks", Run: webhooks.Run, Warnings: webhooks.Warnings})
}

// TryRun is `postern runs try`. It fills in the trial's settings.
func TryRun(ctx context.Context, o Options, t pipeline.Trial) (_ pipeline.Run, err error) {
	if t.Settings, err = o.load(); err != nil {
		return pipeline.Run{}, err
	}
	return t.Run(ctx)
}
