// Package work is the vocabulary that the core shares with the features: how
// they start turns, speak as a profile, and do work that takes long.
package work

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"

	"postern/adapters"
	"postern/internal/chat"
	"postern/internal/record"
)

var (
	// ErrHalted is why work is refused or cancelled: a HALT covers it, or its
	// chain has been stopped.
	ErrHalted = errors.New("halted")
	// ErrOverBudget is why a post or a script is refused that a limit of the breaker has no room for.
	ErrOverBudget = errors.New("the breaker holds this")
	// ErrShutdown is why work is cancelled that the next process will take up.
	ErrShutdown = errors.New("Postern is shutting down") //nolint:staticcheck // A name, so capitalised.
)

// TurnID returns the id of the turn that a Trigger or a PostRequest with this
// key makes. It lets a feature store its own record first.
func TurnID(key string) string {
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:12])
}

// RetryKey returns the key under which an operator has a turn's work done again, so that this happens once.
func RetryKey(turn string) string { return "retry/turn/" + turn }

// A Trigger wakes a profile without a message in Discord. It passes the same
// policy, breaker and HALT as one.
type Trigger struct {
	// Key, if set, makes a trigger act once, for as long as POSTERN_RETENTION keeps its turn.
	Key     string
	Profile string
	Channel chat.Channel // Where the turn takes place. Only a Quiet one may have none.
	Text    string
	// Payload, if set, is the request as JSON, for a Worker that would otherwise
	// have to parse Text. The gateway stores it and hands it on unread.
	Payload json.RawMessage
	// By starts a new chain: a person who used a command, a job or an event.
	By chat.Author
	// Turn, instead of By, makes this a request of that turn's profile, in its chain.
	Turn string
	// Actor, if set, makes this a request of that agent, in its chain. It replaces Turn,
	// and By too unless that is a job, which then acts with the rights of the Actor's starter.
	Actor chat.Actor
	// Quiet keeps the reply out of Discord, unless it hands off to another profile.
	Quiet bool
	// Attended means that a person waits at the command line. A Worker's turn
	// without a channel then starts even while Discord is not connected.
	Attended bool
	// Fresh gives the profile a conversation of its own for this chain, which holds only the chain's messages.
	Fresh bool
	// Verbatim takes Text for the profile's reply, and asks no agent. It counts
	// as a turn. Nothing is posted: the caller delivers the Outcome's Reply.
	Verbatim bool
	// Command means that Text is a person's command for the agent's program, such as "/model".
	Command bool
}

// An Outcome is what became of a turn.
type Outcome struct {
	State  record.TurnState // Empty if there is no such turn.
	Detail string           // Why it ended so.
	Reply  string           // Its profile's last reply in the chain, from AwaitChain.
	Files  []adapters.File  // The files that go with Reply.
	// Message is the first message of a turn that has been posted, from Await and Outcome.
	Message chat.ID
	Posted  chat.ID // The channel in which Reply has been posted already, if any.
	// Chain is held, stopped or halted if the chain did not run its course.
	Chain record.ChainState
	// Unanswered says why the chain's last message got no answer, if one was due.
	Unanswered string
	Asking     bool // The chain has an open question to a person, and so may go on. From AwaitChain.
}

// An Alert is something that an operator would want to hear of.
type Alert struct {
	Kind AlertKind
	Text string // One line of plain text, without secrets.
	// Home has DISCORD_HOME_CHANNEL hear of it too, as it belongs to no other channel.
	Home bool
}

// An AlertKind groups alerts.
type AlertKind string

// The kinds of alert.
const (
	Tripped      AlertKind = "trip"
	Halted       AlertKind = "halt"
	Resumed      AlertKind = "resume"
	Undelivered  AlertKind = "undelivered" // Something of a profile's, and never an alert.
	JobFailed    AlertKind = "job_failed"  // And none of its targets could be told.
	JobAdded     AlertKind = "job_added"   // By an agent, and there is no channel to announce it in.
	ProfileDown  AlertKind = "profile_down"
	Stalled      AlertKind = "stalled" // A turn that has no channel to say so in.
	ReloadFailed AlertKind = "reload_failed"
	StoreDamaged AlertKind = "store_damaged"
	Spending     AlertKind = "spending"   // A limit on it is near or has been renewed, or does not hold.
	Unreadable   AlertKind = "unreadable" // What was missed in a channel.
	SecretMasked AlertKind = "secret_masked"
)
