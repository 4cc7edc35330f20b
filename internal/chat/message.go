package chat

import (
	"encoding/json"
	"errors"
)

// A Channel is a place where messages are written: a server's channel, a
// thread or forum post (Parent is set), or a direct conversation (Bot is set).
type Channel struct {
	ID         ID     `json:"id"`
	Guild      ID     `json:"guild,omitempty"`
	Name       string `json:"name,omitempty"`
	Parent     ID     `json:"parent,omitempty"`
	ParentName string `json:"parent_name,omitempty"`
	Bot        ID     `json:"bot,omitempty"`   // Which of Postern's bots a direct conversation is with.
	Forum      bool   `json:"forum,omitempty"` // It holds only threads, so a post to it opens one.
}

// Direct reports whether c is a conversation between one person and one bot.
func (c Channel) Direct() bool { return c.Bot != 0 }

// Bare reports whether only the id of c is known, as when it was given while Postern was not connected.
func (c Channel) Bare() bool { return c.ID != 0 && c == Channel{ID: c.ID} }

// Within reports whether c is the channel id or one of its threads.
func (c Channel) Within(id ID) bool { return c.ID == id || c.Parent == id }

// ParentChannel returns the channel that a thread is in.
func (c Channel) ParentChannel() Channel {
	return Channel{ID: c.Parent, Guild: c.Guild, Name: c.ParentName}
}

// Thread returns the thread of c that has an id and a name.
func (c Channel) Thread(id ID, name string) Channel {
	return Channel{ID: id, Guild: c.Guild, Name: name, Parent: c.ID, ParentName: c.Name}
}

// Link returns the address of a message in the channel or, for zero, of the channel. The zero Channel has none.
func (c Channel) Link(message ID) string {
	server := "@me"
	if c.ID == 0 {
		return ""
	} else if c.Guild != 0 {
		server = c.Guild.String()
	}
	link := "https://discord.com/channels/" + server + "/" + c.ID.String()
	if message != 0 {
		link += "/" + message.String()
	}
	return link
}

// Label names the channel for people.
func (c Channel) Label() string {
	if c.Direct() {
		return "direct conversation " + c.ID.String()
	}
	if c.Name == "" {
		return "channel " + c.ID.String()
	}
	return "#" + c.Name
}

// A Place is a channel as it is now, with what only a prompt needs of it.
type Place struct {
	Channel
	Topic  string // For a thread, that of its channel.
	Opener ID     // The user who opened a thread.
}

// A Kind says what sort of author wrote a message.
type Kind string

// The kinds of author.
const (
	Person  Kind = "person"
	Profile Kind = "profile" // Known from Postern's own record, never from a name.
	Bot     Kind = "bot"     // A bot or webhook that is not Postern.
	Self    Kind = "self"    // A notice, or the echo of anything that Postern sent.
	System  Kind = "system"  // Pins, joins, renames and the like.
	Job     Kind = "job"     // A schedule or the command line. It counts as an operator.
	Event   Kind = "event"   // Something outside, which the profile's own settings admit.
)

// An Author is whoever wrote a message or pressed a button.
type Author struct {
	Kind    Kind   `json:"kind"`
	ID      ID     `json:"id,omitempty"` // A user's or a webhook's.
	Name    string `json:"name,omitempty"`
	Profile string `json:"profile,omitempty"`
	Roles   []ID   `json:"roles,omitempty"`
}

// A Message is something said in a channel.
type Message struct {
	ID      ID
	Channel Channel
	Author  Author
	Text    string // As typed, with mentions such as <@1> and <@&2> left in.
	Edited  bool   // This is a later version of a message, not its first delivery.
	Deleted bool   // The message is gone. Only ID, Channel and Author.Kind, as System, are set.
	Missed  bool   // It was read from history, and may be old.
	// ContextOnly marks a message that wakes nobody: a bot's answer to a command, which anyone may have given.
	ContextOnly bool
	Extras
}

// OpensThreadIn reports whether m is the first message of one of a forum's threads.
func (m Message) OpensThreadIn(forum ID) bool {
	return m.ID == m.Channel.ID && m.Channel.Parent == forum
}

// Extras is what a message carries beside its text. None of it addresses
// anyone, except that a person's reply addresses the profile replied to.
type Extras struct {
	ReplyTo     *Quote          `json:"reply_to,omitempty"`
	Mentions    []Author        `json:"mentions,omitempty"` // Who the <@1> in the text are.
	Forwarded   string          `json:"forwarded,omitempty"`
	Embedded    string          `json:"embedded,omitempty"` // The text of embeds, components, polls and stickers.
	Attachments []Attachment    `json:"attachments,omitempty"`
	Voice       *Voice          `json:"voice,omitempty"`
	Payload     json.RawMessage `json:"payload,omitempty"`   // Only on a message that stands for a trigger.
	FreshFor    string          `json:"fresh_for,omitempty"` // Only on a trigger's message too: the profile that has a conversation of its own in the chain.
	// Elsewhere marks a profile's message that was written outside its conversation in the channel, such as a job's report.
	Elsewhere bool `json:"elsewhere,omitempty"`
}

// A Quote is the message that another replies to. Only ID is set when Discord
// did not send the rest.
type Quote struct {
	ID     ID     `json:"id"`
	Author Author `json:"author,omitzero"`
	Text   string `json:"text,omitempty"`
}

// An Attachment is a file on a message. Its URL expires after about a day, and
// may be empty: Message and Channel say where to get a fresh one.
type Attachment struct {
	Name    string `json:"name"`
	Type    string `json:"type,omitempty"` // The media type.
	Size    int64  `json:"size"`
	URL     string `json:"url,omitempty"`
	Message ID     `json:"message,omitempty"`
	Channel ID     `json:"channel,omitempty"` // The thread, if the message is in one.
}

// ErrTooLarge means that an attachment was not downloaded, since it is over the limit given.
var ErrTooLarge = errors.New("the file is too large")

// A Directory says who is who. It is a snapshot and never changes.
type Directory struct {
	Self      ID            // The user of the root's bot.
	SelfRoles []ID          // The bot's managed role in each server.
	Owners    []ID          // The application's owner, or the members of its team who are not read-only.
	Roles     map[ID]string // Names of all other roles.
	// Bots has the profiles behind each bot that is not the root's, under the
	// id of its user and of each of its managed roles.
	Bots map[ID][]string
}
