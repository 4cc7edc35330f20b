package work

import "postern/internal/chat"

// A Delegation asks other agents for work. Their answers wake the agent that asks, together.
type Delegation struct {
	Key      string // Makes the delegation act once.
	Actor    chat.Actor
	Tasks    []Task
	InThread bool // Each task is answered in a thread of its own.
}

// A Task is what one agent is asked.
type Task struct {
	Agent string // A profile's name or alias.
	Text  string
}

// A Question asks a person, whose answer wakes the agent in the same chain.
type Question struct {
	Key     string // Makes the question act once.
	Actor   chat.Actor
	Text    string
	Options []string // Shown as buttons. An answer may also be typed.
}
