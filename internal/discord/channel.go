package discord

import (
	"cmp"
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
	Flags  int     `json:"flags"`
	Topic  string  `json:"topic"`
	Owner  chat.ID `json:"owner_id"`
	Last   chat.ID `json:"last_message_id"`
	Thread struct {
		Archived   bool      `json:"archived"`
		ArchivedAt time.Time `json:"archive_timestamp"`
	} `json:"thread_metadata"`
	Overwrites []overwrite `json:"permission_overwrites"`
}

// A channelInfo is what the client knows of a channel or thread.
type channelInfo struct {
	chat.Channel
	kind  int
	topic string
	owner chat.ID // Who opened a thread.
	last  chat.ID // The channel's newest message.
	known bool    // False if only the ids are known, from a message.
}

// hidden reports whether the bot may not view the channel. Discord then gives it a false name.
func (ch *channel) hidden() bool {
	const obfuscated = 1 << 17
	return ch.Flags&obfuscated != 0
}

func (ch *channel) info() channelInfo {
	if ch.hidden() {
		return channelInfo{Channel: chat.Channel{ID: ch.ID, Guild: ch.Guild}}
	}
	info := channelInfo{Channel: chat.Channel{ID: ch.ID, Guild: ch.Guild, Name: ch.Name}, kind: ch.Type, last: ch.Last, known: true}
	info.topic, info.owner = ch.Topic, ch.Owner
	info.Forum = ch.Type == channelForum || ch.Type == channelMedia
	// Only a thread has a Parent: the parent_id of any other channel is a category.
	if ch.Type >= channelNewsThread && ch.Type <= channelPrivateThread {
		info.Parent = ch.Parent
		info.last = cmp.Or(info.last, ch.ID) // A forum post's first message has the thread's id.
	}
	return info
}

func (c channelInfo) holdsMessages() bool {
	return c.kind != channelCategory && c.kind != channelDirectory && !c.Forum
}

func (c channelInfo) holdsThreads() bool {
	return c.known && (c.kind == channelText || c.kind == channelNews || c.Forum)
}
