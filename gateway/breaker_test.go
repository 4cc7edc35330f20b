package gateway_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
)

// thanking is an agent that never stops acknowledging another, in other words each time.
func thanking(to string, phrases ...string) harness.Agent {
	if phrases == nil {
		phrases = []string{"Thanks!", "Got it.", "Sounds good", "Noted, thank you", "Will do!", "Great 👍", "OK"}
	}
	return func(t harness.Turn) string { return to + " " + phrases[(t.Number+len(t.Profile))%len(phrases)] }
}

// overworked starts a rig whose chain has been held at a budget of 4, and returns the notice.
func overworked(t *testing.T) (*harness.Rig, sandbox.Message) {
	t.Helper()
	r := harness.NewParallel(t)
	r.Set("", "LOOP_MAX_TURNS=4", "DISCORD_ALLOWED_USERS=*")
	r.Start()
	r.Agents.Answer("stella", harness.Work("@Bob", 100))
	r.Agents.Answer("bob", harness.Work("@Stella", 100))
	r.Say("@Stella migrate every table")
	wantTurns(t, r, 5)
	return r, r.Hear("Postern", r.General, "LOOP_MAX_TURNS")
}

func wantTurns(t *testing.T, r *harness.Rig, want int) {
	t.Helper()
	r.Settle()
	if got := r.Agents.Woken(); len(got) != want {
		t.Fatalf("%d turns ran, want %d: %v", len(got), want, got)
	}
}

func TestAcknowledgementsAreStoppedAsNoProgress(t *testing.T) {
	t.Parallel()
	for language, phrases := range map[string][]string{
		"English": nil,
		"German":  {"Danke!", "Alles klar.", "Gern geschehen", "Verstanden, danke", "Passt!"},
		"Chinese": {"谢谢！", "好的", "收到", "明白了，谢谢", "没问题"},
	} {
		t.Run(language, func(t *testing.T) {
			r := harness.NewParallel(t).Start()
			r.Agents.Answer("stella", thanking("@Bob", phrases...))
			r.Agents.Answer("bob", thanking("@Stella", phrases...))
			r.Say("@Stella say thanks")
			r.WantNotice(r.You.Mention(), "Stella", "Bob", "no progress")
			if n := len(r.Agents.Woken()); n > 8 {
				t.Errorf("the loop took %d turns, want 8 at most", n)
			}
			notice := r.By("Postern", r.General)[0]
			assert.Equal(t, "pings", strings.Join(notice.Pings.Users, " "), r.You.ID)
			assert.Equal(t, "trips", r.Metric(`postern_loop_trips_total{rule="stale"}`), 1)
		})
	}
}

// The breaker reads no clock, so one speed stands for all.
func TestARequestPassedRoundIsStopped(t *testing.T) {
	t.Parallel()
	for _, ring := range [][]string{{"stella", "bob", "kimmy"}, {"stella", "bob", "kimmy", "dora"}} {
		t.Run(fmt.Sprint(len(ring), " agents"), func(t *testing.T) {
			r := harness.NewParallel(t)
			for i, id := range ring {
				r.Add(id)
				r.Agents.Answer(id, thanking("@"+ring[(i+1)%len(ring)], "can you take this one?"))
			}
			r.Start().Say("@Stella book the room")
			r.WantNotice("no progress")
			if n := len(r.Agents.Woken()); n > 8 {
				t.Errorf("the loop took %d turns, want 8 at most", n)
			}
		})
	}
}

// echoing makes an outside bot answer whatever Bob says, until the test ends.
func echoing(t *testing.T, r *harness.Rig, answer func(n int, to sandbox.Message)) {
	done := make(chan struct{})
	t.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		for n := 0; r.Discord.Wait(t.Context(), func() bool { return len(r.By("Bob", r.General)) > n }) == nil; n++ {
			answer(n, r.By("Bob", r.General)[n])
		}
	}()
}

func TestAnOutsideBotJoinsTheChainThatItAnswers(t *testing.T) {
	r := harness.NewParallel(t)
	outside := r.Discord.AddBot("Outside")
	r.Set("", "DISCORD_ALLOWED_BOTS="+outside.ID, "AGENT_STREAM=false") // The bot would answer a draft.
	r.Start()
	r.Agents.Answer("bob", thanking(outside.Mention()))
	echoing(t, r, func(n int, _ sandbox.Message) {
		r.Discord.Post(outside, r.General, "@Bob "+[]string{"you're welcome", "sure", "any time"}[n%3])
	})
	r.Say("@Bob thank the other bot")
	r.Hear("Postern", r.General, "no progress")
	r.WantNotice(r.You.Mention())
	assert.Equal(t, "chains", r.Count("chains"), 1)
}

func TestALoopThatMovesToAThreadIsTheSameChain(t *testing.T) {
	r := harness.NewParallel(t)
	outside := r.Discord.AddBot("Outside")
	r.Set("", "DISCORD_ALLOWED_BOTS="+outside.ID, "LOOP_MAX_TURNS=2")
	r.Start()
	r.Agents.Answer("bob", harness.Work(outside.Mention(), 100))
	r.Say("@Bob work with the other bot")
	r.Settle()
	r.Discord.Post(outside, r.General, "@Bob table 1 is done")
	r.Settle()
	thread := r.Discord.StartThread(outside, r.By("Bob", r.General)[1].ID, "going on")
	for _, text := range []string{"@Bob table 2 is done", "@Bob table 3 is done"} {
		r.Discord.Post(outside, thread, text)
		r.Settle()
	}
	r.Hear("Postern", thread, "after 2 turns")
	wantTurns(t, r, 3)
}

