package main

import (
	"context"

	"postern/internal/app"
	"postern/internal/feature/digest"
	"postern/internal/rpc"
)

type digestCmd struct {
	output
	Since string `help:"Such as 12h, 7d, yesterday or 2030-12-31. With it, this digest does not count as the last one." placeholder:"WHEN"`
}

func (c digestCmd) Run(ctx context.Context, o app.Options) error {
	return app.Query(ctx, o, func(to rpc.Caller) error { return c.print(digest.Ask.Call(ctx, to, digest.Request{Since: c.Since})) })
}
