package gateway

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"postern/adapters"
	"postern/gateway/internal/admit"
	"postern/gateway/internal/loop"
	"postern/internal/answer"
	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
	"postern/internal/work"
)

var errLateCutOff = errors.New("it was working between turns, and its process has been ended; mention it to have it go on")

// The lateExecutor governs what an agent does between turns, such as reporting on a
// background command. That work becomes a late turn: one of the chain that woke the
// agent last, counted like a hand-off, in which Postern only listens.
type lateExecutor struct {
	*core
	agents *agentExecutor       // For drafts and approvals.
	work   map[string]*lateWork // By turn.
}

// lateWork is one stretch of an agent's work between turns, up to its next pause.
type lateWork struct {
	lease *lease
	agent adapters.Agent
	actor chat.Actor // Whom the process acted as when the work began.

	once  sync.Once
	reply adapters.Reply
	err   error
}

// listen returns what the agent says. Only the first call listens, and shows
// the work on out; a later one waits for the same result.
func (w *lateWork) listen(ctx context.Context, turn adapters.Turn, out adapters.Output) (adapters.Reply, error) {
	w.once.Do(func() {
		if w.reply, w.err = w.agent.Answer(work.WithActor(ctx, w.actor), turn, out); w.err != nil {
			w.lease.revoke(w.err)
		}
		if errors.Is(w.err, errLateCutOff) && w.reply.Text != "" {
			w.err = nil
		}
	})
	return w.reply, w.err
}

// working hears that a process has begun to work between turns. It never blocks.
func (e *lateExecutor) working(l *lease, agent adapters.Agent) {
	e.loop.Go(func() {
		// Work that gets no turn must not go on ungoverned.
		if !e.govern(&lateWork{lease: l, agent: agent, actor: e.leases.actorOf(l)}) {
			l.revoke(nil)
		}
	})
}

// govern queues a turn for the work, and waits until that turn has ended or is held.
// It reports whether the turn began: if not, the process must end.
func (e *lateExecutor) govern(w *lateWork) bool {
	ctx, id := context.Background(), newID()
	defer e.loop.Report(loop.Task{Step: func(context.Context) error { delete(e.work, id); return nil }})
	_, err := updateRetrying(ctx, e.core, func(ctx context.Context, c *change) (none struct{}, _ error) {
		return none, e.queueTurn(ctx, c, id, w)
	})
	var t record.Turn
	if err == nil {
		t, err = e.await(ctx, id)
	}
	if err != nil && !errors.Is(err, work.ErrShutdown) {
		e.log.Error("an agent's work between turns cannot be stored, so its process is ended", "profile", w.actor.Profile, "err", err)
	}
	if t.State == record.Held {
		e.keepLastWords(id, w)
	}
	return t.Attempts > 0
}

// queueTurn adds the work's turn to c, or else a notice that says why it gets none.
func (e *lateExecutor) queueTurn(ctx context.Context, c *change, id string, w *lateWork) error {
	a := e.leases.actorOf(w.lease)
	last, refusal, err := e.originOf(ctx, a, "")
	if err != nil || w.lease.ctx.Err() != nil {
		return err
	}
	p := c.profile(a.Profile)
	request := admit.Request{Kind: admit.Late, Profile: p, Channel: a.Channel, Chain: last.chain, Cause: last.turn}
	if refusal == nil {
		refusal = c.refusal(request, e.admit(c.view, request))
	}
	if refusal != nil {
		c.reportRefusedWork(a, refusal)
		return nil // A refusal is no failure of the step.
	}
	t := record.Turn{ID: id, Mode: record.Late, Chain: a.Chain, Profile: p.ID, Channel: a.Channel, Message: last.turn.Message, By: authorOf(p)}
	if last.turn.State == record.Silent {
		t.Askers = last.turn.Askers // They have had no answer yet.
	}
	c.putTurn(t, record.Waiting, "")
	c.after(func() { e.work[id] = w })
	return nil
}

func (c *change) reportRefusedWork(a chat.Actor, refusal error) {
	why := c.cause(refusal)
	c.notify(chat.Post{Channel: a.Channel, Text: "⏹️ " + c.bold(a.Profile) + " began to work between turns, and was stopped: " + markdown.Escape(why)})
	c.after(func() { c.core.log.Warn("work between turns refused", "profile", a.Profile, "cause", why) })
}

// keepLastWords ends a process whose chain is held. The agent may finish what it
// is saying, which is kept for Continue, but gets no further than its next tool.
func (e *lateExecutor) keepLastWords(turn string, w *lateWork) {
	ctx, stop := context.WithCancelCause(w.lease.ctx)
	defer stop(nil)
	reply, _ := w.listen(ctx, adapters.Turn{}, lastWords{stop}) // Whatever the error, the reply has what was said.
	w.lease.revoke(nil)
	e.loop.Report(loop.Task{Step: e.step(func(_ context.Context, c *change) error {
		if o := e.queue.open[turn]; o != nil && o.Attempts == 0 {
			t := o.Turn
			if t.Reply = strings.TrimSpace(reply.Text); reply.Silent { // The turn reads it when it goes on.
				t.Reply = answer.Token + "\n" + t.Reply
			}
			c.putTurn(t, t.State, "")
		}
		return nil
	})})
}

// lastWords is an Output that lets an agent speak, and stops it when it acts.
type lastWords struct{ stop context.CancelCauseFunc }

func (lastWords) Draft(string)    {}
func (o lastWords) Status(string) { o.stop(errLateCutOff) }

func (o lastWords) Approve(context.Context, adapters.Approval) string {
	o.stop(errLateCutOff)
	return ""
}

// interrupted lets a turn run again only if its text is stored, since its process is gone.
func (e *lateExecutor) interrupted(t record.Turn) error {
	if t.Reply == "" {
		return errLateCutOff
	}
	return onceMore(t)
}

// prepare returns a job that listens, with the drafts and the approvals of any agent's turn.
func (e *lateExecutor) prepare(_ context.Context, s start) (job, error) {
	w, p := e.work[s.turn.ID], s.Get(s.turn.Profile)
	return func(ctx context.Context) (conclusion, error) {
		reply, err := adapters.Reply{Text: s.turn.Reply}, error(nil)
		out := e.agents.newOutput(ctx, s, s.turn.Channel)
		switch {
		case reply.Text != "": // The turn was held, and keepLastWords stored its text.
		case w == nil: // The process ended, by a hold or a restart, with no text stored.
			err = errLateCutOff
		default:
			reply, err = w.listen(ctx, adapters.Turn{ShowPlan: out.ShowPlan}, out)
		}
		r := out.finish(s.turn, reply)
		return func(c *change, t record.Turn) {
			c.view = s.view
			out.queuePlan(c, t)
			switch {
			case r.empty(), // It only used tools, or a turn has taken the work over.
				r.Silent && (t.Channel.ID == 0 || s.chain.Starter.Kind == chat.Job):
				c.putTurn(t, record.Silent, "")
				c.notifyOfNotes(t, r.notes)
			case t.Channel.ID == 0:
				c.putTurn(t, record.Undelivered, "it has no channel")
				c.alert(work.Undelivered, c.cause(fmt.Errorf("%s spoke after a job that has no channel; set DISCORD_HOME_CHANNEL. It said: %s", p.Name, r.Text)))
			default:
				c.reply(t, p, r)
			}
		}, err
	}, nil
}
