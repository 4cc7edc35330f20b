package discord

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"postern/internal/chat"
)

// Message types.
const (
	typeDefault     = 0
	typeReply       = 19
	typeSlashAnswer = 20
	typeThreadStart = 21
	typeMenuAnswer  = 23
)

// A message is as much of Discord's message object as Postern uses.
type message struct {
	ID          chat.ID `json:"id"`
	Type        int     `json:"type"`
	Channel     chat.ID `json:"channel_id"`
	Guild       chat.ID `json:"guild_id"`
	Webhook     chat.ID `json:"webhook_id"`
	Application chat.ID `json:"application_id"`
	Author      user    `json:"author"`
	Member      member  `json:"member"`
	Flags       int     `json:"flags"`
	Nonce       string  `json:"nonce"`
	EditedAt    string  `json:"edited_timestamp"`
	contents
	Mentions []struct {
		user
		Member member `json:"member"`
	} `json:"mentions"`
	Reference struct {
		Message chat.ID `json:"message_id"`
	} `json:"message_reference"`
	// Command is the command that the message answers. Only this older field always has its name.
	Command struct {
		Name string `json:"name"`
	} `json:"interaction"`
	Referenced *message `json:"referenced_message"`
	Snapshots  []struct {
		Message contents `json:"message"`
	} `json:"message_snapshots"`
}

type user struct {
	ID         chat.ID `json:"id"`
	Username   string  `json:"username"`
	GlobalName string  `json:"global_name"`
	Bot        bool    `json:"bot"`
}

type member struct {
	Nick  string    `json:"nick"`
	Roles []chat.ID `json:"roles"`
	// TimedOutUntil may be in the past.
	TimedOutUntil time.Time `json:"communication_disabled_until"`

	present bool // Set by a lookup that found the user in the server.
}

// translate converts a message in the given channel to a chat.Message.
func (c *Client) translate(m *message, in chat.Channel) chat.Message {
	out := chat.Message{ID: m.ID, Channel: in, Author: c.authorOf(m), Text: m.Content}
	out.Embedded = m.embedded()
	if m.answersCommand() && out.Author.Kind == chat.Bot {
		out.ContextOnly = true
		out.Embedded = lines(labelled("In answer to the command", m.Command.Name), out.Embedded)
	}
	out.Attachments = m.attachments()
	out.Voice = m.voice()
	for _, u := range m.Mentions {
		who := c.author(u.user, u.Member)
		who.Roles = nil
		out.Mentions = append(out.Mentions, who)
	}
	// Pins, crossposts and forwards carry a reference too.
	if m.Type == typeReply && m.Reference.Message != 0 {
		out.ReplyTo = &chat.Quote{ID: m.Reference.Message}
		if q := m.Referenced; q != nil {
			out.ReplyTo.Author, out.ReplyTo.Text = c.authorOf(q), lines(q.Content, q.embedded(), labelled("Forwarded", q.forwarded()))
		}
	}
	out.Forwarded = m.forwarded()
	return out
}

func (m *message) forwarded() (text string) {
	for _, s := range m.Snapshots {
		text = lines(text, s.Message.Content, s.Message.embedded())
	}
	return text
}

func (m *message) answersCommand() bool { return m.Type == typeSlashAnswer || m.Type == typeMenuAnswer }

func (c *Client) authorOf(m *message) chat.Author {
	who := c.author(m.Author, m.Member)
	if m.Webhook != 0 {
		who.Kind = chat.Bot
		if c.isOwnBot(m.Application) || c.isOwnBot(m.Webhook) || c.isOwnWebhook(m.Webhook) {
			who.Kind = chat.Self
		}
	}
	botsAnswer := who.Kind != chat.Person && m.answersCommand()
	if m.Type != typeDefault && m.Type != typeReply && !botsAnswer {
		who.Kind = chat.System
	}
	return who
}

func (c *Client) author(u user, m member) chat.Author {
	who := chat.Author{Kind: chat.Person, ID: u.ID, Name: cmp.Or(m.Nick, u.GlobalName, u.Username)}
	if len(m.Roles) > 0 {
		who.Roles = m.Roles
	}
	switch {
	case u.ID == c.self(), u.Bot && (c.isOwnBot(u.ID) || c.isOwnWebhook(u.ID)):
		who.Kind = chat.Self
	case u.Bot:
		who.Kind = chat.Bot
	}
	return who
}

// isOwnBot reports whether id is the user or the application of one of Postern's bots.
func (c *Client) isOwnBot(id chat.ID) bool {
	app := c.app.Load()
	return id == c.self() || app != nil && id == app.ID || c.botSet.Load().withID(id) != nil
}

// attachments returns the message's own files, and then those that it forwards.
func (m *message) attachments() []chat.Attachment {
	files := m.Attachments
	for _, s := range m.Snapshots {
		files = slices.Concat(files, s.Message.Attachments)
	}
	var all []chat.Attachment
	for _, f := range files {
		all = append(all, chat.Attachment{Name: f.Name, Type: f.Type, Size: f.Size, URL: f.URL, Message: m.ID, Channel: m.Channel})
	}
	return all
}

var errIncomplete = errors.New("its id, channel or author is missing or malformed")

func (m *message) valid() bool { return m.ID != 0 && m.Channel != 0 && m.Author.ID != 0 }

func decodeMessage(data []byte) (*message, error) {
	m := new(message)
	err := decode(data, m)
	if err == nil && !m.valid() {
		err = errIncomplete
	}
	return m, err
}
