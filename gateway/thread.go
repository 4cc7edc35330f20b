package gateway

import (
	"cmp"
	"regexp"

	"postern/internal/chat"
	"postern/internal/markdown"
)

// threadNameLength is within Discord's 100 characters for a thread's name.
const threadNameLength = 80

// reference matches what Discord draws in a message but not in a title: a channel, an
// emoji, a command, or a mention whose name is unknown.
var reference = regexp.MustCompile(`<(?:#(\d+)|a?(:\w+:)\d+|(/[^<>:]+):\d+|@[!&]?\d+)>`)

// A placingChat is a Chat that knows channels by their ids, without waiting for the network.
type placingChat interface {
	Place(in chat.Channel) chat.Place
}

// threadOn describes the thread that a message would get.
func (k *core) threadOn(message chat.ID, in chat.Channel, title string) chat.Channel {
	title = reference.ReplaceAllStringFunc(title, func(raw string) string {
		m := reference.FindStringSubmatch(raw)
		if id, err := chat.ParseID(m[1]); err == nil {
			return "#" + cmp.Or(k.channelName(chat.Channel{ID: id, Guild: in.Guild}), "unknown")
		}
		return cmp.Or(m[2], m[3], "@unknown")
	})
	return chat.Channel{ID: message, Guild: in.Guild, Parent: in.ID, ParentName: in.Name, Name: markdown.Clip(k.redactor().Redact(title), threadNameLength)}
}

func (k *core) channelName(c chat.Channel) string {
	if discord, ok := k.chat.(placingChat); ok {
		return discord.Place(c).Name
	}
	return ""
}
