package sandbox

import (
	"encoding/json"
	"slices"
	"time"
)

const (
	messageDefault        = 0
	messageRenamed        = 4
	messagePinned         = 6
	messageThreadCreated  = 18
	messageReply          = 19
	messageSlashCommand   = 20
	messageThreadStarter  = 21
	messageContextCommand = 23

	flagSuppressEmbeds = 1 << 2
	flagHasThread      = 1 << 5
	flagEphemeral      = 1 << 6
	flagLoading        = 1 << 7
	flagSilent         = 1 << 12
	flagHasSnapshot    = 1 << 14

	referenceDefault = 0
	referenceForward = 1
)

// sender is a message's author, with the webhook or interaction that it posted through, if any.
type sender struct {
	author      wireUser
	user        *user // nil for a webhook
	webhook     *webhook
	interaction *interaction
}

func (u *user) sender() sender { return sender{author: u.wireUser, user: u} }

// asMember reports whether the sender posts as a member, under its permissions.
func (by sender) asMember() bool { return by.webhook == nil && by.interaction == nil }

// application is the ID of the bot behind the sender, if there is one.
func (by sender) application() string {
	switch {
	case by.webhook != nil && by.webhook.ApplicationID != nil:
		return *by.webhook.ApplicationID
	case by.user != nil && by.user.Bot:
		return by.user.ID
	default:
		return ""
	}
}

// version is the part of a message that an edit replaces.
type version struct {
	content     string
	embeds      []embed
	components  []component
	attachments []attachment
	pings       pings
}

type message struct {
	sender
	version
	id        string
	channel   *channel
	kind      int
	flags     int
	sent      time.Time
	edited    time.Time
	revisions []version
	avatarURL string
	nonce     json.RawMessage
	reference *reference
	repliesTo *message
	snapshot  *wireContent
	thread    *channel
	reactions []*reaction
	pinned    bool
	deleted   bool
}

type reference struct {
	Type            int    `json:"type"`
	MessageID       jsonID `json:"message_id,omitempty"`
	ChannelID       jsonID `json:"channel_id"`
	GuildID         jsonID `json:"guild_id,omitempty"`
	FailIfNotExists *bool  `json:"fail_if_not_exists,omitempty"` // in requests only
}

func (m *message) referenceTo(kind int) *reference {
	return &reference{Type: kind, MessageID: jsonID(m.id), ChannelID: jsonID(m.channel.id), GuildID: jsonID(m.channel.guildID())}
}

// wireContent is the part of a message that a forward copies.
type wireContent struct {
	Type            int          `json:"type"`
	Content         string       `json:"content"`
	Mentions        []wireUser   `json:"mentions"`
	MentionRoles    []string     `json:"mention_roles"`
	Attachments     []attachment `json:"attachments"`
	Embeds          []embed      `json:"embeds"`
	Components      []component  `json:"components"`
	Timestamp       string       `json:"timestamp"`
	EditedTimestamp *string      `json:"edited_timestamp"`
	Flags           int          `json:"flags"`
}

type wireSnapshot struct {
	Message wireContent `json:"message"`
}

type wireMessage struct {
	ID        string   `json:"id"`
	ChannelID string   `json:"channel_id"`
	Author    wireUser `json:"author"`
	wireContent
	MentionEveryone bool                     `json:"mention_everyone"`
	Pinned          bool                     `json:"pinned"`
	TTS             bool                     `json:"tts"`
	WebhookID       string                   `json:"webhook_id,omitempty"`
	ApplicationID   string                   `json:"application_id,omitempty"`
	Reference       *reference               `json:"message_reference,omitempty"`
	Referenced      **wireMessage            `json:"referenced_message,omitempty"` // null once deleted
	Snapshots       []wireSnapshot           `json:"message_snapshots,omitempty"`
	Thread          *wireChannel             `json:"thread,omitempty"`
	Reactions       []wireReaction           `json:"reactions,omitempty"`
	Interaction     *wireInteractionMetadata `json:"interaction_metadata,omitempty"`
	Nonce           json.RawMessage          `json:"nonce,omitempty"`

	// On the gateway only.
	GuildID     string  `json:"guild_id,omitempty"`
	ChannelType *int    `json:"channel_type,omitempty"`
	Member      *member `json:"member,omitempty"`
}

