package discord

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"postern/internal/chat"
	"postern/internal/secret"
)

// A webhook lets every persona post in one channel and its threads.
type webhook struct {
	ID          chat.ID      `json:"id"`
	Token       secret.Value `json:"token"`
	Application chat.ID      `json:"application_id"`
}

var (
	errNoWebhook = errors.New("no webhook can carry this post")
	errMoved     = errors.New("post: the channel's webhook was moved to another")
)

func (c *Client) isOwnWebhook(id chat.ID) bool {
	_, ok := c.ownWebhooks.get(id)
	return ok
}

// sendAsPersona posts through the channel's webhook. It returns errNoWebhook if the bot must post instead.
func (c *Client) sendAsPersona(ctx context.Context, p chat.Post) (chat.ID, error) {
	parent := cmp.Or(p.Channel.Parent, p.Channel.ID)
	for retried := false; ; retried = true {
		hook, err := c.webhookIn(ctx, parent)
		if r := refusalIn(err); r != nil && !r.has(codeUnknownChannel) {
			c.warnOnce("profiles post as the bot here, with their names in front", "channel", parent.String(), "error", err)
			return 0, errNoWebhook
		} else if err != nil {
			return 0, err
		}

		id, err := c.postByWebhook(ctx, hook, p)
		r := refusalIn(err)
		if r.about("username") || r.about("avatar_url") {
			c.warnOnce("this profile posts as the bot until AGENT_NAME or AGENT_AVATAR_URL is changed", "profile", p.As.Profile, "error", err)
			return 0, errNoWebhook
		}
		// A webhook that was moved no longer knows this channel's threads.
		stale := errors.Is(err, errMoved) || r.has(codeUnknownWebhook, codeWebhookToken, codeUnknownChannel)
		if stale {
			c.webhooks.forget(parent)
		}
		if !stale || retried {
			return id, err
		}
	}
}

func (c *Client) postByWebhook(ctx context.Context, hook webhook, p chat.Post) (chat.ID, error) {
	body := bodyOf(p)
	body.Username, body.AvatarURL, body.ThreadName = p.As.Name, p.As.AvatarURL, titleOf(p)
	// Without the wait parameter, Discord returns no id and hides failures.
	req := executeWebhook.Request(hook.ID, hook.Token.Reveal()).withQuery("wait", true).withBody(withVerbatim(body, p), p.Files...)
	var made receipt
	if err := c.rest.do(ctx, req.inThread(p.Channel), &made); err != nil {
		return 0, err
	}
	if made.Channel == 0 || made.Channel == p.Channel.ID || p.Channel.Forum && made.Channel == made.ID {
		return made.ID, nil
	}
	// The webhook was moved, so the post is in the wrong channel. Delete it even during a HALT.
	ctx, cancel := context.WithTimeout(forDraft(context.WithoutCancel(ctx), false), requestTimeout)
	defer cancel()
	if err := c.rest.do(ctx, deleteWebhookMessage.Request(hook.ID, hook.Token.Reveal(), made.ID), nil); err != nil {
		c.log.Warn("a post went to the channel that its webhook was moved to; delete it there",
			"channel", made.Channel, "message", made.ID, "error", err)
	}
	return 0, errMoved
}

// webhookIn returns Postern's webhook in a channel, and creates one if there is none.
func (c *Client) webhookIn(ctx context.Context, channel chat.ID) (webhook, error) {
	if hook, ok := c.webhooks.get(channel); ok {
		return hook, nil
	}
	unlock, err := c.webhookLocks.lock(ctx, channel)
	if err != nil {
		return webhook{}, err
	}
	defer unlock()
	if hook, ok := c.webhooks.get(channel); ok {
		return hook, nil
	}
	hook, err := c.findOrCreateWebhook(ctx, channel)
	if err == nil {
		c.webhooks.put(channel, hook)
		c.ownWebhooks.put(hook.ID, struct{}{})
	}
	return hook, err
}

func (c *Client) findOrCreateWebhook(ctx context.Context, channel chat.ID) (hook webhook, err error) {
	app, err := c.application(ctx)
	if err != nil {
		return hook, err
	}
	var all []webhook
	if err := c.doUnlessRefused(ctx, listWebhooks.Request(channel), &all); err != nil {
		return hook, err
	}
	if i := slices.IndexFunc(all, func(h webhook) bool { return h.Application == app.ID && h.Token != "" }); i >= 0 {
		return all[i], nil
	}
	err = c.doUnlessRefused(ctx, createWebhook.Request(channel).withBody(nameBody{"Postern"}), &hook)
	return hook, err
}
