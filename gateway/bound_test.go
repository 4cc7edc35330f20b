package gateway_test

import (
	"fmt"
	"strings"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
)

func TestMessagesPastWhatOneTurnMergesMakeAnother(t *testing.T) {
	r := harness.NewParallel(t).Start()
	r.Stop()
	for i := range 51 {
		r.Say(fmt.Sprintf("@Bob question %d?", i+1))
	}
	r.Start().WantWoken("bob", "bob")
	turns := r.Agents.Turns("bob")
	assert.Equal(t, "messages in the first turn", strings.Count(turns[0].New, "to you"), 50)
	assert.NotContains(t, turns[0].Prompt, "question 51?")
	assert.Equal(t, "messages in the second", strings.Count(turns[1].New, "to you"), 1)
	assert.Contains(t, turns[1].New, "question 51?")
}

func TestTurnsPastWhatAProfileRunsAtOnceWait(t *testing.T) {
	r, release := harness.NewParallel(t), make(chan struct{})
	r.Agents.Answer("bob", func(turn harness.Turn) string {
		select {
		case <-release:
		case <-turn.Context.Done():
		}
		return "Done."
	})
	r.Start()
	for i := range 17 {
		r.Discord.Post(r.You, r.Discord.StartThread(r.You, r.General, fmt.Sprint("topic ", i)), "@Bob go")
	}
	r.Sync()
	assert.Equal(t, "running turns", r.Count("turns WHERE state = 'running'"), 16)
	assert.Equal(t, "waiting turns", r.Count("turns WHERE state = 'waiting'"), 1)
	close(release)
	r.Settle()
	assert.Equal(t, "replies", r.Count("turns WHERE state = 'replied'"), 17)
}

func TestNoticesPastAChannelsBoundAreLogged(t *testing.T) {
	r := harness.NewParallel(t).Start()
	stuck := r.Discord.Inject(sandbox.Fault{Method: "POST", Path: "/channels/*/messages", Hold: true})
	for range 103 {
		r.Say(r.Discord.Bot().Mention() + " who is here?")
	}
	r.Sync()
	assert.Equal(t, "unsent notices", r.Count("outbox"), 100)
	r.Until("three warnings", func() bool { return strings.Count(r.Log(), "too many notices") == 3 })
	stuck.Clear()
	r.Settle()
	assert.Equal(t, "notices posted", len(r.By("Postern", r.General)), 100)
}
