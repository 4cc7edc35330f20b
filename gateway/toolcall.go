package gateway

import (
	"context"
	"slices"

	"postern/gateway/internal/loop"
	"postern/internal/chat"
	"postern/internal/record"
)

// BeginCall stores that an actor's running turn is about to act by a tool, so that another attempt at the turn
// can be told. The caller reports the result through end, unless the call is cut short and its result is unknown.
func (g *Gateway) BeginCall(ctx context.Context, a chat.Actor, key, text string) (end func(tookEffect bool), _ error) {
	k, call := g.core, record.ToolCall{Key: key, Text: text}
	_, err := update(ctx, k, func(_ context.Context, c *change) (none struct{}, _ error) {
		c.putCall(a.Turn, call, true)
		return none, nil
	})
	return func(tookEffect bool) {
		done := call
		done.Done = true
		// The call does not wait for this commit. If it is lost, the next attempt is told that the result is unknown.
		_ = k.loop.Submit(ctx, loop.Task{Step: k.step(func(_ context.Context, c *change) error {
			c.putCall(a.Turn, done, tookEffect)
			return nil
		})})
	}, err
}

// putCall adds a call to a running turn or, without keep, takes it out. A call that has taken effect stays as it is.
func (c *change) putCall(turn string, call record.ToolCall, keep bool) {
	o := c.core.queue.open[turn]
	if o == nil || o.State != record.Running || o.Kind() != record.AgentTurn {
		return
	}
	t, same := o.Turn, func(other record.ToolCall) bool { return other.Key == call.Key }
	if i := slices.IndexFunc(t.Calls, same); i >= 0 && t.Calls[i].Done {
		return
	}
	if t.Calls = slices.DeleteFunc(slices.Clone(t.Calls), same); keep {
		t.Calls = append(t.Calls, call)
	}
	t.Calls = t.Calls[max(len(t.Calls)-record.MaxCalls, 0):]
	c.essential = true
	c.putTurn(t, record.Running, t.Detail)
}
