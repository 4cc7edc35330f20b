package toolbox

import (
	"context"
	"encoding/json"
	"errors"

	"postern/adapters"
	"postern/internal/chat"
	"postern/internal/rpc"
	"postern/internal/secret"
)

// ForAttempt returns the tools for a new attempt at an actor's turn, or nil if the actor has none.
func (b *Box) ForAttempt(a chat.Actor) adapters.Tools {
	tools := b.offer(a, func(context.Context) (chat.Actor, error) { return a, nil })
	if tools != nil {
		b.keys.newAttempt(a)
	}
	return tools
}

// ForProcess returns the tools for a process of an actor, or nil if the actor has none.
// The process may outlive its turn, so each call looks up the actor afresh by the key.
func (b *Box) ForProcess(a chat.Actor, key secret.Value) adapters.Tools {
	return b.offer(a, func(ctx context.Context) (chat.Actor, error) { return b.config.Identify(ctx, key) })
}

func (b *Box) offer(a chat.Actor, identify func(context.Context) (chat.Actor, error)) adapters.Tools {
	list := b.List(a)
	if len(list) == 0 {
		return nil
	}
	return offered{list, func(ctx context.Context, c Request) (string, error) {
		a, err := identify(ctx)
		if err != nil {
			return "", err
		}
		return b.Call(ctx, a, c.Name, c.Arguments)
	}}
}

// offered implements adapters.Tools.
type offered struct {
	list []adapters.Tool
	call func(context.Context, Request) (string, error)
}

func (o offered) List() []adapters.Tool { return o.list }

func (o offered) Call(ctx context.Context, name string, arguments json.RawMessage) (string, error) {
	return o.call(ctx, Request{name, arguments})
}

// A Request is one call of a tool.
type Request struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
}

// The methods by which another process uses an agent's tools.
const (
	listMethod rpc.Method[struct{}, []adapters.Tool] = "tools.list"
	CallMethod rpc.Method[Request, string]           = "tools.call"
)

// ErrNoAgent is the refusal of the tools to a caller that is no agent.
var ErrNoAgent = errors.New("the tools act as an agent, and there is no " + secret.AgentKeyVariable +
	"; have this started by a profile's agent, a job's script or a run, which Postern gives a key")

// Serve answers listMethod and CallMethod.
func (b *Box) Serve(s rpc.Server) {
	listMethod.ServeActors(s, func(_ context.Context, by chat.Actor, _ struct{}) ([]adapters.Tool, error) {
		if !by.IsAgent() {
			return nil, ErrNoAgent
		}
		return b.List(by), nil
	})
	CallMethod.ServeActors(s, func(ctx context.Context, by chat.Actor, r Request) (string, error) {
		return b.Call(ctx, by, r.Name, r.Arguments)
	})
}

// Remote returns the tools of the agent that this process works for. dial reaches its gateway.
func Remote(ctx context.Context, dial func(context.Context) (rpc.Caller, error)) (adapters.Tools, error) {
	gateway, err := dial(ctx)
	if err != nil {
		return nil, err
	}
	list, err := listMethod.Call(ctx, gateway, struct{}{})
	if err != nil {
		return nil, err
	} else if len(list) == 0 {
		return nil, errors.New("this agent has no tools here; set AGENT_TOOLS=all in its profile, though a referee and a council's member never have any")
	}
	return offered{list, func(ctx context.Context, r Request) (string, error) {
		gateway, err := dial(ctx)
		if err != nil {
			return "", err
		}
		return CallMethod.Call(ctx, gateway, r)
	}}, nil
}
