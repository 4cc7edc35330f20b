package main

import (
	"context"
	"os"

	"postern/internal/app"
)

type mcpCmd struct{}

func (mcpCmd) Run(ctx context.Context, o app.Options) error {
	return app.ServeMCP(ctx, o, os.Stdin, os.Stdout)
}
