package route

import (
	"context"
	"encoding/json"
	"slices"

	"postern/adapters"
	"postern/internal/chat"
	"postern/internal/secret"
)

// A Toolbox gives agents Postern's tools. Each method returns nil for an actor that has none.
type Toolbox interface {
	// ForAttempt is called as each attempt at the actor's turn begins.
	ForAttempt(a chat.Actor) adapters.Tools
	// ForProcess returns tools that act as whom the key stands for at the time of a call.
	ForProcess(a chat.Actor, key secret.Value) adapters.Tools
}

// noTools is for work in which no agent acts, such as a replay.
type noTools struct{}

func (noTools) ForAttempt(chat.Actor) adapters.Tools               { return nil }
func (noTools) ForProcess(chat.Actor, secret.Value) adapters.Tools { return nil }

// watchedTools note that an agent has acted, after which a fallback must not repeat the turn.
type watchedTools struct {
	adapters.Tools
	out *watchedOutput
}

func (w watchedTools) Call(ctx context.Context, name string, arguments json.RawMessage) (string, error) {
	if slices.ContainsFunc(w.List(), func(t adapters.Tool) bool { return t.Name == name && !t.ReadOnly }) {
		w.out.acted.Store(true)
	}
	return w.Tools.Call(ctx, name, arguments)
}
