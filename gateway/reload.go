package gateway

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"postern/gateway/internal/loop"
	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
	"postern/internal/work"
	"postern/profiles"
)

// errCancelledByRemoval ends a removed profile's work as a HALT does, processes and all.
var errCancelledByRemoval = fmt.Errorf("%w: %w", work.ErrHalted, errRemoved)

// Reload puts new settings in force. A running turn keeps those it began with,
// unless its profile has been removed: that ends all of the profile's work.
func (g *Gateway) Reload(set *profiles.Set) {
	k := g.core
	// A profile that takes over a halted one's name may be at work, and is stopped at once.
	if moved, _ := followProfiles(k.gate.inForce(), set); len(moved) > 0 {
		g.controls.preempt(pendingHalt{halts: moved, store: func(_ context.Context, c *change) error {
			c.Set = set
			c.haltTurns(moved)
			return nil
		}})
	}
	old := k.settings.Swap(set)
	k.permits.setLimit(set.Gateway.MaxRunning)
	g.controls.unreconciled.Store(true)
	if old != nil {
		k.gate.cancelProfiles(old.Removed(set), errCancelledByRemoval)
	}
	k.loop.Wake()
}

// reconcile makes the halts and the open turns agree with the profiles that there
// are now. The loop calls it ahead of each task.
func (k *controls) reconcile(ctx context.Context) {
	if !k.unreconciled.Swap(false) {
		return
	}
	k.loop.Run(ctx, loop.Task{Step: k.step(func(_ context.Context, c *change) error {
		c.essential = true
		moved, left := followProfiles(k.gate.stored(), c.Set)
		c.Resumed = left
		c.haltTurns(moved)
		c.endRemoved(k.reconciled)
		c.after(func() { k.reconciled = c.Set })
		return nil
	})})
}

// followProfiles keeps halts on their profiles through changes of folder and name.
// It returns the halts that are new or have new names, and the scopes that their profiles have left.
func followProfiles(halts []record.Halt, set *profiles.Set) (moved []record.Halt, left []record.Scope) {
	for _, h := range halts {
		names, same := h.Names(), set.Get(h.Profile)
		if same != nil {
			if haltOf(same, h) != h {
				moved = append(moved, haltOf(same, h))
			}
			names = names[:1] // While the folder is there, an alias that goes to another profile takes no halt along.
		}
		i := slices.IndexFunc(names, func(name string) bool { return set.FindRoute(name) != nil })
		if i < 0 {
			continue
		}
		successor := haltOf(set.FindRoute(names[i]), h)
		if !slices.ContainsFunc(halts, func(o record.Halt) bool { return o.Scope == successor.Scope }) {
			moved = append(moved, successor)
		}
		if !set.Has(h.Profile) {
			left = append(left, h.Scope)
		}
	}
	return moved, left
}

// haltOf returns h as a halt of p, under the names that p has now.
func haltOf(p *profiles.Profile, h record.Halt) record.Halt {
	h.Profile, h.Label, h.Aliases = p.ID, p.Name, strings.Join(p.Aliases, ",")
	return h
}

// endRemoved ends the turns of profiles that have no folder any more, with a notice
// wherever one was at work. before has their names, and is nil after a restart.
func (c *change) endRemoved(before *profiles.Set) {
	named := c.view
	if before != nil {
		named.Set = before
	}
	told, toldIn := make(map[string]bool), make(map[lane]bool)
	for _, t := range c.core.queue.where(func(t record.Turn) bool { return !c.Has(t.Profile) }) {
		c.endTurn(t, record.Failed, errRemoved.Error())
		place := lane{profile: t.Profile, channel: t.Source().ID}
		// Turns may be held in hundreds of threads.
		if t.Mode != record.Quiet && !toldIn[place] && (t.State != record.Held || !told[t.Profile]) {
			told[t.Profile], toldIn[place] = true, true
			c.notify(chat.Post{Channel: t.Source(), Text: "⚠️ " + named.bold(t.Profile) + " could not answer: " + markdown.Escape(errRemoved.Error())})
		}
		c.after(func() { c.core.log.Warn("turn failed", "profile", t.Profile, "turn", t.ID, "cause", errRemoved) })
	}
}
