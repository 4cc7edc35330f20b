package discord

import (
	"context"
	"slices"
	"strings"

	"postern/internal/chat"
)

// maintainRoles gives each persona an empty, mentionable role in every allowed
// server that has none of its name, so that Discord completes the name after @.
func (c *Client) maintainRoles(ctx context.Context) {
	for {
		due := c.rolesDue.Changed()
		// A creation that failed may have taken effect. Its event arrives
		// during the pause, so each retry checks again which roles are missing.
		if c.retry(ctx, func() error { return c.createRoles(ctx) }) != nil || await(ctx, due) != nil {
			return
		}
	}
}

func (c *Client) createRoles(ctx context.Context) error {
	for _, p := range *c.personas.Load() {
		for _, id := range c.guilds.withoutRole(p.Name) {
			if !c.queue.link.Load().up {
				return nil // The roles may be out of date. Reconnecting notifies rolesDue.
			}
			// Unless told otherwise, a role copies the permissions of @everyone.
			body := struct {
				Name        string `json:"name"`
				Permissions int    `json:"permissions"`
				Mentionable bool   `json:"mentionable"`
			}{p.Name, 0, true}
			var made role
			switch err := c.doUnlessRefused(ctx, createRole.Request(id).withBody(body), &made); {
			case err == nil:
				c.guilds.setRole(id, made.ID, &made)
			case isRefusal(err):
				c.warnOnce("profiles' names will not complete after @, though typing them works", "server", id.String(), "error", err)
			default:
				return err
			}
		}
	}
	return nil
}

// standsFor reports whether people can mention a persona by r. A managed role does not count:
// it belongs to a bot or an integration, perhaps a retired one of the same name.
func (r role) standsFor(name string) bool {
	return !r.Managed && r.Tags.Bot == 0 && strings.EqualFold(r.Name, name)
}

// setRole adds or replaces a role in a server or, for nil, deletes it.
func (g *guilds) setRole(guild, id chat.ID, r *role) {
	g.change(func() {
		if server := g.byID[guild]; server != nil && r != nil {
			server.roles[id] = *r
		} else if server != nil {
			delete(server.roles, id)
		}
	})
}

// withoutRole returns the allowed servers with no role that stands for a persona.
func (g *guilds) withoutRole(name string) []chat.ID {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(g.snapshot().served), func(id chat.ID) bool {
		for _, r := range g.byID[id].roles {
			if r.standsFor(name) {
				return true
			}
		}
		return false
	})
}
