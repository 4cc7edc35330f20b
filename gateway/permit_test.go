package gateway_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"postern/adapters"
	"postern/internal/control"
	"postern/internal/harness"
	"postern/internal/harness/assert"
)

// countLiving is a line of shell that adds its process to ../pids, and the number of living ones there to ../living.
const countLiving = `echo $$ >>../pids; (for p in $(cat ../pids); do kill -0 $p 2>/dev/null && echo; done) | wc -l >>../living` + "\n"

// wantLiving checks how many processes ran countLiving, and the most that any of them saw.
func wantLiving(t *testing.T, r *harness.Rig, started, most int) {
	t.Helper()
	counts, peak := strings.Fields(r.Read("profiles/living")), 0
	for _, text := range counts {
		n, err := strconv.Atoi(text)
		assert.NoError(t, err)
		peak = max(peak, n)
	}
	assert.Equal(t, "processes started", len(counts), started)
	assert.Equal(t, "the most at once", peak, most)
}

func awaitTurns(r *harness.Rig, profile string, running, waiting int) {
	r.Until(fmt.Sprintf("%d running and %d waiting turns of %s", running, waiting, profile), func() bool {
		p := harness.Call(r, control.AskStatus, struct{}{}).Profile(profile)
		return p.Running == running && p.Waiting == waiting
	})
}

// full returns a rig with a limit of one, which Bob takes until the file "finish" is in his
// folder, and a message to Kimmy that waits. Only Ann is no program.
func full(t *testing.T) *harness.Rig {
	t.Helper()
	r := harness.NewParallel(t)
	r.Set("", "POSTERN_MAX_RUNNING=1")
	r.Script("bob", ": >began; until [ -e finish ]; do sleep 0.02; done; echo Finished.")
	for _, name := range []string{"kimmy", "stella", "zed"} {
		r.Script(name, "echo "+name+" >>../order; echo Here.")
	}
	r.Add("ann", "AGENT_FALLBACK=stella")
	r.Start().Say("@Bob work")
	r.Until("Bob to begin", func() bool { return r.Exists("profiles/bob/began") })
	r.Reacted(r.Say("@Kimmy hello"), "⏳")
	return r
}

func TestTwelveThreadsShareThreeProcesses(t *testing.T) {
	for _, adapter := range []string{"exec", "acp"} {
		t.Run(adapter, func(t *testing.T) {
			r := harness.NewParallel(t)
			r.Set("", "POSTERN_MAX_RUNNING=3")
			r.AddACP("bob", "AGENT_ADAPTER="+adapter, "DISCORD_AUTO_THREAD=true")
			script := r.Read("profiles/bob/agent.sh")
			if adapter == "exec" {
				script = "until [ -e finish ]; do sleep 0.02; done; echo Done."
			}
			r.Write("profiles/bob/agent.sh", countLiving+script)
			r.Start()
			for range 12 {
				r.Say("@Bob work")
			}
			awaitTurns(r, "bob", 3, 9)
			r.Until("three processes", func() bool { return len(strings.Fields(r.Read("profiles/living"))) == 3 })
			r.Write("profiles/bob/finish", "")
			r.Until("twelve replies", func() bool { return r.Count("turns WHERE state = 'replied'") == 12 })
			wantLiving(t, r, 12, 3)
		})
	}
}

func TestPeopleGetAProcessFirstAndOpenAINeedsNone(t *testing.T) {
	r := full(t)
	r.Agents.Answer("ann", harness.Say("@Stella over to you"))
	r.Say("@Ann go")
	r.Reacted(r.Hear("Ann", r.General, "over to you"), "⏳")
	r.Reacted(r.Say("@Zed hello"), "⏳")
	r.Write("profiles/bob/finish", "")
	r.Hear("Stella", r.General, "Here.")
	assert.Equal(t, "the order", r.Read("profiles/order"), "kimmy\nzed\nstella\n")
}

func TestAWaitForAProcessEnds(t *testing.T) {
	for name, end := range map[string]func(*harness.Rig){
		"HALT":     func(r *harness.Rig) { r.Say("HALT @Kimmy") },
		"stop":     func(r *harness.Rig) { r.Say("@Kimmy stop") },
		"deletion": func(r *harness.Rig) { r.Discord.Delete(r.By("you", r.General)[1].ID) },
	} {
		t.Run(name, func(t *testing.T) {
			r := full(t)
			end(r)
			awaitTurns(r, "kimmy", 0, 0)
			r.Write("profiles/bob/finish", "")
			r.Say("@Stella hello")
			r.Hear("Stella", r.General, "Here.")
			assert.Equal(t, "who ran", r.Read("profiles/order"), "stella\n")
		})
	}
}

func TestRaisingTheLimitEndsAWait(t *testing.T) {
	r := full(t)
	r.SetAndReload("", "POSTERN_MAX_RUNNING=2")
	r.Hear("Kimmy", r.General, "Here.")
	awaitTurns(r, "bob", 1, 0)
}

