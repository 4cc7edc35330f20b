package main

import (
	"context"

	"postern/internal/app"
)

type worktreesCmd struct{ output }

func (c worktreesCmd) Run(ctx context.Context, o app.Options) error {
	return c.print(app.Worktrees(ctx, o))
}
