package transcribe

import (
	"postern/internal/cost"
	"postern/internal/setting"
)

var (
	keyURL = setting.Declare(setting.Keys, setting.BaseURL(), setting.Spec{
		Name: "POSTERN_TRANSCRIBE_URL", RootOnly: true, Policy: true,
		Help: "The OpenAI-compatible server that transcribes [voice notes](voice.md)",
	})
	keyModel = setting.Declare(setting.Keys, setting.Text(), setting.Spec{
		Name: "POSTERN_TRANSCRIBE_MODEL", Default: "whisper-1", RootOnly: true,
		Help: "The transcription model",
	})
	keyAPIKey = setting.Declare(setting.Keys, setting.Secret(), setting.Spec{
		Name: "POSTERN_TRANSCRIBE_API_KEY", Secret: true, RootOnly: true, Private: true, BoundTo: []string{keyURL.Name},
		Help: "The transcription server's key. No child process gets it",
	})
	keyPrice = setting.Declare(setting.Keys, setting.Kind[*cost.AudioPrice]{Parse: parsePrice}, setting.Spec{
		Name: "POSTERN_TRANSCRIBE_PRICE", RootOnly: true, Policy: true,
		Help: "Dollars for a minute of audio, or for a million tokens",
	})
	keyTimeout = setting.Declare(setting.Keys, setting.Duration(), setting.Spec{
		Name: "POSTERN_TRANSCRIBE_TIMEOUT", Default: "2m", RootOnly: true, Policy: true,
		Help: "The time limit for one voice note",
	})
)

func parsePrice(text string) (*cost.AudioPrice, error) {
	p, err := cost.ParseAudioPrice(text)
	return &p, err
}
