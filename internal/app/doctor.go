package app

import (
	"context"
	"path/filepath"

	"postern/internal/feature/doctor"
	"postern/internal/feature/setup"
	"postern/internal/route"
	"postern/internal/rpc"
	"postern/internal/supervisor"
	"postern/profiles"
)

func (in *instance) addDoctor() {
	doctor.Serve(in.commands, in.control)
	doctor.ServeCharges(in.commands, in.settings.Load, in.ledger)
	in.parts.Add(supervisor.Part{Name: "doctor", Run: func(ctx context.Context) error { return doctor.WatchDatabase(ctx, in.store, in.Log) }})
}

// Doctor is `postern doctor`. With prompts, each agent is sent one, which may cost tokens.
func Doctor(ctx context.Context, o Options, prompts bool) doctor.Report {
	set, err := o.load()
	if err != nil {
		return doctor.Unreadable(err)
	}
	charges := new(doctor.Charges)
	routes := route.New(route.Config{Settings: func() *profiles.Set { return set }, Ledger: charges})
	defer routes.Close()
	input := doctor.Input{Home: o.Home, Database: filepath.Join(o.Home, databaseFile), Version: o.Version, Routes: routes, Charges: charges, Prompts: prompts}
	input.Settings, input.Node = set, o.describeNode(set)
	input.Query = func(ctx context.Context, fn func(rpc.Caller) error) error { return Query(ctx, o, fn) }
	input.IsExample = func(profile string) bool { return setup.IsExample(o.Home, profile) }
	for _, f := range features {
		if f.checks != nil {
			input.Features = append(input.Features, f.checks)
		}
	}
	return doctor.Examine(ctx, input)
}
