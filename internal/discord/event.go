package discord

import (
	"cmp"
	"context"
	"slices"
	"time"

	"postern/internal/chat"
)

// guildWait is how long the servers that READY names may take to come. One that
// is later, in an outage, is caught up on by itself.
const guildWait = 5 * time.Second

// dispatch acts on an event. It runs in the socket's reader and makes no request.
func (c *connection) dispatch(ctx context.Context, f *frame) error {
	switch f.Event {
	case messageCreate:
		return c.onCreate(ctx, f)
	case "MESSAGE_UPDATE":
		return on(ctx, f, c.onEdit)
	case "MESSAGE_DELETE", "MESSAGE_DELETE_BULK":
		return on(ctx, f, c.onDelete)
	case "INTERACTION_CREATE":
		return on(ctx, f, c.onInteraction)
	case "READY":
		return on(ctx, f, c.onReady)
	case "RESUMED":
		c.establish(ctx)
		c.log.Info("resumed the session with Discord")
	case "GUILD_CREATE":
		return on(ctx, f, c.onGuild)
	case "GUILD_DELETE":
		return on(ctx, f, c.onGuildGone)
	case "GUILD_ROLE_CREATE", "GUILD_ROLE_DELETE":
		return on(ctx, f, c.onRole)
	case "GUILD_ROLE_UPDATE":
		defer c.permissionsChanged()
		return on(ctx, f, c.onRole)
	case "GUILD_MEMBER_UPDATE": // Without the members intent, this is about the bot.
		c.permissionsChanged()
	case "CHANNEL_CREATE", "THREAD_CREATE", "THREAD_UPDATE":
		return on(ctx, f, c.onChannel)
	case "CHANNEL_UPDATE":
		defer c.permissionsChanged()
		return on(ctx, f, c.onChannel)
	case "CHANNEL_DELETE", "THREAD_DELETE":
		return on(ctx, f, c.onChannelGone)
	case "THREAD_LIST_SYNC":
		return on(ctx, f, c.onThreads)
	case "WEBHOOKS_UPDATE":
		return on(ctx, f, c.onWebhooks)
	}
	return nil
}

// on decodes the frame's payload for the handler of its event.
func on[T any](ctx context.Context, f *frame, handle func(context.Context, *T)) error {
	event, err := payloadOf[T](f.raw)
	if err == nil {
		handle(ctx, &event)
	}
	return err
}

type readyEvent struct {
	Session   string `json:"session_id"`
	ResumeURL string `json:"resume_gateway_url"`
	User      user   `json:"user"`
	Guilds    []struct {
		ID chat.ID `json:"id"`
	} `json:"guilds"`
}

func (c *connection) onReady(ctx context.Context, e *readyEvent) {
	c.id, c.resumeURL = e.Session, cmp.Or(e.ResumeURL, c.resumeURL)
	var seen []chat.ID
	for _, g := range e.Guilds {
		seen = append(seen, g.ID)
	}
	c.guilds.introduce(cmp.Or(e.User.ID, c.Directory().Self), c.Directory().Owners)
	c.guilds.adopt(seen...)
	c.guilds.keep(func(id chat.ID) bool { return slices.Contains(seen, id) })
	c.awaited = slices.DeleteFunc(seen, func(id chat.ID) bool { return !c.guilds.allows(id) })

	// Webhooks and permissions may have changed while nobody listened.
	c.webhooks.clear()
	c.refusals.clear()
	c.queue.markGap()
	c.establish(ctx)
	c.ready.Notify()
	c.log.Info("connected to Discord", "bot", e.User.Username, "servers", len(c.awaited))
	if len(c.awaited) == 0 {
		c.log.Warn("the bot is in no allowed server: invite it to one, or check POSTERN_GUILDS")
	}
}

// establish notes that the session is on, and declares the link up once the
// servers are known.
func (c *connection) establish(ctx context.Context) {
	if c.established {
		return
	}
	c.established, c.resumes = true, 0
	c.stall.Stop()
	c.connected.Store(true)
	c.onAttempt(nil)
	loaded := c.loaded.Changed()
	if len(c.awaited) == 0 {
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
	Unavailable bool      `json:"unavailable"`
	Roles       []role    `json:"roles"`
	Channels    []channel `json:"channels"`
	Threads     []channel `json:"threads"`
}

func (c *connection) onGuild(_ context.Context, e *guildEvent) {
	if !e.Unavailable {
		c.guilds.adopt(e.ID)
		c.guilds.load(e.ID, e.Roles, append(e.Channels, e.Threads...))
		c.rolesDue.Notify()
	}
	c.stopAwaiting(e.ID)
}

func (c *connection) onGuildGone(_ context.Context, e *guildEvent) {
	if !e.Unavailable {
		c.guilds.keep(func(id chat.ID) bool { return id != e.ID })
	}
	c.stopAwaiting(e.ID)
}

func (c *connection) stopAwaiting(guild chat.ID) {
	c.awaited = slices.DeleteFunc(c.awaited, func(id chat.ID) bool { return id == guild })
	if len(c.awaited) == 0 {
		c.loaded.Notify()
	}
}

type roleEvent struct {
	Guild   chat.ID `json:"guild_id"`
	Role    role    `json:"role"`
	Deleted chat.ID `json:"role_id"`
}

func (c *connection) onRole(_ context.Context, e *roleEvent) {
	if e.Deleted != 0 {
		c.guilds.setRole(e.Guild, e.Deleted, nil)
		c.rolesDue.Notify()
	} else {
		c.guilds.setRole(e.Guild, e.Role.ID, &e.Role)
	}
}

func (c *Client) permissionsChanged() {
	c.refusals.clear()
	c.rolesDue.Notify()
}

func (c *connection) onChannel(_ context.Context, ch *channel) { c.guilds.putChannels(ch.Guild, *ch) }

func (c *connection) onChannelGone(_ context.Context, ch *channel) {
	c.guilds.dropChannel(ch.Guild, ch.ID)
}

type threadsEvent struct {
	Guild   chat.ID   `json:"guild_id"`
	Threads []channel `json:"threads"`
}

func (c *connection) onThreads(_ context.Context, e *threadsEvent) {
	c.guilds.putChannels(e.Guild, e.Threads...)
}

type webhooksEvent struct {
	Channel chat.ID `json:"channel_id"`
}

func (c *connection) onWebhooks(_ context.Context, e *webhooksEvent) { c.webhooks.forget(e.Channel) }

func (c *connection) onInteraction(_ context.Context, i *interaction) {
	if c.serves(i.Guild) {
		c.act(i)
	}
}

// serves reports whether to take an event from a server or, for zero, from a
// direct conversation.
func (c *Client) serves(guild chat.ID) bool {
	allowed := guild == 0 || c.guilds.allows(guild)
	if !allowed {
		c.warnOnce("ignoring a server; add it to POSTERN_GUILDS to serve it", "server", guild.String())
	}
	return allowed
}
