package nodeagent

import (
	"encoding/json"
	"errors"

	"postern/adapters"
	"postern/internal/chat"
	"postern/internal/cost"
	"postern/internal/secret"
	"postern/internal/work"
)

// The kinds of work that a node does for its agents. Package nodehost does them.
const (
	// KindTurn takes a Request. The job outlasts its ReplyEvent for as long as a process that it started
	// lives, so that the process stays under the job's lease.
	KindTurn = "turn"
	// KindCheck takes a profile's ID, and runs the health check of its agent.
	KindCheck = "check"
	// KindAttach takes an Attachment, and returns an adapters.Reply with files and notes.
	KindAttach = "attach"
	// KindStrays kills the daemons that ended processes have left, if CoveredCall says so.
	KindStrays = "strays"
)

// What a node sends, each with the type of its value.
const (
	AccountEvent    = "account"     // Account
	ProcessEvent    = "process"     // None. The turn has started a process.
	DraftEvent      = "draft"       // string
	StatusEvent     = "status"      // string
	ProgressEvent   = "progress"    // string
	MeteredEvent    = "metered"     // None. The meter has seen a call of the model, or more of its output.
	ChargeEvent     = "charge"      // Charge
	PlanEvent       = "plan"        // []adapters.PlanStep
	NoSteeringEvent = "no steering" // None. The agent takes no message in mid-turn.
	ReplyEvent      = "reply"       // Outcome
	WorkingEvent    = "working"     // string, for Request.Late

	ApproveCall   = "approve"    // adapters.Approval, answered with a string
	ProceedCall   = "proceed"    // adapters.Usage
	AdmitCall     = "admit"      // None. The meter holds a request until this is answered.
	ToolCall      = "tool"       // Invocation, answered with a string
	CommandCall   = "command"    // Invocation, answered with the command's JSON
	CoveredCall   = "covered"    // chat.Actor, answered with a bool
	FollowUpsCall = "follow-ups" // None. It stays open for as long as the agent takes a SteerCall.
)

// SteerCall is the gateway's. It has []adapters.Line, and is answered with whether the agent has taken them.
const SteerCall = "steer"

// A Request is a turn as it goes to a node. It names no program and no folder: the node's own profile has those.
type Request struct {
	Profile string     `json:"profile"`
	Actor   chat.Actor `json:"actor"`
	// Late, if set, names work that a process has begun by itself. The turn only listens.
	Late string `json:"late,omitempty"`

	ID           string           `json:"id"`
	Conversation string           `json:"conversation"`
	Ephemeral    bool             `json:"ephemeral,omitempty"`
	TextOnly     bool             `json:"text_only,omitempty"`
	Instructions string           `json:"instructions"`
	Place        adapters.Line    `json:"place"`
	Earlier      []adapters.Line  `json:"earlier"`
	New          []adapters.Line  `json:"new"`
	Tools        []adapters.Tool  `json:"tools,omitempty"`
	Command      adapters.Command `json:"command,omitzero"`
	FollowUps    bool             `json:"follow_ups,omitempty"` // The gateway offers messages in mid-turn.
}

// newRequest masks the gateway's secrets, which a message, SOUL.md or a script's output may hold.
func newRequest(mask secret.Redactor, profile string, actor chat.Actor, t adapters.Turn) Request {
	r := Request{
		Profile: profile, Actor: actor, ID: t.ID, Conversation: t.Conversation, TextOnly: t.TextOnly,
		Ephemeral:    t.Ephemeral || actor.Kind == chat.ProbeWork,
		Instructions: mask.Redact(t.Instructions), Place: maskLine(mask, t.Place), Earlier: maskLines(mask, t.Earlier), New: maskLines(mask, t.New),
		Command: adapters.Command{Name: t.Command.Name, Input: mask.Redact(t.Command.Input)}, FollowUps: t.FollowUps != nil,
	}
	if t.Tools != nil {
		r.Tools = t.Tools.List()
	}
	return r
}

// Turn returns the request's turn, without its functions and its tools.
func (r Request) Turn() adapters.Turn {
	return adapters.Turn{
		ID: r.ID, Conversation: r.Conversation, Ephemeral: r.Ephemeral, TextOnly: r.TextOnly,
		Instructions: r.Instructions, Place: r.Place, Earlier: r.Earlier, New: r.New, Command: r.Command,
	}
}

// An Account is what only the node's profile can tell about a turn's cost.
type Account struct {
	Address string `json:"address,omitempty"` // The provider's, for the price table.
	Model   string `json:"model,omitempty"`   // For usage that names none.
	// Counted means that the reply's usage is not to be charged: there is no model, or the meter has seen the calls.
	Counted bool `json:"counted,omitempty"`
}

// A Charge is a work.Charge without whom it is for, which the gateway decides.
type Charge struct {
	ID           string     `json:"id"`
	Address      string     `json:"address"`
	Usage        cost.Usage `json:"usage"`
	Subscription bool       `json:"subscription,omitempty"`
	Final        bool       `json:"final,omitempty"`
	Withdrawn    bool       `json:"withdrawn,omitempty"`
}

// An Invocation names a tool or a command of Postern's, with its arguments.
type Invocation struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
}

// An Attachment asks for the files that an agent has named, besides those that its reply has already.
type Attachment struct {
	Profile string          `json:"profile"`
	Actor   chat.Actor      `json:"actor"`
	Files   []adapters.File `json:"files"`
	Paths   []string        `json:"paths"`
}

// An Outcome is what an agent's Answer returned.
type Outcome struct {
	Reply   adapters.Reply `json:"reply"`
	Failure *Failure       `json:"failure,omitempty"`
}

// A Failure is an agent's error, with all that the gateway asks of one.
type Failure struct {
	Text    string `json:"text"`
	Cause   string `json:"cause"` // Its work.Summary.
	TooLong bool   `json:"too_long,omitempty"`
	// TooLarge marks an adapters.TooLargeError, which has Limit and Tokens.
	TooLarge bool  `json:"too_large,omitempty"`
	Limit    int64 `json:"limit,omitempty"`
	Tokens   int64 `json:"tokens,omitempty"`
}

// NewFailure returns nil if err is.
func NewFailure(err error, redact func(string) string) *Failure {
	if err == nil {
		return nil
	}
	f := &Failure{Text: redact(err.Error()), Cause: redact(work.Summary(err)), TooLong: errors.Is(err, adapters.ErrTooLong)}
	if refusal, ok := errors.AsType[*adapters.TooLargeError](err); ok {
		f.TooLarge, f.Limit, f.Tokens = true, refusal.Limit, refusal.Tokens
	}
	return f
}

func (f *Failure) Error() string { return f.Text }

// Summary implements work.Summarizer.
func (f *Failure) Summary() string { return f.Cause }

func (f *Failure) Unwrap() error {
	switch {
	case f.TooLong:
		return adapters.ErrTooLong
	case f.TooLarge:
		return &adapters.TooLargeError{Err: errors.New(f.Text), Limit: f.Limit, Tokens: f.Tokens}
	}
	return nil
}
