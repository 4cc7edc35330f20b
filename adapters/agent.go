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
	// Earlier is context that the agent has been shown before, oldest first.
	Earlier []Line
	// New is all that the agent has not seen, oldest first. It is never empty.
	New []Line
	// Lease, if set, is to be called for each process that the agent starts.
	Lease func(context.Context) (Lease, error)
	// TextOnly means that only the reply's text is read, as a referee's is, so
	// the agent is not told how to attach files.
	TextOnly bool
	// Readable are folders that the turn names for the agent to read, such as a
	// council's checkout. A process that is started for the turn sees them even if confined.
	Readable []string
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
	// Text names every attachment with its link, and holds those that are text.
	Text string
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
	Title   string // What it wants to do.
	Detail  string // The command or the path, if there is one.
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
	// Notes tell people of something that went wrong beside the answer, such
	// as a file that was too large to attach.
	Notes []string
	Usage Usage // Set even if Answer fails.
}

// Usage counts the tokens of a turn, where the agent reports them.
type Usage struct {
	Input, Output int64
}
