package discord

import (
	"context"
	"encoding/json"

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
	var all []any
	for _, one := range commands {
		all = append(all, commandOf(one, contexts))
	}
	if err := c.retry(ctx, func() error { return c.overwriteCommands(ctx, all) }); isRefusal(err) {
		c.log.Warn("slash commands are missing or out of date; typed words still work", "error", err)
	}
}

// overwriteCommands keeps the command that launches the application's
// Activity, if it has one: Discord refuses a list that would remove it.
func (c *Client) overwriteCommands(ctx context.Context, all []any) error {
	const entryPoint = 4
	app := c.app.Load().ID
	err := c.rest.do(ctx, putCommands.Request(app).withBody(all), nil)
	if !refusalIn(err).has(codeEntryPoint) {
		return err
	}
	var present []json.RawMessage
	if err := c.rest.do(ctx, listCommands.Request(app).withQuery("with_localizations", true), &present); err != nil {
		return err
	}
	for _, raw := range present {
		if one := (command{}); decode(raw, &one) == nil && one.Type == entryPoint {
			all = append(all, raw)
		}
	}
	return c.rest.do(ctx, putCommands.Request(app).withBody(all), nil)
}
