package discord

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"postern/internal/chat"
)

const maxPage = 100

// A page is one response of a channel's history.
type page struct {
	messages []*message // Oldest first.
	// These count the messages that could not be decoded too, so that paging gets past them.
	size           int
	oldest, newest chat.ID
}

func (c *Client) readPage(ctx context.Context, req Request) (page, error) {
	var raw []json.RawMessage
	if err := c.doUnlessRefused(ctx, req, &raw); err != nil {
		return page{}, err
	}
	p := page{size: len(raw)}
	for _, data := range raw {
		m, err := decodeMessage(data)
		if m.ID != 0 {
			p.oldest, p.newest = min(cmp.Or(p.oldest, m.ID), m.ID), max(p.newest, m.ID)
		}
		if err != nil {
			c.log.Warn("skipped a message that is not understood", "channel", req.major, "message", m.ID, "error", err)
			continue
		}
		p.messages = append(p.messages, m)
	}
	slices.SortFunc(p.messages, func(a, b *message) int { return cmp.Compare(a.ID, b.ID) })
	return p, nil
}

// History returns up to limit messages from just before the one given, or the
// newest if that is zero, oldest first. With an error it returns those that
// arrived, some perhaps without their authors' roles.
func (c *Client) History(ctx context.Context, in chat.Channel, before chat.ID, limit int) ([]chat.Message, error) {
	if _, err := c.application(ctx); err != nil {
		return nil, err
	}
	read, err := c.readBack(ctx, in.ID, before, limit)
	var all []chat.Message
	for _, m := range read { // The newest come first, in case there is no time for all the lookups.
		if err == nil {
			err = c.addMember(ctx, m, in.Guild)
		} else {
			m.Member, _ = c.members.get(memberKey{in.Guild, m.Author.ID})
		}
		all = append(all, c.translate(m, in))
	}
	slices.Reverse(all)
	return all, err
}

// readBack returns up to limit messages from just before the one given, newest first, even with an error.
func (c *Client) readBack(ctx context.Context, channel, before chat.ID, limit int) (all []*message, _ error) {
	for limit > 0 {
		size := min(limit, maxPage)
		req := ListMessages.Request(channel).withQuery("limit", size)
		if before != 0 {
			req = req.withQuery("before", before)
		}
		p, err := c.readPage(ctx, req)
		slices.Reverse(p.messages)
		if all = append(all, p.messages...); p.size < size || p.oldest == 0 {
			return all, err
		}
		before, limit = p.oldest, limit-size
	}
	return all, nil
}

type memberKey struct{ guild, user chat.ID }

// addMember gives a person's message the nickname and roles that history leaves out, if a rule needs them.
func (c *Client) addMember(ctx context.Context, m *message, guild chat.ID) (err error) {
	if who := c.authorOf(m); who.Kind == chat.Person && (c.needsRoles == nil || c.needsRoles(who)) {
		m.Member, err = c.memberOf(ctx, guild, m.Author.ID)
	}
	return err
}

// memberOf looks a user up in a server or, if guild is zero, in every served server.
func (c *Client) memberOf(ctx context.Context, guild, user chat.ID) (member, error) {
	if guild != 0 {
		return c.lookUpMember(ctx, memberKey{guild, user})
	}
	var all member
	for _, id := range c.guilds.snapshot().served {
		one, err := c.lookUpMember(ctx, memberKey{id, user})
		if err != nil {
			return member{}, err
		}
		all.Roles, all.present = append(all.Roles, one.Roles...), all.present || one.present
	}
	return all, nil
}

func (c *Client) lookUpMember(ctx context.Context, key memberKey) (member, error) {
	found, ok := c.members.get(key)
	if ok {
		return found, nil
	}
	// Discord refuses the lookup of a user who has left, who then has no roles.
	err := c.rest.do(ctx, GetMember.Request(key.guild, key.user), &found)
	if err != nil && !isRefusal(err) {
		return member{}, err
	}
	found.present = err == nil
	c.members.put(key, found)
	return found, nil
}
