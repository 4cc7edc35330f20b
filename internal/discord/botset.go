package discord

import (
	"maps"
	"slices"

	"postern/internal/chat"
	"postern/internal/secret"
)

// A crew is the bots and who speaks through each, at one moment. It never changes.
type crew struct {
	bots     []*Client // The root's is first.
	profiles map[*Client][]string
}

func (c *crew) find(match func(*Client) bool) *Client {
	if i := slices.IndexFunc(c.bots, match); i >= 0 {
		return c.bots[i]
	}
	return nil
}

func (c *crew) holding(token secret.Value) *Client {
	return c.find(func(b *Client) bool { return b.rest.token == token })
}

// withID returns the bot that is this user or application, or nil.
func (c *crew) withID(id chat.ID) *Client {
	return c.find(func(b *Client) bool {
		app := b.app.Load()
		return id != 0 && (b.self() == id || app != nil && app.ID == id)
	})
}

// carrying returns the bot whose token a profile has, or nil.
func (c *crew) carrying(profile string) *Client {
	return c.find(func(b *Client) bool { return slices.Contains(c.profiles[b], profile) })
}

// embodying returns the bot that is this profile's alone, or nil.
func (c *crew) embodying(profile string) *Client {
	if b := c.carrying(profile); len(c.profiles[b]) == 1 {
		return b
	}
	return nil
}

// directory merges the directories of the bots.
func (c *crew) directory() *chat.Directory {
	d := *c.bots[0].Directory()
	d.Roles, d.Bots = map[chat.ID]string{}, map[chat.ID][]string{}
	botByRole := map[chat.ID]chat.ID{}
	for _, b := range c.bots {
		part := b.guilds.snapshot()
		maps.Copy(d.Roles, part.Roles)
		maps.Copy(botByRole, part.botByRole)
		if part.Self != 0 && part.Self != d.Self && c.profiles[b] != nil {
			d.Bots[part.Self] = append(d.Bots[part.Self], c.profiles[b]...)
		}
	}
	for role, user := range botByRole {
		if profiles := d.Bots[user]; profiles != nil {
			d.Bots[role] = profiles
		}
	}
	return &d
}
