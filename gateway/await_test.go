package gateway_test

import (
	"context"
	"testing"

	"postern/adapters"
	"postern/internal/chat"
	"postern/internal/harness/assert"
	"postern/internal/record"
	"postern/internal/work"
)

func TestAWaitThatEndsAtAHoldSaysSoEvenIfTheChainIsContinuedAtOnce(t *testing.T) {
	for name, await := range map[string]func(*fixture, context.Context, string) (work.Outcome, error){
		"Await": (*fixture).Await, "AwaitChain": (*fixture).AwaitChain,
	} {
		t.Run(name, func(t *testing.T) {
			withFixture(t, func(t *testing.T, f *fixture) {
				f.profile("ann", "LOOP_MAX_TURNS_PER_HOUR=1\n")
				f.start()
				for _, key := range []string{"first", "second"} {
					assert.NoError(t, f.Submit(t.Context(), work.Trigger{Key: key, Profile: "ann", Channel: channels[0], By: chat.Author{Kind: chat.Job}, Text: key}))
					f.settle()
				}
				held := work.TurnID("second")
				proceed := func() { assert.NoError(t, f.Continue(t.Context(), held, "the console")); f.settle() }
				f.locked(func() {
					f.onAnswer = func(ctx context.Context, _ string, _ adapters.Output) (string, error) { <-ctx.Done(); return "", nil }
					if f.onRead = proceed; name == "AwaitChain" { // Its first read comes before the wait.
						f.onRead = func() { f.locked(func() { f.onRead = proceed }) }
					}
				})
				outcome, err := await(f, t.Context(), held)
				assert.NoError(t, err)
				assert.Equal(t, "the state", outcome.State, record.Held)
			})
		})
	}
}
