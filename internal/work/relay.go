package work

import (
	"context"

	"postern/internal/chat"
	"postern/internal/record"
	"postern/profiles"
)

// A Relay stands for agents that decide for themselves whether and when to
// answer. Such a turn ends once its messages are handed over, and what the
// agent then says comes back as a BotMessage.
type Relay interface {
	// Forward hands over one message that woke p, waiting for its agent until
	// ctx ends. A message without a channel is a Trigger's. The error becomes a notice.
	Forward(ctx context.Context, p *profiles.Profile, in chat.Channel, m record.Message) error
}

// An Act is something that a Relay's agent does in a channel.
type Act struct {
	Profile string
	Channel chat.Channel
	About   chat.ID // The message that it answers or works on, if any.
	// Amends marks a change to About, which is the agent's own. Past a budget
	// the agent may still finish its latest answer.
	Amends bool
}
