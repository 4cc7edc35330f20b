package gateway

import (
	"context"
	"fmt"
	"time"

	"postern/breaker"
	"postern/gateway/internal/loop"
	"postern/gateway/internal/prompt"
	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
	"postern/internal/work"
)

// holdLife is how long a held chain waits for Continue.
const holdLife = 7 * 24 * time.Hour

// hold sets aside the turns of a chain that have yet to be admitted, because a
// rule of the breaker refused t. The first refusal trips the chain, with a notice.
func (c *change) hold(chain record.Chain, rule breaker.Rule, t record.Turn) {
	for _, waiting := range c.core.queue.where(func(t record.Turn) bool {
		return t.Chain == chain.ID && t.State == record.Waiting && t.Attempts == 0 && !t.ByPerson()
	}) {
		waiting.HeldBy = rule
		c.putTurn(waiting, record.Held, "")
	}
	if chain.State == record.ChainHeld {
		return
	}
	chain.State, chain.Rule = record.ChainHeld, rule
	chain.Trips++
	c.putChain(chain)
	summary := c.tripSummary(chain, t.Profile)
	if t.Mode != record.Quiet { // Whoever asked reads the outcome, and reports on it.
		c.notify(c.tripNotice(chain, t.Channel, summary))
	}
	c.reportTrip(rule, summary)
	c.after(func() {
		c.core.log.Warn("chain held", "chain", chain.ID, "rule", rule, "turns", chain.Breaker.Turns(), "profiles", chain.Members)
	})
}

// reportTrip counts a refusal of the breaker, and alerts the operators with a notice's text.
func (c *change) reportTrip(rule breaker.Rule, text string) {
	c.alert(work.Tripped, plain(text))
	c.after(c.core.metrics.trips.WithLabelValues(string(rule)).Inc)
}

func (v view) tripNotice(chain record.Chain, in chat.Channel, summary string) chat.Post {
	p := chat.Post{Channel: in, Buttons: []chat.Button{
		{Label: "Continue", Name: buttonContinue, Arg: tripID(chain)},
		{Label: "Halt", Name: buttonHalt, Arg: tripID(chain), Danger: true},
	}}
	// A bot that started the chain is not pinged, since it might answer. The operators are.
	if p.Ping = v.operators(); chain.Starter.Kind == chat.Person {
		p.Ping = []chat.ID{chain.Starter.ID}
	}
	p.Text = mentions(p.Ping) + "⏸️ " + summary + "\nAn operator can press Continue or type `CONTINUE`. A new message starts afresh."
	return p
}

func (v view) tripSummary(chain record.Chain, refused string) string {
	var who []string
	for _, member := range chain.Members {
		who = append(who, v.bold(member))
	}
	if chain.Starter.Kind == chat.Bot {
		who = append(who, "**"+markdown.Escape(chain.Starter.Name)+"**")
	}
	return fmt.Sprintf("Held %s after %s: %s", list(who), prompt.Plural(chain.Breaker.Turns(), "turn"), v.tripReason(chain.Rule, chain, refused))
}

// tripReason says why a rule refused a profile, and names the setting behind the rule.
func (v view) tripReason(rule breaker.Rule, chain record.Chain, profile string) string {
	switch rule {
	case breaker.Stale:
		return "no progress, the last turns said nothing new (`LOOP_STALE_TURNS`)."
	case breaker.Referee:
		return "the referee sees no progress (`LOOP_REFEREE`). " + markdown.Escape(chain.Breaker.Verdict())
	case breaker.Hourly:
		return v.bold(profile) + " has used its hourly budget (`LOOP_MAX_TURNS_PER_HOUR`)."
	}
	return "the chain has used its budget (`LOOP_MAX_TURNS`)."
}

// tripID identifies one trip of a chain, so that its buttons work for no other.
func tripID(chain record.Chain) string { return fmt.Sprintf("%s.%d", chain.ID, chain.Trips) }

// release extends the limit that tripped a chain and lets its held turns wait
// again. It reports whether there were any: a HALT leaves none.
func (c *change) release(ctx context.Context, chain record.Chain) (bool, error) {
	held := c.core.queue.where(func(t record.Turn) bool { return t.Chain == chain.ID && t.State == record.Held })
	if len(held) == 0 {
		return false, nil
	}
	busiest := 0
	for _, t := range held {
		lastHour, err := c.core.lastHour(ctx, t.Profile)
		if err != nil {
			return false, err
		}
		busiest, t.HeldBy = max(busiest, lastHour), ""
		c.putTurn(t, record.Waiting, "")
	}
	chain.State = record.ChainOpen
	chain.Breaker.Extend(chain.Rule, busiest)
	c.putChain(chain)
	c.after(func() { c.core.log.Info("chain continued", "chain", chain.ID) })
	return true, nil
}

// expireHeld ends, every hour until ctx ends, the held turns that nobody has continued.
func (s *scheduler) expireHeld(ctx context.Context) {
	expired := func(t record.Turn) bool { return t.State == record.Held && time.Since(t.Updated) > holdLife }
	for loop.Sleep(ctx, time.Hour) {
		s.loop.Report(loop.Task{Step: s.step(func(_ context.Context, c *change) error {
			c.endTurns(expired, record.Expired, "nobody continued its chain")
			return nil
		})})
	}
}
