package gateway

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"postern/gateway/internal/loop"
	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
)

const (
	gatheringDetail = "it waits for the other answers (AGENT_GATHER)"
	reportAdvice    = "Go on with what you have, and say what is missing. Do not mention an agent that failed: that would ask it again."
)

// reporter is the author of what Postern itself tells an agent.
var reporter = chat.Author{Kind: chat.Self}

// The gatherer sees that every request ends, and wakes each asker once with all that came
// of its requests. It works from the open turns and requests alone, so nothing has to
// tell it that a turn has ended, and a restart needs no recovery.
type gatherer struct {
	*core
	router *router
	timer  *time.Timer // Runs until the first wait is over.
}

// advance fails the requests that nothing works on any more, and wakes the askers whose wait is over.
func (g *gatherer) advance(ctx context.Context) {
	g.stopTimer()
	if len(g.requests.byAsker)+len(g.queue.gathering) == 0 {
		return
	}
	v, now := g.view(), time.Now()
	if lapsed := g.requests.where(func(r record.Request) bool { return g.lapsed(v, r, now) }); len(lapsed) > 0 {
		g.loop.Run(ctx, loop.Task{Step: g.step(func(_ context.Context, c *change) error {
			c.essential = true
			for _, r := range lapsed {
				c.failRequest(c.request(keyOf(r)))
			}
			return nil
		})})
	}
	if !g.live() { // Waking an asker needs Discord's list of operators. The loop calls advance again once Postern is live.
		return
	}
	due, next := g.due(v, now)
	for _, asker := range due {
		g.loop.Run(ctx, loop.Task{
			Step:   g.step(func(ctx context.Context, c *change) error { return g.wake(ctx, c, asker) }),
			Failed: g.contain(func(c *change, cause error) { g.giveUp(c, asker, cause) }),
		})
	}
	if !next.IsZero() {
		g.timer = time.AfterFunc(time.Until(next), g.loop.Wake)
	}
}

// hasWorkIn reports whether advance has a request to fail or an asker to wake in a chain.
// Such a chain is not over, though it may have no open turn for as long as Postern is not live.
func (g *gatherer) hasWorkIn(chain string) bool {
	v, now := g.view(), time.Now()
	due, _ := g.due(v, now)
	return len(g.requests.where(func(r record.Request) bool {
		return r.Chain == chain && (g.lapsed(v, r, now) || slices.Contains(due, r.Asker))
	})) > 0
}

func (g *gatherer) stopTimer() {
	if g.timer != nil {
		g.timer.Stop()
	}
}

// lapsed reports whether a request is open although no answer can come of it.
func (g *gatherer) lapsed(v view, r record.Request, now time.Time) bool {
	switch key := keyOf(r); {
	case r.State != record.RequestOpen, g.queue.open[r.Post] != nil, g.queue.owing[key] > 0, g.requests.passedOn[key] > 0:
		return false
	case r.Until.IsZero(), v.retired(cmp.Or(r.To, r.From)):
		return true
	}
	return !now.Before(r.Until) && g.live() // The answer may be among the messages that are still unread.
}

// retired reports whether a profile has been removed or hidden, so that no message can wake it.
// A profile whose settings do not load is not retired, since it may be mended.
func (v view) retired(id string) bool { return !v.Has(id) || v.profile(id).Hidden }

// failRequest ends a request that has lapsed.
func (c *change) failRequest(r record.Request) {
	const removed = "could not answer: its profile has been removed or hidden"
	switch {
	case r.IsQuestion() && c.retired(r.From):
		c.abandon(r, removed)
		return
	case r.IsQuestion():
		c.abandon(r, "asked a person, who did not answer in seven days")
		c.notify(chat.Post{Channel: r.Channel, ReplyTo: r.Message, Text: "⌛ Nobody answered " + c.bold(r.From) + " in seven days, so the question is closed."})
		return
	case c.retired(r.To):
		r.Failure = removed
	}
	r.Failure = cmp.Or(r.Failure, "gave no answer")
	c.putRequest(r, record.RequestFailed)
}

// due returns the asking turns whose agents are to be woken now, and when to look again if nothing else happens.
func (g *gatherer) due(v view, now time.Time) (askers []string, next time.Time) {
	lookAt := func(t time.Time) {
		if t.After(now) && (next.IsZero() || t.Before(next)) {
			next = t
		}
	}
	for asker, requests := range g.requests.byAsker {
		var deadline time.Time
		pending := g.queue.awaitsEditsFor(asker)
		for _, r := range requests {
			if r.State == record.RequestOpen {
				lookAt(r.Until)
				pending = true
			} else if limit := r.Ended.Add(v.profile(r.From).Gather); deadline.IsZero() || limit.Before(deadline) {
				deadline = limit
			}
		}
		switch {
		case g.queue.open[asker] != nil, deadline.IsZero() && g.queue.gathering[asker] == 0:
		case pending && now.Before(deadline):
			lookAt(deadline)
		default:
			askers = append(askers, asker)
		}
	}
	for asker := range g.queue.gathering {
		if len(g.requests.byAsker[asker]) == 0 {
			askers = append(askers, asker)
		}
	}
	slices.Sort(askers)
	return askers, next
}

