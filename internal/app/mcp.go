package app

import (
	"context"
	"errors"
	"io"

	"postern/internal/mcpserver"
	"postern/internal/rpc"
	"postern/internal/toolbox"
)

// ServeMCP is `postern mcp`. It reaches the gateway afresh for each call, so a run keeps its tools across a restart.
func ServeMCP(ctx context.Context, o Options, in io.ReadCloser, out io.WriteCloser) error {
	if o.AgentKey == "" {
		return toolbox.ErrNoAgent
	}
	tools, err := toolbox.Remote(ctx, func(ctx context.Context) (rpc.Caller, error) {
		running, err := o.dial(ctx, runName, sandboxName)
		if errors.Is(err, errNotRunning) {
			err = errAgentOffline
		}
		return running, err
	})
	if err != nil {
		return err
	}
	if err := mcpserver.Serve(ctx, tools, in, out); ctx.Err() == nil {
		return err
	}
	return nil
}
