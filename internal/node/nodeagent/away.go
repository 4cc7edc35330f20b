package nodeagent

import (
	"context"
	"fmt"
	"sync"
	"time"

	"postern/internal/node/remote"
	"postern/internal/route/driver"
	"postern/internal/setting"
	"postern/internal/work"
)

// patience returns how long a turn waits for its node. A turn that a fallback could answer, or that
// others are waiting on as a council is, waits only for least. acted means that no fallback would repeat the turn.
func (a *agent) patience(ref remote.Ref, acted bool, least time.Duration) time.Duration {
	if ref.Owner == "" || a.hasFallback && !acted {
		return least
	}
	return max(a.wait, least)
}

// awaitNode returns nil once the node is in contact. While it waits, a notice says so and the turn's clocks stand still.
func (a *agent) awaitNode(ctx context.Context, patience time.Duration) error {
	var expired <-chan time.Time
	for {
		if err := a.Hub.Refusal(a.node); err != nil {
			return err
		}
		ok, changed := a.Hub.InContact(ctx, a.node)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case ok:
			return nil
		case patience == 0:
			return fmt.Errorf("its node %s is away; wake that machine, or start `postern node` there", a.node)
		case expired == nil:
			expired = time.After(patience)
			defer work.PauseTimeouts(ctx)()
			defer driver.AttemptOf(ctx).Pause()()
			defer work.ReportStall(ctx, work.Stall{Away: a.node})()
		}
		select {
		case <-changed:
		case <-ctx.Done():
		case <-expired:
			return fmt.Errorf("its node %s has been away for %s; wake that machine, or start `postern node` there", a.node, setting.Duration().Format(patience))
		}
	}
}

// watchNode returns a context that ends once the node has been away for longer than patience allows.
func (a *agent) watchNode(ctx context.Context, patience func() time.Duration) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		for ctx.Err() == nil {
			if ok, changed := a.Hub.InContact(ctx, a.node); ok {
				select {
				case <-changed:
				case <-ctx.Done():
				}
			} else if err := a.awaitNode(ctx, patience()); err != nil {
				cancel(awayError{err})
			}
		}
	})
	return ctx, func() { cancel(nil); watching.Wait() }
}

// An awayError ends a turn whose node is out of reach, and so cannot confirm the stop.
type awayError struct{ error }
