package work

import (
	"context"
	"encoding/json"

	"postern/adapters"
	"postern/breaker"
	"postern/internal/chat"
	"postern/profiles"
)

// A Worker answers for the profiles of one adapter. Its turns are activities:
// they run side by side, are never merged, have no time-out, and are taken up
// again after a restart, up to 20 times. So a Worker bounds its own work.
type Worker interface {
	// Work does an activity, or goes on with it. Its error becomes a notice.
	//
	// When ctx ends it must return within a second. If the cause is ErrShutdown,
	// Work will be called again with the same ID; otherwise the work is to stop.
	Work(ctx context.Context, r Request, h Host) (Result, error)
}

// A Request is what an activity was started with.
type Request struct {
	ID      string // Of its turn.
	Profile *profiles.Profile
	// Text is the message as people see it, mentions included, or a Trigger's text.
	Text        string
	Payload     json.RawMessage // Its Trigger's, if it had one.
	Attachments []chat.Attachment
	// Addressed is false if the profile merely overheard the message, as in a
	// free-response channel or in one of its threads, or if it answers a request
	// of the profile's own.
	Addressed bool
	By        chat.Author  // Who asked.
	Starter   chat.Author  // Who started the chain.
	Actor     chat.Actor   // Whom the activity's child processes act as.
	From      chat.Channel // Where it was asked for.
	At        chat.ID      // When it was asked for. Activities run side by side, so only At gives their order.
}

// A Host is the gateway as one activity sees it. Its methods wait for Discord
// and for a failing database, until ctx ends.
type Host interface {
	// OpenThread moves the activity into a thread of its own, once. It returns
	// the activity's channel, which is as before if there is an error, or if the
	// place cannot have threads.
	OpenThread(ctx context.Context, t Thread) (chat.Channel, error)
	// Post sends r as Progress of this turn, and returns once it is sent or given
	// up. It does nothing if the turn has no channel. Profile may be left out.
	Post(ctx context.Context, r PostRequest) error
	// Reserve spends the budgets for one Consult of each entry: for all of them or, with a
	// *RefusedError, for none. Once it has succeeded, it spends nothing more for this activity.
	Reserve(ctx context.Context, calls []*profiles.Profile) error
	// Consult has a profile's agent answer, if that profile allows the chain's
	// starter and is not halted. Give a repeated question the same Turn.ID.
	// The reply has no reasoning or silence token, and has the files of its MEDIA: lines.
	Consult(ctx context.Context, p *profiles.Profile, turn adapters.Turn) (adapters.Reply, error)
	// Probe returns why Consult would get no answer, by a real one-line prompt. That
	// spends budget too. If there is none left, it sends no prompt and returns nil.
	Probe(ctx context.Context, p *profiles.Profile) error
	// Download fails for an attachment of more than limit bytes.
	Download(ctx context.Context, a chat.Attachment, limit int64) ([]byte, error)
}

// A RefusedError is why a profile may not be consulted.
type RefusedError struct {
	Profile string
	Rule    breaker.Rule // Empty if the cause is a halt or a policy.
	Cause   error
}

func (e *RefusedError) Error() string { return e.Cause.Error() }

// A Thread is opened on a message of the activity's profile.
type Thread struct {
	In      chat.Channel
	Title   string
	Lead    string // The text of that message.
	Buttons []chat.Button
	// Detached keeps a HALT of the channel, or of the chain, from stopping the activity.
	Detached bool
}

// A Result ends an activity. It is posted in the activity's channel, and
// returns to the profile that asked, but a mention in it wakes nobody. The zero
// Result posts nothing.
type Result struct {
	Text    string
	Files   []adapters.File
	Buttons []chat.Button
	Ping    bool     // Mention the person who asked, or else the one who started the chain.
	Masked  []string // As in a PostRequest.
	// Limit is set if a limit on spending has ended the work. The chain is then held, with a notice.
	Limit *LimitError
}
