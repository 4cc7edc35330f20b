package app

import (
	"context"
	"slices"

	"postern/internal/control"
	"postern/internal/feature/delivery"
	"postern/internal/feature/doctor"
	"postern/internal/feature/jobs"
	"postern/internal/route"
	"postern/internal/rpc"
	"postern/internal/work"
	"postern/profiles"
)

// binary is looked at before anything can replace it.
var binary = doctor.ThisBinary()

// Doctor is `postern doctor`. With prompts, each agent is sent one, which may cost tokens.
func Doctor(ctx context.Context, o Options, prompts bool) doctor.Report {
	set, err := o.load()
	if err != nil {
		return doctor.Unreadable(err)
	}
	patient := doctor.Patient{Home: o.Home, Version: o.Version, Settings: set}
	var (
		status control.Status
		list   jobs.List
	)
	err = Query(ctx, o, func(to rpc.Caller) (err error) {
		if status, err = control.AskStatus.Call(ctx, to, struct{}{}); err != nil {
			return err
		}
		if status.Sandbox { // It reads the same jobs, but says nothing of the real gateway.
			status = control.Status{}
		} else if patient.Gateway, err = doctor.AskGateway.Call(ctx, to, struct{}{}); err != nil {
			return err
		}
		list, err = jobs.AskList.Call(ctx, to, struct{}{})
		return err
	})
	if err != nil {
		patient.Gateway = doctor.Gateway{Unknown: err.Error()}
	}

	routes := route.New(route.Config{Settings: func() *profiles.Set { return set }})
	defer routes.Close()
	patient.Trials = slices.Concat(agentTrials(set, routes, status, prompts), jobTrials(list), mailTrials(set), githubTrials(o.Home, set))
	patient.Destinations = destinations(set, list)
	return doctor.Examine(ctx, patient)
}

// destinations returns the channels that alerts and scheduled jobs name.
func destinations(set *profiles.Set, list jobs.List) (all []doctor.Destination) {
	add := func(of string, targets []work.Target) {
		for _, to := range targets {
			if !to.IsMail() && to.Place() != "" {
				all = append(all, doctor.Destination{Of: of, Channel: to.Place()})
			}
		}
	}
	add("POSTERN_ALERTS", delivery.AlertTargets(set.Settings))
	for _, job := range list.Jobs {
		if !job.Next.IsZero() {
			add("the job "+job.Name, job.Deliver)
		}
	}
	return all
}

// examined answers the doctor.
func (in *instance) examined(ctx context.Context, _ struct{}) (doctor.Gateway, error) {
	s := in.control.Status(ctx)
	var err error
	g := doctor.Gateway{Running: s.Running, Version: s.Version, Replaced: binary.Replaced(), NotReady: s.NotReady, Problems: s.Problems, Warnings: s.Warnings}
	for _, h := range s.Halts {
		g.Halts = append(g.Halts, h.Label)
	}
	g.Servers, err = in.store.Guilds(ctx, nil)
	return g, err
}
