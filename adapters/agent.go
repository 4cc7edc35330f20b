// Package adapters is the contract between Postern and an agent. Each package
// below it speaks to one kind of agent.
package adapters

import (
	"context"
	"errors"
)

// The limits of one turn.
const (
	MaxReply     = 1 << 20  // Bytes of text that an agent may write.
	MaxFiles     = 10       // Files in each direction.
	MaxFileBytes = 10 << 20 // Their size in all.
)

// ErrTooLong is the failure of a turn whose output passed MaxReply.
var ErrTooLong = errors.New("the agent wrote more than 1 MiB in one turn; have it write less, or to a file")

// A TooLargeError is a model's refusal of a prompt for its size, before it did any
// work. Postern then asks again with less.
type TooLargeError struct {
	Err error
	// Limit is the model's context and Tokens the refused prompt, as the server
	// counts them. Either is zero if the server did not say.
	Limit, Tokens int64
}

func (e *TooLargeError) Error() string { return e.Err.Error() }
func (e *TooLargeError) Unwrap() error { return e.Err }

// An Agent answers turns, several at once if they are in different
// conversations. After a crash it may see the same Turn.ID again.
//
// When ctx ends, Answer stops all work that it started, returns within a
// second with an error that wraps context.Cause(ctx), and uses out no more.
// An error's text is shown to people: it names the cause and holds no secret.
type Agent interface {
	Answer(ctx context.Context, turn Turn, out Output) (Reply, error)
}

// A Checker is an Agent that can tell, at little or no cost, whether it would answer.
type Checker interface {
	// Check returns nil, or the cause as Answer would name it.
	Check(ctx context.Context) error
}

// A Turn is what an agent is asked.
type Turn struct {
	ID string
	// Conversation is the same for all turns of a profile in one channel,
	// until someone resets it.
	Conversation string
	// Ephemeral means that the agent is to keep no session and no process after
	// this turn. A later turn of the conversation has all of it in Earlier.
	Ephemeral bool
	// Instructions holds the profile's own prompt, the roster and the house rules.
	Instructions string
	// Place, if it has text, names the channel with its topic, and the thread's title.
	// Other people chose those, so it goes before the messages, and not among the instructions.
	Place Line
	// Earlier is context that the agent has been shown before, oldest first.
	Earlier []Line
	// New is all that the agent has not seen, oldest first. It is never empty.
	New []Line
	// Lease, if set, is to be called for each process that the agent starts.
	Lease func(context.Context) (Lease, error)
	// Proceed, if set, is for an agent that calls its model many times in a turn. It is to
	// be called with the turn's usage so far, whenever another call is about to follow.
	// After an error, which a spending limit gives, the turn must stop and fail with it.
	Proceed func(sofar Usage) error
	// Progress, if set, is to be called at each sign of work that Output is not shown, such
	// as reasoning, with the tool that is still running or "". It never blocks.
	Progress func(tool string)
	// ShowPlan, if set, takes the agent's whole plan whenever that changes. It never blocks.
	ShowPlan func([]PlanStep)
	// FollowUps, if set, is for an agent that takes messages in mid-turn. It hands each to steer until ctx
	// ends, and must have returned before Answer does. A nil steer says that this agent cannot, and returns at once.
	FollowUps func(ctx context.Context, steer Steer)
	// Command, if it has a name, is what the one addressed line says, for an agent that has commands of its own.
	Command Command
	// Mode, if set, is the mode to work in, such as plan. A fallback gets the Reply.ChosenMode of the agent that it
	// replaces. An agent that has modes, but not this one, fails with ErrNoSuchMode. Other agents are given none.
	Mode string
	// Tools, if set, are Postern's tools for this turn. A process that may outlive the turn uses those of its Lease.
	Tools Tools
	// TextOnly means that only the reply's text is read, as a referee's is, so
	// the agent is not told how to attach files.
	TextOnly bool
	// Readable are folders that the turn names for the agent to read, such as a
	// council's checkout. A process that is started for the turn sees them even if confined.
	Readable []string
	// Workdir, if set, is where an agent's process is to work, in place of its own folder.
	Workdir string
	// Writable are the folders that such a process can write to even if confined.
	Writable []string
}

// A Line is one message in a turn.
type Line struct {
	// Author is a label for the agent to read, such as "agent Bob". In an
	// addressed line it ends in ", to you"; code should test Addressed instead.
	Author    string
	Addressed bool // The turn is to answer this message.
	Own       bool // The agent itself wrote it.
	// Elsewhere marks a line that was written outside its author's conversation
	// here, such as a job's report. Even if it is Own, a session has not read it.
	Elsewhere bool
	// Fleeting marks a line that Postern adds to this turn only; no later turn shows it.
	Fleeting bool
	// Optional marks history, which is left out if the prompt is too large.
	Optional bool
	// Text names every attachment with its link, and holds those that are text.
	Text string
	// Pastes are the parts of Text that may lose their middle if the prompt is still too large.
	Pastes []string
	// Files are the other attachments, for an agent that can take them.
	Files []File
}

// A File comes with a message or goes with a reply.
type File struct {
	Name string // Anyone may have chosen it: it is not safe as a path.
	Type string // The media type, if it is known.
	Data []byte
}

// Output takes what an agent has to show or ask before its reply is whole.
type Output interface {
	// Draft adds text to the reply so far. It never blocks.
	Draft(text string)
	// Status says in a few words what the agent is doing, in place of the last
	// status. It never blocks.
	Status(text string)
	// Approve asks an operator, and returns the ID of the choice that was made.
	// It returns "" if none was before a time-out or the end of ctx.
	Approve(ctx context.Context, a Approval) string
}

// Discard is an Output that shows nothing and approves nothing.
type Discard struct{}

// Draft implements Output.
func (Discard) Draft(string) {}

// Status implements Output.
func (Discard) Status(string) {}

// Approve implements Output.
func (Discard) Approve(context.Context, Approval) string { return "" }

// An Approval is an agent's request for permission.
type Approval struct {
	Title  string // What it wants to do.
	Detail string // The command or the path, if there is one.
	// Choices is empty for a request that cannot be answered. People are told
	// of it, and Approve returns at once.
	Choices []Choice
}

// A Choice is one answer to an Approval.
type Choice struct {
	ID     string
	Label  string
	Denies bool
}

// A Reply is an agent's whole answer. Empty text is not an error here.
type Reply struct {
	Text  string
	Files []File // Within MaxFiles and MaxFileBytes.
	// Silent means that the agent ended with a silence token, which Text leaves out.
	Silent bool
	// Notes tell people of something that went wrong beside the answer, such
	// as a file that was too large to attach.
	Notes []string
	// ChosenMode is the mode that was chosen for the conversation with CommandMode, if that
	// choice still holds and is not the mode in which the conversation began.
	ChosenMode string
	Usage      Usage // Set even if Answer fails.
}
