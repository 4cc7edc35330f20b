package chat

// A Gap is a stretch of a channel's history that Postern has missed and not yet read.
type Gap struct {
	Channel Channel
	Until   ID     // No missed message is newer.
	Trouble string // Why it cannot be read. Empty unless reading has kept failing.
}

// Warning tells operators of a gap that has Trouble.
func (g Gap) Warning() string {
	return "cannot read what was missed in " + g.Channel.Label() + " (" + g.Trouble + "). Postern keeps trying, " +
		"and work there and in its threads waits until it succeeds or an operator has typed RESUME there"
}

// An Urgency says how soon the core needs a message that catch-up holds.
type Urgency int

// The urgencies, from the lowest.
const (
	Chatter      Urgency = iota
	Request              // It addresses a profile.
	DoubtfulHalt         // A HALT that counts only if its author has a role that the message does not show.
	ResumeOrder          // It must not wait behind the backlog of its channel.
	HaltOrder            // It must not wait at all.
)