func TestAWaitCountsAsNoInterruptedAttempt(t *testing.T) {
	r := full(t)
	r.Exec("UPDATE turns SET attempts = 2 WHERE profile = 'kimmy'") // One more interruption would fail it.
	r.Stop()
	r.Write("profiles/bob/finish", "")
	r.Start().Hear("Kimmy", r.General, "Here.")
	assert.Equal(t, "turns with no further attempt", r.Count("turns WHERE profile = 'kimmy' AND attempts = 2"), 1)
}

func TestAFallbackWaitsForAProcess(t *testing.T) {
	r := full(t)
	r.Agents.Answer("ann", harness.Refuse(500))
	r.Reacted(r.Say("@Ann hello"), "⏳")
	r.Write("profiles/bob/finish", "")
	r.Hear("Ann", r.General, "Here.")
}

func TestTheLongestIdleProcessGivesWay(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("", "POSTERN_MAX_RUNNING=2")
	for _, name := range []string{"bob", "kimmy", "stella"} {
		r.AddACP(name)
	}
	r.Start()
	for _, name := range []string{"Kimmy", "Bob", "Kimmy", "Stella"} {
		r.Say("@" + name + " ping")
		r.Settle()
	}
	assert.Equal(t, "replies", r.Count("turns WHERE state = 'replied'"), 4)
	assert.Equal(t, "Bob is alive", bobIsAlive(r), false)
	assert.Equal(t, "Kimmy is alive", harness.AnyAlive(strings.Fields(r.Read("profiles/kimmy/pids"))), true)
}

func TestAProcessThatWorksBetweenTurnsDoesNotGiveWay(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("", "POSTERN_MAX_RUNNING=1")
	r.AddACP("bob")
	r.Script("kimmy", "echo Here.")
	r.Start().Say("@Bob watch")
	r.Settle()
	r.BetweenTurns("bob", "tool tool_call pending")
	awaitTurns(r, "bob", 1, 0)
	r.Reacted(r.Say("@Kimmy hello"), "⏳")
	r.BetweenTurns("bob", "tool tool_call_update completed; say Passed.; done_for_now")
	r.Hear("Bob", r.General, "Passed.")
	r.Hear("Kimmy", r.General, "Here.")
	assert.Equal(t, "Bob is alive", bobIsAlive(r), false)
}

func TestACouncilWithMoreMembersThanProcesses(t *testing.T) {
	r := harness.NewParallel(t)
	c := r.AddCouncil()
	r.Set("", "POSTERN_MAX_RUNNING=1")
	for _, name := range []string{"stella", "bob", "kimmy", "sage"} {
		r.Script(name, countLiving+"echo The synthesis.")
	}
	c.Conclude("Should we shard?")
	wantLiving(t, r, 8, 1) // Each has a health check too.
}

// fill has Ann take the only process for ten minutes, while Bob waits. He needs a second.
func (f *fixture) fill() {
	assert.NoError(f.t, os.WriteFile(filepath.Join(f.home, ".env"), []byte("POSTERN_MAX_RUNNING=1\nPOSTERN_DRAIN=1h\n"), 0o600))
	f.onAnswer = func(_ context.Context, profile string, _ adapters.Output) (string, error) {
		time.Sleep(map[string]time.Duration{"ann": 10 * time.Minute, "bob": time.Second}[profile])
		return "done", nil
	}
	f.start()
	f.say("@Ann work")
	f.say("@Bob hello")
}

func TestAWaitShowsNoTypingAndUsesUpNoTimeOut(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.timeouts = map[string]time.Duration{"bob": time.Minute}
		f.fill()
		f.locked(func() { assert.Equal(t, "who typed during the wait", strings.Join(f.typed, " "), "ann") })
		time.Sleep(11 * time.Minute)
		f.locked(func() { assert.Equal(t, "who typed in all", strings.Join(f.typed, " "), "ann bob") })
		f.wantPosts("ann: done", "bob: done")
	})
}

func TestADrainLeavesAWaitingTurnToTheNextStart(t *testing.T) {
	withFixture(t, func(_ *testing.T, f *fixture) {
		f.fill()
		f.stop()
		f.wantPosts("ann: done")
		f.start()
		f.wantPosts("bob: done")
	})
}

func TestAWaitingTurnDoesNotBeginWhileAHaltMayBeUnread(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.fill()
		assert.NoError(t, f.SetLive(t.Context(), false))
		time.Sleep(time.Hour)
		f.locked(func() { assert.Equal(t, "prompts while disconnected", len(f.prompts), 1) })
		assert.NoError(t, f.SetLive(t.Context(), true))
		time.Sleep(time.Hour)
		f.wantPosts("ann: done", "bob: done")
	})
}
