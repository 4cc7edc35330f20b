package record

import (
	"time"

	"postern/breaker"
	"postern/internal/chat"
)

// A Turn is one profile answering once.
type Turn struct {
	ID      string
	Chain   string
	Profile string
	Channel chat.Channel
	// OpensThread means that Channel is a thread still to be made.
	OpensThread bool
	Message     chat.ID     // What woke the profile.
	By          chat.Author // Who wrote that.
	Merged      []chat.ID   // The messages of the turns merged into this one.
	// Askers are the turns of other profiles that wait for this one's answer.
	Askers []string
	// Gathers is set while the turn is for one answer and waits for others. It is the turn that asked for them.
	Gathers string

	State      TurnState
	Detail     string       // Why it ended so, in words.
	HeldBy     breaker.Rule // While it is held: the rule that holds its chain.
	MergedInto string       // Once it is merged: the turn that answers its message.
	Attempts   int
	Started    time.Time // Of the first attempt.
	Updated    time.Time
	Reply      string  // Kept until Discord has all of it.
	Posted     chat.ID // The reply's first message.
	Drafted    bool    // A draft may be showing, in the slot named after the turn's ID.
	// AwaitsPermit means that its attempt waits for room under POSTERN_MAX_RUNNING, and has not reached the agent.
	AwaitsPermit bool
	CutOff       bool // A limit on spending has stopped an earlier attempt in mid-work.
	EditWait     EditWait
	// Tools names the tools that its agent showed as it worked, one on each line.
	Tools string
	// Calls are the latest calls by which its agent has acted. They are dropped when the turn ends, unless it fails and so may be retried.
	Calls []ToolCall

	Mode     Mode
	Activity *Activity // Nil for an ordinary turn.
}

// MaxCalls bounds a turn's Calls.
const MaxCalls = 30

// A ToolCall is one call of a tool of Postern's that does more than read.
type ToolCall struct {
	Key  string `json:"key"`
	Text string `json:"text"`           // The tool and its arguments, shortened.
	Done bool   `json:"done,omitempty"` // It has taken effect. Otherwise it has begun, and its result is unknown.
}

// An EditWait keeps a turn from starting while a bot may still be editing its message.
type EditWait struct {
	Until time.Time // Zero if the turn does not wait. Each edit moves it.
	Limit time.Time // The latest that Until may become.
}

// AwaitsEdits reports whether the turn is open and waits for a bot to finish its message.
func (t Turn) AwaitsEdits() bool { return t.State.Open() && !t.EditWait.Until.IsZero() }

// A Mode says how a turn departs from answering a message in public.
type Mode string

// The modes. Their spelling is stored.
const (
	Quiet      Mode = "quiet"   // The reply is posted only if it hands off.
	Unprompted Mode = "unasked" // There is no message and no agent, only something to post.
	Copy       Mode = "copy"    // Like Unprompted, and the post wakes nobody.
	Asking     Mode = "asking"  // Like Unprompted, and the post makes a Request for another turn.
	Command    Mode = "command" // The message is a command for the agent's program, and so has the turn to itself.
	Late       Mode = "late"    // The agent began to work by itself, after its turn for Message had ended.
)

// A TurnKind says what does a turn's work.
type TurnKind int

// The kinds of turn.
const (
	AgentTurn  TurnKind = iota // The profile's agent, or its connected bot, answers a message.
	WorkerTurn                 // A feature's worker does long work, such as a run.
	PostTurn                   // The text was there from the start, and only the outbox has work.
)

// Kind returns what does the turn's work.
func (t Turn) Kind() TurnKind {
	switch {
	case t.Activity != nil:
		return WorkerTurn
	case t.Mode == Unprompted, t.Mode == Copy, t.Mode == Asking:
		return PostTurn
	}
	return AgentTurn
}

// Messages returns all that the turn is to answer, oldest first.
func (t Turn) Messages() []chat.ID { return append([]chat.ID{t.Message}, t.Merged...) }

// Source returns the channel that the turn's messages and context are in.
func (t Turn) Source() chat.Channel {
	if t.OpensThread {
		return t.Channel.ParentChannel()
	}
	return t.Channel
}

// Detached reports whether the turn outlives the end of its chain.
func (t Turn) Detached() bool { return t.Activity != nil && t.Activity.Detached }

// HaltScope returns the turn's channel as a HALT sees it: a detached turn's thread has no parent.
func (t Turn) HaltScope() chat.Channel {
	if t.Detached() {
		return chat.Channel{ID: t.Channel.ID}
	}
	return t.Channel
}

// An Activity is what sets long work, such as a run, apart from other turns.
type Activity struct {
	Adapter string       `json:"adapter"`         // The adapter whose worker does the work.
	From    chat.Channel `json:"from"`            // Where it was asked for.
	Moved   bool         `json:"moved,omitempty"` // The turn has moved to its own thread.
	// Detached means that only its own thread, and not that thread's channel, can stop it.
	Detached bool `json:"sheltered,omitempty"`
}

// ByPerson reports whether a person triggered the turn. The breaker counts and
// holds only the others.
func (t Turn) ByPerson() bool { return t.By.Kind == chat.Person }

// Repeatable reports whether the turn has ended, and answered a message that can be put to its profile again.
// A job or a webhook's event is repeated by its own feature.
func (t Turn) Repeatable() bool {
	return !t.State.Open() && t.Mode == "" && (t.ByPerson() || t.By.Kind == chat.Profile || t.By.Kind == chat.Bot)
}

// A TurnState is where a turn stands. The final ones are its outcome, and the
// values of a metric's label.
type TurnState string

// The states of an open turn.
const (
	Waiting TurnState = "waiting"
	Held    TurnState = "held"
	Running TurnState = "running"
	Posting TurnState = "posting"
)

// The outcomes of a turn.
const (
	Replied     TurnState = "replied"
	Silent      TurnState = "silent"
	Forwarded   TurnState = "forwarded" // To a connected bot, whose posts are turns of their own.
	Merged      TurnState = "merged"
	Failed      TurnState = "failed"
	Halted      TurnState = "halted"
	Stopped     TurnState = "stopped"
	Expired     TurnState = "expired"
	Undelivered TurnState = "undelivered"
	Uncertain   TurnState = "uncertain"
)

// Open reports whether a turn in this state has no outcome yet.
func (s TurnState) Open() bool { return s == Waiting || s == Held || s == Running || s == Posting }

// Failure reports whether the state is an outcome that nobody wanted. The index turns_failed lists the same.
func (s TurnState) Failure() bool {
	return s == Failed || s == Undelivered || s == Uncertain || s == Expired
}
