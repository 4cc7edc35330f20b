package gateway

import (
	"context"
	"slices"

	"postern/internal/chat"
	"postern/internal/record"
)

// A midTurnState is where a person's message stands that came while its agent was at work. The message is
// stored with a waiting turn like any other, so a restart that loses this state loses no message.
type midTurnState int

const (
	midTurnNone        midTurnState = iota
	midTurnOffered                  // The running turn has yet to take it or to decline.
	midTurnQueued                   // It has its reaction, and a notice with a button.
	midTurnInterrupted              // The turn that was running has been stopped for it.
)

func queuedSlot(turn string) string { return turn + "/queued" }

// noteMidTurn applies AGENT_FOLLOW_UP to a turn that c adds for a message in a channel.
func (s *scheduler) noteMidTurn(c *change, t record.Turn, in chat.Channel) {
	p := c.profile(t.Profile)
	if t.Gathers != "" && t.ByPerson() { // An answer that waits for the agents' answers, and not for the running turn.
		c.react(in, t.Message, emojiWaiting)
		return
	}
	if p.FollowUpMode == "" || !t.ByPerson() || t.Kind() != record.AgentTurn || s.bots.serves(p) {
		return
	}
	switch running := s.queue.runningIn(laneOf(t)); {
	case running == nil:
	case p.FollowUpMode == chat.Interrupt && c.mayRedirect(t, running):
		c.interrupt(running, t, in, t.By)
	case c.maySteer(t, running):
		c.after(func() {
			s.queue.setMidTurn(t.ID, midTurnOffered)
			running.changed.Notify()
		})
	default:
		c.showQueued(t, in)
	}
}

// mayRedirect reports whether a waiting turn's message may change the course of a running turn. That turn has
// the rights of its chain's starter, so the message must be the starter's or an operator's. A job's turn is
// left alone, and so is a command: the message after "/mode plan" counts on that mode.
func (v view) mayRedirect(t record.Turn, running *openTurn) bool {
	starter := running.steering.starter
	return t.ByPerson() && t.Mode == "" && t.Chain == t.Message.String() && // No command, and no answer to an agent's question.
		running.Mode != record.Command && starter.Kind == chat.Person && (starter.ID == t.By.ID || v.isOperator(t.By))
}

// showQueued tells the author of a message that it waits for the running turn.
func (c *change) showQueued(t record.Turn, in chat.Channel) {
	c.react(in, t.Message, emojiWaiting)
	notice := noticeOf(t, "-# "+c.bold(t.Profile)+" reads this after the work in hand.")
	if notice.Channel.ID != in.ID {
		notice.ReplyTo = 0
	}
	notice.Key, notice.Buttons = newID(), []chat.Button{{Label: "Interrupt with this", Name: buttonInterrupt, Arg: t.ID}}
	if len(c.core.outbox.Line(notice)) < maxNotices {
		c.putPost(record.Post{Post: notice, Slot: queuedSlot(t.ID)}, record.Queued)
	}
	c.after(func() { c.core.queue.setMidTurn(t.ID, midTurnQueued) })
}

// withdrawQueuedNotices adds the deletion of the notice of each queued message that c gives a turn or an end.
func (c *change) withdrawQueuedNotices() {
	for _, t := range c.Turns {
		if o := c.core.queue.open[t.ID]; o != nil && o.midTurn == midTurnQueued && o.State == record.Waiting && t.State != record.Waiting {
			c.withdrawNotice(queuedSlot(t.ID), o.Source())
		}
	}
}

// interrupt stops a running turn, and moves a waiting one forward in its lane. The rest of the stopped turn's chain goes on.
func (c *change) interrupt(running *openTurn, t record.Turn, in chat.Channel, by chat.Author) {
	c.endTurn(running.Turn, record.Stopped, "interrupted by "+by.Name)
	c.react(in, t.Message, emojiInterrupted)
	c.after(func() {
		c.core.queue.setMidTurn(t.ID, midTurnInterrupted)
		c.core.queue.moveForward(t)
	})
}

// interruptButton is for the author of a queued message, and for operators.
func (k *controls) interruptButton(ctx context.Context, press chat.Action) (chat.Answer, error) {
	return update(ctx, k.core, func(ctx context.Context, c *change) (chat.Answer, error) {
		o := k.queue.open[press.Arg]
		if o == nil || !inLane(o.Turn) {
			return chat.Answer{Text: "That message is not waiting any more.", Spent: true}, nil
		}
		if !c.isOperator(press.By) && (press.By.ID != o.By.ID || !c.Allows(c.profile(o.Profile), press.By, c.dir)) {
			return chat.Answer{Text: "Only the author of that message or an operator can do that."}, nil
		}
		running := k.queue.runningIn(laneOf(o.Turn))
		if running == nil {
			return chat.Answer{Text: "There is nothing to interrupt just now."}, nil
		}
		in, err := k.channelOfMessage(ctx, o.Turn)
		text := emojiInterrupted + " Interrupted " + c.bold(o.Profile) + "."
		c.interrupt(running, o.Turn, in, press.By)
		c.withdrawNotice(queuedSlot(o.ID), o.Source())
		c.announce(press, text)
		return chat.Answer{Text: text}, err
	})
}

// channelOfMessage returns where a turn's message is. A follow-up may be in the parent of the thread that answers it.
func (k *core) channelOfMessage(ctx context.Context, t record.Turn) (chat.Channel, error) {
	m, err := record.OrZero(k.store.Message(ctx, t.Message))
	if t.Channel.Parent != 0 && m.Channel.ID == t.Channel.Parent {
		return t.Channel.ParentChannel(), err
	}
	return t.Channel, err
}

// runningIn returns the turn whose agent is at work in a lane, or nil.
func (q *queue) runningIn(l lane) *openTurn {
	for id, r := range q.running {
		if o := q.open[id]; r.lane == l && o != nil && o.State == record.Running {
			return o
		}
	}
	return nil
}

func (q *queue) setMidTurn(turn string, state midTurnState) {
	if o := q.open[turn]; o != nil {
		o.midTurn = state
	}
}

// moveForward puts a turn ahead of all in its lane but the earlier commands, which may set its model or its mode.
func (q *queue) moveForward(t record.Turn) {
	waiting := q.waiting[laneOf(t)]
	var front, rest []*openTurn
	for _, o := range waiting[:slices.Index(waiting, q.open[t.ID])+1] {
		if o.ID == t.ID || o.Mode == record.Command {
			front = append(front, o)
		} else {
			rest = append(rest, o)
		}
	}
	copy(waiting, append(front, rest...))
}
