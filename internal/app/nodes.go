package app

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"postern/internal/node/link"
	"postern/internal/node/remote"
	"postern/internal/rpc"
	"postern/internal/supervisor"
	"postern/profiles"
)

const (
	hubDir  = "nodes" // A gateway's folder for its nodes.
	nodeDir = "node"  // A node's folder for its own key.
)

// startNodes sets in.nodes. Only `postern run` starts the hub: elsewhere its Conn is nil.
func (in *instance) startNodes(set *profiles.Set) error {
	in.nodes = link.NewHub(link.Config{
		Settings: link.SettingsOf(set.Settings), Dir: filepath.Join(in.stateDir, hubDir), Version: in.Version, Rights: remote.Rights, Log: in.Log,
	})
	if !in.running() || in.sandbox {
		return nil
	}
	return in.nodes.Start()
}

func (in *instance) addNodes() {
	in.nodes.Serve(in.commands)
	in.parts.Add(supervisor.Part{Name: "nodes", Warnings: func() []string {
		warnings := in.nodes.Warnings()
		now := in.settings.Load().Settings
		if link.SettingsOf(now) != in.nodes.Settings() || in.remote != nil && remote.KeyLease.Get(now) != in.remote.Lease() {
			warnings = append(warnings, "POSTERN_NATS_URL or a POSTERN_NODES_ key has changed; restart Postern to apply it")
		}
		return warnings
	}})
}

// HubCommand is like Command for a command about nodes, which no sandbox may answer.
func HubCommand(ctx context.Context, o Options, readOnly bool, fn func(rpc.Caller) error) error {
	return command(ctx, o, access{names: []string{runName}, readOnly: readOnly}, fn)
}

func (o Options) nodeConfig() link.NodeConfig {
	return link.NodeConfig{Dir: filepath.Join(o.Home, nodeDir), Version: o.Version, Rights: remote.Rights, Log: o.Log}
}

// describeNode says whose node a home is. It returns "" for a gateway's home, which has a token or has not joined.
func (o Options) describeNode(set *profiles.Set) string {
	joined, err := link.Membership(o.nodeConfig())
	if err != nil || set.Gateway.Token != "" {
		return ""
	}
	return fmt.Sprintf("this home is the node %s of %s", joined.Name, joined.URL)
}

// Join is `postern join`. It makes the home if there is none.
func Join(ctx context.Context, o Options, invitation string) (link.Joined, error) {
	if err := os.MkdirAll(o.Home, 0o700); err != nil {
		return link.Joined{}, fmt.Errorf("make the home: %w", err)
	}
	held, err := lock(ctx, o.Home, runName, lockTimeout)
	if err != nil {
		return link.Joined{}, err
	}
	defer held.Close()
	return link.Join(ctx, o.nodeConfig(), invitation)
}
