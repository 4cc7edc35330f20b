package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"postern/gateway/internal/loop"
	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/work"
	"postern/profiles"
)

var errBotTakesNoJob = errors.New("it is a connected bot, which posts its own answers and so cannot take a job; give the job to another profile")

// A finalRefusal is a *chat.Refusal that keeps its cause, such as work.ErrHalted.
type finalRefusal struct{ error }

func (r finalRefusal) Unwrap() []error { return []error{&chat.Refusal{Reason: r.Error()}, r.error} }

// The botExecutor hands turns to connected bots, through a work.Relay. Such a
// turn ends once its messages are handed over. What the bot then does comes back
// through Post, Do and Amend, and is traced to that turn; see burst.go.
type botExecutor struct {
	*core
	relays    map[string]work.Relay // By adapter.
	forwarded map[string]chat.ID    // The last message handed to each profile.
	bursts    *lru.Cache[string, burst]
	// hourlyNotified has when each profile's posts were last announced as over its hourly budget.
	hourlyNotified map[string]time.Time
}

func newBotExecutor(k *core) *botExecutor {
	bursts, _ := lru.New[string, burst](maxBursts) // Fails only for a size below 1.
	return &botExecutor{
		core: k, relays: make(map[string]work.Relay), forwarded: make(map[string]chat.ID), bursts: bursts,
		hourlyNotified: make(map[string]time.Time),
	}
}

// RegisterRelay has r take the turns of an adapter's profiles. It must be called before Run.
func (g *Gateway) RegisterRelay(adapter string, r work.Relay) { g.scheduler.bots.relays[adapter] = r }

func (e *botExecutor) serves(p *profiles.Profile) bool { return e.relays[p.Adapter] != nil }

func (e *botExecutor) interrupted(t record.Turn) error { return onceMore(t) }

// prepare also stores what lets the bot's posts find the turn, since they may come at once.
func (e *botExecutor) prepare(ctx context.Context, s start) (job, error) {
	p, t := s.Get(s.turn.Profile), s.turn
	var messages []record.Message
	for _, id := range t.Messages() {
		m, err := e.store.Message(ctx, id)
		if err != nil {
			return nil, err
		}
		messages = append(messages, m)
	}
	c, last := e.newChange(), messages[len(messages)-1].ID
	c.Conversations = []record.Conversation{{Profile: p.ID, Channel: t.Channel.ID, Seen: last}}
	c.after(func() { e.forwarded[p.ID] = last })
	return func(ctx context.Context) (conclusion, error) {
		e.metrics.dispatched(s.arrived)
		return func(c *change, t record.Turn) {
			c.putTurn(t, record.Forwarded, "")
			// The link lets a person stop the chain while the bot thinks.
			c.Links = append(c.Links, record.Link{Channel: t.Channel.ID, Bot: p.VirtualUser(), Chain: t.Chain, At: time.Now()})
		}, e.forward(ctx, p, t, messages)
	}, c.commit(ctx)
}

func (e *botExecutor) forward(ctx context.Context, p *profiles.Profile, t record.Turn, messages []record.Message) error {
	if t.Mode == record.Quiet {
		return errBotTakesNoJob
	}
	late := fmt.Errorf("its bot was away for %s; start it with `postern wrap`, or raise AGENT_TIMEOUT", p.Timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, p.Timeout, late)
	defer cancel()
	for _, m := range messages {
		if err := e.relays[p.Adapter].Forward(ctx, p, t.Channel, m); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
	}
	return nil
}

// Do runs something other than a post that a connected bot does in Discord,
// inside the gate, if the bot could also post there or is finishing an answer.
// It spends no budget. Its error wraps work.ErrHalted if a halt or a stop is the reason.
func (g *Gateway) Do(ctx context.Context, a work.Act, fn func(context.Context) error) error {
	k := g.core
	ctx, leave := k.gate.enter(ctx, a.Profile, a.Channel)
	defer leave(nil)
	traced, err := loop.Ask(ctx, k.loop, func(ctx context.Context) (botAct, error) { return g.scheduler.bots.admitAct(ctx, k.view(), a) })
	if err = cmp.Or(err, traced.refusal); err == nil {
		err = fn(ctx)
	}
	if err != nil && errors.Is(context.Cause(ctx), work.ErrHalted) {
		return finalRefusal{errHalted(k.view().profile(a.Profile).Name)}
	}
	return err
}

// Amend records a connected bot's edit of its own message, which wakes the
// profiles that it newly addresses.
func (g *Gateway) Amend(ctx context.Context, m chat.Message) error {
	m.Edited = true
	_, err := update(ctx, g.core, func(ctx context.Context, c *change) (none struct{}, _ error) {
		stored, err := record.OrZero(g.core.store.Message(ctx, m.ID))
		if err != nil {
			return none, err
		}
		addressed := c.Read(m, "", c.dir).Addressed
		if slices.ContainsFunc(stored.Decisions, func(d chat.Decision) bool { return !d.Addressed && slices.Contains(addressed, d.Profile) }) {
			return none, g.inbox.receiveEdit(ctx, c, m)
		}
		stored.Message = m // The breaker is not shown each stage of a growing text.
		c.Messages = append(c.Messages, stored)
		g.router.edits.noteEdit(c, stored)
		return none, nil
	})
	return err
}
