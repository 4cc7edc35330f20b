package app

import (
	"slices"
	"strings"

	"postern/internal/feature/council"
	"postern/internal/feature/pipeline"
	"postern/internal/supervisor"
	"postern/profiles"
)

func (in *instance) addCouncil() {
	s := &council.Service{Settings: in.settings.Load, Store: in.store, Core: in.gateway, Targets: buildTargets, Log: in.Log, Tasks: in.newTasks("council")}
	if in.sandbox {
		s.SandboxDir = in.stateDir
	}
	in.gateway.RegisterWorker(council.Adapter, s)
	in.gateway.RegisterActions(s.Actions()...)
	s.Serve(in.commands, in.running())
	in.council = s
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
