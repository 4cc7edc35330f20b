package gateway

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"postern/adapters"
	"postern/gateway/internal/prompt"
	"postern/internal/answer"
	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
	"postern/internal/work"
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
	// unopened has each model whose reasoning has been seen to lack an opening tag.
	unopened sync.Map
}

// resumes reports whether a turn that the last process left running has gone on meanwhile, and is only taken up.
func (e *agentExecutor) resumes(t record.Turn) bool {
	r, ok := e.agents.(resumer)
	p := e.settings.Load().Get(t.Profile)
	return ok && p != nil && r.Resumes(p)
}

func (e *agentExecutor) interrupted(t record.Turn) error {
	if e.resumes(t) {
		return takeUpAgain(t)
	}
	e.reap(e.agents, t.Profile, t.ID)
	if t.Mode == record.Command { // A command has no room for a word of warning.
		return errCommandInterrupted
	}
	return onceMore(t)
}

func (e *agentExecutor) prepare(ctx context.Context, s start) (job, error) {
	command, refusal, err := e.commandOf(ctx, s)
	if refusal != nil || err != nil {
		return func(context.Context) (conclusion, error) { return nil, refusal }, err
	}
	in := e.promptInput(s, s.turn.ID)
	if o := e.queue.open[s.turn.ID]; o != nil {
		o.steering, in.Interrupted = steering{starter: s.chain.Starter}, o.midTurn == midTurnInterrupted
	}
	material, err := e.prompts.Gather(ctx, in)
	return func(ctx context.Context) (conclusion, error) { return e.answer(ctx, s, material, command) }, err
}

// promptInput returns what a prompt for a turn's messages is made from. running is the turn that is to answer them.
func (e *agentExecutor) promptInput(s start, running string) prompt.Input {
	waiting := e.queue.waitingMessages(laneOf(s.turn))
	if e.queue.gathering[running] > 0 { // An earlier attempt has asked, and the answers will wake the agent after this turn.
		for _, t := range e.queue.gathered(running) {
			waiting = append(waiting, t.Message)
		}
	}
	return prompt.Input{
		Settings: s.Set, Directory: s.dir, Profile: s.Get(s.turn.Profile), Turn: s.turn, Chain: s.chain,
		Waiting: waiting, Draft: e.queue.oldestDraft(s.turn.Channel.ID, running),
	}
}

