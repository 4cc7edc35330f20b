package gateway

import (
	"context"
	"time"

	"postern/adapters"
	"postern/internal/chat"
	"postern/internal/cost"
	"postern/internal/record"
	"postern/internal/secret"
	"postern/internal/work"
	"postern/profiles"
)

// A Store keeps records. Message, Chain, Turn and Slot return record.ErrNotFound
// if there is none.
type Store interface {
	// Commit stores all of a change or none of it.
	Commit(ctx context.Context, c record.Change) error
	// Unfinished returns the open turns and requests, the outbox and the voice notes in order, and the halts.
	Unfinished(ctx context.Context) (record.Change, error)

	Message(ctx context.Context, id chat.ID) (record.Message, error)
	Chain(ctx context.Context, id string) (record.Chain, error)
	Turn(ctx context.Context, id string) (record.Turn, error)
	TurnsOf(ctx context.Context, message chat.ID) ([]record.Turn, error)
	Conversation(ctx context.Context, profile string, channel chat.ID) (record.Conversation, error)
	Slot(ctx context.Context, name string) (chat.ID, error)
	Links(ctx context.Context, channel chat.ID, since time.Time) ([]record.Link, error)

	// History and Transcript return the latest messages of a channel and of a
	// chain, oldest first, without notices and system messages.
	History(ctx context.Context, channel chat.ID, limit int) ([]chat.Message, error)
	Transcript(ctx context.Context, chain string, limit int) ([]chat.Message, error)
	Newest(ctx context.Context, channel chat.ID) (chat.ID, error)
	LastSpeaker(ctx context.Context, channel chat.ID) (profile string, err error)
	// CountedTurns counts the turns begun since a time that no person triggered.
	CountedTurns(ctx context.Context, profile string, since time.Time) (int, error)
}

// Chat is the way out to Discord. A *chat.Refusal from any method is final.
type Chat interface {
	Directory() *chat.Directory

	// Send begins no request once ctx has ended. After an error that is no
	// refusal, the post may have landed all the same.
	Send(ctx context.Context, p chat.Post) (chat.ID, error)
	// Find returns the message newer than after that an earlier Send of p made,
	// zero if there is none, or chat.ErrCannotTell.
	Find(ctx context.Context, p chat.Post, after chat.ID) (chat.ID, error)
	// IsEcho reports whether a message of Postern's own shows p.
	IsEcho(p chat.Post, m chat.Message) bool

	React(ctx context.Context, in chat.Channel, message chat.ID, emoji string) error
	Typing(ctx context.Context, in chat.Channel, profile string) error
	// OpenThread makes the thread on the message with its ID, unless it exists.
	OpenThread(ctx context.Context, thread chat.Channel) error
	History(ctx context.Context, in chat.Channel, before chat.ID, limit int) ([]chat.Message, error)
	// Download fails for an attachment of more than limit bytes.
	Download(ctx context.Context, a chat.Attachment, limit int64) ([]byte, error)
}

// A Mailer is the way out for posts that have an envelope. A *chat.Refusal is
// final. After any other error the post is sent again, under the same key.
type Mailer interface {
	Send(ctx context.Context, p chat.Post) error
}

// Agents connects profiles to what answers for them.
type Agents interface {
	// For returns a profile's agent. It gives up after the profile's time-out.
	For(p *profiles.Profile) adapters.Agent
	// ProbeWithFallbacks returns why that agent would not answer, by a real prompt.
	ProbeWithFallbacks(ctx context.Context, p *profiles.Profile) error
	// Reap kills whatever a dead process left running for a turn.
	Reap(turn string) error
}

// A dailyLimiter is an Agents that limits what a profile spends in a day.
type dailyLimiter interface {
	// Exhausted returns why neither the profile nor any fallback of it may spend more today, or nil.
	Exhausted(ctx context.Context, profile string) error
}

// An attacher is an Agents that can read the files which an agent names.
type attacher interface {
	// Attach returns files with those at paths, and notes on any that it leaves out.
	Attach(p *profiles.Profile, by chat.Actor, files []adapters.File, paths []string) (all []adapters.File, notes []string)
}

// A resumer is an Agents of which some run on other machines.
type resumer interface {
	// Resumes reports whether a profile's turns go on while Postern restarts. Asking for such a turn again repeats nothing.
	Resumes(p *profiles.Profile) bool
}

// A leasingProber is an Agents whose probes can take a lease for each process.
type leasingProber interface {
	ProbeUnderLease(ctx context.Context, p *profiles.Profile, lease func(context.Context) (adapters.Lease, error)) error
}

// A Ledger knows what has been spent.
type Ledger interface {
	// Limits returns the limits that bind an actor on a route. If it returns an
	// error with them, that says why they cannot be enforced there.
	Limits(ctx context.Context, a chat.Actor, route string) ([]work.Limit, error)
	// Record stores a charge, even if ctx has ended.
	Record(ctx context.Context, c work.Charge)
	// Renew grants a limit's whole amount once more, from what has been spent.
	Renew(ctx context.Context, limit work.Limit) error
	// Total returns what a chain has spent or, if turn is not empty, what that turn of it has.
	Total(ctx context.Context, chain, turn string) (cost.Total, error)
}

// Keys keeps the key of each child process, by which its commands are known as an actor's.
type Keys interface {
	Issue(ctx context.Context, a chat.Actor) (secret.Value, error)
	// Move changes the actor that a key stands for.
	Move(ctx context.Context, key secret.Value, to chat.Actor) error
	Void(ctx context.Context, key secret.Value) error
	// KillStrays kills the processes that still have a void key of a covered actor.
	KillStrays(ctx context.Context, covered func(chat.Actor) bool) error
}
