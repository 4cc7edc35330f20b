package work

import (
	"postern/internal/chat"
	"postern/internal/record"
)

// An Approval is an agent's request for permission, while it waits for an operator. Its texts hold no secrets.
type Approval struct {
	Turn    record.Turn
	Slot    string        // Of the notice that asks in Discord.
	Text    string        // All of what the agent wants to do.
	Choices []chat.Button // The notice's buttons.
}
