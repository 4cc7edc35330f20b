package discord

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"postern/internal/chat"
)

// A vantage is one bot's view of one channel.
type vantage struct {
	bot     *Client
	channel chat.ID
}

// choices returns the bots that might act in a channel, the likeliest first:
// the profile's own, the root's, the rest, and then those known to be in trouble.
func (b *Bots) choices(in chat.Channel, profile string) []*Client {
	crew := b.crew.Load()
	if in.Direct() {
		return slices.DeleteFunc(slices.Clone(crew.bots), func(one *Client) bool { return one.self() != in.Bot })
	}
	own := crew.carrying(profile)
	rank := func(one *Client) int {
		_, blind := b.blind.get(vantage{one, in.ID})
		switch {
		case one.problem() != nil:
			return 3
		case blind, one.guilds.lacks(in.Guild):
			return 2
		case one != own:
			return 1
		}
		return 0
	}
	return slices.SortedStableFunc(slices.Values(crew.bots), func(x, y *Client) int { return cmp.Compare(rank(x), rank(y)) })
}

// through has one bot after another try, until one is not turned away. If all
// are, the first one's reason stands. Nothing is done twice, since a bot that
// is turned away has done nothing.
func (b *Bots) through(bots []*Client, in chat.Channel, try func(*Client) error) (first error) {
	for _, one := range bots {
		err := try(one)
		r := refusalIn(err)
		if r.has(codeNoAccess) {
			b.blind.put(vantage{one, in.ID}, struct{}{})
		}
		switch {
		case r.forbidden(), errors.Is(err, errNotOurs), errors.Is(err, chat.ErrCannotTell):
			first = cmp.Or(first, err)
		case one == b.root || !isFatal(err):
			return err
		}
	}
	return cmp.Or[error](first, &chat.Refusal{Reason: "the bot that this conversation is with has no working token: see `postern status`"})
}

// Send is Client.Send. A profile with a bot to itself posts as that bot's user;
// where that bot cannot, another says it as a persona.
func (b *Bots) Send(ctx context.Context, p chat.Post) (id chat.ID, err error) {
	bots, crew := b.choices(p.Channel, p.As.Profile), b.crew.Load()
	if sender, ok := b.senders.get(p.Replaces); ok && slices.Contains(bots, sender) && !isFatal(sender.problem()) {
		bots = []*Client{sender}
	}
	err = b.through(bots, p.Channel, func(one *Client) (err error) {
		p := p
		if one == crew.embodying(p.As.Profile) {
			p.As = chat.Persona{}
		}
		if id, err = one.Send(ctx, p); err == nil {
			b.senders.put(id, one)
		}
		return err
	})
	return id, err
}

// Find is Client.Find, for a post that any of the bots may have made.
func (b *Bots) Find(ctx context.Context, p chat.Post, after chat.ID) (id chat.ID, err error) {
	err = b.through(b.choices(p.Channel, ""), p.Channel, func(one *Client) (err error) {
		id, err = one.Find(ctx, p, after)
		return err
	})
	return id, err
}

// IsEcho is Client.IsEcho, for a post that any of the bots may have made.
func (b *Bots) IsEcho(p chat.Post, m chat.Message) bool { return b.root.IsEcho(p, m) }

// History is Client.History, by a bot that sees the channel.
func (b *Bots) History(ctx context.Context, in chat.Channel, before chat.ID, limit int) (messages []chat.Message, err error) {
	err = b.through(b.choices(in, ""), in, func(one *Client) (err error) {
		messages, err = one.History(ctx, in, before, limit)
		return err
	})
	return messages, err
}

// call makes a request through the first bot that has access, starting with the profile's own.
func (b *Bots) call(ctx context.Context, in chat.Channel, profile string, req request, out any) error {
	return b.through(b.choices(in, profile), in, func(one *Client) error { return one.unlessRefused(ctx, req, out) })
}

// React adds a bot's reaction to a message.
func (b *Bots) React(ctx context.Context, in chat.Channel, message chat.ID, emoji string) error {
	return b.call(ctx, in, "", createReaction.at(in.ID, message, emoji), nil)
}

// Typing shows the bot that will post a profile's reply as typing, for ten seconds or until it posts.
func (b *Bots) Typing(ctx context.Context, in chat.Channel, profile string) error {
	return b.call(ctx, in, profile, showTyping.at(in.ID), nil)
}

// OpenThread starts a thread on the message thread.ID in thread.Parent, unless the message has one.
func (b *Bots) OpenThread(ctx context.Context, thread chat.Channel) error {
	const maxName = 100
	name := cmp.Or(clip(strings.Join(strings.Fields(thread.Name), " "), maxName), "Thread")
	err := b.call(ctx, thread, "", createThread.at(thread.Parent, thread.ID).carrying(nameBody{name}), nil)
	if refusalIn(err).has(codeThreadExists) {
		return nil
	}
	return err
}
