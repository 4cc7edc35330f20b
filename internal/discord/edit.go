package discord

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"postern/internal/chat"
)

// errNotOurs means that a message may still exist, but that this bot cannot change it.
var errNotOurs = fmt.Errorf("%w, or is another's", chat.ErrGone)

// An edit is the body that replaces a message. It states every part, since Discord keeps those left out.
type edit struct {
	Content     string          `json:"content"`
	Mentions    allowedMentions `json:"allowed_mentions"`
	Components  []buttonRow     `json:"components"`
	Attachments []upload        `json:"attachments"`
}

func editOf(p chat.Post, text string) edit {
	body := bodyOf(p)
	return edit{
		Content:     text,
		Components:  append([]buttonRow{}, body.Components...),
		Attachments: append([]upload{}, body.Attachments...),
	}
}

// replace edits or deletes p.Replaces. A persona's message was posted by the
// webhook or by the bot; if the cache does not say which, both are tried.
func (c *Client) replace(ctx context.Context, p chat.Post) error {
	err := errNotOurs
	if _, byBot := c.postedAsBot.get(p.Replaces); p.As.Name != "" && !byBot && !p.Channel.Direct() {
		err = c.replaceByWebhook(ctx, p)
	}
	if errors.Is(err, errNotOurs) {
		err = c.replaceAsBot(ctx, p)
	}
	if refusalIn(err).has(codeArchived, codeThreadLocked, codeOldEdits) {
		return chat.ErrGone
	}
	return err
}

func (c *Client) replaceByWebhook(ctx context.Context, p chat.Post) error {
	parent := cmp.Or(p.Channel.Parent, p.Channel.ID)
	hook, err := c.webhookIn(ctx, parent)
	if isRefusal(err) {
		return errNotOurs
	} else if err != nil {
		return err
	}
	req := deleteWebhookMessage.Request(hook.ID, hook.Token.Reveal(), p.Replaces)
	if !p.Remove {
		req = editWebhookMessage.Request(hook.ID, hook.Token.Reveal(), p.Replaces).withBody(withVerbatim(editOf(p, p.Text), p), p.Files...)
	}
	err = c.rest.do(ctx, req.inThread(p.Channel), nil)
	switch r := refusalIn(err); {
	case r.has(codeUnknownWebhook, codeWebhookToken, codeUnknownChannel):
		c.webhooks.forget(parent)
		return errNotOurs
	case r.has(codeUnknownMessage, codeNotAuthor):
		return errNotOurs
	}
	return err
}

func (c *Client) replaceAsBot(ctx context.Context, p chat.Post) error {
	req := deleteMessage.Request(p.Channel.ID, p.Replaces)
	if p.RemoveButtons {
		req = editMessage.Request(p.Channel.ID, p.Replaces).withBody(withoutButtons())
	} else if !p.Remove {
		p.Verbatim = withNameComponent(p)
		req = editMessage.Request(p.Channel.ID, p.Replaces).withBody(withVerbatim(editOf(p, botText(p)), p), p.Files...)
	}
	err := c.rest.do(ctx, req, nil)
	r := refusalIn(err)
	switch gone := r.has(codeUnknownMessage, codeUnknownChannel); {
	case gone && p.Remove:
		return nil
	case gone:
		return chat.ErrGone
	case r.has(codeNotAuthor, codeNoAccess), p.Remove && r.forbidden():
		return errNotOurs
	}
	return err
}
