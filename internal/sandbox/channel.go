package sandbox

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

const (
	channelText          = 0
	channelDM            = 1
	channelPublicThread  = 11
	channelPrivateThread = 12
	channelForum         = 15
)

// channel is a channel, a forum, a thread or a DM.
type channel struct {
	id, name   string
	kind       int
	guild      *guild           // nil for a DM
	members    map[string]*user // of a DM or a thread, by ID
	history    []*message       // by ID, oldest first
	lastID     string           // stays when its message is deleted, as on Discord
	denied     Permission
	hiddenFrom []string // user IDs
	admitted   []string // the users and roles that may view a private channel; nil if it is not private

	// Threads only.
	parent  *channel
	ownerID string
	state   threadState
	sent    int
	idle    *time.Timer // archives the thread; nil while it is archived
}

type wireChannel struct {
	ID            string      `json:"id"`
	Type          int         `json:"type"`
	Flags         int         `json:"flags"`
	GuildID       string      `json:"guild_id,omitempty"`
	Name          string      `json:"name,omitempty"`
	LastMessageID *string     `json:"last_message_id"`
	Position      *int        `json:"position,omitempty"`
	Overwrites    []overwrite `json:"permission_overwrites,omitzero"`
	Recipients    []wireUser  `json:"recipients,omitempty"`
	*wireThread
}

func (ch *channel) wire(viewer *user) wireChannel {
	w := wireChannel{ID: ch.id, Type: ch.kind, GuildID: ch.guildID(), Name: ch.name}
	if ch.lastID != "" {
		w.LastMessageID = &ch.lastID
	}
	switch {
	case ch.parent != nil:
		w.wireThread = ch.wireThread()
	case ch.guild != nil:
		w.Position, w.Overwrites = new(slices.Index(ch.guild.channels, ch)), ch.overwrites()
	default:
		for _, u := range ch.members {
			if u != viewer {
				w.Recipients = append(w.Recipients, u.wireUser)
			}
		}
	}
	return w
}

// wireOrHidden is the channel as the gateway sends it: one that the viewer cannot see has no name and a flag.
func (ch *channel) wireOrHidden(viewer *user) wireChannel {
	const flagObfuscated, ofRole = 1 << 17, 0
	w := ch.wire(nil)
	if !ch.visibleTo(viewer) {
		w.Name, w.Flags, w.LastMessageID = "___hidden___", flagObfuscated, nil
		w.Overwrites = []overwrite{{ch.guild.id, ofRole, "0", ViewChannel.decimal()}}
	}
	return w
}

func (ch *channel) guildID() string {
	if ch.guild == nil {
		return ""
	}
	return ch.guild.id
}

// memberOf returns nil in a DM and for a webhook.
func (ch *channel) memberOf(userID string) *member {
	if ch.guild == nil {
		return nil
	}
	return ch.guild.members[userID]
}

// intent turns an intent for guild messages, reactions or typing into the intent
// for this channel. Each intent for DMs is three bits above its guild twin.
func (ch *channel) intent(inGuilds intents) intents {
	if ch.guild == nil {
		return inGuilds << 3
	}
	return inGuilds
}

func (s *Server) addChannel(g *guild, name string, kind int) *channel {
	ch := &channel{id: s.ids.next(), name: name, kind: kind, guild: g}
	s.channels[ch.id] = ch
	g.channels = append(g.channels, ch)
	s.announceChannel("CREATE", ch)
	return ch
}

func (s *Server) announceChannel(verb string, ch *channel) {
	switch w := ch.wire(nil); {
	case ch.parent != nil:
		w.NewlyCreated = verb == "CREATE"
		s.broadcast("THREAD_"+verb, intentGuilds, ch, w)
	case ch.guild == nil:
		s.broadcast("CHANNEL_"+verb, intentGuilds, ch, w)
	default:
		s.emit("CHANNEL_"+verb, intentGuilds, func(sess *session) []byte { return encode(ch.wireOrHidden(sess.user)) })
	}
}

