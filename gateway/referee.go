package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"postern/adapters"
	"postern/breaker"
	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/secret"
	"postern/profiles"
)

const (
	// maxReferees bounds the chains being judged. A chain past it goes unjudged this time.
	maxReferees    = 8
	refereeTimeout = 2 * time.Minute
)

var errNoVerdict = errors.New("no verdict in time")

// callReferee has the chain judged once c is stored, if that is due. The chain
// goes on meanwhile.
func (g *Gateway) callReferee(ctx context.Context, c *change, r *routing, woken []*profiles.Profile) {
	i := slices.IndexFunc(woken, func(p *profiles.Profile) bool { return p.Referee != "" })
	if i < 0 || r.chain.State != record.ChainOpen || !r.chain.Breaker.RefereeDue() {
		return
	}
	id, chain := woken[i].Referee, r.chain
	halted := slices.ContainsFunc(g.gate.stored(), func(h record.Halt) bool { return h.Covers(id, r.message.Channel) })
	if halted || g.referees[chain.ID] || len(g.referees) >= maxReferees {
		c.after(g.metrics.verdicts.WithLabelValues("skipped").Inc)
		return
	}
	c.after(func() {
		g.referees[chain.ID] = true
		ctx, cancel := g.gate.enter(ctx, id, r.message.Channel)
		g.workers.Go(func() {
			progress, reason, err := g.judge(ctx, r.view, id, chain)
			cancel(nil)
			g.report(func(ctx context.Context) error { return g.judged(ctx, chain.ID, progress, reason, err) })
		})
	})
}

// judge asks the referee, off the loop.
func (g *Gateway) judge(ctx context.Context, v view, referee string, chain record.Chain) (progress bool, reason string, err error) {
	p := v.FindRoute(referee)
	if p == nil {
		return false, "", fmt.Errorf("LOOP_REFEREE names %q, which is no working profile", referee)
	}
	request, err := record.OrZero(g.store.Message(ctx, chain.Origin))
	if err != nil {
		return false, "", err
	}
	recent, err := g.store.Transcript(ctx, chain.ID, breaker.RefereeWindow)
	if err != nil {
		return false, "", err
	}
	var remarks []breaker.Remark
	for _, m := range slices.DeleteFunc(recent, func(m chat.Message) bool { return m.ID == chain.Origin }) {
		remarks = append(remarks, breaker.Remark{Speaker: m.Author.Name, Text: v.Readable(m, v.dir)})
	}
	ctx, cancel := context.WithTimeoutCause(ctx, refereeTimeout, errNoVerdict)
	defer cancel()
	id, question := newID(), breaker.RefereeQuestion(v.Readable(request.Message, v.dir), remarks)
	turn := adapters.Turn{ID: id, Conversation: "referee-" + id, Instructions: p.Soul, New: []adapters.Line{{Author: "Postern", Text: question}}}
	reply, err := g.agents.For(p).Answer(ctx, turn, adapters.Discard{})
	if err != nil {
		return false, "", err
	}
	return breaker.ParseVerdict(reply.Text)
}

// judged takes a verdict. It can only bring a trip nearer.
func (g *Gateway) judged(ctx context.Context, id string, progress bool, reason string, failure error) error {
	c, verdict := &change{}, "progress"
	switch {
	case errors.Is(failure, errHalted), errors.Is(failure, errShutdown):
		verdict = "skipped"
	case failure != nil:
		verdict = "failed"
		c.after(func() {
			g.log.Warn("the referee failed; the other rules stand", "chain", id, "cause", secret.RedactLine(failure.Error(), g.view().Secrets()))
		})
	case !progress:
		verdict = "loop"
		chain, err := record.OrZero(g.store.Chain(ctx, id))
		if err != nil {
			return err
		}
		if chain.State == record.ChainOpen {
			chain.Breaker.Condemn(reason)
			c.putChain(chain)
		}
	}
	c.after(func() {
		delete(g.referees, id)
		g.metrics.verdicts.WithLabelValues(verdict).Inc()
	})
	return g.commit(ctx, c)
}
