package discord

import (
	"cmp"
	"context"
	"time"

	"postern/internal/chat"
)

// Channel types.
const (
	channelText          = 0
	channelDirect        = 1
	channelCategory      = 4
	channelNews          = 5
	channelNewsThread    = 10
	channelPrivateThread = 12
	channelDirectory     = 14
	channelForum         = 15
	channelMedia         = 16
)

// A channel is as much of Discord's channel object as Postern uses.
type channel struct {
	ID     chat.ID `json:"id"`
	Type   int     `json:"type"`
	Guild  chat.ID `json:"guild_id"`
	Parent chat.ID `json:"parent_id"`
	Name   string  `json:"name"`
	Last   chat.ID `json:"last_message_id"`
	Thread struct {
		Archived   bool      `json:"archived"`
		ArchivedAt time.Time `json:"archive_timestamp"`
	} `json:"thread_metadata"`
}

// A channelInfo is what the client knows of a channel or thread.
type channelInfo struct {
	chat.Channel
	kind  int
	last  chat.ID // The channel's newest message.
	known bool    // False if only the ids are known, from a message.
}

func (ch *channel) info() channelInfo {
	info := channelInfo{Channel: chat.Channel{ID: ch.ID, Guild: ch.Guild, Name: ch.Name}, kind: ch.Type, last: ch.Last, known: true}
	// Only a thread has a Parent: the parent_id of any other channel is a category.
	if ch.Type >= channelNewsThread && ch.Type <= channelPrivateThread {
		info.Parent = ch.Parent
		info.last = cmp.Or(info.last, ch.ID) // A forum post's first message has the thread's id.
	}
	return info
}

func (c channelInfo) holdsMessages() bool {
	return c.kind != channelCategory && c.kind != channelDirectory && c.kind != channelForum && c.kind != channelMedia
}

func (c channelInfo) holdsThreads() bool {
	return c.known && (c.kind == channelText || c.kind == channelNews || c.kind == channelForum || c.kind == channelMedia)
}

// locate fetches the name and parent of a channel that no event has described. If
// Discord refuses, it returns the channel unchanged. It fails only when ctx or Run ends.
func (c *Client) locate(ctx context.Context, in chat.Channel) (chat.Channel, error) {
	if info := c.guilds.lookUp(in); info.known {
		return info.Channel, nil
	}
	var ch channel
	err := c.retry(ctx, func() error { return c.doUnlessRefused(ctx, GetChannel.Request(in.ID), &ch) })
	if isRefusal(err) {
		c.warnOnce("messages here will lack their channel's name", "channel", in.ID.String(), "error", err)
		return in, nil
	} else if err != nil {
		return in, err
	}
	ch.Guild = in.Guild
	c.guilds.putChannels(in.Guild, ch)
	return c.guilds.withParentName(ch.info()).Channel, nil
}
