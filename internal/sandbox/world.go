package sandbox

import "slices"

// User is someone who can post: a person, a bot or a webhook.
type User struct {
	ID    string // of a bot, also its application's
	Name  string
	Token string
}

// Mention is the markup that mentions the user.
func (u User) Mention() string { return "<@" + u.ID + ">" }

// RoleMention is the markup that mentions a role.
func RoleMention(roleID string) string { return "<@&" + roleID + ">" }

func (u *user) public() User { return User{u.ID, u.Username, u.token} }

func (h *webhook) public() User { return User{h.ID, h.Name, h.Token} }

// Guild returns the ID of the default guild.
func (s *Server) Guild() string { return s.defaultGuild.id }

// Bot returns the default bot.
func (s *Server) Bot() User { return s.bot.public() }

// User returns the person or bot of that name, or the zero User.
func (s *Server) User(name string) User {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, u := range s.users {
		if u.Username == name {
			return u.public()
		}
	}
	return User{}
}

// Channel returns the ID of the first channel, forum or thread of that name, or "".
func (s *Server) Channel(name string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, g := range s.guilds {
		for _, ch := range g.channels {
			if ch.name == name {
				return ch.id
			}
		}
	}
	return ""
}

// Role returns the ID of the first role of that name, or "". A bot's managed
// role has the bot's name.
func (s *Server) Role(name string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, g := range s.guilds {
		for _, r := range g.roles {
			if r.Name == name {
				return r.ID
			}
		}
	}
	return ""
}

// Role describes a role.
type Role struct {
	ID, Name    string
	Permissions string // in decimal
	Mentionable bool
	Managed     bool
}

// Roles returns a guild's roles, oldest first, starting with @everyone.
func (s *Server) Roles(guildID string) []Role {
	s.mu.Lock()
	defer s.mu.Unlock()
	var roles []Role
	for _, r := range must(s.guild(guildID)).roles {
		roles = append(roles, Role{r.ID, r.Name, r.Permissions, r.Mentionable, r.Managed})
	}
	return roles
}

// Thread describes a thread or a forum post.
type Thread struct {
	ID, Name                  string
	Private, Archived, Locked bool
}

// Threads returns the threads of a channel or forum, oldest first.
func (s *Server) Threads(channelID string) []Thread {
	s.mu.Lock()
	defer s.mu.Unlock()
	parent := must(s.channel(channelID))
	var threads []Thread
	for _, ch := range parent.guild.channels {
		if ch.parent == parent {
			threads = append(threads, Thread{ch.id, ch.name, ch.kind == channelPrivateThread, ch.state.Archived, ch.state.Locked})
		}
	}
	return threads
}

// Webhooks returns a channel's webhooks, oldest first.
func (s *Server) Webhooks(channelID string) []User {
	s.mu.Lock()
	defer s.mu.Unlock()
	var hooks []User
	for _, h := range s.webhooksIn(must(s.channel(channelID))) {
		hooks = append(hooks, h.public())
	}
	return hooks
}

// AddPerson adds a person, who holds the given roles.
func (s *Server) AddPerson(name string, roleIDs ...string) User {
	s.mu.Lock()
	defer s.unlockAndNotify()
	u := s.addUser(name, false)
	for _, id := range roleIDs {
		g, _, err := s.role(id)
		check(err)
		g.members[u.ID].Roles = append(g.members[u.ID].Roles, id)
	}
	return u.public()
}

// AddBot adds an application with a bot, a token and a managed role of its own.
func (s *Server) AddBot(name string) User {
	s.mu.Lock()
	defer s.unlockAndNotify()
	return s.addUser(name, true).public()
}

// AddWebhook adds a webhook that belongs to no application.
func (s *Server) AddWebhook(channelID, name string) User {
	s.mu.Lock()
	defer s.unlockAndNotify()
	return must(s.addWebhook(s.owner, must(s.channel(channelID)), name)).public()
}

// AddGuild adds a guild with no channels, and returns its ID.
func (s *Server) AddGuild(name string) string {
	s.mu.Lock()
	defer s.unlockAndNotify()
	return s.addGuild(name).id
}

// AddChannel adds a text channel and returns its ID.
func (s *Server) AddChannel(guildID, name string) string {
	s.mu.Lock()
	defer s.unlockAndNotify()
	return s.addChannel(must(s.guild(guildID)), name, channelText).id
}

// AddRole adds a mentionable role and returns its ID.
func (s *Server) AddRole(guildID, name string) string {
	s.mu.Lock()
	defer s.unlockAndNotify()
	return s.addRole(must(s.guild(guildID)), &role{Name: name, Permissions: "0", Mentionable: true}).ID
}

// DM returns the ID of the channel for direct messages between two users.
func (s *Server) DM(a, b User) string {
	s.mu.Lock()
	defer s.unlockAndNotify()
	return must(s.openDM(must(s.user(a.ID)), must(s.user(b.ID)))).id
}

// Rename renames a role, a channel or a thread, as the person "you".
func (s *Server) Rename(id, name string) {
	s.mu.Lock()
	defer s.unlockAndNotify()
	if g, r, err := s.role(id); err == nil {
		r.Name = name
		s.broadcast("GUILD_ROLE_UPDATE", intentGuilds, nil, roleEvent{GuildID: g.id, Role: r})
		return
	}
	s.rename(s.owner, must(s.channel(id)), name)
}

// DeleteRole deletes a role and takes it from its members.
func (s *Server) DeleteRole(id string) {
	s.mu.Lock()
	defer s.unlockAndNotify()
	g, gone, err := s.role(id)
	check(err)
	g.roles = slices.DeleteFunc(g.roles, func(r *role) bool { return r == gone })
	for _, m := range g.members {
		m.Roles = slices.DeleteFunc(m.Roles, func(held string) bool { return held == id })
	}
	s.broadcast("GUILD_ROLE_DELETE", intentGuilds, nil, roleEvent{GuildID: g.id, RoleID: id})
}

// DeleteChannel deletes a channel or a thread, and all that it holds.
func (s *Server) DeleteChannel(id string) {
	s.mu.Lock()
	defer s.unlockAndNotify()
	s.removeChannel(must(s.channel(id)))
}

// DeleteWebhook deletes a webhook. Its messages stay.
func (s *Server) DeleteWebhook(id string) {
	s.mu.Lock()
	defer s.unlockAndNotify()
	gone := must(s.webhook(id))
	s.webhooks = slices.DeleteFunc(s.webhooks, func(h *webhook) bool { return h == gone })
	s.announceWebhooks(s.channels[gone.ChannelID])
}

// MoveWebhook points a webhook at another channel, as an administrator can.
func (s *Server) MoveWebhook(id, channelID string) {
	s.mu.Lock()
	defer s.unlockAndNotify()
	h, to := must(s.webhook(id)), must(s.channel(channelID))
	from := s.channels[h.ChannelID]
	h.ChannelID = to.id
	s.announceWebhooks(from)
	s.announceWebhooks(to)
}
