package app

import (
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"postern/internal/feature/council"
	"postern/internal/feature/pipeline"
	"postern/internal/route"
	"postern/internal/rpc"
	"postern/internal/store"
	"postern/internal/supervisor"
	"postern/profiles"
)

func (in *instance) addCouncil() {
	s := &council.Service{Settings: in.settings.Load, Store: in.store, Core: in.gateway, Targets: buildTargets, Log: in.Log, Panics: in.panics}
	if in.sandbox {
		s.SandboxDir = in.stateDir
	}
	in.gateway.RegisterWorker(council.Adapter, s)
	in.gateway.RegisterActions(s.Actions()...)
	council.OrderBuild.Serve(in.commands, func(ctx context.Context, order council.BuildOrder) (string, error) {
		summary, err := s.Build(ctx, order)
		if in.started.IsZero() {
			summary += " Postern is not running; the run starts when it does."
		}
		return summary, err
	})
	in.parts.Add(supervisor.Part{Name: "council", Run: s.Run, Prune: s.Prune, Warnings: s.Warnings})
}

// buildTargets returns the repositories of every pipeline, each with the first that lists it.
func buildTargets(set *profiles.Set) (targets []council.Target) {
	for _, p := range set.Profiles {
		for _, repo := range pipeline.Repos(p) {
			if !slices.ContainsFunc(targets, func(t council.Target) bool { return strings.EqualFold(t.Repo, string(repo)) }) {
				targets = append(targets, council.Target{Profile: p.ID, Repo: string(repo)})
			}
		}
	}
	return targets
}

// Deliberate lets fn hold deliberations in this process, on the home's database,
// whether or not a gateway is running.
func Deliberate(ctx context.Context, o Options, progress io.Writer, fn func(*council.Terminal) error) error {
	set, err := o.load()
	if err != nil {
		return err
	}
	// Two commands must not both make the schema of a new home.
	held, err := lock(ctx, o.Home, "deliberate", 10*time.Second)
	if err != nil {
		return err
	}
	st, err := store.Open(ctx, filepath.Join(o.Home, databaseFile))
	_ = held.Close() // The lock ends with the process at the latest.
	if err != nil {
		return err
	}
	defer st.Close()
	settings := func() *profiles.Set { return set }
	routes := route.New(route.Config{Settings: settings, Store: st})
	defer routes.Close()
	s := &council.Service{Settings: settings, Store: st, Targets: buildTargets, Log: o.Log}
	return fn(&council.Terminal{Service: s, Home: o.Home, Routes: routes, Progress: progress})
}

// Build hands a synthesis to the home's own gateway, running or not, and never to a sandbox.
func Build(ctx context.Context, o Options, order council.BuildOrder) (summary string, err error) {
	call := func(to rpc.Caller) (err error) {
		summary, err = council.OrderBuild.Call(ctx, to, order)
		return err
	}
	if running, dialErr := rpc.Dial(ctx, socketPath(o.Home, runName)); dialErr == nil {
		err = call(running)
	} else {
		err = offline(ctx, o, false, call)
	}
	return summary, err
}
