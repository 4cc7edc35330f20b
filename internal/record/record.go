// Package record defines what Postern keeps across restarts. The core decides
// what is in these values, and the store how they are kept on disk.
package record

import (
	"time"

	"postern/internal/chat"
)

// A Change is one transaction: all of it is stored, or none. Each value in it
// replaces the stored one with the same identity, unless stated otherwise.
type Change struct {
	// Received is what Discord delivered, in order. A message that is already
	// stored stays as it is. Catch-up resumes after the last one.
	Received      []Message
	Messages      []Message
	Deleted       []chat.ID // Messages whose content is to be forgotten.
	Chains        []Chain
	Turns         []Turn
	Requests      []Request
	Posts         []Post
	Slots         []Slot
	Links         []Link
	Conversations []Conversation
	VoiceNotes    []VoiceNote
	Halts         []Halt
	Resumed       []Scope
	Lifts         []Lift
}

// Empty reports whether there is nothing to store.
func (c *Change) Empty() bool {
	return len(c.Received)+len(c.Messages)+len(c.Deleted)+len(c.Chains)+len(c.Turns)+len(c.Requests)+len(c.Posts)+
		len(c.Slots)+len(c.Links)+len(c.Conversations)+len(c.VoiceNotes)+len(c.Halts)+len(c.Resumed)+len(c.Lifts) == 0
}

// A Message is a chat message and what was decided about it. Read back from
// the store, its Channel holds only the ID.
type Message struct {
	chat.Message
	Chain string
	// PartOf is set on the later parts of a reply. The first part stands for
	// the whole, and holds all of the text.
	PartOf    chat.ID
	Decisions []chat.Decision
}

// A Link says which chain last addressed or answered an outside bot in a channel.
type Link struct {
	Channel chat.ID
	Bot     chat.ID
	Chain   string
	At      time.Time
}

// A Conversation is what one profile has been shown of one channel. Stored
// again, Seen and Since only ever rise.
type Conversation struct {
	Profile string
	Channel chat.ID
	Seen    chat.ID // The newest message in its last finished turn.
	Since   chat.ID // When it was last reset. Nothing earlier is shown.
	// WindowStart is the oldest message of the history in its last finished turn. Zero leaves the stored one.
	WindowStart chat.ID
}
