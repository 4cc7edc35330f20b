package app

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"postern/internal/feature/pipeline"
)

const (
	runsFolder = "runs"
	hookRoute  = "POST /hooks/github"
)

// addPipeline wires the pipeline bot.
func (in *instance) addPipeline() {
	p := pipeline.New(pipeline.Config{
		Core: in.gateway, Store: in.store, Dir: filepath.Join(in.stateDir, runsFolder),
		Settings: in.settings.Load, Directory: in.discord.Directory, Channel: in.control.Channel,
		Log: in.Log, Metrics: in.registry, Rehearsal: in.sandbox != nil,
	})
	in.gateway.RegisterWorker(pipeline.Adapter, p)
	in.gateway.RegisterActions(p.Actions()...)
	p.Serve(in.commands)
	in.pipeline = p

	f := pipelineFeature{Pipeline: p, in: in}
	if f.listen = pipeline.KeyHooksListen.Get(in.first.Settings); f.listen == "" {
		in.hooks = p
	}
	in.features = append(in.features, f)
}

// A pipelineFeature adds the listener of POSTERN_HOOKS_LISTEN to the pipeline.
type pipelineFeature struct {
	*pipeline.Pipeline
	in     *instance
	listen string
}

func (f pipelineFeature) Run(ctx context.Context) error {
	parts, ctx := errgroup.WithContext(ctx)
	if f.listen != "" && !f.Rehearsal {
		l, err := net.Listen("tcp", f.listen)
		if err != nil {
			return fmt.Errorf("%w; set POSTERN_HOOKS_LISTEN to a free address", err)
		}
		f.Log.Info("taking webhooks", "hooks", l.Addr().String())
		mux := http.NewServeMux()
		mux.Handle(hookRoute, f.Pipeline)
		parts.Go(func() error { return serveHTTP(ctx, l, mux) })
	}
	parts.Go(func() error { return f.Pipeline.Run(ctx) })
	return parts.Wait()
}

func (f pipelineFeature) Warnings() []string {
	warnings := f.Pipeline.Warnings()
	if pipeline.KeyHooksListen.Get(f.in.settings.Load().Settings) != f.listen {
		warnings = append(warnings, "POSTERN_HOOKS_LISTEN has changed; restart Postern to apply it")
	}
	return warnings
}

// TryRun is `postern runs try`. It fills in the trial's settings.
func TryRun(ctx context.Context, o Options, t pipeline.Trial) (_ pipeline.Run, err error) {
	if t.Settings, err = o.load(); err != nil {
		return pipeline.Run{}, err
	}
	return t.Run(ctx)
}
