package sandbox

import (
	"encoding/json"
	"time"
)

type guild struct {
	id, name string
	roles    []*role
	members  map[string]*member // by user ID
	channels []*channel         // with threads, oldest first
	denied   Permission
}

type member struct {
	User         *wireUser `json:"user,omitempty"`
	Roles        []string  `json:"roles"`
	JoinedAt     string    `json:"joined_at"`
	Permissions  string    `json:"permissions,omitempty"` // in interactions only
	Flags        int       `json:"flags"`
	Pending      bool      `json:"pending"`
	Mute         bool      `json:"mute"`
	Deaf         bool      `json:"deaf"`
	Nick         null      `json:"nick"`
	Avatar       null      `json:"avatar"`
	Banner       null      `json:"banner"`
	PremiumSince null      `json:"premium_since"`
	TimedOut     null      `json:"communication_disabled_until"`
}

type wireGuild struct {
	ID          string        `json:"id"`
	Name        string        `json:"name"`
	OwnerID     string        `json:"owner_id"`
	JoinedAt    string        `json:"joined_at"`
	Unavailable bool          `json:"unavailable"`
	MemberCount int           `json:"member_count"`
	Members     []*member     `json:"members"`
	Roles       []*role       `json:"roles"`
	Channels    []wireChannel `json:"channels"`
	Threads     []wireChannel `json:"threads"`
	Icon        null          `json:"icon"`
	Emojis      [0]null       `json:"emojis"`
	Stickers    [0]null       `json:"stickers"`
	Features    [0]string     `json:"features"`
}

func (s *Server) addGuild(name string) *guild {
	g := &guild{id: s.ids.next(), name: name, members: map[string]*member{}}
	g.roles = []*role{{ID: g.id, Name: "@everyone", Permissions: everyonePermissions.decimal()}}
	for _, u := range s.users {
		s.join(g, u)
	}
	s.guilds = append(s.guilds, g)
	for _, sess := range s.sessions {
		s.sendGuild(sess, g)
	}
	return g
}

func (s *Server) join(g *guild, u *user) {
	m := &member{User: &u.wireUser, Roles: []string{}, JoinedAt: timestamp(time.Now())}
	g.members[u.ID] = m
	if u.Bot {
		own := s.addRole(g, &role{Name: u.Username, Permissions: botPermissions.decimal(), Managed: true, Tags: &roleTags{u.ID}})
		m.Roles = append(m.Roles, own.ID)
	}
}

// sendGuild sends a session the whole state of a guild.
func (s *Server) sendGuild(sess *session, g *guild) {
	if sess.intents&intentGuilds == 0 {
		return
	}
	w := wireGuild{
		ID: g.id, Name: g.name, OwnerID: s.owner.ID, JoinedAt: g.members[sess.user.ID].JoinedAt,
		MemberCount: len(g.members), Members: s.membersOf(g), Roles: g.roles,
		Channels: g.gatewayChannels(sess.user), Threads: g.activeThreads(sess.user),
	}
	sess.dispatch("GUILD_CREATE", encode(w))
}

func (s *Server) membersOf(g *guild) []*member {
	members := make([]*member, len(s.users))
	for i, u := range s.users {
		members[i] = g.members[u.ID]
	}
	return members
}

func (s *Server) guild(id string) (*guild, error) {
	return find(s.guilds, errUnknownGuild, func(g *guild) bool { return g.id == id })
}

func (s *Server) guildOf(c *call) (*guild, error) { return s.guild(c.PathValue("guild")) }

// guildSettings are those of a new server. The sandbox acts on none of them.
const guildSettings = `{"icon": null, "description": null, "home_header": null, "splash": null, "discovery_splash": null,
	"banner": null, "application_id": null, "afk_channel_id": null, "system_channel_id": null, "widget_channel_id": null,
	"rules_channel_id": null, "safety_alerts_channel_id": null, "public_updates_channel_id": null, "max_presences": null,
	"vanity_url_code": null, "incidents_data": null, "features": [], "emojis": [], "stickers": [], "region": "deprecated",
	"preferred_locale": "en-US", "afk_timeout": 300, "system_channel_flags": 0, "verification_level": 0, "mfa_level": 0,
	"default_message_notifications": 0, "explicit_content_filter": 0, "premium_tier": 0, "premium_subscription_count": 0,
	"nsfw_level": 0, "max_members": 500000, "max_stage_video_channel_users": 50, "max_video_channel_users": 25,
	"widget_enabled": false, "premium_progress_bar_enabled": false, "nsfw": false}`

func (s *Server) getGuild(_ *call, g *guild) (any, error) {
	fields := map[string]any{"id": g.id, "name": g.name, "owner_id": s.owner.ID, "roles": g.roles}
	err := json.Unmarshal([]byte(guildSettings), &fields)
	return fields, err
}

func (s *Server) listGuilds(*call) (any, error) {
	type listed struct {
		ID          string    `json:"id"`
		Name        string    `json:"name"`
		Owner       bool      `json:"owner"`
		Permissions string    `json:"permissions"`
		Icon        null      `json:"icon"`
		Banner      null      `json:"banner"`
		Features    [0]string `json:"features"`
	}
	guilds := make([]listed, len(s.guilds))
	for i, g := range s.guilds {
		guilds[i] = listed{ID: g.id, Name: g.name, Permissions: (botPermissions &^ g.denied).decimal()}
	}
	return guilds, nil
}

func (s *Server) getMember(c *call, g *guild) (any, error) {
	if m, ok := g.members[c.PathValue("user")]; ok {
		return m, nil
	}
	return nil, errUnknownMember
}
