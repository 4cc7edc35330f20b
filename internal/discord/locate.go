package discord

import (
	"context"
	"net/http"
	"time"

	"postern/internal/chat"
)

const (
	// lookupTimeout is how long LookUp waits for Discord, and lookupPause how long it then does not ask again.
	lookupTimeout = 2 * time.Second
	lookupPause   = 10 * time.Second
)

var errOtherServer = &refusal{
	Refusal: chat.Refusal{Reason: "the channel's server is not in POSTERN_GUILDS"}, status: http.StatusForbidden, code: codeNoAccess,
}

// listed returns a channel of a served server, from a bot that sees it.
func (s *shared) listed(id chat.ID) (chat.Channel, bool) {
	for _, bot := range s.botSet.Load().bots {
		for _, guild := range bot.guilds.snapshot().served {
			if info := bot.guilds.lookUp(chat.Channel{ID: id, Guild: guild}); info.known {
				return info.Channel, true
			}
		}
	}
	return chat.Channel{}, false
}

// complete adds what any bot knows of a channel that one bot cannot name, and the name of a thread's parent.
func (s *shared) complete(info channelInfo) channelInfo {
	if !info.known {
		if in, ok := s.listed(info.ID); ok {
			info.Channel, info.known = in, true
		}
	}
	if info.Parent != 0 {
		parent, ok := s.listed(info.Parent)
		info.ParentName, info.known = parent.Name, ok
	}
	return info
}

// fetchChannel asks Discord about a channel and, if no bot knows its name, about a thread's parent.
func (c *Client) fetchChannel(ctx context.Context, id chat.ID) (ch channel, _ error) {
	if err := c.doUnlessRefused(ctx, GetChannel.Request(id), &ch); err != nil {
		return ch, err
	}
	if info := c.complete(ch.info()); info.Parent != 0 && !info.known {
		var parent channel
		if err := c.doUnlessRefused(ctx, GetChannel.Request(info.Parent), &parent); err != nil && !isRefusal(err) {
			return ch, err
		} else if err == nil {
			c.guilds.putChannels(ch.Guild, parent)
		}
	}
	return ch, nil
}

// Locate returns the channel with an id: one of an allowed server, or a direct
// conversation. It asks Discord about an id that no server lists, such as an archived thread's.
func (b *Bots) Locate(ctx context.Context, id chat.ID) (found chat.Channel, err error) {
	if in, ok := b.recall(id); ok {
		return in, nil
	}
	err = b.tryEach(b.botSet.Load().bots, chat.Channel{ID: id}, func(bot *Client) error {
		switch ch, err := bot.fetchChannel(ctx, id); {
		case err != nil:
			return err
		case ch.Type == channelDirect:
			found = bot.channelOf(id, 0).Channel
		case !bot.guilds.allows(ch.Guild):
			return errOtherServer
		default:
			found = b.complete(ch.info()).Channel
			b.described.put(id, found)
		}
		return nil
	})
	return found, err
}

// recall returns a channel that is listed, or a thread that was described earlier and whose parent is listed.
func (s *shared) recall(id chat.ID) (chat.Channel, bool) {
	in, ok := s.listed(id)
	if !ok {
		in, ok = s.described.get(id)
		ok = ok && in.Parent != 0
	}
	info := s.complete(channelInfo{Channel: in, known: true})
	return info.Channel, ok && info.known
}

// LookUp is Locate for callers that ask often and cannot wait, such as a status
// report. An error that is no *chat.Refusal means that Discord did not say in time.
func (b *Bots) LookUp(id chat.ID) (chat.Channel, error) {
	if in, ok := b.recall(id); ok {
		return in, nil
	}
	if err, failed := b.failedLookups.get(id); failed {
		return chat.Channel{}, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	var in chat.Channel
	err := b.root.retry(ctx, func() (err error) {
		in, err = b.Locate(ctx, id)
		return err
	})
	if err != nil {
		b.failedLookups.put(id, err)
	}
	return in, err
}

// onChannel takes in a channel or thread that was made or changed. An archived thread leaves the server's list.
func (c *Client) onChannel(ch channel) {
	if ch.Thread.Archived && c.guilds.allows(ch.Guild) {
		c.described.put(ch.ID, ch.info().Channel)
	}
	c.guilds.putChannels(ch.Guild, ch)
}

func (c *Client) onChannelGone(ch channel) {
	c.described.forget(ch.ID)
	c.guilds.dropChannel(ch.Guild, ch.ID)
}
