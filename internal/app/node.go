package app

import (
	"context"
	"crypto/rand"
	"errors"
	"os"

	"postern/internal/node/link"
	"postern/internal/proc"
)

// killSubcommand is the argument with which the binary must call proc.KillMarked on the next one.
const killSubcommand = "kill-marked"

// WatchedNode is `postern node`: a Node whose agents end at once if its process is killed, since no HALT could
// reach them. Runs are spared: their supervisors end them unless the node is back within the lease.
func WatchedNode(ctx context.Context, o Options) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	mark := "POSTERN_NODE_INSTANCE=" + rand.Text()
	watchdog, err := proc.StartWatchdog([]string{self, killSubcommand, mark}, func(err error) {
		o.Log.Error("the watchdog has ended, so agents would outlive a kill of this process; restart `postern node`", "err", err)
	})
	if err != nil {
		return err
	}
	err = runNode(ctx, o, []string{mark})
	watchdog.Dismiss()
	return err
}

// Node works for the gateway that the home has joined. It returns nil once ctx has ended.
func Node(ctx context.Context, o Options) error { return runNode(ctx, o, nil) }

// runNode adds agentEnviron to the environment of the agents' processes.
func runNode(ctx context.Context, o Options, agentEnviron []string) (err error) {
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
	w.host.Environ = agentEnviron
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
