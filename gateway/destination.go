package gateway

import (
	"context"
	"fmt"
	"time"

	"postern/internal/chat"
	"postern/internal/record"
)

// clockSlack is how far Discord's clock may be from Postern's reading of it.
const clockSlack = 10 * time.Second

// A locator is a Chat that can ask Discord about a channel, and reads Discord's clock.
type locator interface {
	Locate(ctx context.Context, id chat.ID) (chat.Channel, error)
	Now() time.Time
}

// locate completes the channel of a post that was accepted by its id alone. Only
// now can the rules that go by a channel's name, or by a thread's parent, be applied.
func (k *core) locate(ctx context.Context, p chat.Post) (chat.Channel, error) {
	discord, ok := k.chat.(locator)
	if !ok {
		return p.Channel, nil
	}
	in, err := discord.Locate(ctx, p.Channel.ID)
	v := k.view()
	if author := v.Get(p.As.Profile); err == nil && author != nil && !v.AllowsChannel(author, in) {
		err = &chat.Refusal{Reason: fmt.Sprintf("%s does not work in %s; see DISCORD_ALLOWED_CHANNELS and DISCORD_IGNORED_CHANNELS", author.ID, in.Label())}
	}
	return in, err
}

// destination returns a post's channel, with what the bots know of it.
func (k *core) destination(p record.Post) chat.Channel {
	if p.Channel.Bare() {
		return k.channel(p.Channel.ID)
	}
	return p.Channel
}

// newestBefore returns an id that is below that of the message which p is about to
// become, and not below that of any earlier post. A search for p starts there.
func (k *core) newestBefore(ctx context.Context, p record.Post) (newest chat.ID, err error) {
	if in := k.destination(p); in.Forum {
		newest, err = record.OrZero(k.store.Slot(ctx, forumSlot(in)))
	} else {
		newest, err = k.store.Newest(ctx, in.ID)
	}
	if discord, ok := k.chat.(locator); ok {
		newest = max(newest, chat.IDAt(discord.Now().Add(-clockSlack)))
	}
	return newest, err
}

// forumSlot names the slot that holds the last thread which Postern opened in a forum.
func forumSlot(forum chat.Channel) string { return "forum/" + forum.ID.String() }

// enterThread adds to c that a post to a forum has opened the thread id, and
// moves the post's later parts there. It returns the thread.
func (c *change) enterThread(p record.Post, forum chat.Channel, id chat.ID) chat.Channel {
	thread := forum.Thread(id, p.Title)
	c.Slots = append(c.Slots, record.Slot{Name: forumSlot(forum), Message: id})
	for _, part := range c.core.outbox.Line(p.Post)[1:] {
		if !part.Continues {
			break
		}
		c.putPost(part, record.Settled)
		part.Key, part.Channel = newID(), thread
		c.putPost(part, record.Queued)
	}
	return thread
}
