package discord

import (
	"maps"
	"slices"

	"postern/internal/chat"
	"postern/internal/secret"
)

// A botSet is an immutable snapshot of the bots, and of the profiles that use each bot's token.
type botSet struct {
	bots     []*Client // The root bot is first.
	profiles map[*Client][]string
}

func (s *botSet) find(match func(*Client) bool) *Client {
	if i := slices.IndexFunc(s.bots, match); i >= 0 {
		return s.bots[i]
	}
	return nil
}

func (s *botSet) withToken(token secret.Value) *Client {
	return s.find(func(b *Client) bool { return b.rest.token == token })
}

// withID returns the bot with this user id or application id, or nil.
func (s *botSet) withID(id chat.ID) *Client {
	return s.find(func(b *Client) bool {
		app := b.app.Load()
		return id != 0 && (b.self() == id || app != nil && app.ID == id)
	})
}

// botOf returns the bot whose token a profile has, or nil.
func (s *botSet) botOf(profile string) *Client {
	return s.find(func(b *Client) bool { return slices.Contains(s.profiles[b], profile) })
}

// exclusiveBot returns the profile's bot if no other profile shares its token, or else nil.
func (s *botSet) exclusiveBot(profile string) *Client {
	if b := s.botOf(profile); len(s.profiles[b]) == 1 {
		return b
	}
	return nil
}

// directory merges the directories of the bots.
func (s *botSet) directory() *chat.Directory {
	d := *s.bots[0].Directory()
	d.Roles, d.Bots = map[chat.ID]string{}, map[chat.ID][]string{}
	botByRole := map[chat.ID]chat.ID{}
	for _, b := range s.bots {
		part := b.guilds.snapshot()
		maps.Copy(d.Roles, part.Roles)
		maps.Copy(botByRole, part.botByRole)
		if part.Self != 0 && part.Self != d.Self && s.profiles[b] != nil {
			d.Bots[part.Self] = append(d.Bots[part.Self], s.profiles[b]...)
		}
	}
	for role, user := range botByRole {
		if profiles := d.Bots[user]; profiles != nil {
			d.Bots[role] = profiles
		}
	}
	return &d
}
