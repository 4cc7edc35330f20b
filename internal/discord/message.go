package discord

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"postern/internal/chat"
)

// Message types.
const (
	typeDefault     = 0
	typeReply       = 19
	typeSlashAnswer = 20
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
	Referenced *message `json:"referenced_message"`
	Snapshots  []struct {
		Message contents `json:"message"`
	} `json:"message_snapshots"`
}

// contents is the part of a message that a forward copies.
type contents struct {
	Content     string      `json:"content"`
	Embeds      []embed     `json:"embeds"`
	Components  []component `json:"components"`
	Attachments []struct {
		Name string `json:"filename"`
		Type string `json:"content_type"`
		Size int64  `json:"size"`
		URL  string `json:"url"`
	} `json:"attachments"`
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

	present bool // Set by a lookup that found the user in the server.
}

type embed struct {
	Title       string `json:"title"`
	Description string `json:"description"`
	Author      struct {
		Name string `json:"name"`
	} `json:"author"`
	Fields []struct {
		Name  string `json:"name"`
		Value string `json:"value"`
	} `json:"fields"`
	Footer struct {
		Text string `json:"text"`
	} `json:"footer"`
}

// A component is a message component of any type. Only its text is read.
type component struct {
	Content    string      `json:"content"`
	Components []component `json:"components"`
}

// translate converts a message in the given channel to a chat.Message.
func (c *Client) translate(m *message, in chat.Channel) chat.Message {
	out := chat.Message{ID: m.ID, Channel: in, Author: c.authorOf(m), Text: m.Content}
	out.Embedded = m.embedded()
	out.Attachments = m.attachments()
	for _, u := range m.Mentions {
		who := c.author(u.user, u.Member)
		who.Roles = nil
		out.Mentions = append(out.Mentions, who)
	}
	// Pins, crossposts and forwards carry a reference too.
	if m.Type == typeReply && m.Reference.Message != 0 {
		out.ReplyTo = &chat.Quote{ID: m.Reference.Message}
		if q := m.Referenced; q != nil {
			out.ReplyTo.Author, out.ReplyTo.Text = c.authorOf(q), cmp.Or(q.Content, q.embedded())
		}
	}
	for _, s := range m.Snapshots {
		out.Forwarded = lines(out.Forwarded, s.Message.Content, s.Message.embedded())
	}
	return out
}

func (c *Client) authorOf(m *message) chat.Author {
	who := c.author(m.Author, m.Member)
	if m.Webhook != 0 {
		who.Kind = chat.Bot
		if c.isOwnBot(m.Application) || c.isOwnBot(m.Webhook) || c.isOwnWebhook(m.Webhook) {
			who.Kind = chat.Self
		}
	}
	ownAnswer := who.Kind == chat.Self && (m.Type == typeSlashAnswer || m.Type == typeMenuAnswer)
	if m.Type != typeDefault && m.Type != typeReply && !ownAnswer {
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

// embedded returns the text of embeds and components.
func (c *contents) embedded() string {
	var parts []string
	for _, e := range c.Embeds {
		parts = append(parts, e.Author.Name, e.Title, e.Description)
		for _, f := range e.Fields {
			parts = append(parts, f.Name+": "+f.Value)
		}
		parts = append(parts, e.Footer.Text)
	}
	return lines(appendText(parts, c.Components)...)
}

func appendText(parts []string, components []component) []string {
	for _, c := range components {
		parts = appendText(append(parts, c.Content), c.Components)
	}
	return parts
}

// lines joins the parts that are not empty.
func lines(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), "\n")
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