func (m *message) wireContent() wireContent {
	w := wireContent{
		Type: m.kind, Content: m.content, Mentions: list(m.pings.users), MentionRoles: list(m.pings.roles),
		Attachments: list(m.attachments), Embeds: list(m.embeds), Components: list(m.components),
		Timestamp: timestamp(m.sent), Flags: m.flags,
	}
	if !m.edited.IsZero() {
		w.EditedTimestamp = new(timestamp(m.edited))
	}
	return w
}

func (w *wireContent) clearContent() {
	w.Content, w.Attachments, w.Embeds, w.Components = "", []attachment{}, []embed{}, []component{}
}

// wire is the message as viewer gets it over REST. A nil viewer sees everything.
func (m *message) wire(viewer *user) *wireMessage {
	return m.wireWithReply(viewer, viewer == nil || viewer.readsContent)
}

func (m *message) wireWithReply(viewer *user, readsContent bool) *wireMessage {
	w := m.wireWithoutReply(viewer, readsContent)
	if m.repliesTo != nil {
		w.Referenced = new(*wireMessage)
		if !m.repliesTo.deleted {
			*w.Referenced = m.repliesTo.wireWithoutReply(viewer, readsContent)
		}
	}
	return w
}

func (m *message) wireWithoutReply(viewer *user, readsContent bool) *wireMessage {
	w := &wireMessage{
		ID: m.id, ChannelID: m.channel.id, Author: m.author, wireContent: m.wireContent(),
		MentionEveryone: m.pings.everyone, Pinned: m.pinned, Reference: m.reference, Reactions: m.wireReactions(viewer),
	}
	switch {
	case m.webhook != nil:
		w.WebhookID, w.ApplicationID = m.webhook.ID, m.application()
	case m.interaction != nil:
		w.WebhookID, w.ApplicationID, w.Interaction = m.user.ID, m.user.ID, m.interaction.metadata()
	}
	if m.thread != nil {
		w.Thread = new(m.thread.wire(viewer))
	}
	if m.snapshot != nil {
		w.Snapshots = []wireSnapshot{{*m.snapshot}}
	}
	if !readsContent && !m.exemptFromIntent(viewer) {
		w.clearContent()
		for i := range w.Snapshots {
			w.Snapshots[i].Message.clearContent()
		}
	}
	return w
}

// exemptFromIntent reports whether a bot gets the content even without the Message Content intent.
func (m *message) exemptFromIntent(bot *user) bool {
	return m.user == bot || m.channel.guild == nil || slices.Contains(m.pings.users, bot.wireUser)
}

func (m *message) visibleTo(u *user) bool {
	if m.flags&flagEphemeral != 0 {
		return u == m.interaction.person
	}
	return m.channel.visibleTo(u)
}

// announceMessage encodes the event once for all who may read its content.
func (s *Server) announceMessage(name string, m *message) {
	var whole []byte
	s.emit(name, m.channel.intent(intentMessages), func(sess *session) []byte {
		switch {
		case !m.visibleTo(sess.user):
			return nil
		case sess.intents&intentContent == 0:
			return m.event(m.wireWithReply(sess.user, false))
		case whole == nil:
			whole = m.event(m.wire(nil))
		}
		return whole
	})
}

func (m *message) event(w *wireMessage) []byte {
	w.GuildID, w.ChannelType, w.Nonce = m.channel.guildID(), &m.channel.kind, m.nonce
	if full := m.channel.memberOf(m.author.ID); full != nil {
		w.Member = new(*full)
		w.Member.User = nil
	}
	return encode(w)
}
