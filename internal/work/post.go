package work

import (
	"postern/adapters"
	"postern/internal/chat"
)

// A PostRequest asks the gateway to send something under a profile's name,
// through the outbox and under HALT.
type PostRequest struct {
	Kind    PostKind
	Profile string
	Name    string       // Shown on Progress whose Profile no longer loads.
	Channel chat.Channel // Ignored for mail. Progress may leave it out.
	Text    string       // Split over as many messages as it needs.
	Title   string       // Names the thread that a Message or a Copy opens, if Channel is a forum.
	Files   []adapters.File
	Buttons []chat.Button
	Mail    *chat.Mail // If set, Text goes by mail.
	// Key, if set, makes the request safe to repeat. A Message or a Copy is sent once for
	// its key, as the turn TurnID(Key). Progress replaces the turn's last post
	// with that key, if it has one.
	Key string
	// Turn is the turn that the post belongs to. Without one, a Message starts a chain.
	Turn string
	// Actor, if set, is the agent that asks. Its own turn and chain replace Turn.
	Actor chat.Actor
	// Masked names the secrets that the caller masked itself, because it had to
	// cut the text. Operators are told of them as of any other.
	Masked []string
	// NoPing keeps the mentions in a Message or a Copy from notifying people.
	NoPing bool
	// Notice, if set, is Markdown that Postern says in the Actor's channel about a Message. The two are stored together.
	Notice string

	// A BotMessage has two more fields.
	ReplyTo  chat.ID   // The message that it answers, if any.
	Verbatim chat.Post // What Discord is to show. Text is what is routed and remembered.
}

// A PostKind says what a post costs, and whom it may wake.
type PostKind int

const (
	// Message is said without being asked. It counts as a turn, and wakes the
	// profiles that it addresses.
	Message PostKind = iota
	// Copy delivers a reply that the breaker has already counted. It spends no
	// budget and wakes nobody.
	Copy
	// Progress is what a Worker says during its turn, in that turn's channel. It
	// spends no budget and wakes nobody.
	Progress
	// BotMessage is one message of a connected bot. It joins the chain that woke the bot.
	BotMessage
)

// LeadKey is the Key of the message that a Worker's thread was opened on. With
// no such message, Progress under this key is not posted.
const LeadKey = "\x00lead"
