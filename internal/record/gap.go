package record

import "postern/internal/chat"

// A Gap names something that a bot has yet to read.
type Gap struct {
	Channel chat.ID
	Archive bool // The list of the channel's archived threads, and not its messages.
}

// MaxLifts is how many of the latest lifts are kept.
const MaxLifts = 500

// A Lift is the memory of a RESUME. Channels are caught up on one by one, so a
// HALT, or a message that a halt covered, may be read after the RESUME that followed it.
type Lift struct {
	Scope
	// Halted is the At of the halt that was lifted. Zero stands for every
	// halt that the RESUME would have lifted, had it been read by then.
	Halted  chat.ID
	Resumed chat.ID // By Discord's clock.
}

// Lifts reports whether a RESUME of this scope lifts a halt of another.
func (s Scope) Lifts(halted Scope) bool { return s.Kind == Everything || s == halted }
