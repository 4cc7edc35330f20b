package gateway

import (
	"cmp"
	"context"
	"slices"
	"time"

	"postern/breaker"
	"postern/gateway/internal/admit"
	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/work"
	"postern/profiles"
)

const (
	// burstLife is how long after a connected bot's post its next posts belong to
	// the same burst, up to as many as one reply may have (maxParts).
	burstLife = 10 * time.Second
	// maxBursts bounds the bursts remembered. Forgetting one, as a restart does,
	// lets its turn be answered once more without being counted.
	maxBursts = 4096
	// otherChannelLife is how long after a bot was woken its posts in other channels join that chain.
	otherChannelLife = time.Minute
)

// A burst is a connected bot's posts that count as one turn of the budgets. The
// first burst after the bot is woken is its answer, and spends no more
// budget than the turn that woke it did.
type burst struct {
	chain string
	began time.Time
	parts []string // The turn of each post.
	// refusalNotified is set once the breaker's refusal is announced, so that a
	// bot that keeps posting causes one notice.
	refusalNotified bool
}

// A botAct is something that a connected bot does, traced to its chain.
type botAct struct {
	profile     *profiles.Profile
	cause       record.Turn // The turn that woke the bot, if any.
	chain       record.Chain
	burstKey    string
	burst       burst  // As it was before the act. It has no parts if the act begins it.
	counted     bool   // The act begins a burst that is no answer, and so spends budget.
	editedChain string // If the act edits an answer that may still be streaming, that answer's chain.
	refusal     error
	rule        breaker.Rule // Set if the refusal is the breaker's.
}

// post adds a bot's message to c as the turn id, or returns why not.
func (e *botExecutor) post(ctx context.Context, c *change, id string, r work.PostRequest) (refusal, _ error) {
	act, err := e.admitAct(ctx, c.view, work.Act{Profile: r.Profile, Channel: r.Channel, About: r.ReplyTo})
	if act.rule != "" {
		e.notifyRefused(c, r.Channel, act)
	}
	if err != nil || act.refusal != nil {
		return act.refusal, err
	}
	t, b := newPostTurn(id, r, act.chain), act.burst
	if act.counted {
		t.Started = time.Now()
	}
	if t.Askers, err = e.unansweredAskers(ctx, act); err != nil {
		return nil, err
	}
	if len(b.parts) == 0 {
		b = burst{chain: t.Chain, began: time.Now()}
	}
	b.parts = append(b.parts, id)
	r.Verbatim.As = personaOf(act.profile)
	c.putChain(act.chain)
	c.post(t, []chat.Post{r.Verbatim})
	c.after(func() {
		e.bursts.Add(act.burstKey, b)
		e.bursts.Add(latestBurstKey(r.Profile, cmp.Or(act.cause.Chain, r.Channel.ID.String())), b)
	})
	return nil, nil
}

// unansweredAskers returns the turns that a bot's next post answers. That is its first
// post after a hand-off, or a later one if all before it were placeholders or are deleted.
func (e *botExecutor) unansweredAskers(ctx context.Context, act botAct) ([]string, error) {
	last, _ := e.bursts.Peek(act.burstKey)
	if len(act.cause.Askers) == 0 || act.counted && len(last.parts) == 0 {
		return nil, nil
	}
	for _, part := range last.parts {
		t, err := record.OrZero(e.store.Turn(ctx, part))
		if err != nil {
			return nil, err
		}
		m, err := record.OrZero(e.store.Message(ctx, t.Posted))
		deleted := m.ID != 0 && m.Text+m.Embedded == "" && len(m.Attachments) == 0
		if err != nil || !deleted && !unfinished(m.Message) {
			return nil, err
		}
	}
	return act.cause.Askers, nil
}

// notifyRefused adds one notice for a run of posts that the breaker refuses. A
// held chain has had its own.
func (e *botExecutor) notifyRefused(c *change, in chat.Channel, act botAct) {
	c.after(e.metrics.posts.WithLabelValues("refused").Inc)
	if last, _ := e.bursts.Peek(act.burstKey); last.refusalNotified || act.chain.State == record.ChainHeld {
		return
	}
	// The hourly budget is the same in every channel. Whoever woke the bot still hears why it is silent.
	if act.rule == breaker.Hourly && act.chain.Starter.Kind != chat.Person {
		if time.Since(e.hourlyNotified[act.profile.ID]) < time.Hour {
			return
		}
		c.after(func() { e.hourlyNotified[act.profile.ID] = time.Now() })
	}
	text := "Refusing posts by " + c.bold(act.profile.ID) + ": " + c.tripReason(act.rule, act.chain, act.profile.ID)
	c.notify(chat.Post{Channel: in, Text: "⏸️ " + text + "\nA person's message to it starts afresh."})
	c.reportTrip(act.rule, text)
	c.after(func() { e.bursts.Add(act.burstKey, burst{refusalNotified: true}) })
}