// awaitsEditsFor reports whether a bot may still be editing its answer to an asker.
func (q *queue) awaitsEditsFor(asker string) bool {
	for _, o := range q.awaitingEdits {
		if o.Gathers == asker {
			return true
		}
	}
	return false
}

// gathered returns the turns for the answers that wait to wake an asker.
func (q *queue) gathered(asker string) []record.Turn {
	return q.where(func(t record.Turn) bool { return t.Gathers == asker })
}

// wake adds to c one turn for an asker, with the answers that have come and a report on the rest.
func (g *gatherer) wake(ctx context.Context, c *change, asker string) error {
	var failed, pending []record.Request
	for _, r := range g.requests.byAsker[asker] {
		switch r.State {
		case record.RequestOpen:
			pending = append(pending, r)
			continue
		case record.RequestFailed:
			failed = append(failed, r)
		}
		c.putRequest(r, record.RequestClosed)
	}
	turns := g.queue.gathered(asker)
	if len(turns) == 0 && len(failed) > 0 {
		switch again, err := g.wokenByReport(ctx, asker); {
		case err != nil:
			return err
		case again: // An agent that keeps asking one that keeps failing would spend its chain's whole budget.
			c.notifyOfSecondFailure(failed)
			return nil
		}
	}
	if len(failed) > 0 || len(turns) > 0 && len(pending) > 0 && c.profile(pending[0].From).Gather > 0 {
		report, err := g.report(ctx, c, failed, pending)
		if err != nil {
			return err
		}
		turns = append(turns, report...)
	}
	c.putAsOne(turns)
	return nil
}

// putAsOne lets gathered turns join their lane, merged into the first.
func (c *change) putAsOne(turns []record.Turn) {
	if len(turns) == 0 {
		return
	}
	others := make([]*openTurn, 0, len(turns))
	for i := range turns {
		turns[i].Gathers = ""
		others = append(others, &openTurn{Turn: turns[i]})
	}
	first := c.merge(turns[0], others[1:])
	c.putTurn(first, record.Waiting, "")
	for _, t := range turns[1:] {
		if !slices.Contains(first.Merged, t.Message) { // It did not fit.
			c.putTurn(t, record.Waiting, "")
		}
	}
}

// wokenByReport reports whether a turn was woken by a report of failures, with no answer beside it.
func (g *gatherer) wokenByReport(ctx context.Context, turn string) (bool, error) {
	t, err := record.OrZero(g.store.Turn(ctx, turn))
	if err != nil || t.By.Kind != chat.Profile {
		return false, err
	}
	m, err := record.OrZero(g.store.Message(ctx, t.Message))
	return m.Author.Kind == reporter.Kind, err
}

func (c *change) notifyOfSecondFailure(failed []record.Request) {
	first := failed[0]
	c.notify(chat.Post{Channel: first.Channel, Text: "⚠️ " + c.bold(first.From) + " has asked twice in vain, and is not woken again. " +
		markdown.Escape(strings.Join(c.describe(failed), " "))})
	c.expect(first.Askers, first.From, "gave no answer: it asked other agents twice in vain", time.Time{})
}

// report adds to c a message that tells an asker of the requests that have no answer, and returns
// its turn. The message is admitted as an answer would be, so there is none under a halt.
func (g *gatherer) report(ctx context.Context, c *change, failed, pending []record.Request) ([]record.Turn, error) {
	requests := slices.Concat(failed, pending)
	first := requests[0]
	p := c.Get(first.From)
	if p == nil || !p.HearBack || !p.HearFailures || g.router.scheduler.bots.serves(p) {
		return nil, nil
	}
	lines := c.describe(requests)
	if len(failed) > 0 {
		lines = append(lines, reportAdvice)
	}
	r := newRouting(c.view, chat.Message{ID: g.syntheticID(), Channel: first.Channel, Author: authorOf(c.profile(first.To)), Text: strings.Join(lines, "\n")})
	r.awaited = true
	if err := g.router.join(ctx, r, first.Chain); err != nil || r.message.Chain == "" || g.router.decideFor(r, p) != nil {
		return nil, err
	}
	t := g.router.newTurn(r, p)
	t.Askers, r.message.Author = first.Askers, reporter
	c.putUnseen(r)
	return []record.Turn{t}, nil
}

// describe says in a sentence each why requests have no answer.
func (c *change) describe(requests []record.Request) (lines []string) {
	for _, r := range requests {
		name := c.profile(r.To).Name
		switch {
		case r.IsQuestion() && r.State == record.RequestOpen:
			lines = append(lines, "Your question to a person is still open.")
		case r.IsQuestion():
			lines = append(lines, "The person "+r.Failure+".")
		case r.State == record.RequestOpen:
			lines = append(lines, name+" has not answered yet. You are woken again when it does, so do not ask again.")
		default:
			lines = append(lines, name+" "+strings.TrimSuffix(r.Failure, ".")+".")
		}
	}
	return lines
}

// giveUp ends a gathering that cannot be stored, so that it cannot block the gateway.
func (g *gatherer) giveUp(c *change, asker string, cause error) {
	for _, r := range g.requests.byAsker[asker] {
		c.abandon(r, "could not answer: "+c.cause(cause))
	}
	for _, t := range g.queue.gathered(asker) {
		c.fail(t, cause)
	}
}
