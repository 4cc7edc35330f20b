// Package nodeagent is the gateway's side of the adapter "node": an agent that runs on another machine.
//
// A turn is a remote.Task. All that decides stays here: approvals, limits on spending, the ledger, tools and
// HALT. The node's home has the command, the folder and the keys, and package nodehost runs the agent there.
package nodeagent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"postern/adapters"
	"postern/internal/chat"
	"postern/internal/node/link"
	"postern/internal/node/remote"
	"postern/internal/panics"
	"postern/internal/route/driver"
	"postern/internal/secret"
	"postern/internal/setting"
	"postern/internal/work"
	"postern/profiles"
)

// Adapter is the value of AGENT_ADAPTER.
const Adapter = "node"

var (
	keyNode = setting.Declare(setting.Keys, setting.Kind[string]{Parse: parseName}, setting.Spec{
		Name: "AGENT_NODE", Policy: true, Help: "The node that the node adapter runs the agent on",
	})
	keyWait = setting.Declare(setting.Keys, setting.Duration(), setting.Spec{
		Name: "AGENT_NODE_WAIT", Default: "24h", Help: "How long a turn without a fallback waits for a node that is away",
	})
)

// nodeKeys would do nothing in the gateway's profile.
var nodeKeys = []string{"AGENT_COMMAND", "AGENT_URL", "AGENT_API_KEY", "AGENT_WORKDIR", "AGENT_WORKTREE", "AGENT_CONFINE"}

var errNoNodes = errors.New("its agent is on a node, which only a running gateway with POSTERN_NODES_LISTEN or POSTERN_NATS_URL can reach; the sandbox cannot")

func parseName(text string) (string, error) {
	if link.CheckName(text) != nil {
		return "", errors.New("use a node's name as `postern nodes` lists it")
	}
	return text, nil
}

// A Gateway is what the agents on nodes need of the gateway.
type Gateway struct {
	Hub      *remote.Hub
	Settings func() *profiles.Set
	Ledger   Ledger
	// Identify returns whom an agent key stands for at this moment.
	Identify func(context.Context, secret.Value) (chat.Actor, error)
	// Admit returns why an actor's process may not call a route's model, or nil.
	Admit func(ctx context.Context, a chat.Actor, route string) error
	// Command runs one of Postern's commands as an actor.
	Command func(ctx context.Context, a chat.Actor, method string, request []byte) ([]byte, error)
	Panics  *panics.Reporter
}

// A Ledger keeps what the calls through a node's meter use.
type Ledger interface {
	// Note makes a charge count at once. A Record with its ID must follow.
	Note(c work.Charge)
	Record(ctx context.Context, c work.Charge)
	// Recall must come before a charge that an earlier gateway may have recorded, and reports whether it has.
	Recall(ctx context.Context, id string) (found bool)
}

// config is what an agent reads of its profile.
type config struct {
	profile, node string
	wait          time.Duration
	hasFallback   bool
}

func configOf(p *profiles.Profile) config {
	return config{p.ID, keyNode.Get(p.Settings), keyWait.Get(p.Settings), p.Fallback != ""}
}

// NodeOf returns the node that a profile's agent runs on, or "" for the gateway's machine.
func NodeOf(p *profiles.Profile) string {
	if p.Adapter != Adapter {
		return ""
	}
	return keyNode.Get(p.Settings)
}

// Driver returns the adapter's driver. With a nil g, as where nodes are off, every turn fails and says so.
func Driver(g *Gateway) driver.Driver {
	d := driver.Driver{
		Name: Adapter, Elsewhere: true, Interactive: true, Validate: validate,
		Config: func(p *profiles.Profile) any { return configOf(p) },
		Open:   func(p *profiles.Profile, _ driver.Sessions) adapters.Agent { return newAgent(g, p) },
	}
	if g == nil {
		d.Open = func(*profiles.Profile, driver.Sessions) adapters.Agent { return unreachable{} }
		d.Check = func(_ context.Context, p *profiles.Profile) (string, error) {
			if !link.SettingsOf(p.Settings).On() {
				return "", errNoNodes
			}
			return fmt.Sprintf("it runs on the node %s, where `postern doctor` tries its agent", keyNode.Get(p.Settings)), nil
		}
	}
	return d
}

func validate(s *setting.Scope, _ string) error {
	if keyNode.Get(s) == "" {
		return errors.New("AGENT_NODE is not set; give the node adapter a name that `postern nodes` lists")
	}
	for _, key := range nodeKeys {
		if v := s.Lookup(key); v.Source == setting.FromProfile && v.Text != "" {
			return fmt.Errorf("%s does nothing here, since the agent runs on a node; move the line to the profile of the same id in the node's home", key)
		}
	}
	return nil
}

type unreachable struct{}

func (unreachable) Answer(context.Context, adapters.Turn, adapters.Output) (adapters.Reply, error) {
	return adapters.Reply{}, errNoNodes
}

func (unreachable) Check(context.Context) error { return errNoNodes }
