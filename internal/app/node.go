package app

import (
	"context"
	"errors"

	"postern/internal/node/link"
)

// Node is `postern node`. It returns nil once ctx has ended.
func Node(ctx context.Context, o Options) (err error) {
	cfg := o.nodeConfig()
	if _, err := link.Membership(cfg); err != nil {
		return err
	}
	held, err := lock(ctx, o.Home, runName, lockTimeout)
	if err != nil {
		return err
	}
	defer held.Close()
	o.Log.Info("starting as a node", "version", o.Version, "home", o.Home)
	w, err := assembleWorker(ctx, o)
	if err != nil {
		return err
	}
	defer w.close()
	defer func() {
		if _, refused := errors.AsType[link.RefusedError](err); refused { // Otherwise runs outlive the process, for a lease.
			err = errors.Join(err, w.runs.StopAll(context.WithoutCancel(ctx), err))
		}
	}()
	client, err := link.Dial(ctx, cfg)
	if err != nil && ctx.Err() != nil {
		return nil // It was stopped while it waited for the gateway.
	} else if err != nil {
		return err
	}
	defer client.Close()
	o.Log.Info("the gateway has accepted this node", "node", client.Name)
	return w.serve(ctx, client)
}
