package gateway

import (
	"context"
	"fmt"
	"slices"
	"time"

	"postern/gateway/internal/loop"
	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
	"postern/internal/work"
)

// An announcedLimit is a daily limit whose notice has been posted. A renewal or a new day makes another.
type announcedLimit struct {
	work.Limit // Without what is spent.
	day        time.Time
	chain      string // The one whose notice it is.
}

// WarnOfLimit tells the operators, and the channel that an actor works in, that a limit is nearly used.
func (g *Gateway) WarnOfLimit(a chat.Actor, limit work.Limit) {
	g.core.loop.Report(loop.Task{Step: g.core.step(func(_ context.Context, c *change) error {
		c.essential = true
		text := fmt.Sprintf("%d%% of a limit on spending is used: %s", int(100*float64(limit.Spent)/float64(limit.Ceiling())), limitReason(limit))
		c.notify(chat.Post{Channel: a.Channel, Text: "💸 " + text})
		c.alert(work.Spending, plain(text))
		c.after(func() {
			g.core.log.Warn("a limit on spending is near", "limit", work.LimitKeys[limit.Rule], "figures", limit.String())
		})
		return nil
	})})
}

func limitReason(limit work.Limit) string {
	return markdown.Escape(limit.String()) + " (`" + work.LimitKeys[limit.Rule] + "`)."
}

// stopAtLimit sets aside a running turn that a limit on spending has refused or cut off, and
// holds its chain. A job's turn fails instead: if it were continued, nobody would deliver its reply.
func (c *change) stopAtLimit(ctx context.Context, t record.Turn, refusal *work.LimitError) error {
	if err := c.tripAtLimit(ctx, t, refusal); err != nil {
		return err
	}
	if t.Mode == record.Quiet || t.Channel.ID == 0 {
		c.fail(t, refusal)
		return nil
	}
	if t.Drafted {
		c.withdrawDraft(&t)
	}
	t.Attempts, t.AwaitsPermit, t.CutOff = 0, false, t.CutOff || refusal.CutOff || t.Attempts > 1 // It is admitted afresh.
	c.holdTurns(refusal.Rule, []record.Turn{t})
	return nil
}

// tripAtLimit holds the chain of a turn that has met a limit on spending, with a notice that has the figures and Continue.
func (c *change) tripAtLimit(ctx context.Context, t record.Turn, refusal *work.LimitError) error {
	chain, err := c.core.store.Chain(ctx, t.Chain)
	if err != nil || chain.State == record.ChainHeld && chain.Rule == refusal.Rule && chain.LimitedRoute == refusal.Route {
		return err
	}
	verb := "Held"
	if refusal.CutOff {
		verb = "Stopped"
	}
	summary := verb + " " + c.bold(t.Profile) + ": " + limitReason(refusal.Limit)
	if refusal.Rule != work.ChainCost {
		spent, err := c.chainCost(ctx, chain.ID)
		if summary += spent; err != nil {
			return err
		}
	}
	if !chain.Ended() { // A run may outlive its chain.
		chain.State = record.ChainHeld
	}
	chain.Rule, chain.LimitedRoute = refusal.Rule, refusal.Route
	chain.Trips++
	c.putChain(chain)
	c.after(func() {
		c.core.log.Warn("chain held", "chain", chain.ID, "rule", chain.Rule, "figures", refusal.String())
	})
	if shares, err := c.sharesLimitNotice(ctx, chain, t.Source(), refusal.Limit); shares || err != nil {
		c.after(c.core.metrics.trips.WithLabelValues(string(chain.Rule)).Inc)
		return err
	}
	c.notifyInSlot(c.limitNotice(chain, t.Source(), summary, refusal.Limit), heldSlot(chain, t.Source()))
	c.after(func() { c.core.lastLimited[t.Source().ID], c.core.lastLimited[t.Source().Parent] = chain.ID, chain.ID })
	c.reportTrip(chain.Rule, summary)
	return nil
}

