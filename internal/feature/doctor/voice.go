package doctor

import (
	"context"
	_ "embed"
	"time"

	"postern/internal/chat"
	"postern/internal/control"
	"postern/internal/setting"
	"postern/internal/transcribe"
)

// silence is one second of Ogg Opus, which is what Discord records and not every server reads.
//
//go:embed silence.ogg
var silence []byte

// voiceChecks returns the check of the transcription server, if one is set.
func (e *examination) voiceChecks() []control.Check {
	server := transcribe.Client{Settings: func() *setting.Scope { return e.Settings.Settings }}
	if !server.Enabled() {
		return nil
	}
	return []control.Check{{Topic: "Voice notes", Run: func(ctx context.Context) (string, error) {
		if !e.Prompts {
			return "POSTERN_TRANSCRIBE_URL is set, and was not tried, since that may cost money", nil
		}
		_, used, err := server.Transcribe(ctx, chat.File{Name: "voice-message.ogg", Data: silence}, time.Second)
		if err != nil {
			return "", err
		}
		worked := used.Model + " transcribed a second of silence"
		if _, priced := used.AtPrice(); !priced && !used.Reported {
			return "", control.Warning(worked + ", but its cost is unknown, and so counts towards no limit; " +
				"set POSTERN_TRANSCRIBE_PRICE=minute=0.006 with its dollars for a minute, or free")
		}
		return worked, nil
	}}}
}
