package discord

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"postern/internal/chat"
)

// A botChannel is the key of Bots.noAccess.
type botChannel struct {
	bot     *Client
	channel chat.ID
}

// candidates returns the bots that might act in a channel, best first: the profile's
// own, the root bot, the others, and last those that lack access or cannot connect.
func (b *Bots) candidates(in chat.Channel, profile string) []*Client {
	set := b.botSet.Load()
	if in.Direct() {
		return slices.DeleteFunc(slices.Clone(set.bots), func(bot *Client) bool { return bot.self() != in.Bot })
	}
	own := set.botOf(profile)
	rank := func(bot *Client) int {
		_, noAccess := b.noAccess.get(botChannel{bot, in.ID})
		switch {
		case bot.connectError() != nil:
			return 3
		case noAccess, bot.guilds.lacks(in.Guild), bot.guilds.hides(in):
			return 2
		case bot != own:
			return 1
		}
		return 0
	}
	return slices.SortedStableFunc(slices.Values(set.bots), func(x, y *Client) int { return cmp.Compare(rank(x), rank(y)) })
}

// tryEach calls try with each bot until one is not denied access. If all are denied, it
// returns the first denial. Nothing is done twice, since a denied request has no effect.
func (b *Bots) tryEach(bots []*Client, in chat.Channel, try func(*Client) error) (first error) {
	for _, bot := range bots {
		err := try(bot)
		r := refusalIn(err)
		if r.has(codeNoAccess) {
			b.noAccess.put(botChannel{bot, in.ID}, struct{}{})
		}
		switch {
		case r.forbidden(), errors.Is(err, errNotOurs), errors.Is(err, chat.ErrCannotTell):
			first = cmp.Or(first, err)
		case bot == b.root || !isFatal(err):
			return err
		}
	}
	return cmp.Or[error](first, &chat.Refusal{Reason: "the bot that this conversation is with has no working token: see `postern status`"})
}

// Send is Client.Send. A profile with an exclusive bot posts as that bot's
// user; where that bot cannot post, another bot posts for it as a persona.
func (b *Bots) Send(ctx context.Context, p chat.Post) (id chat.ID, err error) {
	bots, set := b.candidates(p.Channel, p.As.Profile), b.botSet.Load()
	if sender, ok := b.senders.get(p.Replaces); ok && slices.Contains(bots, sender) && !isFatal(sender.connectError()) {
		bots = []*Client{sender}
	}
	err = b.tryEach(bots, p.Channel, func(bot *Client) (err error) {
		p := p
		if bot == set.exclusiveBot(p.As.Profile) {
			p.As = chat.Persona{}
		}
		if id, err = bot.Send(ctx, p); err == nil {
			b.senders.put(id, bot)
		}
		return err
	})
	return id, err
}

// Find is Client.Find, for a post that any of the bots may have made.
func (b *Bots) Find(ctx context.Context, p chat.Post, after chat.ID) (id chat.ID, err error) {
	err = b.tryEach(b.candidates(p.Channel, ""), p.Channel, func(bot *Client) (err error) {
		id, err = bot.Find(ctx, p, after)
		return err
	})
	return id, err
}

// Now returns the time by Discord's clock, which its ids go by.
func (b *Bots) Now() time.Time { return b.root.rest.now() }

// IsEcho is Client.IsEcho, for a post that any of the bots may have made.
func (b *Bots) IsEcho(p chat.Post, m chat.Message) bool { return b.root.IsEcho(p, m) }

// History is Client.History, by a bot that sees the channel.
func (b *Bots) History(ctx context.Context, in chat.Channel, before chat.ID, limit int) (messages []chat.Message, err error) {
	err = b.tryEach(b.candidates(in, ""), in, func(bot *Client) (err error) {
		messages, err = bot.History(ctx, in, before, limit)
		return err
	})
	return messages, err
}

// Call makes a request within the rate limits, through the first bot that has access to
// in, and decodes the response into out unless that is nil. For a server, set only in.Guild.
func (b *Bots) Call(ctx context.Context, in chat.Channel, req Request, out any) error {
	return b.tryEach(b.candidates(in, ""), in, func(bot *Client) error { return bot.doUnlessRefused(ctx, req, out) })
}

// React adds a bot's reaction to a message.
func (b *Bots) React(ctx context.Context, in chat.Channel, message chat.ID, emoji string) error {
	return b.Call(ctx, in, AddReaction.Request(in.ID, message, emoji), nil)
}

// Typing shows the bot that will post a profile's reply as typing, for ten seconds or until it posts.
func (b *Bots) Typing(ctx context.Context, in chat.Channel, profile string) error {
	return b.tryEach(b.candidates(in, profile), in, func(bot *Client) error {
		return bot.doUnlessRefused(ctx, ShowTyping.Request(in.ID), nil)
	})
}

// OpenThread starts a thread on the message thread.ID in thread.Parent, unless the message has one.
// So the request is safe to repeat, which it does for a while if Discord fails.
func (b *Bots) OpenThread(ctx context.Context, thread chat.Channel) error {
	const patience = 30 * time.Second
	req := OpenThreadOn.Request(thread.Parent, thread.ID).withBody(nameBody{threadName(thread.Name)})
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("the request kept failing for %s; the log says why", patience))
	defer cancel()
	err := b.tryEach(b.candidates(thread, ""), thread, func(bot *Client) error {
		return bot.retry(ctx, func() error { return bot.doUnlessRefused(ctx, req, nil) })
	})
	if err == nil || refusalIn(err).has(codeThreadExists) {
		return nil
	}
	return cmp.Or(context.Cause(ctx), err)
}
