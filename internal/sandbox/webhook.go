package sandbox

import (
	"cmp"
	"crypto/rand"
	"slices"
	"strings"
)

const maxWebhooks = 15 // in a channel

type webhook struct {
	ID            string   `json:"id"`
	Type          int      `json:"type"`
	Name          string   `json:"name"`
	ChannelID     string   `json:"channel_id"`
	GuildID       string   `json:"guild_id"`
	ApplicationID *string  `json:"application_id"` // nil if a person made it
	Creator       wireUser `json:"user"`
	Token         string   `json:"token,omitempty"`
	Avatar        null     `json:"avatar"`
}

// newToken has the length that client libraries insist on in a webhook's URL.
func newToken() string { return (rand.Text() + rand.Text() + rand.Text())[:68] }

// checkWebhookName also applies the bans on usernames, which Discord is
// reported to do.
func checkWebhookName(field, name string) error {
	name = strings.ToLower(strings.TrimSpace(name))
	for _, banned := range []string{"clyde", "discord", "@", "#", ":", "```"} {
		if strings.Contains(name, banned) {
			return invalid(field, "USERNAME_INVALID_CONTAINS", `Username cannot contain "`+banned+`"`)
		}
	}
	if name == "everyone" || name == "here" {
		return invalid(field, "USERNAME_INVALID", `Username cannot be "`+name+`"`)
	}
	return checkText(field, name, 1, 80)
}

func (s *Server) webhook(id string) (*webhook, error) {
	return find(s.webhooks, errUnknownWebhook, func(h *webhook) bool { return h.ID == id })
}

func (s *Server) webhooksIn(ch *channel) []*webhook {
	return slices.DeleteFunc(slices.Clone(s.webhooks), func(h *webhook) bool { return h.ChannelID != ch.id })
}

func (ch *channel) checkWebhookAccess(u *user) error {
	if ch.kind != channelText && ch.kind != channelForum {
		return errChannelType
	}
	return ch.require(u, ManageWebhooks)
}

func (s *Server) addWebhook(creator *user, ch *channel, name string) (*webhook, error) {
	if err := cmp.Or(ch.checkWebhookAccess(creator), checkWebhookName("name", name)); err != nil {
		return nil, err
	}
	if len(s.webhooksIn(ch)) >= maxWebhooks {
		return nil, errTooManyWebhooks
	}
	h := &webhook{
		ID: s.ids.next(), Type: 1, Name: strings.TrimSpace(name), ChannelID: ch.id, GuildID: ch.guildID(),
		Creator: creator.wireUser, Token: newToken(),
	}
	if creator.Bot {
		h.ApplicationID = &creator.ID
	}
	s.webhooks = append(s.webhooks, h)
	s.announceWebhooks(ch)
	return h, nil
}

func (s *Server) announceWebhooks(ch *channel) {
	s.broadcast("WEBHOOKS_UPDATE", intentWebhooks, ch, struct {
		GuildID   string `json:"guild_id"`
		ChannelID string `json:"channel_id"`
	}{ch.guildID(), ch.id})
}

func (s *Server) createWebhook(c *call, ch *channel) (any, error) {
	var req struct {
		Name string `json:"name"`
	}
	if err := c.body.decode(&req); err != nil {
		return nil, err
	}
	return s.addWebhook(c.user, ch, req.Name)
}

// listWebhooks withholds the tokens of other applications' webhooks.
func (s *Server) listWebhooks(c *call, ch *channel) (any, error) {
	if err := ch.checkWebhookAccess(c.user); err != nil {
		return nil, err
	}
	hooks := []webhook{}
	for _, h := range s.webhooksIn(ch) {
		shown := *h
		if h.ApplicationID != nil && *h.ApplicationID != c.user.ID {
			shown.Token = ""
		}
		hooks = append(hooks, shown)
	}
	return hooks, nil
}

// webhookOf returns the webhook that a call names, and the channel that it
// means: the webhook's own, or the thread in the query.
func (s *Server) webhookOf(c *call) (*webhook, *channel, error) {
	h, err := s.webhook(c.PathValue("webhook"))
	if err != nil {
		return nil, nil, err
	}
	if h.Token != c.PathValue("token") {
		return nil, nil, errWebhookToken
	}
	home, threadID := s.channels[h.ChannelID], c.URL.Query().Get("thread_id")
	if threadID == "" {
		return h, home, nil
	}
	if thread, ok := s.channels[threadID]; ok && thread.parent == home {
		return h, thread, nil
	}
	return nil, nil, errUnknownChannel
}

func (s *Server) executeWebhook(c *call) (any, error) {
	d, draftErr := c.draft()
	if in, ok := s.interactions.Get(c.PathValue("token")); ok {
		if err := cmp.Or(in.checkToken(c), draftErr); err != nil {
			return nil, err
		}
		return s.followUp(in, d)
	}
	h, ch, err := s.webhookOf(c)
	if err := cmp.Or(err, draftErr); err != nil {
		return nil, err
	}
	if h.ApplicationID == nil && (!c.flag("with_components") || interactive(d.Components.value)) {
		d.Components.value = nil
	}
	m, err := s.sendByWebhook(h, ch, d)
	if err != nil || !c.flag("wait") {
		return nil, err
	}
	return m.wire(nil), nil
}

func (s *Server) sendByWebhook(h *webhook, ch *channel, d *draft) (*message, error) {
	name := *cmp.Or(d.Username, &h.Name)
	if err := cmp.Or(checkWebhookName("username", name), checkText("avatar_url", d.AvatarURL, 0, 2048)); err != nil {
		return nil, err
	}
	by := sender{webhook: h, author: wireUser{ID: h.ID, Username: strings.TrimSpace(name), Discriminator: "0000", Bot: true}}
	switch {
	case d.ThreadName == "" && ch.kind == channelForum:
		return nil, errForumNeedsPost
	case d.ThreadName == "":
		return s.send(ch, by, d)
	case ch.kind == channelForum:
		return s.startPost(ch, by, threadRequest{Name: d.ThreadName, Message: d})
	case ch.parent != nil && ch.parent.kind == channelForum:
		return nil, errThreadNameAndID
	default:
		return nil, errNotForum
	}
}

// webhookMessageOf finds a message that the call's webhook or interaction sent.
func (s *Server) webhookMessageOf(c *call) (*message, error) {
	if in, ok := s.interactions.Get(c.PathValue("token")); ok {
		return s.interactionMessageOf(c, in)
	}
	h, ch, err := s.webhookOf(c)
	if err != nil {
		return nil, err
	}
	m, err := s.messageIn(ch, c.PathValue("message"))
	if err == nil && m.webhook != h {
		return nil, errUnknownMessage
	}
	return m, err
}

func (s *Server) getWebhookMessage(_ *call, m *message) (any, error) {
	return m.wire(nil), nil
}

func (s *Server) patchWebhookMessage(c *call, m *message) (any, error) {
	d, err := c.draft()
	if err != nil {
		return nil, err
	}
	if err := s.edit(m, d); err != nil {
		return nil, err
	}
	return m.wire(nil), nil
}

func (s *Server) deleteWebhookMessage(_ *call, m *message) (any, error) {
	s.removeMessage(m)
	return nil, nil
}
