package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"postern/adapters"
	"postern/breaker"
	"postern/gateway/internal/admit"
	"postern/gateway/internal/loop"
	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/work"
	"postern/profiles"
)

const (
	// maxReferees bounds the chains being judged. A chain past it goes unjudged this time.
	maxReferees    = 8
	refereeTimeout = 2 * time.Minute
)

var errNoVerdict = errors.New("no verdict in time")

// The referee has a model judge whether a long chain is still making progress.
type referee struct {
	*core
	agents    Agents
	scheduler *scheduler
	judging   map[string]bool // By chain.
}

// callIfDue has the chain judged once c is stored, by the LOOP_REFEREE of a
// profile that the message wakes. The chain goes on meanwhile.
func (rf *referee) callIfDue(ctx context.Context, c *change, r *routing, woken []*profiles.Profile) {
	i := slices.IndexFunc(woken, func(p *profiles.Profile) bool { return p.Referee != "" || p.AutoReferee })
	if i < 0 || r.chain.State != record.ChainOpen || !r.chain.Breaker.RefereeDue() {
		return
	}
	chain, in := r.chain, r.message.Channel
	candidates := rf.candidates(c.view, woken[i], chain)
	if len(candidates) == 0 {
		return
	}
	i = slices.IndexFunc(candidates, func(p *profiles.Profile) bool {
		return rf.admit(c.view, admit.Request{Kind: admit.Referee, Profile: p, Channel: in, Chain: chain}).Admitted()
	})
	if i < 0 || rf.judging[chain.ID] || len(rf.judging) >= maxReferees {
		c.after(rf.metrics.verdicts.WithLabelValues("skipped").Inc)
		return
	}
	name := candidates[i].ID
	c.after(func() {
		rf.judging[chain.ID] = true
		ctx, cancel := rf.gate.enter(ctx, name, in)
		rf.loop.Go(func() {
			var progress bool
			var reason string
			err := rf.panics.Catch("referee", func() (err error) {
				progress, reason, err = rf.judge(ctx, c.view, name, chain)
				return err
			})
			cancel(nil)
			rf.loop.Report(loop.Task{Step: rf.step(func(ctx context.Context, c *change) error {
				delete(rf.judging, chain.ID)
				return rf.recordVerdict(ctx, c, chain.ID, progress, reason, err)
			})})
		})
	})
}

// candidates returns who may judge a chain by p's LOOP_REFEREE, best first. With
// auto, openai members come first, since they need no process and have no shell.
func (rf *referee) candidates(v view, p *profiles.Profile, chain record.Chain) []*profiles.Profile {
	if !p.AutoReferee {
		return []*profiles.Profile{v.profile(p.Referee)}
	}
	var openai, others []*profiles.Profile
	for _, id := range chain.Members {
		switch member := v.Get(id); {
		case member == nil, member.Script != "", rf.scheduler.workers.serves(member), rf.scheduler.bots.serves(member):
		case member.Adapter == "openai":
			openai = append(openai, member)
		default:
			others = append(others, member)
		}
	}
	return append(openai, others...)
}

// judge asks the profile with that name, beside the loop.
func (rf *referee) judge(ctx context.Context, v view, name string, chain record.Chain) (progress bool, reason string, err error) {
	p := v.FindRoute(name)
	if p == nil {
		return false, "", fmt.Errorf("LOOP_REFEREE names %q, which is no working profile", name)
	}
	request, err := record.OrZero(rf.store.Message(ctx, chain.Origin))
	if err != nil {
		return false, "", err
	}
	recent, err := rf.store.Transcript(ctx, chain.ID, breaker.RefereeWindow)
	if err != nil {
		return false, "", err
	}
	var remarks []breaker.Remark
	for _, m := range slices.DeleteFunc(recent, func(m chat.Message) bool { return m.ID == chain.Origin }) {
		remarks = append(remarks, breaker.Remark{Speaker: m.Author.Name, Text: v.Readable(m, v.dir)})
	}
	ctx, cancel := work.WithTimeout(ctx, refereeTimeout, errNoVerdict)
	defer cancel()
	id, question := newID(), breaker.RefereeQuestion(v.Readable(request.Message, v.dir), remarks)
	asked := adapters.Line{Author: "Postern", Text: question, Pastes: strings.Split(question, "\n")} // Only the evidence has long rows.
	turn := adapters.Turn{ID: id, Conversation: "referee-" + id, Instructions: p.Soul, New: []adapters.Line{asked}, TextOnly: true}
	actor := chat.Actor{Profile: p.ID, Chain: chain.ID, Starter: chain.Starter, Kind: chat.RefereeWork}
	turn.Lease = rf.leaseForCall(ctx, actor, &waiter{})
	reply, err := rf.agents.For(p).Answer(work.WithActor(ctx, actor), turn, adapters.Discard{})
	r := readReply(reply)
	if err = cmp.Or(err, r.failure()); err != nil {
		return false, "", err
	}
	return breaker.ParseVerdict(rf.redactor().Redact(r.Text))
}

// recordVerdict adds a verdict to c. A call that gave none leaves the chain as it was.
func (rf *referee) recordVerdict(ctx context.Context, c *change, id string, progress bool, reason string, failure error) error {
	verdict := "loop"
	switch {
	case errors.Is(failure, work.ErrHalted), errors.Is(failure, work.ErrShutdown):
		verdict = "skipped"
	case failure != nil:
		verdict = "failed"
		c.after(func() {
			rf.log.Warn("the referee failed; the other rules stand", "chain", id, "cause", c.cause(failure))
		})
	case progress:
		verdict = "progress"
	}
	c.after(rf.metrics.verdicts.WithLabelValues(verdict).Inc)
	if failure != nil {
		return nil //nolint:nilerr // It is counted and logged above.
	}
	chain, err := record.OrZero(rf.store.Chain(ctx, id))
	if chain.State == record.ChainOpen {
		chain.Breaker.Judge(progress, reason)
		c.putChain(chain)
	}
	return err
}
