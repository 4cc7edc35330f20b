package discord

import (
	"context"

	"postern/internal/chat"
)

type command struct {
	Type        int             `json:"type"`
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Options     []commandOption `json:"options,omitempty"`
	Contexts    []int           `json:"contexts"`
}

type commandOption struct {
	Type        int    `json:"type"`
	Name        string `json:"name"`
	Description string `json:"description"`
	Required    bool   `json:"required,omitempty"`
	Completes   bool   `json:"autocomplete,omitempty"`
}

func commandOf(c chat.Command, contexts []int) command {
	const slash, onMessage, textOption = 1, 3, 3
	out := command{Type: onMessage, Name: c.Name, Contexts: contexts}
	if c.OnMessage {
		return out // Discord allows a message command no description.
	}
	out.Type, out.Description = slash, c.Description
	for _, o := range c.Options {
		out.Options = append(out.Options, commandOption{textOption, o.Name, o.Description, o.Required, o.Completes})
	}
	return out
}

// registerCommands replaces the application's commands, once ready is closed.
func (c *Client) registerCommands(ctx context.Context, ready <-chan struct{}, commands []chat.Command) {
	if len(commands) == 0 || await(ctx, ready) != nil {
		return
	}
	// Only the root bot offers commands in servers, or each would be listed once for every bot.
	const inServers, inDirect = 0, 1
	contexts := []int{inServers, inDirect}
	if c.secondary {
		contexts = []int{inDirect}
	}
	var all []command
	for _, one := range commands {
		all = append(all, commandOf(one, contexts))
	}
	req := putCommands.Request(c.app.Load().ID).withBody(all)
	if err := c.retry(ctx, func() error { return c.rest.do(ctx, req, nil) }); isRefusal(err) {
		c.log.Warn("slash commands are missing or out of date; typed words still work", "error", err)
	}
}
