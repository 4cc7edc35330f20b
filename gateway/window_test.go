package gateway_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"postern/adapters"
	"postern/internal/chat"
	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/work"
)

func TestRequestsRepeatTheStartOfTheLastOne(t *testing.T) {
	r := harness.NewParallel(t)
	shares := r.Repeats(harness.Talk{Profiles: []string{"bob"}}, 100)
	if mean := harness.Mean(shares); mean < 0.85 {
		t.Errorf("the mean share is %.3f, want at least 0.85: %.2f", mean, shares)
	}
	// A turn adds two messages, so the 25 that a step frees last for 13 turns.
	assert.Equal(t, "turns under 85%", len(slices.DeleteFunc(shares, func(share float64) bool { return share >= 0.85 })), 8)
}

// openai is the .env of a fixture's profile whose window moves in steps.
const openai = "AGENT_ADAPTER=openai\nAGENT_URL=http://127.0.0.1:1/v1\nAGENT_MODEL=m\n"

func (f *fixture) chatter(n int) {
	for i := range n {
		f.say(fmt.Sprint("chatter ", i))
	}
}

// windows asks Ann so many times, and returns the length of each turn's history.
func (f *fixture) windows(turns int) string {
	var lengths []int
	for range turns {
		f.say("@ann go on")
		lengths = append(lengths, strings.Count(f.lastPrompt(), "\n")-1)
	}
	return fmt.Sprint(lengths)
}

func TestTheWindowStepsToHalfOfTheLimit(t *testing.T) {
	for name, c := range map[string]struct{ env, want string }{
		"none":            {openai + "DISCORD_HISTORY_BACKFILL_LIMIT=0", "[0 0 0 0 0 0 0 0 0]"},
		"one":             {openai + "DISCORD_HISTORY_BACKFILL_LIMIT=1", "[1 1 1 1 1 1 1 1 1]"},
		"ten slide":       {openai + "DISCORD_HISTORY_BACKFILL_LIMIT=10", "[10 10 10 10 10 10 10 10 10]"},
		"ten are kept":    {openai + "DISCORD_HISTORY_BACKFILL_LIMIT=14", "[14 10 12 14 10 12 14 10 12]"},
		"half is kept":    {openai + "DISCORD_HISTORY_BACKFILL_LIMIT=23", "[23 12 14 16 18 20 22 12 14]"},
		"not full":        {openai, "[30 32 34 36 38 40 42 44 46]"},
		"another adapter": {"DISCORD_HISTORY_BACKFILL_LIMIT=23", "[23 23 23 23 23 23 23 23 23]"},
	} {
		t.Run(name, func(t *testing.T) {
			withFixture(t, func(t *testing.T, f *fixture) {
				f.profile("ann", c.env)
				f.start()
				f.chatter(30)
				assert.Equal(t, "windows", f.windows(9), c.want)
			})
		})
	}
}

func TestTheWindowSurvivesARestartAndFollowsTheLimit(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.profile("ann", openai)
		f.start()
		f.chatter(60)
		assert.Equal(t, "windows", f.windows(3), "[50 25 27]")
		f.start()
		assert.Equal(t, "after a restart", f.windows(2), "[29 31]")
		f.profile("ann", openai+"DISCORD_HISTORY_BACKFILL_LIMIT=100")
		f.start()
		assert.Equal(t, "with a higher limit", f.windows(2), "[50 52]")
		f.profile("ann", openai+"DISCORD_HISTORY_BACKFILL_LIMIT=30")
		f.start()
		assert.Equal(t, "with a lower limit", f.windows(2), "[15 17]")
	})
}

func TestTheWindowStepsOverMessagesFromBeforeTheFirstStart(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		for range 60 {
			f.earlier = append(f.earlier, chat.Message{ID: f.nextID(), Channel: channels[0], Author: operator, Text: "old"})
		}
		f.profile("ann", openai)
		f.start()
		assert.Equal(t, "windows", f.windows(4), "[50 25 27 29]")
	})
}

func TestAFreshConversationLeavesTheWindowWhereItIs(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.profile("ann", openai)
		f.onAnswer = func(_ context.Context, profile string, _ adapters.Output) (string, error) {
			if profile == "ann" && f.lastPrompt() == "new: report\n" {
				return "@bob your figures?", nil
			}
			return "done", nil
		}
		f.start()
		f.chatter(60)
		assert.Equal(t, "windows", f.windows(3), "[50 25 27]")
		assert.NoError(t, f.Submit(t.Context(), work.Trigger{Profile: "ann", Channel: channels[0], Text: "report", By: chat.Author{Kind: chat.Job}, Fresh: true}))
		f.settle()
		assert.Equal(t, "after the chain's three messages", f.windows(1), "[32]")
	})
}

func TestAStepDropsNothingThatIsUnseen(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.profile("ann", openai)
		f.start()
		f.chatter(60)
		f.say("@ann hello")
		for _, c := range []struct{ unseen, window int }{{23, 25}, {24, 50}, {40, 50}, {50, 50}, {0, 25}} {
			f.chatter(c.unseen)
			assert.Equal(t, "window", f.windows(1), fmt.Sprint([]int{c.window}))
			assert.Equal(t, "unseen messages", strings.Count(f.lastPrompt(), "new: chatter"), c.unseen)
		}
	})
}

func TestAChainsRootGoesLastOnceTheWindowHasPassedIt(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.profile("ann", openai+"DISCORD_HISTORY_BACKFILL_LIMIT=14\nLOOP_MAX_TURNS=100")
		f.profile("bob", "LOOP_MAX_TURNS=100")
		n := 0
		f.onAnswer = func(_ context.Context, profile string, _ adapters.Output) (string, error) {
			if n++; n > 24 {
				return "NO_REPLY", nil
			}
			to := map[string]string{"ann": "@bob", "bob": "@ann"}[profile]
			return harness.Work(to, n+1)(harness.Turn{Profile: profile, Number: n}), nil
		}
		f.start()
		f.say("@ann the task")
		f.settle()
		assert.Equal(t, "turns", len(f.prompts), 25)
		for _, prompt := range f.prompts {
			assert.Equal(t, "roots in "+prompt, strings.Count(prompt, "the task"), 1)
		}
		assert.Contains(t, f.prompts[24], "\nnew: @ann the task\nnew: ")
		assert.Contains(t, f.prompts[23], "earlier: @ann the task\n") // Bob's, whose adapter is exec.
	})
}

func TestAThreadsStartStaysFirstAfterAStep(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("kimmy", "DISCORD_HISTORY_BACKFILL_LIMIT=14")
	r.Start()
	thread := r.Discord.StartThread(r.You, r.Say("the topic").ID, "about this")
	for i := range 20 {
		r.Discord.Post(r.You, thread, fmt.Sprintf("fact %d.", i))
	}
	kimmysPrompt(r, thread)
	stepped := kimmysPrompt(r, thread)
	assert.NotContains(t, stepped, "fact 10.")
	start, _, found := strings.Cut(stepped, "fact 19.")
	assert.Equal(t, "the last fact is there", found, true)
	assert.Contains(t, start, "the topic", "fact 11.")
	assert.Contains(t, kimmysPrompt(r, thread), start)
}