func (s *Server) removeChannel(ch *channel) {
	s.announceChannel("DELETE", ch)
	s.webhooks = slices.DeleteFunc(s.webhooks, func(h *webhook) bool { return h.ChannelID == ch.id })
	gone := func(other *channel) bool { return other == ch || other.parent == ch }
	for id, other := range s.channels {
		if gone(other) {
			delete(s.channels, id)
			other.stopIdling()
			for _, m := range other.history {
				s.forgetMessage(m)
			}
		}
	}
	if ch.guild != nil {
		ch.guild.channels = slices.DeleteFunc(ch.guild.channels, gone)
	}
}

func (s *Server) channel(id string) (*channel, error) {
	if ch, ok := s.channels[id]; ok {
		return ch, nil
	}
	return nil, errUnknownChannel
}

// channelFor finds a channel that u can see.
func (s *Server) channelFor(u *user, id string) (*channel, error) {
	ch, err := s.channel(id)
	if err == nil && !ch.visibleTo(u) {
		return nil, errNoAccess
	}
	return ch, err
}

func (s *Server) channelOf(c *call) (*channel, error) {
	return s.channelFor(c.user, c.PathValue("channel"))
}

func (s *Server) getChannel(c *call, ch *channel) (any, error) {
	return ch.wire(c.user), nil
}

// gatewayChannels includes the channels that the viewer cannot see, without their names.
func (g *guild) gatewayChannels(viewer *user) []wireChannel {
	channels := []wireChannel{}
	for _, ch := range g.channels {
		if ch.parent == nil {
			channels = append(channels, ch.wireOrHidden(viewer))
		}
	}
	return channels
}

// listChannels leaves out the channels that the caller cannot see.
func (s *Server) listChannels(c *call, g *guild) (any, error) {
	return slices.DeleteFunc(g.gatewayChannels(c.user), func(w wireChannel) bool { return !s.channels[w.ID].visibleTo(c.user) }), nil
}

// createChannel adds a text channel, and writes its name as Discord does.
func (s *Server) createChannel(c *call, g *guild) (any, error) {
	var req struct {
		Name string `json:"name"`
	}
	err := c.body.decode(&req)
	name := strings.Join(strings.Fields(strings.ToLower(strings.TrimLeft(req.Name, "#"))), "-")
	if err := cmp.Or(err, checkText("name", name, 1, 100)); err != nil {
		return nil, err
	}
	return s.addChannel(g, name, channelText).wire(nil), nil
}

func (s *Server) openDM(a, b *user) (*channel, error) {
	if a == b || a.Bot && b.Bot {
		return nil, errCannotDM
	}
	for _, ch := range s.channels {
		if ch.kind == channelDM && ch.members[a.ID] != nil && ch.members[b.ID] != nil {
			return ch, nil
		}
	}
	ch := &channel{id: s.ids.next(), kind: channelDM, members: map[string]*user{a.ID: a, b.ID: b}}
	s.channels[ch.id] = ch
	return ch, nil
}

func (s *Server) createDM(c *call) (any, error) {
	var req struct {
		RecipientID jsonID `json:"recipient_id"`
	}
	if err := c.body.decode(&req); err != nil {
		return nil, err
	}
	recipient, err := s.user(string(req.RecipientID))
	if err != nil {
		return nil, err
	}
	ch, err := s.openDM(c.user, recipient)
	if err != nil {
		return nil, err
	}
	return ch.wire(c.user), nil
}

func (s *Server) startTyping(c *call, ch *channel) (any, error) {
	if err := ch.require(c.user, ch.sendPermission()); err != nil {
		return nil, err
	}
	if c.user.Bot {
		s.counters.Typing++
	}
	s.broadcast("TYPING_START", ch.intent(intentTyping), ch, struct {
		ChannelID string  `json:"channel_id"`
		GuildID   string  `json:"guild_id,omitempty"`
		UserID    string  `json:"user_id"`
		Timestamp int64   `json:"timestamp"`
		Member    *member `json:"member,omitempty"`
	}{ch.id, ch.guildID(), c.user.ID, time.Now().Unix(), ch.memberOf(c.user.ID)})
	return nil, nil
}
