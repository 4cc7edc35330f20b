package discord

import (
	"context"

	"postern/internal/chat"
)

// Place returns a channel as the first bot that knows it has it now.
func (b *Bots) Place(in chat.Channel) chat.Place {
	for _, bot := range b.botSet.Load().bots {
		info := bot.guilds.lookUp(in)
		if !info.known {
			continue
		}
		if info.Parent != 0 {
			info.topic = bot.guilds.lookUp(info.ParentChannel()).topic
		}
		return chat.Place{Channel: info.Channel, Topic: info.topic, Opener: info.owner}
	}
	return chat.Place{Channel: in}
}

// Starter returns the message that a thread was opened on, or a forum post's first
// message. If there is none, or it was deleted, it returns the zero Message.
func (b *Bots) Starter(ctx context.Context, thread chat.Channel) (starter chat.Message, err error) {
	err = b.tryEach(b.candidates(thread, ""), thread, func(bot *Client) error {
		p, err := bot.readPage(ctx, ListMessages.Request(thread.ID).withQuery("limit", 1).withQuery("after", thread.ID-1))
		if err != nil || len(p.messages) == 0 {
			return err
		}
		first, in := p.messages[0], thread
		if first.Type == typeThreadStart && first.Referenced != nil { // It only points into the thread's channel.
			first, in = first.Referenced, thread.ParentChannel()
		}
		if first.ID != thread.ID {
			return nil
		}
		err = bot.addMember(ctx, first, thread.Guild)
		starter = bot.translate(first, in)
		return err
	})
	return starter, err
}
