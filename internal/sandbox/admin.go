package sandbox

import "slices"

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

// AddForum adds a forum and returns its ID.
func (s *Server) AddForum(guildID, name string) string {
	s.mu.Lock()
	defer s.unlockAndNotify()
	return s.addChannel(must(s.guild(guildID)), name, channelForum).id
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
