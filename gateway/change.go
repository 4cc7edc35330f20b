package gateway

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"postern/internal/record"
)

// A change is what a step wants stored, and what is to follow once it is.
type change struct {
	record.Change
	then []func()
}

// after runs fn once the change has been stored and applied.
func (c *change) after(fn func()) { c.then = append(c.then, fn) }

func (c *change) putChain(chain record.Chain) {
	chain.Updated = time.Now()
	c.Chains = append(c.Chains, chain)
}

func (c *change) putTurn(t record.Turn, state record.TurnState, detail string) {
	t.State, t.Detail, t.Updated = state, detail, time.Now()
	c.Turns = append(c.Turns, t)
}

func (c *change) putPost(p record.Post, state record.PostState) {
	p.State = state
	c.Posts = append(c.Posts, p)
}

// commit stores a change, with the messages that were waiting for a batch,
// and then acts on it.
func (g *Gateway) commit(ctx context.Context, c *change) error {
	c.withdrawDrafts()
	c.Received = append(g.unsaved, c.Received...) // The batch goes first, and is emptied only on success.
	if err := g.store.Commit(ctx, c.Change); err != nil {
		return err
	}
	g.metrics.count(c.Change)
	clear(g.unsaved)
	g.unsaved = g.unsaved[:0]
	g.apply(c.Change)
	for _, fn := range c.then {
		fn()
	}
	return nil
}

// flush stores the messages that were waiting for a batch.
func (g *Gateway) flush(ctx context.Context) error {
	if len(g.unsaved) == 0 {
		return nil
	}
	return g.commit(ctx, &change{})
}

// apply makes the live state agree with what has been stored.
func (g *Gateway) apply(c record.Change) {
	g.gate.apply(c.Resumed, c.Halts)
	g.queue.apply(c.Turns, g.arrived)
	g.outbox.apply(c.Posts)
	if len(c.Turns)+len(c.Posts) == 0 {
		return
	}
	g.stirred = true
	g.tellWorkers(c.Turns)
	g.changed.Notify()
}

// newID returns an id for a turn or a post: unguessable, short enough for a
// Discord nonce, and rising with time so that indexes grow at their end.
func newID() string {
	return fmt.Sprintf("%011x%s", time.Now().UnixMilli(), strings.ToLower(rand.Text()[:13]))
}
