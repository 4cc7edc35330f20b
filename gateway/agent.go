package gateway

import (
	"context"
	"errors"
	"strings"
	"time"

	"postern/adapters"
	"postern/gateway/internal/prompt"
	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
	"postern/profiles"
)

// The agentExecutor has a profile's agent answer a turn, and posts the reply.
type agentExecutor struct {
	*core
	agents    Agents
	prompts   *prompt.Builder
	approvals map[string]approval // By the id in their buttons.
	// working hears of a process that works between turns.
	working func(*lease, adapters.Agent)
}

func (e *agentExecutor) interrupted(t record.Turn) error {
	e.reap(e.agents, t.Profile, t.ID)
	return onceMore(t)
}

func (e *agentExecutor) prepare(ctx context.Context, s start) (job, error) {
	material, err := e.prompts.Gather(ctx, prompt.Input{
		Settings: s.Set, Directory: s.dir, Profile: s.Get(s.turn.Profile), Turn: s.turn, Chain: s.chain,
		Waiting: e.queue.waitingMessages(laneOf(s.turn)), Draft: e.queue.oldestDraft(s.turn.Channel.ID),
	})
	return func(ctx context.Context) (conclusion, error) { return e.answer(ctx, s, material) }, err
}

func (e *agentExecutor) answer(ctx context.Context, s start, material *prompt.Material) (conclusion, error) {
	actor := actorOf(s.turn, s.chain.Starter)
	actor.Channel = e.openThread(ctx, s.turn)
	asked := e.prompts.Build(ctx, material)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err := e.moveLeases(ctx, asked.Turn.Conversation, actor); err != nil {
		return nil, err
	}
	out := e.newOutput(ctx, s, actor.Channel)
	asked.Turn.Lease = e.leaseFunc(context.WithoutCancel(ctx), actor, asked.Turn.Conversation, e.waiterFor(ctx, s.turn, out), e.working)
	e.metrics.dispatched(s.arrived)
	began := time.Now()
	reply, err := e.agents.For(out.profile).Answer(ctx, asked.Turn, out)
	e.metrics.turnSeconds.Observe(time.Since(began).Seconds())
	reply.Notes = append(asked.Notes, reply.Notes...)
	return func(c *change, t record.Turn) {
		c.view = s.view // A turn keeps the settings that it began with.
		t.Channel, t.OpensThread = out.channel, false
		if err == nil && strings.TrimSpace(reply.Text) == "" && len(reply.Files) == 0 {
			err = errors.New(strings.Join(append([]string{"its agent returned nothing"}, reply.Notes...), "; "))
		}
		if err != nil {
			c.fail(t, err)
			return
		}
		c.reply(t, out.profile, reply)
		c.Conversations = append(c.Conversations, record.Conversation{Profile: t.Profile, Channel: t.Channel.ID, Seen: asked.Seen, WindowStart: asked.WindowStart})
		c.after(func() { e.log.Info("turn answered", "profile", t.Profile, "turn", t.ID, "took", time.Since(t.Started)) })
	}, nil
}

// newOutput returns a turn's output, which shows in a channel until ctx ends.
func (e *agentExecutor) newOutput(ctx context.Context, s start, in chat.Channel) *output {
	out := &output{executor: e, view: s.view, profile: s.Get(s.turn.Profile), turn: s.turn.ID, channel: in}
	e.startShowing(ctx, s.turn, out)
	return out
}

// startShowing shows a turn's output until ctx ends or out.hide is called.
func (e *agentExecutor) startShowing(ctx context.Context, t record.Turn, out *output) {
	ctx, out.hide = context.WithCancel(ctx)
	if t.Mode != record.Quiet && out.channel.ID != 0 {
		e.loop.Go(func() { out.show(ctx) })
	}
}

// openThread returns the channel to answer in: the turn's own, or its parent
// if it is a thread that cannot be made.
func (e *agentExecutor) openThread(ctx context.Context, t record.Turn) chat.Channel {
	if !t.OpensThread {
		return t.Channel
	}
	if err := e.chat.OpenThread(ctx, t.Channel); err != nil {
		e.log.Warn("cannot open a thread; answering in the channel", "profile", t.Profile, "err", err)
		return t.Source()
	}
	return t.Channel
}

// reply adds an agent's reply: as posts, or only as the turn's outcome if it is silent or quiet.
func (c *change) reply(t record.Turn, p *profiles.Profile, reply adapters.Reply) {
	text := strings.TrimSpace(reply.Text)
	silent := markdown.Silent(text)
	switch {
	case silent && len(reply.Files) == 0:
		c.putTurn(t, record.Silent, "")
	case t.Mode == record.Quiet && (t.Channel.ID == 0 || len(c.readAs(p, text).Addressed) == 0):
		t.Reply = text
		if len(reply.Files) > 0 {
			reply.Notes = append(reply.Notes, "files go only with a reply that is posted in Discord")
		}
		c.putTurn(t, record.Replied, strings.Join(reply.Notes, "; "))
	default:
		if !silent {
			t.Reply = text
		}
		c.post(t, c.split(p, t.Reply, reply.Files))
	}
	c.notifyOfNotes(t, reply.Notes)
}

// notifyOfNotes adds a notice with the notes of a reply, if it has any.
func (c *change) notifyOfNotes(t record.Turn, notes []string) {
	if len(notes) > 0 {
		c.notifyOf(t, "⚠️ "+c.bold(t.Profile)+": "+markdown.Escape(c.core.redactor().Line(strings.Join(notes, "; "))))
	}
}
