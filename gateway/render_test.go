package gateway

import (
	"math/rand/v2"
	"strings"
	"testing"

	"postern/internal/chat"
	"postern/internal/secret"
	"postern/profiles"
)

// The secrets are in capitals and all else in lower case, so one capital is a leak.
func TestNoDraftShowsPartOfASecretHoweverTheStreamIsCut(t *testing.T) {
	secrets := []string{"XK-7QWERTY9ZUIOP", "HORSE BATTERY STAPLE", secret.AgentKeyPrefix + "ABCDEFGHIJKLKJIHGFEDCBA234"}
	redactor := secret.NewRedactor(map[secret.Value]string{secret.Value(secrets[0]): "KEY", secret.Value(secrets[1]): "PASSWORD"})
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		// The secrets lie across the start, the end of a message, and the end of a draft.
		text := strings.Repeat("a ", []int{0, chat.MaxText - 60, maxDraft - 60}[seed%3]/2)
		o := &output{profile: &profiles.Profile{Stream: true}, tools: &toolLog{}}
		o.Draft(text)
		for text = ""; len(text) < 120; {
			text += secrets[random.IntN(len(secrets))] + []string{"", " ", "\n", " and "}[random.IntN(4)]
		}
		for text != "" {
			n := min(1+random.IntN(12), len(text))
			o.Draft(text[:n])
			o.Status(strings.Repeat("s", statusLength-random.IntN(20)) + secrets[random.IntN(len(secrets))])
			text = text[n:]
			if draft := o.render(redactor); draft != strings.ToLower(draft) {
				t.Fatalf("seed %d: the draft ends in %q", seed, draft[max(0, len(draft)-200):])
			}
		}
	}
}
