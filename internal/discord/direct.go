package discord

import (
	"context"

	"postern/internal/chat"
)

// channelOf returns what is known of the channel that an event names. A
// channel without a server is a direct conversation, which needs no lookup.
func (c *Client) channelOf(channel, guild chat.ID) channelInfo {
	if guild == 0 {
		return channelInfo{Channel: chat.Channel{ID: channel, Bot: c.self()}, kind: channelDirect, known: true}
	}
	return c.guilds.lookUp(chat.Channel{ID: channel, Guild: guild})
}

// verified reports whether a direct conversation is known to be with a member
// of an allowed server.
func (c *Client) verified(channel chat.ID) bool {
	verified, _ := c.directs.get(channel)
	return verified
}

// verifyMember reports whether the author of a direct message is in an
// allowed server, and fills in their roles. Anyone can add a public bot to
// a server of their own, and must not come to count as "everyone" that way.
func (c *Client) verifyMember(ctx context.Context, who *chat.Author, in chat.Channel) (bool, error) {
	var found member
	err := c.retry(ctx, func() (err error) {
		found, err = c.memberOf(ctx, 0, who.ID)
		return err
	})
	if err != nil {
		return false, err
	}
	if !found.present {
		c.directs.forget(in.ID)
		c.warnOnce("ignoring direct messages from someone who is in no allowed server", "user", who.ID.String())
		return false, nil
	}
	who.Roles = found.Roles
	if !c.verified(in.ID) {
		if err := c.store.RecordDirect(ctx, in.Bot, in.ID); err != nil {
			c.log.Warn("cannot record a direct conversation, so a restart will not catch up on it", "channel", in.ID, "error", err)
		} else {
			c.directs.put(in.ID, true)
		}
	}
	return true, nil
}
