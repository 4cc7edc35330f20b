package discord

import (
	"cmp"
	"context"
	"time"

	"postern/internal/chat"
)

// An application is what the Developer Portal holds about the bot.
type application struct {
	ID    chat.ID `json:"id"`
	Flags int64   `json:"flags"`
	Bot   user    `json:"bot"`
	Owner user    `json:"owner"`
	Team  *struct {
		Owner   chat.ID `json:"owner_user_id"`
		Members []struct {
			User  user   `json:"user"`
			State int    `json:"membership_state"`
			Role  string `json:"role"`
		} `json:"members"`
	} `json:"team"`
	InteractionsURL string `json:"interactions_endpoint_url"`

	fetchedAt time.Time // When this process fetched the application, by Discord's clock.
}

// application returns the bot's application, fetching it the first time.
func (c *Client) application(ctx context.Context) (*application, error) {
	if app := c.app.Load(); app != nil {
		return app, nil
	}
	app := new(application)
	if err := c.rest.do(ctx, getApplication.Request(), app); err != nil {
		return nil, err
	}
	app.fetchedAt = c.rest.now()
	c.guilds.setIdentity(cmp.Or(app.Bot.ID, app.ID), app.owners())
	c.app.CompareAndSwap(nil, app)
	return c.app.Load(), nil
}

func (a *application) readsContent() bool {
	const approved, limited = 1 << 18, 1 << 19
	return a.Flags&(approved|limited) != 0
}

// owners leaves out a team's read-only members, and people who were invited and have not accepted.
func (a *application) owners() []chat.ID {
	const invited = 1
	var ids []chat.ID
	if a.Team == nil {
		if a.Owner.ID != 0 {
			ids = append(ids, a.Owner.ID)
		}
		return ids
	}
	for _, m := range a.Team.Members {
		if m.State != invited && (m.Role != "read_only" || m.User.ID == a.Team.Owner) {
			ids = append(ids, m.User.ID)
		}
	}
	return ids
}
