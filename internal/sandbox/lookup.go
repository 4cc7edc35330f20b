package sandbox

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
