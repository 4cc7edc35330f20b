package adapters

import "errors"

// Steer hands messages to an agent in mid-turn, and reports whether the agent has
// taken them. Its model then reads them once the running tool has ended.
type Steer func(lines []Line) (taken bool)

// The names of the commands that list and set an option of a conversation.
const (
	CommandModel = "model"
	CommandMode  = "mode"
)

// A Command is a message such as "/review the tests", which is for the agent's program and not for its model.
type Command struct {
	Name  string // Without the slash.
	Input string
}

// IsOption reports whether the command sets an option to Input or, without one, lists its values. No model is called.
func (c Command) IsOption() bool { return c.Name == CommandModel || c.Name == CommandMode }

// ErrNoSuchMode is an agent's refusal of a turn, before it did any work, because it does not offer Turn.Mode.
var ErrNoSuchMode = errors.New("the agent has no such mode")

// A PlanStep is one item of an agent's plan.
type PlanStep struct {
	Text          string
	Running, Done bool
}
