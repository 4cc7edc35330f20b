package sandbox

import (
	"slices"
	"time"
)

// Message is a copy of a message as it stands.
type Message struct {
	ID        string
	ChannelID string
	Time      time.Time
	Type      int  // Discord's: 0 is plain, 19 a reply
	System    bool // one of Discord's own notices, of a pin or a thread
	Ephemeral bool
	Silent    bool // sent with notifications suppressed

	Author    string // the name shown
	AuthorID  string // for a webhook, the webhook's
	Bot       bool   // true for a webhook too
	Webhook   bool
	AvatarURL string

	Content   string
	Pings     Pings
	ReplyTo   string // a message's ID
	Embeds    []Embed
	Files     []File
	Buttons   []Button
	Reactions []string   // emoji, in the order of their first use
	Earlier   []Revision // what edits replaced, oldest first
}

// Pings is whom a message notifies, once allowed_mentions and permissions
// have had their say.
type Pings struct {
	Users    []string // IDs
	Roles    []string // IDs
	Everyone bool     // or @here
}

// None reports whether nobody is notified.
func (p Pings) None() bool { return len(p.Users)+len(p.Roles) == 0 && !p.Everyone }

// Revision is a message as it was before an edit.
type Revision struct {
	Content string
	Pings   Pings
}

// Embed is the main text of an embed.
type Embed struct{ Title, Description string }

// File is an attachment. Its Data must not be modified.
type File struct {
	Name, URL string
	Data      []byte
}

// Button is a button under a message.
type Button struct {
	Label, CustomID, URL string
	Disabled             bool
}

// Messages returns the history of a channel, thread or DM, oldest first.
func (s *Server) Messages(channelID string) []Message { return s.MessagesAfter(channelID, "") }

// MessagesAfter returns the part of a history that follows a message. It is
// the cheap way to watch a long one.
func (s *Server) MessagesAfter(channelID, messageID string) []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	history := must(s.channel(channelID)).history
	i, found := position(history, messageID)
	if found {
		i++
	}
	return s.publicMessages(history[i:])
}

// Message returns one message, or the zero Message if there is none.
func (s *Server) Message(id string) Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	if m, ok := s.messages[id]; ok {
		return s.public(m)
	}
	return Message{}
}

// Ephemeral returns the responses that only this person was shown, oldest first.
func (s *Server) Ephemeral(person User) []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.publicMessages(must(s.user(person.ID)).ephemeral)
}

func (s *Server) publicMessages(messages []*message) []Message {
	all := make([]Message, len(messages))
	for i, m := range messages {
		all[i] = s.public(m)
	}
	return all
}

func (m *message) isSystem() bool {
	return m.kind != messageDefault && m.kind != messageReply && m.interaction == nil
}

func (s *Server) public(m *message) Message {
	d := Message{
		ID: m.id, ChannelID: m.channel.id, Time: m.sent, Type: m.kind, System: m.isSystem(),
		Ephemeral: m.flags&flagEphemeral != 0, Silent: m.flags&flagSilent != 0,
		Author: m.author.Username, AuthorID: m.author.ID, Bot: m.author.Bot, Webhook: m.webhook != nil, AvatarURL: m.avatarURL,
		Content: m.content, Pings: m.pings.public(),
	}
	if m.kind == messageReply {
		d.ReplyTo = string(m.reference.MessageID)
	}
	for _, e := range m.embeds {
		d.Embeds = append(d.Embeds, Embed{e.Title, e.Description})
	}
	for _, a := range m.attachments {
		stored, _ := s.files.byID.Peek(a.ID)
		d.Files = append(d.Files, File{a.Filename, a.URL, stored.data})
	}
	for _, c := range flattenRows(m.components) {
		if c.Type == componentButton {
			d.Buttons = append(d.Buttons, Button{c.Label, c.CustomID, c.URL, c.Disabled})
		}
	}
	for _, r := range m.reactions {
		d.Reactions = append(d.Reactions, r.emoji)
	}
	for _, v := range m.revisions {
		d.Earlier = append(d.Earlier, Revision{v.content, v.pings.public()})
	}
	return d
}

func (p pings) public() Pings {
	d := Pings{Roles: slices.Clone(p.roles), Everyone: p.everyone}
	for _, u := range p.users {
		d.Users = append(d.Users, u.ID)
	}
	return d
}
