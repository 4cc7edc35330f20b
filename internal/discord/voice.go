package discord

import (
	"time"

	"postern/internal/chat"
)

const flagVoiceMessage = 1 << 13

// voice returns nil unless the message is a voice note. A forwarded note is
// none: its words are not the sender's, so it stays an attachment.
func (m *message) voice() *chat.Voice {
	if m.Flags&flagVoiceMessage == 0 || len(m.Attachments) == 0 {
		return nil
	}
	const longest = 1e6 // The sender states the seconds, and a Duration must not overflow.
	return &chat.Voice{Length: time.Duration(min(max(m.Attachments[0].Seconds, 0), longest) * float64(time.Second))}
}
