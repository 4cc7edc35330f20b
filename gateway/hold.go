package gateway

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"postern/breaker"
	"postern/gateway/internal/admit"
	"postern/gateway/internal/loop"
	"postern/gateway/internal/prompt"
	"postern/internal/chat"
	"postern/internal/markdown"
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
		return t.Chain == chain.ID && t.State == record.Waiting && t.Attempts == 0 && !t.ByPerson()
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
	summary := c.tripSummary(chain, t.Profile)
	if t.Mode != record.Quiet { // Whoever asked reads the outcome, and reports on it.
		c.notify(c.tripNotice(chain, t.Channel, summary))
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
	if sharesNotice(chain) {
		p.Text += "\nOther chains of bots and jobs that reach this budget are held without a notice, and continue with this one."
	}
	if chain.Starter.Kind != chat.Event {
		p.Text += fmt.Sprintf("\n-# An agent keeps only its latest %d held turns in a chain, and %d from one source.", maxHeldPerChain, maxHeldPerSource)
	}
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

// release continues a chain, and those that share its notice. It reports whether any
// had held turns: a HALT leaves none.
func (c *change) release(ctx context.Context, chain record.Chain) (released bool, err error) {
	chains := []record.Chain{chain}
	if sharesNotice(chain) && chain.State != record.ChainOpen {
		ofMember := func(t record.Turn) bool { return slices.Contains(chain.Members, t.Profile) }
		others, err := c.heldAlike(ctx, chain.ID, ofMember, math.MaxInt)
		if err != nil {
			return false, err
		}
		chains = append(chains, others...)
	}
	held := make(map[string][]record.Turn)
	for _, t := range c.core.queue.where(func(t record.Turn) bool { return t.State == record.Held }) {
		held[t.Chain] = append(held[t.Chain], t)
	}
	for _, chain := range chains {
		if len(held[chain.ID]) > 0 && err == nil {
			released, err = true, c.releaseTurns(ctx, chain, held[chain.ID])
		}
	}
	return released, err
}

// releaseTurns extends the limit that tripped a chain and lets its held turns wait again.
func (c *change) releaseTurns(ctx context.Context, chain record.Chain, held []record.Turn) error {
	busiest := 0
	for _, t := range held {
		lastHour, err := c.core.lastHour(ctx, t.Profile)
		if err != nil {
			return err
		}
		busiest = max(busiest, lastHour)
	}
	chain.State = record.ChainOpen
	chain.Breaker.Extend(chain.Rule, busiest)
	slices.SortStableFunc(held, func(a, b record.Turn) int {
		return cmp.Or(cmp.Compare(a.Message, b.Message), a.Updated.Compare(b.Updated))
	})
	for _, t := range held {
		if t.HeldBy = ""; t.Kind() != record.PostTurn {
			c.putTurn(t, record.Waiting, "")
		} else if err := c.releasePost(ctx, &chain, t); err != nil {
			return err
		}
	}
	c.putChain(chain)
	c.after(func() { c.core.log.Info("chain continued", "chain", chain.ID) })
	return nil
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

// releasePost adds a held post to the outbox, at the cost of chain's budget.
func (c *change) releasePost(ctx context.Context, chain *record.Chain, t record.Turn) error {
	if t.Reply == "" {
		c.putTurn(t, record.Expired, "it was held, and has to be sent again")
		return nil
	}
	request := admit.Request{Kind: admit.Post, Profile: c.profile(t.Profile), Channel: t.Channel, Chain: *chain, Cause: t}
	verdict, err := c.core.admitCounted(ctx, c.view, request)
	if refusal := c.refusal(request, verdict); refusal != nil {
		c.endTurn(t, record.Undelivered, c.cause(refusal))
		c.notifyOf(t, "⚠️ A held post by "+c.bold(t.Profile)+" was dropped: "+markdown.Escape(c.cause(refusal)))
		return err
	}
	chain.Breaker, t.Started = verdict.Breaker, time.Now()
	c.post(t, c.split(request.Profile, t.Reply, nil))
	return err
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