func TestRealWorkIsNotCut(t *testing.T) {
	r := harness.NewParallel(t).Start()
	r.Agents.Answer("stella", harness.Work("@Bob", 13))
	r.Agents.Answer("bob", harness.Work("@Stella", 12))
	r.Say("@Stella migrate every table")
	wantTurns(t, r, 27) // The last tells Stella that Bob had no more to say.
	assert.Equal(t, "notices", len(r.By("Postern", r.General)), 0)
}

func TestFanOutStaysInOneBudget(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("", "DISCORD_ALLOW_BOTS=all", "DISCORD_REQUIRE_MENTION=false", "LOOP_MAX_TURNS=7")
	for _, id := range []string{"stella", "bob", "kimmy"} {
		r.Agents.Answer(id, harness.Work("", 100))
	}
	r.Start().Say("everyone, migrate every table")
	wantTurns(t, r, 3+7)
	r.WantNotice("after 7 turns")
}

func TestTheHourlyBudgetSpansChainsAndNeverHoldsAPerson(t *testing.T) {
	r := withoutReports(t)
	r.Set("bob", "LOOP_MAX_TURNS_PER_HOUR=2")
	r.Start()
	r.Agents.Answer("stella", harness.Work("@Bob", 100))
	for range 3 {
		r.Say("@Stella once more")
		r.Settle()
	}
	r.WantNotice("Bob", "LOOP_MAX_TURNS_PER_HOUR")
	r.Say("@Bob are you there?")
	r.WantWoken("stella", "bob", "stella", "bob", "stella", "bob")
}

func TestAgentsAreToldWhenFewTurnsAreLeft(t *testing.T) {
	r, _ := overworked(t)
	turns := r.Agents.Turns("")
	assert.NotContains(t, turns[0].Prompt, "Wrap up")
	assert.Contains(t, turns[4].New, "0 turns left", "Wrap up")
}

func TestContinueRunsTheHeldTurnAlsoAfterARestart(t *testing.T) {
	r, notice := overworked(t)
	assert.Contains(t, r.Press(r.Guest, notice, "Continue"), "Only an operator")
	wantTurns(t, r, 5)
	r.Restart()
	r.Press(r.You, notice, "Continue")
	wantTurns(t, r, 9)
	assert.Contains(t, r.Agents.Turns("")[5].New, r.By("Stella", r.General)[2].Content)
	assert.Equal(t, "buttons left", len(r.Discord.Message(notice.ID).Buttons), 0)
}

// refuseEdits leaves a notice's buttons in place, as they are on a screen that has not caught up.
var refuseEdits = sandbox.Fault{Method: "PATCH", Path: "/channels/*/messages/*", Answer: sandbox.Forbidden()}

func TestTypedContinueWorksOnce(t *testing.T) {
	r, notice := overworked(t)
	r.Discord.Inject(refuseEdits)
	r.Discord.Post(r.Guest, r.General, "CONTINUE")
	wantTurns(t, r, 5)
	r.Say("continue")
	wantTurns(t, r, 9)
	assert.Contains(t, r.Press(r.You, notice, "Continue"), "Nothing is held")
	wantTurns(t, r, 9)
}

func TestATypedOrderRetiresTheButtons(t *testing.T) {
	for _, order := range []string{"CONTINUE", "HALT", "stop"} {
		t.Run(order, func(t *testing.T) {
			r, notice := overworked(t)
			r.Say(order)
			r.Until("the buttons to go", func() bool { return len(r.Discord.Message(notice.ID).Buttons) == 0 })
			assert.Equal(t, "the notice", r.Discord.Message(notice.ID).Content, notice.Content)
		})
	}
}

func TestContinueIsVoidAfterHalt(t *testing.T) {
	r, notice := overworked(t)
	r.Discord.Inject(refuseEdits)
	r.Say("HALT")
	r.Say("RESUME")
	r.Settle()
	assert.Contains(t, r.Press(r.You, notice, "Continue"), "Nothing is held")
	wantTurns(t, r, 5)
}

func TestTheHaltButtonHaltsTheChannel(t *testing.T) {
	r, notice := overworked(t)
	r.Press(r.Guest, notice, "Halt")
	assert.Equal(t, "halts", r.Metric(`postern_halted{scope="channel"}`), 1)
}

func TestAPersonStartsAfreshBesideAHeldChain(t *testing.T) {
	r, _ := overworked(t)
	r.Say("@Stella start over")
	wantTurns(t, r, 10)
}

func TestASlowRefereeDelaysNothing(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("", "LOOP_REFEREE=kimmy")
	r.Start()
	hang, asked := harness.Hang()
	r.Agents.Answer("kimmy", hang)
	r.Agents.Answer("stella", harness.Work("@Bob", 7))
	r.Agents.Answer("bob", harness.Work("@Stella", 7))
	r.Say("@Stella migrate every table")
	harness.Await(t, "the referee's turn", asked)
	r.Settle()
	assert.Equal(t, "turns", len(slices.DeleteFunc(r.Agents.Woken(), func(p string) bool { return p == "kimmy" })), 15)
}
