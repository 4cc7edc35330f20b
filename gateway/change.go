package gateway

import (
	"context"
	"slices"
	"time"

	"postern/gateway/internal/loop"
	"postern/internal/chat"
	"postern/internal/record"
)

// A change is what a step wants stored, and what is to follow once it is.
type change struct {
	record.Change
	view
	core    *core
	effects []func()
	arrived time.Time    // When the message that causes it reached Receive, for the dispatch metric.
	alive   []chat.Actor // For a halt: the agents that had a process when it was given.
	// essential marks a change that ends work or tells of a failure. It is acted
	// on even if the store will never take it, and then holds until a restart.
	essential bool

	masked []string // The names of masked secrets that are not yet in leaks.
	leaks  []leak

	requestAt map[requestKey]int // The place of each request in Requests.
}

func (k *core) newChange() *change { return &change{view: k.view(), core: k} }

// step returns a step that commits what build adds to a new change.
func (k *core) step(build func(ctx context.Context, c *change) error) func(context.Context) error {
	return func(ctx context.Context) error {
		c := k.newChange()
		if err := build(ctx, c); err != nil {
			return err
		}
		return c.commit(ctx)
	}
}

// update has the loop commit what build adds to a new change, and returns
// build's result. It fails at once if the store is failing.
func update[T any](ctx context.Context, k *core, build func(ctx context.Context, c *change) (T, error)) (T, error) {
	return loop.Ask(ctx, k.loop, committing(k, build))
}

// updateRetrying is like update, but waits for a store that is failing.
func updateRetrying[T any](ctx context.Context, k *core, build func(ctx context.Context, c *change) (T, error)) (T, error) {
	return loop.Call(ctx, k.loop, committing(k, build))
}

// committing is like core.step, for a build that has a result.
func committing[T any](k *core, build func(ctx context.Context, c *change) (T, error)) func(context.Context) (T, error) {
	return func(ctx context.Context) (T, error) {
		c := k.newChange()
		result, err := build(ctx, c)
		if err != nil {
			return result, err
		}
		return result, c.commit(ctx)
	}
}

// after runs fn once the change has been stored and applied.
func (c *change) after(fn func()) { c.effects = append(c.effects, fn) }

func (c *change) putChain(chain record.Chain) {
	chain.Updated = time.Now()
	c.Chains = append(c.Chains, chain)
}

func (c *change) putTurn(t record.Turn, state record.TurnState, detail string) {
	t.State, t.Updated = state, time.Now()
	t.Reply, t.Detail = c.redactor().Redact(t.Reply), c.redactor().Redact(detail)
	if o := c.core.queue.open[t.ID]; o != nil && o.tools != nil {
		t.Tools = o.tools.String()
	}
	if !state.Open() && !state.Failure() {
		t.Calls = nil
	}
	c.attributeLeaks(t.ID, t.Profile, t.Channel)
	if t.Drafted && !state.Open() { // No reply has taken the draft's place.
		c.withdrawDraft(&t)
	}
	c.Turns = append(c.Turns, t)
}

// putPost is the only way into the outbox, and so masks every post.
func (c *change) putPost(p record.Post, state record.PostState) {
	if state == record.Queued && !p.Remove {
		p.Post = redactPost(c.redactor(), p.Post)
		c.attributeLeaks(p.Turn, p.As.Profile, p.Channel)
	}
	p.State = state
	c.Posts = append(c.Posts, p)
}

// commit stores the change, after the batch, and then acts on it.
func (c *change) commit(ctx context.Context) error {
	c.reportLeaks()
	c.noteOutcomes()
	c.withdrawQueuedNotices()
	k, stored := c.core, c.Change
	stored.Received = k.batch
	stored.Received = append(stored.Received, c.Received...)
	switch err := k.save(ctx, stored); {
	case record.Permanent(err) && len(k.batch) > 0:
		if err := k.salvageBatch(ctx); err != nil {
			return err
		}
		return c.commit(ctx)
	case record.Permanent(err) && c.essential:
		k.log.Error("cannot store a change; it holds until Postern restarts", "err", err)
	case err != nil:
		return err
	}
	k.batch = slices.Delete(k.batch, 0, len(k.batch))
	k.apply(c.Change, c.arrived)
	k.endProcesses(c.Change)
	for _, fn := range c.effects {
		fn()
	}
	return nil
}

// save stores and counts a change. A panic in the store is a permanent error.
func (k *core) save(ctx context.Context, c record.Change) error {
	if c.Empty() {
		return nil
	}
	err := k.panics.Catch("core", func() error { return k.store.Commit(ctx, c) })
	if err == nil {
		k.metrics.count(c)
	}
	return err
}
