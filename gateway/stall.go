package gateway

import (
	"context"

	"postern/gateway/internal/loop"
	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
	"postern/internal/setting"
	"postern/internal/work"
)

// stallSlot names the notice of a stall. A worker's turn may have several profiles at work.
func stallSlot(turn, profile string) string { return turn + "/stall/" + profile }

// stallReporter returns what posts a notice while an agent makes no progress in a turn, and deletes it afterwards.
func (k *core) stallReporter(turn string) work.StallReporter {
	return func(ctx context.Context, s work.Stall) (end func()) {
		actor := work.ActorOf(ctx)
		if s.Away != "" {
			k.log.Info("a turn waits for its node", "profile", actor.Profile, "turn", turn, "node", s.Away)
		} else {
			k.log.Warn("a turn makes no progress", "profile", actor.Profile, "turn", turn, "for", s.For, "tool", k.redactor().Line(s.Tool))
		}
		var in chat.Channel // Where the notice is. Only the loop may touch this.
		k.loop.Report(loop.Task{Step: k.step(func(_ context.Context, c *change) error {
			if o := k.queue.open[turn]; o != nil && ctx.Err() == nil {
				if in = o.Channel; o.OpensThread {
					in = actor.Channel // The thread, or its parent if that could not be made.
				}
				c.notifyOfStall(turn, actor, in, s)
			}
			return nil
		})})
		return func() {
			k.loop.Report(loop.Task{Step: k.step(func(_ context.Context, c *change) error {
				c.withdrawNotice(stallSlot(turn, actor.Profile), in)
				return nil
			})})
		}
	}
}

func (c *change) notifyOfStall(turn string, actor chat.Actor, in chat.Channel, s work.Stall) {
	who, length := c.bold(actor.Profile), setting.Duration().Format(s.For)
	if actor.Kind == chat.JobWork {
		who = "A job of " + who
	}
	text := who + " has shown no progress for " + length + "."
	if s.Tool != "" {
		text = who + " has been on one step for " + length + ": " + markdown.Escape(markdown.Clip(c.Redactor().Line(s.Tool), titleLength))
	}
	if s.Away != "" {
		text = who + " waits for the node " + markdown.Escape(s.Away) + ", which is away."
	}
	if in.ID == 0 {
		c.alert(work.Stalled, plain(text))
		return
	}
	c.putPost(record.Post{Slot: stallSlot(turn, actor.Profile), Post: chat.Post{
		Key: newID(), Channel: in, Text: "⏳ " + text, Buttons: []chat.Button{{Label: "Stop", Name: buttonStop, Arg: turn, Danger: true}},
	}}, record.Queued)
}

// withdrawNotice adds the deletion of the notice in a slot.
func (c *change) withdrawNotice(slot string, in chat.Channel) {
	if in.ID != 0 {
		c.replacePost(record.Post{Slot: slot, Post: chat.Post{Key: newID(), Channel: in, Remove: true}})
	}
}

// withdrawOldStall adds the deletion of the notice that the last process may have left for a turn.
func (c *change) withdrawOldStall(t record.Turn) {
	c.withdrawNotice(stallSlot(t.ID, t.Profile), t.Channel)
}

// stopButton ends one turn. The rest of its chain goes on.
func (k *controls) stopButton(ctx context.Context, a chat.Action) (chat.Answer, error) {
	return update(ctx, k.core, func(_ context.Context, c *change) (chat.Answer, error) {
		o := k.queue.open[a.Arg]
		if o == nil || o.State == record.Posting {
			return chat.Answer{Text: "That turn has ended already.", Spent: true}, nil
		}
		text := "⏹️ Stopped " + c.bold(o.Profile) + "."
		c.endTurn(o.Turn, record.Stopped, "stopped by "+a.By.Name)
		c.announce(a, text)
		return chat.Answer{Text: text}, nil
	})
}
