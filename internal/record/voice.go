package record

import "postern/internal/chat"

// A VoiceNote is a voice message whose text has yet to be routed.
type VoiceNote struct {
	chat.Message     // Its Channel is whole. It has its text once it is Spoken.
	Attempts     int `json:"attempts,omitempty"` // How often its transcription has begun.
	// Halts bind the note though they are not in force: those that were lifted
	// while it waited, and one for each plain "stop" that came after it.
	Halts []Halt `json:"halts,omitempty"`
	Done  bool   `json:"-"` // The note is to be forgotten.
}
