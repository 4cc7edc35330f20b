package gateway

import (
	"context"
	"fmt"
	"time"

	"postern/breaker"
	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
	"postern/internal/work"
)

// holdLife is how long a held chain waits for Continue.
const holdLife = 7 * 24 * time.Hour

// admit asks the breaker whether t may start. If not, c holds it.
func (g *Gateway) admit(ctx context.Context, c *change, v view, chain *record.Chain, t record.Turn) (bool, error) {
	if t.Direct() {
		return true, nil
	}
	if chain.State == record.ChainHeld {
		g.hold(c, *chain)
		return false, nil
	}
	lastHour, err := g.lastHour(ctx, t.Profile)
	if err != nil {
		return false, err
	}
	rule, admitted := chain.Breaker.Admit(v.Get(t.Profile).Limits, lastHour)
	if !admitted {
		chain.State, chain.Rule = record.ChainHeld, rule
		chain.Trips++
		g.hold(c, *chain)
		if t.Mode != record.Quiet { // Whoever asked reads the outcome, and reports on it.
			g.notify(c, v.tripNotice(*chain, t))
		}
		g.alert(c, work.Tripped, plain(v.tripSummary(*chain, t)))
		c.after(func() {
			g.metrics.trips.WithLabelValues(string(rule)).Inc()
			g.log.Warn("chain held", "chain", chain.ID, "rule", rule, "turns", chain.Breaker.Turns(), "profiles", chain.Members)
		})
	}
	c.putChain(*chain)
	return admitted, nil
}

func (g *Gateway) lastHour(ctx context.Context, profile string) (int, error) {
	return g.store.CountedTurns(ctx, profile, time.Now().Add(-time.Hour))
}

// hold sets aside the chain's turns that have yet to be admitted.
func (g *Gateway) hold(c *change, chain record.Chain) {
	for _, t := range g.queue.where(func(t record.Turn) bool {
		return t.Chain == chain.ID && t.State == record.Waiting && t.Attempts == 0 && !t.Direct()
	}) {
		t.HeldBy = chain.Rule
		c.putTurn(t, record.Held, "")
	}
}

func (v view) tripNotice(chain record.Chain, t record.Turn) chat.Post {
	p := chat.Post{Channel: t.Channel, Buttons: []chat.Button{
		{Label: "Continue", Name: actionContinue, Arg: tripName(chain)},
		{Label: "Halt", Name: actionHaltHere, Arg: tripName(chain), Danger: true},
	}}
	// A bot is not pinged, since it might answer. Then the operators' phones ring.
	if p.Ping = v.operators(); chain.Starter.Kind == chat.Person {
		p.Ping = []chat.ID{chain.Starter.ID}
	}
	p.Text = mentions(p.Ping) + "⏸️ " + v.tripSummary(chain, t) + "\nAn operator can press Continue or type `CONTINUE`. A new message starts afresh."
	return p
}

func (v view) tripSummary(chain record.Chain, t record.Turn) string {
	var who []string
	for _, member := range chain.Members {
		who = append(who, v.bold(member))
	}
	if chain.Starter.Kind == chat.Bot {
		who = append(who, "**"+markdown.Escape(chain.Starter.Name)+"**")
	}
	return fmt.Sprintf("Held %s after %s: %s", list(who), plural(chain.Breaker.Turns(), "turn"), v.tripReason(chain.Rule, chain, t))
}

func (v view) operators() []chat.ID {
	if len(v.Gateway.Operators) > 0 {
		return v.Gateway.Operators
	}
	return v.dir.Owners
}

func (v view) tripReason(rule breaker.Rule, chain record.Chain, t record.Turn) string {
	switch rule {
	case breaker.Stale:
		return "no progress, the last turns said nothing new (`LOOP_STALE_TURNS`)."
	case breaker.Referee:
		return "the referee sees no progress (`LOOP_REFEREE`). " + markdown.Escape(chain.Breaker.Verdict())
	case breaker.Hourly:
		return v.bold(t.Profile) + " has used its hourly budget (`LOOP_MAX_TURNS_PER_HOUR`)."
	}
	return "the chain has used its budget (`LOOP_MAX_TURNS`)."
}

// tripName identifies one trip of a chain, so that its buttons work for no other.
func tripName(chain record.Chain) string { return fmt.Sprintf("%s.%d", chain.ID, chain.Trips) }

// release extends the limit that tripped a chain and lets its held turns wait
// again. It reports whether there were any: a HALT leaves none.
func (g *Gateway) release(ctx context.Context, c *change, chain record.Chain) (bool, error) {
	held := g.queue.where(func(t record.Turn) bool { return t.Chain == chain.ID && t.State == record.Held })
	if len(held) == 0 {
		return false, nil
	}
	busiest := 0
	for _, t := range held {
		lastHour, err := g.lastHour(ctx, t.Profile)
		if err != nil {
			return false, err
		}
		busiest = max(busiest, lastHour)
		c.putTurn(t, record.Waiting, "")
	}
	chain.State = record.ChainOpen
	chain.Breaker.Extend(chain.Rule, busiest)
	c.putChain(chain)
	c.after(func() { g.log.Info("chain continued", "chain", chain.ID) })
	return true, nil
}

// expireHeld gives an outcome to the turns that nobody continued.
func (g *Gateway) expireHeld(ctx context.Context) error {
	c := &change{}
	g.endTurns(c, func(t record.Turn) bool { return t.State == record.Held && time.Since(t.Updated) > holdLife },
		record.Expired, "nobody continued its chain")
	return g.commit(ctx, c)
}
