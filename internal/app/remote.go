package app

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"postern/gateway"
	"postern/internal/agentkey"
	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/node/nodeagent"
	"postern/internal/node/remote"
	"postern/internal/record"
	"postern/internal/route/driver"
	"postern/internal/setting"
	"postern/internal/supervisor"
	"postern/internal/work"
)

// strayTimeout bounds the search for what stopped agents have left running on a node.
const strayTimeout = 5 * time.Second

// addRemote sets in.remote if nodes can connect, and returns the driver that then reaches them.
// It comes before the routes and the core.
func (in *instance) addRemote() []driver.Driver {
	if in.nodes.Conn() == nil {
		return nil
	}
	in.remote = remote.NewHub(remote.HubConfig{
		Lease: remote.KeyLease.Get(in.settings.Load().Settings), Log: in.Log,
		Refusal: in.refusalOfNode, Wanted: in.isRunning, Unconfirmed: in.reportUnconfirmed,
		Arrived: func(string) { in.routes.RecheckElsewhere() },
	})
	in.parts.Add(supervisor.Part{Name: "remote", NoRestart: true, Run: func(ctx context.Context) error { return in.remote.Run(ctx, in.nodes.Conn()) }})
	in.onNodes = &nodeagent.Gateway{
		Hub: in.remote, Settings: in.settings.Load, Ledger: in.ledger, Identify: in.keys.Actor, Command: in.commands.Do, Panics: in.panics,
		Admit: func(ctx context.Context, a chat.Actor, route string) error {
			ctx, leave := in.gateway.GuardCall(ctx, a, route)
			defer leave(nil)
			return context.Cause(ctx)
		},
	}
	return []driver.Driver{nodeagent.Driver(in.onNodes)}
}

func (in *instance) refusalOfNode(name string) error {
	switch node, joined := in.nodes.Node(name); {
	case !joined:
		return fmt.Errorf("the node %s has not joined, or has been revoked; run `postern nodes invite %[1]s`", name)
	case node.Refusal != "":
		return errors.New(node.Refusal)
	}
	return nil
}

func (in *instance) isRunning(ctx context.Context, turn string) bool {
	t, err := record.OrZero(in.store.Turn(ctx, turn))
	return err != nil || t.State == record.Running
}

// reportUnconfirmed tells each channel whose work a node has not confirmed to be stopped, or else the operators.
func (in *instance) reportUnconfirmed(ctx context.Context, node string, refs []remote.Ref) {
	text := func(name string) string {
		return fmt.Sprintf("The node %s has not confirmed the stop. If it is awake and cut off, it stops its work by itself within %s.",
			name, setting.Duration().Format(in.remote.Lease()))
	}
	in.Log.Warn("a node has not confirmed a stop", "node", node)
	told := map[chat.ID]bool{}
	for _, ref := range refs {
		t, _ := in.store.Turn(ctx, ref.Owner) // Without a turn there is no channel.
		if told[t.Channel.ID] {
			continue
		}
		told[t.Channel.ID] = true
		if t.Channel.ID == 0 || in.gateway.Notify(ctx, chat.Post{Channel: t.Channel, Text: "⚠️ " + text(markdown.Escape(node))}, "") != nil {
			in.alert(work.Alert{Kind: work.Stalled, Text: text(node)})
		}
	}
}

// gatewayKeys returns the keys for the core, whose search for strays reaches the nodes too.
func (in *instance) gatewayKeys() gateway.Keys {
	if in.remote == nil {
		return in.keys
	}
	return keysWithNodes{in.keys, in}
}

type keysWithNodes struct {
	*agentkey.Keys
	in *instance
}

func (k keysWithNodes) KillStrays(ctx context.Context, covered func(chat.Actor) bool) error {
	limited, cancel := context.WithTimeout(ctx, strayTimeout)
	defer cancel()
	var asking sync.WaitGroup
	defer asking.Wait()
	for _, node := range k.in.nodes.Nodes() {
		if !node.Online {
			continue
		}
		asking.Go(func() {
			if err := nodeagent.KillStrays(limited, k.in.remote, node.Name, covered); err != nil {
				k.in.Log.Warn("cannot end all that the stopped agents left running on a node", "node", node.Name, "err", err)
			}
		})
	}
	return k.Keys.KillStrays(ctx, covered)
}
