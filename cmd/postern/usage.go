package main

import (
	"context"

	"postern/internal/app"
	"postern/internal/feature/usage"
	"postern/internal/rpc"
)

type usageCmd struct {
	output
	Since string `help:"Such as 24h, 7d, yesterday, all, 2030-12-31 or '2030-12-31 09:00', in UTC. By default today." placeholder:"WHEN"`
	By    string `help:"Group by profile, model, chain, day, route or kind. By default profile." placeholder:"WHAT"`
}

func (c usageCmd) Run(ctx context.Context, o app.Options) error {
	return app.Query(ctx, o, func(to rpc.Caller) error {
		return c.print(usage.Ask.Call(ctx, to, usage.Request{Since: c.Since, By: c.By}))
	})
}
