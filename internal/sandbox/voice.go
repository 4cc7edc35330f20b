package sandbox

import (
	"encoding/base64"
	"time"
)

const flagVoiceMessage = 1 << 13

// recording is what the attachment of a voice message has beyond other files.
type recording struct {
	Seconds  float64 `json:"duration_secs,omitempty"`
	Waveform string  `json:"waveform,omitempty"`
}

// AsVoiceNote makes the message a voice message, as a phone records one. Post it with no text.
func AsVoiceNote(audio []byte, length time.Duration) PostOption {
	return func(d *draft) {
		d.uploads = []upload{{name: "voice-message.ogg", data: audio}}
		d.recording = &recording{Seconds: length.Seconds(), Waveform: base64.StdEncoding.EncodeToString(make([]byte, 32))}
	}
}

// markVoice makes m a voice message if its draft is one.
func (m *message) markVoice(d *draft) {
	if d.recording != nil {
		m.flags |= flagVoiceMessage
		m.attachments[0].ContentType, m.attachments[0].recording = "audio/ogg", *d.recording
	}
}
