package botport

import (
	"context"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"

	"postern/internal/chat"
	"postern/internal/discord"
	"postern/internal/record"
)

const (
	maxPage = 100
	// maxPages bounds how far one request reads past messages that the bot may not see.
	maxPages = 5
)

// listMessages fills its page, since libraries take a short one for the last.
func (c *call) listMessages() (any, error) {
	query, limit := c.URL.Query(), 50
	if query.Has("limit") {
		if limit, _ = strconv.Atoi(query.Get("limit")); limit < 1 || limit > maxPage {
			return nil, invalid("limit must be from 1 to 100")
		}
	}
	forward, around, cursor := query.Has("after"), query.Has("around"), "before"
	if forward {
		cursor = "after"
	}
	if !around {
		query.Set("limit", strconv.Itoa(maxPage))
	}
	shown := []object{}
	for range maxPages {
		page, err := c.page(query, forward)
		if err == nil {
			shown, err = c.appendShown(shown, page, limit)
		}
		if err != nil {
			return nil, err
		}
		if around || len(page) < maxPage || len(shown) == limit {
			break
		}
		query.Set(cursor, parse(page[len(page)-1]).id("id").String())
	}
	if forward {
		slices.Reverse(shown)
	}
	return shown, nil
}

// page returns messages in the order of reading. Discord's is newest first.
func (c *call) page(query url.Values, forward bool) (page []json.RawMessage, err error) {
	err = c.get(discord.ListMessages, query, &page)
	if forward {
		slices.Reverse(page)
	}
	return page, err
}

func (c *call) appendShown(shown []object, page []json.RawMessage, limit int) ([]object, error) {
	for _, data := range page {
		if len(shown) == limit {
			break
		}
		m, err := c.translate(c.Context(), data, c.in)
		if err != nil {
			return nil, err
		}
		if c.allowsAuthor(m.Author) {
			o := parse(data)
			c.patchMessage(o, m)
			shown = append(shown, o)
		}
	}
	return shown, nil
}

func (c *call) getMessage() (any, error) {
	var data json.RawMessage
	if err := c.get(discord.GetMessage, nil, &data); err != nil {
		return nil, err
	}
	m, err := c.translate(c.Context(), data, c.in)
	if err != nil {
		return nil, err
	}
	if !c.allowsAuthor(m.Author) && !c.bot.repliedTo.Contains(m.ID) {
		return nil, errUnknownMessage
	}
	o := parse(data)
	c.patchMessage(o, m)
	return o, nil
}

// translate reads a message from history, with its profiles from Postern's own record.
func (v view) translate(ctx context.Context, data json.RawMessage, in chat.Channel) (chat.Message, error) {
	m, err := v.Discord.Translate(ctx, data, in)
	if err == nil {
		m.Author, err = v.storedAuthor(ctx, m.ID, m.Author)
	}
	if err == nil && m.ReplyTo != nil {
		m.ReplyTo.Author, err = v.storedAuthor(ctx, m.ReplyTo.ID, m.ReplyTo.Author)
	}
	return m, err
}

func (v view) storedAuthor(ctx context.Context, message chat.ID, by chat.Author) (chat.Author, error) {
	if by.Kind != chat.Self {
		return by, nil
	}
	stored, err := record.OrZero(v.Records.Message(ctx, message))
	if stored.Author.Kind == chat.Profile {
		return stored.Author, err
	}
	return by, err
}
