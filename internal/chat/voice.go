package chat

import "time"

// Voice marks a voice note: a message that was recorded and not typed. Until it is
// transcribed it has no text, and its only attachment is the audio.
type Voice struct {
	Length      time.Duration `json:"length,omitempty"` // As the sender's app gives it. Zero if it does not.
	Transcribed bool          `json:"transcribed,omitempty"`
}

// Spoken reports whether the message's text is the transcript of a voice note.
func (e Extras) Spoken() bool { return e.Voice != nil && e.Voice.Transcribed }
