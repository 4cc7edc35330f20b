package gateway

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
	"postern/internal/work"
)

// storePatience is how long Halt waits for the disk before it reports that
// the halt holds in memory only.
const storePatience = 2500 * time.Millisecond

// Halt stops what the halts cover at once, then stores them, and says what it
// stopped. They hold even if it returns an error, until the process ends.
func (g *Gateway) Halt(ctx context.Context, halts ...record.Halt) (string, error) {
	return g.haltThen(ctx, halts, func(*change, string) {})
}

// Guard returns a context for work that a profile does outside any turn. A HALT
// of the profile or of everything ends it, with work.ErrHalted as the cause.
// The caller must call cancel when the work is over.
func (g *Gateway) Guard(ctx context.Context, profile string) (_ context.Context, cancel context.CancelCauseFunc) {
	ctx, cancel = g.gate.enter(ctx, profile, chat.Channel{})
	if slices.ContainsFunc(g.gate.inForce(), func(h record.Halt) bool { return h.Covers(profile, chat.Channel{}) }) {
		cancel(errHalted)
	}
	return ctx, cancel
}

// haltThen is Halt, and lets then add to the change that stores the halts.
func (g *Gateway) haltThen(ctx context.Context, halts []record.Halt, then func(c *change, summary string)) (string, error) {
	stored := make(chan string, 1)
	g.gate.pull(brake{halts, func(ctx context.Context) error {
		c := &change{}
		summary, err := g.halt(ctx, c, halts)
		if err != nil {
			return err
		}
		then(c, summary)
		c.after(func() { stored <- summary })
		return g.commit(ctx, c)
	}})
	ctx, cancel := context.WithTimeout(ctx, storePatience)
	defer cancel()
	select {
	case summary := <-stored:
		return summary, nil
	case <-ctx.Done():
		cause := ctx.Err()
		if fault := g.fault.Load(); fault != nil {
			cause = *fault
		}
		return "", fmt.Errorf("the halt holds, but is not stored yet and would not survive a restart: %w", cause)
	}
}

// halt adds halts to c, with the end of all that they cover.
func (g *Gateway) halt(ctx context.Context, c *change, halts []record.Halt) (summary string, _ error) {
	var labels []string
	for _, h := range halts {
		for _, old := range g.gate.stored() {
			if old.Scope == h.Scope {
				h.At = max(h.At, old.At)
			}
		}
		c.Halts, labels = append(c.Halts, h), append(labels, h.Label)
		covered, why := func(t record.Turn) bool { return h.Covers(t.Profile, t.HaltScope()) }, "halted by "+h.By
		g.endTurns(c, covered, record.Halted, why)
		if h.Kind == record.OneProfile {
			continue
		}
		if err := g.endChains(ctx, c, chainsOf(g.queue.where(covered)), h.Scope, why); err != nil {
			return "", err
		}
	}
	summary = fmt.Sprintf("Halted %s; %s stopped.", list(labels), plural(len(c.Turns), "turn"))
	c.after(func() { g.log.Warn("HALT", "scope", list(labels), "by", halts[0].By, "turns", len(c.Turns)) })
	g.alert(c, work.Halted, summary+" By "+halts[0].By+".")
	return summary, nil
}

func chainsOf(turns []record.Turn) map[string]bool {
	chains := make(map[string]bool)
	for _, t := range turns {
		chains[t.Chain] = true
	}
	return chains
}

// Resume lifts the halts of the given scopes, and says what is still halted.
// Resuming everything lifts every halt.
func (g *Gateway) Resume(ctx context.Context, lifts ...record.Halt) (string, error) {
	return ask(ctx, g, func(ctx context.Context) (string, error) {
		c := &change{}
		summary := g.resume(c, lifts)
		return summary, g.commit(ctx, c)
	})
}

// resume adds to c the end of the halts that the lifts cover and came after.
func (g *Gateway) resume(c *change, lifts []record.Halt) (summary string) {
	var lifted, left []string
	for _, h := range g.gate.stored() {
		if slices.ContainsFunc(lifts, func(l record.Halt) bool {
			return (l.Kind == record.Everything || l.Scope == h.Scope) && l.At >= h.At
		}) {
			c.Resumed, lifted = append(c.Resumed, h.Scope), append(lifted, h.Label)
		} else {
			left = append(left, h.Label)
		}
	}
	summary = "There was no such halt to lift."
	if len(lifted) > 0 {
		summary = "Resumed " + list(lifted) + ". Nothing is replayed."
		c.after(func() { g.log.Info("RESUME", "scope", list(lifted), "by", lifts[0].By) })
	}
	if len(left) > 0 {
		summary += " Still halted: " + list(left) + "."
	}
	return summary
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
	case record.Everything:
	}
	return fmt.Sprintf("🛑 %s %s until an operator types `%s`.", markdown.Escape(summary), rule, resume)
}
