package gateway

import (
	"context"
	"errors"

	"postern/gateway/internal/admit"
	"postern/gateway/internal/loop"
	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/work"
)

// Ready returns nil if the gateway is routing, and otherwise why not.
func (g *Gateway) Ready() error {
	switch fault := g.core.loop.Fault(); {
	case fault != nil:
		return fault
	case g.core.draining.Load():
		return work.ErrShutdown
	case !g.core.live():
		return errors.New("connecting to Discord, or reading what was missed")
	}
	return nil
}

// Halts returns the halts in force, stored or not.
func (g *Gateway) Halts() []record.Halt { return g.core.gate.inForce() }

// Consulted counts, by profile, the answers that workers such as a council are waiting for. Those are no turns.
func (g *Gateway) Consulted() map[string]int {
	counts := make(map[string]int)
	for _, profile := range g.core.consulted.Range {
		counts[profile.(string)]++
	}
	return counts
}

// Turns counts the open turns of each profile by state. One that waits for room
// under POSTERN_MAX_RUNNING counts as waiting.
func (g *Gateway) Turns(ctx context.Context) (map[string]map[record.TurnState]int, error) {
	return loop.Ask(ctx, g.core.loop, func(context.Context) (map[string]map[record.TurnState]int, error) {
		counts := make(map[string]map[record.TurnState]int)
		for key, n := range g.core.queue.counts {
			if counts[key.profile] == nil {
				counts[key.profile] = make(map[record.TurnState]int)
			}
			counts[key.profile][key.state] += n
		}
		for key, n := range g.core.queue.permitWaits {
			add(counts[key.profile], record.Running, -n)
			add(counts[key.profile], record.Waiting, n)
		}
		return counts, nil
	})
}

// Try returns what would be decided about a message now, and does nothing. A
// person without an ID stands for an operator, who also started the chain if
// a profile is the author.
func (g *Gateway) Try(ctx context.Context, m chat.Message) ([]chat.Decision, error) {
	v := g.core.view()
	if len(v.operators()) == 0 { // Discord has not said who owns the application.
		v.dir = &chat.Directory{Owners: []chat.ID{1}}
	}
	operator := chat.Author{Kind: chat.Person, ID: v.operators()[0]}
	if m.Author.Kind == chat.Person && m.Author.ID == 0 {
		m.Author = operator
	}
	m.ID = admit.Now
	r := newRouting(v, m)
	if r.reading, r.synthetic = v.Read(m, "", v.dir), true; m.Author.Kind == chat.Profile {
		r.chain.Starter = operator
	}
	return loop.Ask(ctx, g.core.loop, func(ctx context.Context) ([]chat.Decision, error) {
		g.router.decide(r)
		_, err := g.controls.obey(ctx, &change{view: v, core: g.core}, r) // The change is never committed.
		return r.message.Decisions, err
	})
}
