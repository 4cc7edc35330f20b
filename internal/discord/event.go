package discord

import (
	"cmp"
	"context"
	"slices"
	"time"

	"postern/internal/chat"
)

// guildWait is how long to wait for the GUILD_CREATE of each server that READY
// names. A server that comes later, after an outage, gets a catch-up of its own.
const guildWait = 5 * time.Second

// dispatch acts on an event. It runs in the socket's reader and makes no request.
func (c *connection) dispatch(ctx context.Context, f *frame) error {
	// Without the members intent, GUILD_MEMBER_UPDATE is always about the bot.
	if f.Event == "GUILD_MEMBER_UPDATE" || f.Event == "GUILD_ROLE_UPDATE" || f.Event == "CHANNEL_UPDATE" {
		defer c.permissionsChanged()
	}
	switch f.Event {
	case messageCreate:
		return c.onCreate(ctx, &f.Message)
	case "MESSAGE_UPDATE":
		return on(f, func(m message) { c.onEdit(ctx, &m) })
	case "MESSAGE_DELETE", "MESSAGE_DELETE_BULK":
		return on(f, func(e deleteEvent) { c.onDelete(ctx, e) })
	case "INTERACTION_CREATE":
		return on(f, c.startAction)
	case "READY":
		return on(f, func(e readyEvent) { c.onReady(ctx, e) })
	case "RESUMED":
		c.establish(ctx)
		c.log.Info("resumed the session with Discord")
	case "GUILD_CREATE":
		return on(f, c.onGuild)
	case "GUILD_UPDATE":
		return on(f, func(e guildEvent) { c.guilds.in(e.ID, func(server *guild) { server.owner = e.Owner }) })
	case "GUILD_DELETE":
		return on(f, c.onGuildGone)
	case "GUILD_ROLE_CREATE", "GUILD_ROLE_UPDATE":
		return on(f, func(e changeEvent) { c.guilds.setRole(e.Guild, e.Role.ID, &e.Role) })
	case "GUILD_ROLE_DELETE":
		defer c.rolesDue.Notify()
		return on(f, func(e changeEvent) { c.guilds.setRole(e.Guild, e.RoleID, nil) })
	case "CHANNEL_CREATE", "CHANNEL_UPDATE", "THREAD_CREATE", "THREAD_UPDATE":
		return on(f, c.onChannel)
	case "CHANNEL_DELETE", "THREAD_DELETE":
		return on(f, c.onChannelGone)
	case "THREAD_LIST_SYNC":
		return on(f, func(e changeEvent) { c.guilds.putChannels(e.Guild, e.Threads...) })
	case "WEBHOOKS_UPDATE":
		return on(f, func(e changeEvent) { c.webhooks.forget(e.Channel) })
	}
	return nil
}

// on decodes the frame's payload for the handler of its event.
func on[T any](f *frame, handle func(T)) error {
	event, err := payloadOf[T](f.raw)
	if err == nil {
		handle(event)
	}
	return err
}

// A changeEvent is the payload of the events about a server's roles, threads and webhooks.
type changeEvent struct {
	Guild   chat.ID   `json:"guild_id"`
	Channel chat.ID   `json:"channel_id"`
	Role    role      `json:"role"`
	RoleID  chat.ID   `json:"role_id"`
	Threads []channel `json:"threads"`
}

type readyEvent struct {
	Session   string `json:"session_id"`
	ResumeURL string `json:"resume_gateway_url"`
	User      user   `json:"user"`
	Guilds    []struct {
		ID chat.ID `json:"id"`
	} `json:"guilds"`
}

func (c *connection) onReady(ctx context.Context, e readyEvent) {
	c.id, c.resumeURL = e.Session, cmp.Or(e.ResumeURL, c.resumeURL)
	var seen []chat.ID
	for _, g := range e.Guilds {
		seen = append(seen, g.ID)
	}
	c.guilds.setIdentity(cmp.Or(e.User.ID, c.Directory().Self), c.Directory().Owners)
	c.guilds.adopt(seen...)
	c.guilds.retain(func(id chat.ID) bool { return slices.Contains(seen, id) })
	c.pendingGuilds = slices.DeleteFunc(seen, func(id chat.ID) bool { return !c.guilds.allows(id) })

	// Webhooks and permissions may have changed while there was no session.
	c.webhooks.clear()
	c.forgetRefusals()
	c.queue.markGap()
	c.establish(ctx)
	c.ready.Notify()
	c.log.Info("connected to Discord", "bot", e.User.Username, "servers", len(c.pendingGuilds))
	if len(c.pendingGuilds) == 0 {
		c.log.Warn("the bot is in no allowed server: invite it to one, or check POSTERN_GUILDS")
	}
}

// establish marks the session as connected, and sets the link up once the servers have loaded.
func (c *connection) establish(ctx context.Context) {
	if c.established {
		return
	}
	c.established, c.resumes = true, 0
	c.handshakeTimer.Stop()
	c.connected.Store(true)
	c.recordAttempt(nil)
	loaded := c.loaded.Changed()
	if len(c.pendingGuilds) == 0 {
		c.loaded.Notify()
	}
	c.tasks.Go(func() {
		select {
		case <-loaded:
		case <-time.After(guildWait):
			c.log.Warn("a server is unavailable; it will be caught up on when Discord brings it back")
		case <-ctx.Done():
			return
		}
		c.queue.setUp(true)
		c.rolesDue.Notify()
	})
}

type guildEvent struct {
	ID          chat.ID   `json:"id"`
	Owner       chat.ID   `json:"owner_id"`
	Unavailable bool      `json:"unavailable"`
	Roles       []role    `json:"roles"`
	Channels    []channel `json:"channels"`
	Threads     []channel `json:"threads"`
}

func (c *connection) onGuild(e guildEvent) {
	if !e.Unavailable {
		c.guilds.adopt(e.ID)
		c.guilds.load(e.ID, e.Owner, e.Roles, append(e.Channels, e.Threads...))
		c.rolesDue.Notify()
	}
	c.guildArrived(e.ID)
}

func (c *connection) onGuildGone(e guildEvent) {
	if !e.Unavailable {
		c.guilds.retain(func(id chat.ID) bool { return id != e.ID })
	}
	c.guildArrived(e.ID)
}

func (c *connection) guildArrived(guild chat.ID) {
	c.pendingGuilds = slices.DeleteFunc(c.pendingGuilds, func(id chat.ID) bool { return id == guild })
	if len(c.pendingGuilds) == 0 {
		c.loaded.Notify()
	}
}

func (c *Client) permissionsChanged() {
	c.forgetRefusals()
	c.rolesDue.Notify()
}

// serves reports whether to accept events from a server. Zero, a direct conversation, is accepted.
func (c *Client) serves(guild chat.ID) bool {
	allowed := guild == 0 || c.guilds.allows(guild)
	if !allowed {
		c.warnOnce("ignoring a server; add it to POSTERN_GUILDS to serve it", "server", guild.String())
	}
	return allowed
}
