package gateway

import (
	"context"
	"errors"
	"slices"
	"time"

	"postern/internal/markdown"
	"postern/internal/record"
	"postern/internal/secret"
)

// maxMerged bounds the messages of one turn. More make another turn.
const maxMerged = 50

var errRemoved = errors.New("its profile has been removed")

// startTurns starts the next turn of every lane that is free.
func (g *Gateway) startTurns(ctx context.Context) error {
	for _, l := range g.queue.freeLanes() {
		if !g.live.Load() || g.draining.Load() || g.gate.braking() {
			break
		}
		// Each start may take the last place of a profile, or hold a chain.
		if waiting := g.queue.waiting[l]; len(waiting) > 0 && g.queue.free(l) {
			if err := g.startTurn(ctx, waiting); err != nil {
				return err
			}
		}
	}
	return nil
}

// startTurn starts the first of a lane's waiting turns, unless the breaker holds it.
func (g *Gateway) startTurn(ctx context.Context, waiting []*openTurn) error {
	v, c, t, arrived := g.view(), &change{}, waiting[0].Turn, waiting[0].arrived
	p := v.Get(t.Profile)
	if p == nil && t.Activity != nil && t.Attempts > 0 && slices.Contains(v.Off(), t.Profile) {
		return nil // It may be hours into its work, so it waits for the reload that mends its profile.
	}
	if p == nil {
		t = absorb(c, t, waiting[1:])
		g.fail(c, v, t, errRemoved)
		return g.commit(ctx, c)
	}
	chain, err := record.OrZero(g.store.Chain(ctx, t.Chain))
	if err != nil {
		return err
	}
	if t.Attempts == 0 {
		admitted, err := g.admit(ctx, c, v, &chain, t)
		if err != nil {
			return err
		}
		if !admitted {
			return g.commit(ctx, c)
		}
		t = absorb(c, t, waiting[1:])
		t.Started = time.Now()
	}
	switch {
	case t.Activity != nil:
		err = g.startActivity(ctx, c, v, t, chain)
	case g.relays[p.Adapter] != nil:
		err = g.startRelay(ctx, c, p, t, arrived)
	default:
		var b briefing
		b, err = g.brief(ctx, v, t, chain, waiting)
		g.launch(ctx, c, t, func(ctx context.Context) conclusion { return g.answer(ctx, b, arrived) })
	}
	if err != nil {
		return err
	}
	return g.commit(ctx, c)
}

// A conclusion adds to c the end of a turn that is still open. A nil one
// leaves the turn for the next process.
type conclusion func(c *change, t record.Turn)

// launch runs a turn off the loop and inside the gate, once c is stored.
func (g *Gateway) launch(ctx context.Context, c *change, t record.Turn, run func(context.Context) conclusion) {
	t.Attempts++
	c.putTurn(t, record.Running, "")
	c.after(func() {
		ctx, cancel := g.gate.enter(ctx, t.Profile, t.HaltScope())
		g.queue.begin(t, cancel)
		g.workers.Go(func() {
			conclude := run(ctx)
			cancel(nil)
			g.report(func(ctx context.Context) error { return g.finish(ctx, t.ID, conclude) })
		})
	})
}

// finish stores how a turn's agent or worker returned.
func (g *Gateway) finish(ctx context.Context, turn string, conclude conclusion) error {
	c := &change{}
	c.after(func() {
		g.queue.end(turn)
		g.stirred = true
	})
	if o := g.queue.open[turn]; o != nil && conclude != nil {
		conclude(c, o.Turn)
	}
	return g.commit(ctx, c)
}

// absorb merges into t the waiting turns that share its chain or its person.
func absorb(c *change, t record.Turn, waiting []*openTurn) record.Turn {
	for _, o := range waiting {
		if len(t.Merged) == maxMerged-1 {
			break
		}
		if o.Attempts == 0 && (o.Chain == t.Chain || o.Direct() && t.Direct() && o.By.ID == t.By.ID) {
			t.Merged, t.Askers = append(t.Merged, o.Message), union(t.Askers, o.Askers)
			merged := o.Turn
			merged.MergedInto = t.ID
			c.putTurn(merged, record.Merged, "")
		}
	}
	return t
}

// fail ends a turn with one notice that names the cause. A HALT has its own.
func (g *Gateway) fail(c *change, v view, t record.Turn, cause error) {
	if errors.Is(cause, errHalted) {
		c.putTurn(t, record.Halted, "")
		return
	}
	why := secret.RedactLine(cause.Error(), v.Secrets())
	c.putTurn(t, record.Failed, why)
	if t.Mode != record.Quiet { // Whoever asked reads the outcome, and reports on it.
		g.notifyOf(c, t, "⚠️ "+v.bold(t.Profile)+" could not answer: "+markdown.Escape(why))
	}
	c.after(func() { g.log.Warn("turn failed", "profile", t.Profile, "turn", t.ID, "cause", why) })
}
