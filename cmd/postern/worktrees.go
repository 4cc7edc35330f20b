package main

import (
	"context"

	"postern/internal/app"
	"postern/internal/feature/worktrees"
	"postern/internal/rpc"
)

type worktreesCmd struct{ output }

func (c worktreesCmd) Run(ctx context.Context, o app.Options) error {
	return app.Query(ctx, o, func(to rpc.Caller) error { return c.print(worktrees.List.Call(ctx, to, struct{}{})) })
}
