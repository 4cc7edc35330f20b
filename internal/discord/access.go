package discord

import (
	"cmp"
	"context"
	"time"

	"postern/internal/chat"
)

// Access works out what a user may do in a channel, from roles, overwrites and a private thread's
// members. The user's roles may be a minute old. For user zero it sets only PrivateThread.
func (b *Bots) Access(ctx context.Context, user chat.ID, in chat.Channel) (a chat.Access, err error) {
	err = b.tryEach(b.candidates(in, ""), in, func(bot *Client) (err error) {
		a, err = bot.access(ctx, user, in)
		return err
	})
	return a, err
}

func (c *Client) access(ctx context.Context, user chat.ID, in chat.Channel) (a chat.Access, err error) {
	info := c.guilds.lookUp(in)
	if !info.known { // No server lists a thread that has been archived.
		ch, err := c.fetchChannel(ctx, in.ID)
		if err != nil {
			return a, err
		}
		info = ch.info()
	}
	if a.PrivateThread = info.kind == channelPrivateThread; user == 0 {
		return a, nil
	}
	m, err := c.lookUpMember(ctx, memberKey{in.Guild, user})
	if a.Member = m.present; !a.Member {
		return a, err
	}
	var held Permissions
	c.guilds.in(in.Guild, func(server *guild) { held = server.permissionsOf(user, m, in) })
	if a.PrivateThread && held != 0 && held&manageThreads == 0 {
		if err := c.rest.do(ctx, getThreadMember.Request(in.ID, user), nil); isRefusal(err) {
			return a, nil
		} else if err != nil {
			return a, err
		}
	}
	a.Rights = held.rightsIn(in)
	return a, nil
}

// permissionsOf returns what a member may do in a channel, or in the public threads of a thread's parent.
func (server *guild) permissionsOf(user chat.ID, m member, in chat.Channel) Permissions {
	s := memberPermissions{guild: in.Guild, user: user, roles: m.Roles, granted: server.roles[in.Guild].Permissions}
	for _, id := range m.Roles {
		s.granted |= server.roles[id].Permissions
	}
	overwrites, known := server.overwrites[cmp.Or(in.Parent, in.ID)]
	switch held := s.under(overwrites); {
	case user == server.owner, held == allPermissions:
		return allPermissions
	case !known, held&ViewChannel == 0:
		return 0
	case time.Now().Before(m.TimedOutUntil):
		return held & (ViewChannel | ReadHistory)
	default:
		return held
	}
}

// rightsIn returns what the permissions let a member do in a channel.
func (p Permissions) rightsIn(in chat.Channel) (rights chat.Rights) {
	post, open := SendMessages, SendMessages|CreateThreads
	if in.Parent != 0 {
		post = SendInThreads
	} else if in.Forum {
		open = SendMessages
	}
	for right, needs := range map[chat.Rights]Permissions{
		chat.MayView: ViewChannel, chat.MayRead: ReadHistory, chat.MayPost: post, chat.MayAttach: post | AttachFiles,
		chat.MayReact: ReadHistory | AddReactions, chat.MayOpenThreads: open,
	} {
		if p&needs == needs {
			rights |= right
		}
	}
	return rights
}
