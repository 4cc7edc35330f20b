package gateway

import (
	"cmp"
	"context"
	"fmt"
	"maps"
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
	return update(ctx, g.core, func(_ context.Context, c *change) (string, error) {
		return c.resume(lifts, chat.Channel{}, admit.Now), nil
	})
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
	p.alive = k.leases.conversations()
	k.gate.halt(p)
	k.loop.Wake()
}

func (k *controls) storePendingHalts(ctx context.Context) {
	for p, ok := k.gate.oldestPending(); ok; p, ok = k.gate.oldestPending() {
		if p.store == nil {
			p.store = func(ctx context.Context, c *change) error { _, err := c.halt(ctx, p.halts); return err }
		}
		store := func(ctx context.Context, c *change) error { c.alive = p.alive; return p.store(ctx, c) }
		k.loop.Run(ctx, loop.Task{Step: k.step(store), Failed: k.contain(func(c *change, cause error) {
			if c.haltTurns(p.halts); p.failed != nil {
				c.after(func() { p.failed <- cause })
			}
		})})
		k.gate.dropOldestPending()
		k.unreconciled.Store(true) // The halt may name a folder that has been renamed since.
		k.dirty = true
	}
}

// haltTurns adds the halts, and the end of the turns that they cover. It does not
// read the store, so it works when nothing else does.
func (c *change) haltTurns(halts []record.Halt) {
	for _, h := range halts {
		for _, old := range c.core.gate.stored() {
			if old.Scope == h.Scope {
				h.At, h.GivenIn = max(h.At, old.At), cmp.Or(h.GivenIn, old.GivenIn)
			}
		}
		if p := c.Get(h.Profile); p != nil {
			h = haltOf(p, h)
		}
		c.Halts = append(c.Halts, h)
		c.endTurns(h.CoversTurn, record.Halted, "halted by "+h.By)
		c.haltRequests(h)
	}
}

// halt is haltTurns, and also ends the chains of those turns and of the agents
// that are between turns or wait for a person there, unless only a profile is halted.
func (c *change) halt(ctx context.Context, halts []record.Halt) (summary string, _ error) {
	c.haltTurns(halts)
	for _, h := range halts {
		if h.Kind == record.OneProfile {
			continue
		}
		chains := chainsOf(c.core.queue.where(h.CoversTurn))
		maps.Copy(chains, c.core.questionChains(func(q record.Request) bool { return h.Covers(q.From, q.Channel) }))
		for _, a := range slices.Concat(c.alive, c.core.leases.conversations()) {
			if h.Covers(a.Profile, a.Channel) {
				chains[a.Chain] = true
			}
		}
		if err := c.endChains(ctx, chains, h.Scope, "halted by "+h.By); err != nil {
			return "", err
		}
	}
	summary = fmt.Sprintf("Halted %s; %s stopped%s.", labels(halts), prompt.Plural(len(c.Turns), "turn"), c.idleEnded(halts))
	c.after(func() { c.core.log.Warn("HALT", "scope", labels(halts), "by", halts[0].By, "turns", len(c.Turns)) })
	c.alert(work.Halted, summary+" By "+halts[0].By+".")
	return summary, nil
}

// idleEnded returns the end of a halt's summary, which counts the processes that had no turn to stop.
func (c *change) idleEnded(halts []record.Halt) string {
	idle := slices.DeleteFunc(slices.Clone(c.alive), func(a chat.Actor) bool {
		return !covered(halts, a.Profile, a.Channel) || c.core.queue.taken[lane{profile: a.Profile, channel: a.Channel.ID}]
	})
	if len(idle) == 0 {
		return ""
	}
	return ", and " + prompt.Plural(len(idle), "agent") + " ended between turns"
}

// resume adds the end of the halts that the lifts cover, but for any that is later
// than at. It tells everyone but the channel from, which the caller answers.
func (c *change) resume(lifts []record.Halt, from chat.Channel, at chat.ID) (summary string) {
	var lifted, left []record.Halt
	for _, h := range c.core.gate.stored() {
		if h.At <= at && slices.ContainsFunc(lifts, func(l record.Halt) bool { return l.Lifts(h.Scope) }) {
			c.Resumed, lifted = append(c.Resumed, h.Scope), append(lifted, h)
		} else {
			left = append(left, h)
		}
	}
	c.bindNotes(lifted, func(n record.VoiceNote) bool { return n.ID < at })
	c.rememberResume(lifts, lifted, at)
	summary = "There was no such halt to lift."
	if len(lifted) > 0 {
		summary = "Resumed " + labels(lifted) + ". Nothing is replayed."
		c.reportResume(lifted, lifts[0].By, from)
	}
	if released := c.released(); len(released) > 0 {
		summary += " Work in " + list(released) + " goes on without the messages that cannot be read."
	}
	if len(left) > 0 {
		summary += " Still halted: " + labels(left) + "."
	}
	return summary
}

// reportResume logs and alerts the end of halts, and announces each in its own
// channel, or else where it was given. The channel from is left out.
func (c *change) reportResume(lifted []record.Halt, by string, from chat.Channel) {
	places, home := make(map[chat.ID][]record.Halt), false
	for _, h := range lifted {
		switch id := cmp.Or(h.Channel, h.GivenIn.ID); {
		case id == 0:
			home = from.ID == 0 || from.Direct()
		case id != from.ID:
			places[id] = append(places[id], h)
		}
	}
	for id, halts := range places {
		in := halts[0].GivenIn
		if in.ID != id {
			in = c.core.channel(id)
		}
		c.notify(chat.Post{Channel: in, Text: resumeNotice("Resumed "+labels(halts)+". Nothing is replayed.") + byLine(by)})
	}
	c.raise(work.Alert{Kind: work.Resumed, Text: "Resumed " + labels(lifted) + ". By " + by + ".", Home: home})
	c.after(func() { c.core.log.Info("RESUME", "scope", labels(lifted), "by", by) })
}

func labels(halts []record.Halt) string {
	var words []string
	for _, h := range halts {
		words = append(words, h.Label)
	}
	return list(words)
}

// haltNotice adds to a halt's summary what holds from now on.
func haltNotice(summary string, halts []record.Halt) string {
	var rules []string
	resume := "RESUME"
	for _, h := range halts {
		switch {
		case h.Kind == record.Everything:
			rules, resume = append(rules, "nothing runs"), resume+" all"
		case h.Kind == record.OneProfile:
			rules, resume = append(rules, "nothing wakes them"), resume+" @"+h.Profile
		case len(halts) == 1 && h.Channel == h.GivenIn.ID:
			rules = append(rules, "only a person's mention wakes an agent here")
		case strings.Contains(h.Label, " "): // A thread's name cannot be typed.
			rules, resume = append(rules, "only a person's mention wakes an agent there"), resume+" <#"+h.Channel.String()+">"
		default:
			rules, resume = append(rules, "only a person's mention wakes an agent there"), resume+" "+h.Label
		}
	}
	rule := list(slices.Compact(rules))
	return fmt.Sprintf("🛑 %s %s until an operator types `%s`.", markdown.Escape(summary), strings.ToUpper(rule[:1])+rule[1:], strings.ReplaceAll(resume, "`", ""))
}

func resumeNotice(summary string) string { return "▶️ " + markdown.Escape(summary) }

// byLine ends a notice with who gave the order.
func byLine(name string) string { return "\n-# By " + markdown.Escape(name) }
