package gateway

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"postern/gateway/internal/admit"
	"postern/gateway/internal/loop"
	"postern/gateway/internal/prompt"
	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
	"postern/internal/work"
	"postern/profiles"
)

// haltTimeout is how long Halt waits for the disk before it reports that the
// halt holds in memory only.
const haltTimeout = 2500 * time.Millisecond

// Halt stops what the halts cover at once, then stores them, and says what it
// stopped. They hold even if it returns an error, until the process ends.
func (g *Gateway) Halt(ctx context.Context, halts ...record.Halt) (string, error) {
	return g.controls.haltNow(ctx, halts, func(*change, string) {})
}

// Resume lifts the halts of the given scopes, and says what is still halted.
// Resuming everything lifts every halt.
func (g *Gateway) Resume(ctx context.Context, lifts ...record.Halt) (string, error) {
	return update(ctx, g.core, func(_ context.Context, c *change) (string, error) { return c.resume(lifts, admit.Now), nil })
}

// haltNow is Halt, and lets announce add to the change that stores the halts.
func (k *controls) haltNow(ctx context.Context, halts []record.Halt, announce func(c *change, summary string)) (string, error) {
	halts = slices.Clone(halts)
	for i := range halts {
		halts[i].At = k.gate.now()
	}
	var summary string
	done := make(chan error, 1)
	k.preempt(pendingHalt{halts: halts, failed: done, store: func(ctx context.Context, c *change) (err error) {
		summary, err = c.halt(ctx, halts)
		announce(c, summary)
		c.after(func() { done <- nil })
		return err
	}})

	ctx, cancel := context.WithTimeout(ctx, haltTimeout)
	defer cancel()
	var err error
	select {
	case err = <-done:
	case <-ctx.Done():
		err = cmp.Or(k.loop.Fault(), ctx.Err())
	}
	if err != nil {
		return "", fmt.Errorf("the halt holds, but is not stored yet and would not survive a restart: %w", err)
	}
	return summary, nil
}

// preempt puts halts in force at once. The loop stores them ahead of its next task.
func (k *controls) preempt(p pendingHalt) {
	k.gate.halt(p)
	k.loop.Wake()
}

func (k *controls) storePendingHalts(ctx context.Context) {
	for p, ok := k.gate.oldestPending(); ok; p, ok = k.gate.oldestPending() {
		if p.store == nil {
			p.store = func(ctx context.Context, c *change) error { _, err := c.halt(ctx, p.halts); return err }
		}
		k.loop.Run(ctx, loop.Task{Step: k.step(p.store), Failed: k.contain(func(c *change, cause error) {
			if c.haltTurns(p.halts); p.failed != nil {
				c.after(func() { p.failed <- cause })
			}
		})})
		k.gate.dropOldestPending()
		k.dirty = true
	}
}

// haltTurns adds the halts, and the end of the turns that they cover. It does not
// read the store, so it works when nothing else does.
func (c *change) haltTurns(halts []record.Halt) {
	for _, h := range halts {
		for _, old := range c.core.gate.stored() {
			if old.Scope == h.Scope {
				h.At = max(h.At, old.At)
			}
		}
		c.Halts = append(c.Halts, h)
		c.endTurns(h.CoversTurn, record.Halted, "halted by "+h.By)
	}
}

// halt is haltTurns, and also ends the chains of those turns, unless only a profile is halted.
func (c *change) halt(ctx context.Context, halts []record.Halt) (summary string, _ error) {
	c.haltTurns(halts)
	var labels []string
	for _, h := range halts {
		if labels = append(labels, h.Label); h.Kind == record.OneProfile {
			continue
		}
		if err := c.endChains(ctx, chainsOf(c.core.queue.where(h.CoversTurn)), h.Scope, "halted by "+h.By); err != nil {
			return "", err
		}
	}
	summary = fmt.Sprintf("Halted %s; %s stopped.", list(labels), prompt.Plural(len(c.Turns), "turn"))
	c.after(func() { c.core.log.Warn("HALT", "scope", list(labels), "by", halts[0].By, "turns", len(c.Turns)) })
	c.alert(work.Halted, summary+" By "+halts[0].By+".")
	return summary, nil
}

// resume adds the end of the halts that the lifts cover, but for any that is later than at.
func (c *change) resume(lifts []record.Halt, at chat.ID) (summary string) {
	var lifted, left []string
	for _, h := range c.core.gate.stored() {
		if h.At <= at && slices.ContainsFunc(lifts, func(l record.Halt) bool { return l.Kind == record.Everything || l.Scope == h.Scope }) {
			c.Resumed, lifted = append(c.Resumed, h.Scope), append(lifted, h.Label)
		} else {
			left = append(left, h.Label)
		}
	}
	summary = "There was no such halt to lift."
	if len(lifted) > 0 {
		summary = "Resumed " + list(lifted) + ". Nothing is replayed."
		c.after(func() { c.core.log.Info("RESUME", "scope", list(lifted), "by", lifts[0].By) })
	}
	if len(left) > 0 {
		summary += " Still halted: " + list(left) + "."
	}
	return summary
}

// haltsFor returns what a HALT or RESUME applies to, or why it is refused.
func (v view) haltsFor(o profiles.Order, by chat.Author, in chat.Channel, at chat.ID) (halts []record.Halt, refusal string) {
	add := func(scope record.Scope, label string) {
		halts = append(halts, record.Halt{Scope: scope, Label: label, By: by.Name, At: at})
	}
	switch {
	case !v.mayControl(by, in):
		return nil, notAllowedHere
	case o.Verb == profiles.Resume && !v.isOperator(by):
		return nil, "Only an operator can resume."
	case (o.All || len(o.Profiles) > 0 || o.Unknown != "") && !v.isOperator(by):
		return nil, "Only an operator can halt an agent or everything. Type `HALT` alone to stop this channel."
	case o.Unknown != "":
		return nil, "Nothing was done: there is no agent called " + markdown.Escape(markdown.Clip(o.Unknown, 80)) + ". Name an agent or `all`, or leave it out for this channel."
	case o.All:
		add(record.Scope{Kind: record.Everything}, "everything")
	case len(o.Profiles) == 0:
		add(record.Scope{Kind: record.OneChannel, Channel: in.ID}, in.Label())
	default:
		for _, id := range o.Profiles {
			add(record.Scope{Kind: record.OneProfile, Profile: id}, v.profile(id).Name)
		}
	}
	return halts, ""
}

// haltNotice adds to a halt's summary what holds from now on.
func haltNotice(summary string, halts []record.Halt) string {
	rule, resume := "Nothing runs", "RESUME all"
	switch halts[0].Kind {
	case record.OneChannel:
		rule, resume = "Only a person's mention wakes an agent here", "RESUME"
	case record.OneProfile:
		rule, resume = "Nothing wakes them", "RESUME"
		for _, h := range halts {
			resume += " @" + strings.ReplaceAll(h.Profile, "`", "")
		}
	}
	return fmt.Sprintf("🛑 %s %s until an operator types `%s`.", markdown.Escape(summary), rule, resume)
}

func resumeNotice(summary string) string { return "▶️ " + markdown.Escape(summary) }
