package chat

// An Actor is an agent at work: one profile, in one chain. Whatever a child
// process asks of Postern is done as its Actor. The zero Actor is no agent, and
// stands for an operator at the command line.
type Actor struct {
	Profile string  `json:"profile"`
	Channel Channel `json:"channel,omitzero"` // Where it works, if anywhere.
	// Turn is the turn that is open, or else the last. A job's script has none.
	Turn    string `json:"turn,omitempty"`
	Chain   string `json:"chain"`
	Starter Author `json:"starter"` // Who started the chain, and so whose authority it has.
	// Guests are the chain's when the work began. The actor has no right that one of them lacks.
	Guests Principals `json:"guests,omitempty"`
	Kind   WorkKind   `json:"kind,omitempty"`
}

// A WorkKind says what an actor's work is for.
type WorkKind string

// The kinds of work. Their spelling is stored.
const (
	TurnWork    WorkKind = "turn" // Answering a message, or going on after that answer.
	JobWork     WorkKind = "job"
	RunWork     WorkKind = "run"
	CouncilWork WorkKind = "council"
	RefereeWork WorkKind = "referee"
	ProbeWork   WorkKind = "probe"
	VoiceWork   WorkKind = "voice" // Transcribing a voice note.
)

// Principals returns the actor's starter, and then its guests.
func (a Actor) Principals() Principals { return Principals{a.Starter}.With(a.Guests...) }

// IsAgent reports whether a is not the zero Actor.
func (a Actor) IsAgent() bool { return a.Profile != "" }