// sharesLimitNotice reports whether an earlier notice, whose chain still waits at this limit, stands for this trip
// too. Bots and jobs can start any number of chains, which all meet the same daily limit. A person is always told.
func (c *change) sharesLimitNotice(ctx context.Context, chain record.Chain, in chat.Channel, limit work.Limit) (bool, error) {
	if limit.Rule == work.ChainCost || in.ID == 0 {
		return false, nil
	}
	limit.Spent = 0
	key, today := string(limit.Rule)+" "+limit.Scope, time.Now().UTC().Truncate(24*time.Hour)
	if last := c.core.announced[key]; chain.Starter.Kind != chat.Person && last.Limit == limit && last.day.Equal(today) {
		announcer, err := record.OrZero(c.core.store.Chain(ctx, last.chain))
		if err != nil || announcer.State == record.ChainHeld && announcer.Rule == limit.Rule {
			return err == nil, err
		}
	}
	c.after(func() { c.core.announced[key] = announcedLimit{limit, today, chain.ID} })
	return false, nil
}

func (v view) limitNotice(chain record.Chain, in chat.Channel, summary string, limit work.Limit) chat.Post {
	p := v.heldNotice(chain, in, summary)
	p.Text += "\nAn operator can press Continue, which allows " + limit.Format(limit.Max) + " more"
	if limit.Rule == work.ChainCost {
		p.Text += " in this chain. A new message starts afresh."
		return p
	}
	p.Text += " today. The limit starts afresh at 00:00 UTC." +
		"\n-# The chains of bots and jobs that reach this limit are held without a notice. Continue lets all that it holds go on."
	return p
}

// chainCost returns a sentence on what a chain has cost, after a space, or "" if the ledger has nothing for it.
func (c *change) chainCost(ctx context.Context, chain string) (string, error) {
	total, err := c.core.ledger.Total(ctx, chain, "")
	if err != nil || total.Rows == 0 {
		return "", err
	}
	return " The chain's cost so far: " + total.String() + ".", nil
}

// heldByLimit reports whether a limit on spending, and not the loop breaker, tripped a chain last.
func heldByLimit(chain record.Chain) bool { return work.LimitKeys[chain.Rule] != "" }

// laterStoppedAtLimit returns the chain of the last notice of a limit in the places, if that chain has been
// held since another was, and else the other. If the limit has ended a run or a job, no held turn leads to its chain.
func (k *core) laterStoppedAtLimit(ctx context.Context, places []chat.Channel, latest record.Chain) (record.Chain, error) {
	waiting := chainsOf(k.queue.where(func(t record.Turn) bool { return t.State == record.Held }))
	for _, in := range places {
		chain, err := record.OrZero(k.store.Chain(ctx, k.lastLimited[in.ID]))
		if err != nil {
			return latest, err
		}
		if chain.State == record.ChainHeld && !waiting[chain.ID] && chain.Updated.After(latest.Updated) {
			latest = chain
		}
	}
	return latest, nil
}

// renewLimit renews the limit that tripped a chain, if that is still reached. It returns
// the other chains that the same limit holds, and whether there was a limit to renew.
func (c *change) renewLimit(ctx context.Context, chain record.Chain) (others []record.Chain, renewed bool, _ error) {
	k, asker := c.core, chat.Actor{Profile: chain.LimitedRoute, Chain: chain.ID}
	held := k.queue.where(func(t record.Turn) bool { return t.State == record.Held && t.HeldBy == chain.Rule })
	if i := slices.IndexFunc(held, func(t record.Turn) bool { return t.Chain == chain.ID && t.Kind() != record.WorkerTurn }); i >= 0 {
		asker.Profile = held[i].Profile // LOOP_MAX_COST is the asked profile's: not its fallback's, nor its council's.
	}
	limits, err := k.ledger.Limits(ctx, asker, chain.LimitedRoute)
	if limits == nil && err != nil { // With limits, the error is about a price, and the turn will tell of it.
		return nil, false, err
	}
	for _, limit := range limits {
		if limit.Rule == chain.Rule && limit.Reached() {
			if err := k.ledger.Renew(ctx, limit); err != nil {
				return nil, false, err
			}
			renewed = true
			c.alert(work.Spending, fmt.Sprintf("%s was continued, and allows %s more: %s", work.LimitKeys[limit.Rule], limit.Format(limit.Max), limit))
		}
	}
	for id := range chainsOf(held) {
		other, err := record.OrZero(k.store.Chain(ctx, id))
		if err != nil {
			return nil, false, err
		}
		sameLimit := other.Rule == chain.Rule && (chain.Rule == work.TotalCost || other.LimitedRoute == chain.LimitedRoute)
		if id != chain.ID && chain.Rule != work.ChainCost && sameLimit {
			others = append(others, other)
		}
	}
	return others, renewed, nil
}