// admitAct traces an act to its chain and asks the admission. It changes nothing.
func (e *botExecutor) admitAct(ctx context.Context, v view, a work.Act) (act botAct, err error) {
	if act.profile, act.refusal = v.visibleProfile(a.Profile); act.refusal == nil {
		if err := e.trace(ctx, a, &act); err != nil {
			return act, err
		}
		r := admit.Request{Kind: admit.Answer, Profile: act.profile, Channel: a.Channel, Chain: act.chain}
		switch {
		case act.counted && act.editedChain == "":
			r.Kind = admit.BotPost
		case !act.counted || act.editedChain == act.cause.Chain:
			r.Cause = act.cause // The answer to a person passes a channel's halt.
		}
		var verdict admit.Verdict
		verdict, err = e.admitCounted(ctx, v, r)
		act.chain.Breaker, act.rule, act.refusal = verdict.Breaker, verdict.Rule, v.refusal(r, verdict)
	}
	if act.refusal != nil {
		act.refusal = finalRefusal{act.refusal}
	}
	return act, err
}

// trace finds an act's cause, burst and chain.
func (e *botExecutor) trace(ctx context.Context, a work.Act, act *botAct) (err error) {
	if act.cause, err = e.causeOf(ctx, a); err != nil {
		return err
	}
	if act.chain, err = record.OrZero(e.store.Chain(ctx, act.cause.Chain)); err != nil {
		return err
	}
	if e.resumed(act.chain) {
		act.cause, act.chain = record.Turn{}, record.Chain{}
	}
	act.burstKey = cmp.Or(act.cause.ID, a.Profile+"/"+a.Channel.ID.String())
	last, known := e.bursts.Get(act.burstKey)
	if len(last.parts) < maxParts && time.Since(last.began) < burstLife {
		act.burst = last
		act.chain, err = record.OrZero(e.store.Chain(ctx, last.chain))
	} else {
		act.counted = known || act.cause.ID == ""
	}
	if act.chain.ID == "" || e.resumed(act.chain) {
		act.chain = newChain(chat.Message{ID: e.syntheticID(), Author: authorOf(act.profile)})
		act.chain.Members, act.burst, act.counted = []string{a.Profile}, burst{}, true
	}
	if err == nil && act.counted && a.Amends {
		act.editedChain, err = e.streamingChain(ctx, act.profile, a.About)
	}
	return err
}

// causeOf returns the turn that an act follows from, or none: the turn for the
// message that the act is about, else the bot's last in the channel or its
// parent, else a very recent turn anywhere.
func (e *botExecutor) causeOf(ctx context.Context, a work.Act) (record.Turn, error) {
	candidates := []chat.ID{a.About}
	for _, channel := range []chat.ID{a.Channel.ID, a.Channel.Parent} {
		conversation, err := e.store.Conversation(ctx, a.Profile, channel)
		if err != nil {
			return record.Turn{}, err
		}
		candidates = append(candidates, conversation.Seen)
	}
	for _, message := range candidates {
		if t, err := e.recentTurn(ctx, a.Profile, message, linkLife); t.ID != "" || err != nil {
			return t, err
		}
	}
	return e.recentTurn(ctx, a.Profile, e.forwarded[a.Profile], otherChannelLife)
}

// recentTurn returns the turn that a profile lately began for a message, or none.
func (e *botExecutor) recentTurn(ctx context.Context, profile string, message chat.ID, within time.Duration) (t record.Turn, _ error) {
	if message == 0 {
		return t, nil
	}
	turns, err := e.store.TurnsOf(ctx, message)
	if i := slices.IndexFunc(turns, func(t record.Turn) bool { return t.Profile == profile }); i >= 0 {
		if t = turns[i]; t.State == record.Merged {
			t, err = record.OrZero(e.store.Turn(ctx, t.MergedInto))
		}
	}
	if t.Attempts == 0 || !t.State.Open() && time.Since(t.Updated).Abs() > within { // A wrong clock may have dated it ahead.
		return record.Turn{}, err
	}
	return t, err
}

// latestBurstKey finds a profile's latest burst in a chain or, of those with no cause, in a channel.
func latestBurstKey(profile, chainOrChannel string) string { return profile + " in " + chainOrChannel }

// streamingChain returns a post's chain if the post belongs to the bot's latest
// answer there, and that answer has taken no longer than a turn may.
func (e *botExecutor) streamingChain(ctx context.Context, p *profiles.Profile, post chat.ID) (string, error) {
	m, err := record.OrZero(e.store.Message(ctx, post))
	if err != nil {
		return "", err
	}
	for _, in := range []string{m.Chain, m.Channel.ID.String()} {
		latest, _ := e.bursts.Get(latestBurstKey(p.ID, in))
		if time.Since(latest.began) > p.Timeout {
			continue
		}
		for _, part := range latest.parts {
			if t, err := record.OrZero(e.store.Turn(ctx, part)); err != nil || t.Posted == post {
				return t.Chain, err
			}
		}
	}
	return "", nil
}
