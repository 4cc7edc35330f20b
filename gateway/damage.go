package gateway

import (
	"context"
	"errors"
	"fmt"

	"postern/internal/record"
	"postern/internal/work"
)

// repair replaces a damaged row, fails the work that depended on it, and tells people.
func (k *core) repair(ctx context.Context, damage *record.DamagedError) error {
	c := &change{Change: damage.Repair, view: k.view(), core: k}
	lost := damage.Repair.Turns
	c.Turns = nil
	for _, t := range lost {
		if o := k.queue.open[t.ID]; o != nil {
			t = o.Turn // The copy in memory is whole.
		} else if t.State != record.Failed {
			c.Turns = append(c.Turns, t) // It had its outcome already.
			continue
		}
		c.fail(t, damage)
	}
	for _, chain := range damage.Repair.Chains {
		inChain := func(t record.Turn) bool { return t.Chain == chain.ID && !t.Detached() }
		if turns := k.queue.where(inChain); len(turns) > 0 {
			c.fail(turns[0], fmt.Errorf("its chain has ended, and a new message starts afresh: %w", damage))
			c.endTurns(inChain, record.Failed, c.cause(damage))
		}
	}
	c.alert(work.StoreDamaged, c.cause(damage))
	c.after(func() { k.log.Error("replaced a damaged record; the work that needed it has failed", "err", damage) })
	return c.commit(ctx)
}

// contain returns the Failed of a task. It ends the task's work by what build adds
// to an essential change, so that the work cannot block the gateway.
func (k *core) contain(build func(c *change, cause error)) func(context.Context, error) error {
	return func(ctx context.Context, cause error) error {
		c := k.newChange()
		c.essential = true
		build(c, cause)
		if errors.Is(cause, record.ErrCorrupt) {
			c.alert(work.StoreDamaged, c.cause(cause))
		}
		return c.commit(ctx)
	}
}

// failTurn returns the Failed of a task that a turn depends on.
func (k *core) failTurn(turn string) func(context.Context, error) error {
	return k.contain(func(c *change, cause error) {
		if o := k.queue.open[turn]; o != nil {
			c.fail(o.Turn, cause)
		}
	})
}

// salvageBatch stores the batch message by message, and drops those that the
// store will never take. One such message would otherwise fail every commit.
func (k *core) salvageBatch(ctx context.Context) error {
	for ; len(k.batch) > 0; k.batch = k.batch[1:] {
		if err := k.save(ctx, record.Change{Received: k.batch[:1]}); record.Permanent(err) {
			k.log.Error("cannot store a message that woke nobody; agents will not see it", "message", k.batch[0].ID, "err", err)
		} else if err != nil {
			return err
		}
	}
	return nil
}