func (e *agentExecutor) answer(ctx context.Context, s start, material *prompt.Material, command agentCommand) (conclusion, error) {
	actor := actorOf(s.turn, s.chain)
	actor.Channel = e.openThread(ctx, s.turn)
	asked := e.prompts.Build(ctx, material)
	if s.turn.Attempts > 1 && e.resumes(s.turn) { // The agent has the first attempt's prompt, and not what was said since.
		asked.Seen = min(asked.Seen, max(chat.IDAt(s.turn.Started), slices.Max(s.turn.Messages())))
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err := e.moveLeases(ctx, asked.Turn.Conversation, actor); err != nil {
		return nil, err
	}
	out := e.newOutput(ctx, s, actor.Channel)
	asked.Turn.Lease = e.leaseFunc(context.WithoutCancel(ctx), actor, asked.Turn.Conversation, e.waiterFor(ctx, s.turn, out), e.working)
	asked.Turn.Command, asked.Turn.ShowPlan, asked.Turn.FollowUps = command.Command, out.ShowPlan, e.followUps(ctx, s, asked.Seen)
	e.metrics.dispatched(s.arrived)
	began := time.Now()
	reply, err := e.agents.For(out.profile).Answer(work.WithActor(ctx, actor), asked.Turn, out)
	e.metrics.turnSeconds.Observe(time.Since(began).Seconds())
	if errors.Is(err, work.ErrOverBudget) {
		return nil, err
	}
	reply.Notes = slices.Concat(command.notes, asked.Notes, reply.Notes)
	r := out.finish(s.turn, reply)
	err = cmp.Or(err, r.failure())
	var unanswered []chat.ID
	if err == nil && r.empty() {
		unanswered = e.questions(ctx, s.turn)
	}
	return func(c *change, t record.Turn) {
		c.view = s.view // A turn keeps the settings that it began with.
		t.Channel, t.OpensThread = out.channel, false
		out.queuePlan(c, t)
		if err != nil {
			c.fail(t, err)
			return
		}
		c.reply(t, out.profile, r)
		if !e.hasAsked(t) { // An agent that has asked by a tool will reply later.
			for _, id := range unanswered {
				c.react(s.turn.Source(), id, emojiSilent)
			}
		}
		seen := max(asked.Seen, e.queue.open[t.ID].steering.seen)
		c.Conversations = append(c.Conversations, record.Conversation{Profile: t.Profile, Channel: t.Channel.ID, Seen: seen, WindowStart: asked.WindowStart})
		c.after(func() { e.log.Info("turn answered", "profile", t.Profile, "turn", t.ID, "took", time.Since(t.Started)) })
	}, nil
}

// newOutput returns a turn's output, which shows in a channel until ctx ends.
func (e *agentExecutor) newOutput(ctx context.Context, s start, in chat.Channel) *output {
	out := &output{executor: e, view: s.view, profile: s.Get(s.turn.Profile), turn: s.turn.ID, channel: in, retry: newRetryButton(s.turn), tools: s.tools}
	_, out.unopened = e.unopened.Load(modelOf(out.profile))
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

// questions returns those of a turn's messages in which a person addressed its profile.
func (e *agentExecutor) questions(ctx context.Context, t record.Turn) []chat.ID {
	return slices.DeleteFunc(t.Messages(), func(id chat.ID) bool {
		m, err := e.store.Message(ctx, id) // A failure costs only a reaction.
		return err != nil || m.Author.Kind != chat.Person || m.Channel.ID == 0 || !slices.ContainsFunc(m.Decisions, func(d chat.Decision) bool {
			return d.Profile == t.Profile && d.Reason == chat.Addressed
		})
	})
}

// keepsReply reports whether a turn's reply is left for AwaitChain, and not posted.
func (v view) keepsReply(t record.Turn, p *profiles.Profile, r response) bool {
	return t.Mode == record.Quiet && (r.Silent || t.Channel.ID == 0 || len(v.readAs(p, r.Text).Addressed) == 0)
}

// reply adds an agent's reply: as posts, or only as the turn's outcome if it is silent or quiet.
func (c *change) reply(t record.Turn, p *profiles.Profile, r response) {
	asked := t.Mode == record.Quiet && c.core.hasAsked(t) // It hands off, as a reply with a mention does.
	switch kept := c.keepsReply(t, p, r) && !asked; {
	case asked && r.empty():
		c.putTurn(t, record.Replied, "")
	case r.empty(), kept && r.Silent:
		c.putTurn(t, record.Silent, "")
	case kept:
		t.Reply = answer.WithMedia(r.Text, r.Media) // A turn stores only text.
		if len(r.files) > 0 {
			r.notes = append(r.notes, "files in POSTERN_OUTBOX go only with a reply that hands off; name others in MEDIA: lines")
		}
		c.putTurn(t, record.Replied, strings.Join(r.notes, "; "))
	case r.Silent:
		t.Reply = r.Text
		parts := c.splitQuietly(p, r.Text, r.files, nil)
		parts[len(parts)-1].Muted = true
		c.post(t, parts)
	default:
		t.Reply = r.Text
		c.post(t, c.split(p, r.Text, r.files))
	}
	c.notifyOfNotes(t, r.notes)
}

// notifyOfNotes adds a notice with the notes of a reply, if it has any.
func (c *change) notifyOfNotes(t record.Turn, notes []string) {
	if len(notes) > 0 {
		c.notifyOf(t, "⚠️ "+c.bold(t.Profile)+": "+markdown.Escape(c.core.redactor().Line(strings.Join(notes, "; "))))
	}
}
