package gateway

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"postern/breaker"
	"postern/gateway/internal/loop"
	"postern/gateway/internal/prompt"
	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/work"
)

const (
	// holdLife is how long a held chain waits for Continue.
	holdLife = 7 * 24 * time.Hour
	// These bound a profile's held turns: in one chain, from one source, and in all. The latest are kept.
	maxHeldPerChain  = 5
	maxHeldPerSource = 200
	maxHeld          = 1000
)

// hold sets aside the turns of a chain that have yet to be admitted, because a rule of
// the breaker refused t, which may be new. The first refusal trips the chain, with a notice.
func (c *change) hold(ctx context.Context, chain record.Chain, rule breaker.Rule, t record.Turn) error {
	turns := c.core.queue.where(func(t record.Turn) bool {
		return t.Chain == chain.ID && t.State == record.Waiting && t.Attempts == 0 && !t.ByPerson() && t.Gathers == ""
	})
	if c.core.queue.open[t.ID] == nil {
		turns = append(turns, t)
	}
	c.holdTurns(rule, turns)
	if chain.State == record.ChainHeld {
		return nil
	}
	chain.State, chain.Rule = record.ChainHeld, rule
	chain.Trips++
	c.putChain(chain)
	c.after(func() {
		c.core.log.Warn("chain held", "chain", chain.ID, "rule", rule, "turns", chain.Breaker.Turns(), "profiles", chain.Members)
	})
	if sharesNotice(chain) && t.Mode != record.Quiet {
		// An hour with no trip ends the sharing, or a notice that was ignored would silence a week of trips.
		recent := func(o record.Turn) bool { return o.Profile == t.Profile && time.Since(o.Updated) < time.Hour }
		if others, err := c.heldAlike(ctx, chain.ID, recent, 1); err != nil || len(others) > 0 {
			c.after(c.core.metrics.trips.WithLabelValues(string(rule)).Inc)
			return err
		}
	}
	spent, err := c.chainCost(ctx, chain.ID)
	if err != nil {
		return err
	}
	summary := c.tripSummary(chain, t.Profile) + spent
	if t.Mode != record.Quiet { // Whoever asked reads the outcome, and reports on it.
		c.notifyInSlot(c.tripNotice(chain, t.Channel, summary), heldSlot(chain, t.Channel))
	}
	c.reportTrip(rule, summary)
	return nil
}

// holdTurns adds turns as held, and drops the oldest held turns that this puts past a bound.
// An event's turn is never dropped, since no later one asks for the same work. admit.MaxWaiting bounds those.
func (c *change) holdTurns(rule breaker.Rule, turns []record.Turn) {
	affected := make(map[string]bool)
	for i := range turns {
		turns[i].HeldBy, turns[i].Updated, affected[turns[i].Profile] = rule, time.Now(), true
	}
	turns = append(turns, c.core.queue.where(func(t record.Turn) bool { return t.State == record.Held && affected[t.Profile] })...)
	asked := func(t record.Turn) chat.ID { return cmp.Or(t.Message, chat.IDAt(t.Updated)) } // A post has no message.
	slices.SortStableFunc(turns, func(a, b record.Turn) int { return cmp.Compare(asked(b), asked(a)) })

	type member struct{ chain, profile string }
	byChain, bySource, byProfile := make(map[member]int), make(map[source]int), make(map[string]int)
	for _, t := range turns {
		in, from := member{t.Chain, t.Profile}, sourceOf(t.Profile, t.By)
		switch {
		case t.By.Kind == chat.Event:
		case byChain[in] == maxHeldPerChain, bySource[from] == maxHeldPerSource, byProfile[t.Profile] == maxHeld:
			c.putTurn(t, record.Expired, "it was held, and later turns took its place")
			continue
		default:
			byChain[in]++
			bySource[from]++
			byProfile[t.Profile]++
		}
		if t.State != record.Held {
			c.putTurn(t, record.Held, "")
		}
	}
}

// sharesNotice reports whether a chain's trip has one notice with others like it. A
// bot can start any number of chains, and they all meet the same hourly budget.
func sharesNotice(chain record.Chain) bool {
	return chain.Rule == breaker.Hourly && chain.Starter.Kind != chat.Person
}

// heldAlike returns up to limit chains, other than except, that share a notice and hold a turn that matches.
func (c *change) heldAlike(ctx context.Context, except string, match func(record.Turn) bool, limit int) (chains []record.Chain, _ error) {
	for id := range chainsOf(c.core.queue.where(func(t record.Turn) bool {
		return t.State == record.Held && t.HeldBy == breaker.Hourly && t.Mode != record.Quiet && t.Chain != except && match(t)
	})) {
		chain, err := record.OrZero(c.core.store.Chain(ctx, id))
		if err != nil {
			return nil, err
		}
		if sharesNotice(chain) {
			chains = append(chains, chain)
		}
		if len(chains) == limit {
			break
		}
	}
	return chains, nil
}

// holdPost deals with a post t that a rule of the breaker has refused, and returns
// what its sender is told. An agent's post holds its chain, as a turn would.
func (c *change) holdPost(ctx context.Context, r work.PostRequest, t record.Turn, chain record.Chain, rule breaker.Rule, refusal error) (_, err error) {
	c.after(c.core.metrics.posts.WithLabelValues("refused").Inc)
	// The command line's post has no chain to hold, and a run may outlive its chain.
	if !r.Actor.IsAgent() && r.Turn == "" || chain.Ended() {
		c.reportTrip(rule, "Refused a post by "+c.bold(t.Profile)+": "+c.tripReason(rule, chain, t.Profile))
		return refusal, nil
	}
	advice := fmt.Sprintf("Your latest %d are posted if an operator continues the chain; do not send it again.", maxHeldPerChain)
	if r.Mail != nil || len(r.Files)+len(r.Buttons) > 0 { // A turn keeps only text.
		t.Reply, advice = "", "Send it again if an operator continues the chain."
	}
	if !slices.Contains(chain.Members, t.Profile) {
		chain.Members = append(chain.Members, t.Profile)
	}
	t.Started = time.Time{}
	return fmt.Errorf("%w %s", refusal, advice), c.hold(ctx, chain, rule, t)
}

// expireHeld ends, every hour until ctx ends, the held turns that nobody has continued.
func (s *scheduler) expireHeld(ctx context.Context) {
	for loop.Sleep(ctx, time.Hour) {
		s.loop.Report(loop.Task{Step: s.step(func(_ context.Context, c *change) error {
			c.expire(s.queue.where(func(t record.Turn) bool { return t.State == record.Held && time.Since(t.Updated) > holdLife }))
			return nil
		})})
	}
}

// expire ends held turns, with one notice for each profile: they may be in hundreds of threads.
func (c *change) expire(held []record.Turn) {
	count, latest := make(map[string]int), make(map[string]chat.Channel)
	for _, t := range held {
		c.endTurn(t, record.Expired, "nobody continued its chain")
		count[t.Profile]++
		latest[t.Profile] = cmp.Or(t.Source(), latest[t.Profile])
	}
	for profile, n := range count {
		c.notify(chat.Post{Channel: latest[profile], Text: fmt.Sprintf(
			"⌛ Dropped %s of %s that nobody continued for seven days. Ask again for what you still want.", prompt.Plural(n, "held turn"), c.bold(profile))})
		c.after(func() { c.core.log.Warn("held turns expired", "profile", profile, "turns", n) })
	}
}
