package gateway_test

import (
	"net/http"
	"strings"
	"testing"

	"postern/internal/control"
	"postern/internal/feature/delivery"
	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/work"
)

// watching returns a rig in which Bob, an ACP agent, has ended a turn and has work in the background.
func watching(t *testing.T, settings ...string) *harness.Rig {
	t.Helper()
	r := harness.NewParallel(t)
	r.AddACP("bob", settings...)
	r.Start().Say("@Bob watch")
	r.Hear("Bob", r.General, "Watching.")
	r.Settle()
	return r
}

// report has Bob say something between turns, and waits until it is posted.
func report(r *harness.Rig, text string) {
	r.BetweenTurns("bob", "say '"+text+"'; done_for_now")
	r.Hear("Bob", r.General, text)
	r.Settle()
}

func bobIsAlive(r *harness.Rig) bool {
	return harness.AnyAlive(strings.Fields(r.Read("profiles/bob/pids")))
}

func TestWhatAnAgentSaysBetweenTurnsIsACountedTurnOfItsLastChain(t *testing.T) {
	r := watching(t)
	r.BetweenTurns("bob", `used 1000; tool tool_call pending; used 1050; tool tool_call_update completed
		used 1200; say "The tests "; say failed.; used 1230; done_for_now 1230`)
	r.Hear("Bob", r.General, "The tests failed.")
	r.Settle()
	assert.Equal(t, "chains", r.Count("chains"), 1)
	assert.Equal(t, "counted turns", r.Count("turns WHERE NOT direct AND started > 0 AND state = 'replied'"), 1)
	assert.Equal(t, "input, with the first turn's 15", r.Metric(`postern_tokens_total{kind="input",profile="bob"}`), 2215)
	assert.Equal(t, "output, with the first turn's 2", r.Metric(`postern_tokens_total{kind="output",profile="bob"}`), 82)

	r.Say("@Bob ping")
	r.Settle()
	assert.Equal(t, "the next reply", r.Hear("Bob", r.General, "pong").Content, "pong")
	assert.Equal(t, "processes, which are the agent and its watcher", len(strings.Fields(r.Read("profiles/bob/pids"))), 2)
}

func TestASilenceEndsWhatAnAgentSaysBetweenTurns(t *testing.T) {
	r := watching(t)
	r.BetweenTurns("bob", `echo log >"$POSTERN_OUTBOX/log.txt"; say "@Kimmy please look"`)
	assert.Equal(t, "files", len(r.Hear("Bob", r.General, "please look").Files), 1)
	r.WantWoken("kimmy")
}

func TestUpdatesThatAreNoWorkOpenNoTurn(t *testing.T) {
	r := watching(t)
	r.BetweenTurns("bob", `update '{"sessionUpdate":"session_info_update","title":"A title"}'; done_for_now 5; tool tool_call_update completed; : >sent`)
	r.Until("the updates", func() bool { return r.Exists("profiles/bob/sent") })
	r.Say("@Bob ping")
	r.Hear("Bob", r.General, "pong")
	assert.Equal(t, "turns", r.Count("turns"), 2)
}

func TestAPermissionAskedBetweenTurnsGetsButtonsAndShowsAsWork(t *testing.T) {
	r := watching(t)
	r.BetweenTurns("bob", "request_permission")
	request := r.Hear("Postern", r.General, "asks for permission")
	assert.Equal(t, "Bob's running turns in the status", harness.Call(r, control.AskStatus, struct{}{}).Profiles[0].Running, 1)
	_, err := r.Discord.Press(t.Context(), r.You, request.ID, "Allow")
	assert.NoError(t, err)
	r.Until("the agent to hear", func() bool { return strings.Contains(r.Read("profiles/bob/heard"), `"optionId":"yes"`) })
	report(r, "Cleaned.")
}

func TestAnIdleOrWorkingAgentsProcessEnds(t *testing.T) {
	for name, end := range map[string]func(*harness.Rig){
		"HALT":         func(r *harness.Rig) { r.Say("HALT") },
		"HALT all":     func(r *harness.Rig) { r.Say("HALT all") },
		"HALT @Bob":    func(r *harness.Rig) { r.Say("HALT @Bob") },
		"postern halt": func(r *harness.Rig) { r.Halt("") },
		"stop":         func(r *harness.Rig) { r.Say("stop") },
		"@Bob stop":    func(r *harness.Rig) { r.Say("@Bob stop") },
	} {
		t.Run(name+" when idle", func(t *testing.T) {
			r := watching(t)
			end(r)
			r.AwaitEnd("bob")
			r.Settle()
			assert.Equal(t, "turns", r.Count("turns"), 1)
		})
		t.Run(name+" when working", func(t *testing.T) {
			r := watching(t)
			r.BetweenTurns("bob", "tool tool_call pending")
			r.Until("the late turn", func() bool { return r.Count("turns WHERE state = 'running'") == 1 })
			end(r)
			r.AwaitEnd("bob")
			r.Settle()
			assert.Equal(t, "ended turns", r.Count("turns WHERE state IN ('halted', 'stopped')"), 1)
		})
	}
}

func TestHaltSaysThatItEndedAnIdleAgent(t *testing.T) {
	r := watching(t)
	r.Say("HALT all")
	r.Hear("Postern", r.General, "0 turns stopped, and 1 agent ended between turns.")
}

func TestResetEndsTheOldConversationsProcess(t *testing.T) {
	r := watching(t)
	r.Slash(r.You, "reset", nil)
	r.AwaitEnd("bob")
}

func TestAHaltElsewhereLeavesAnIdleAgentAlone(t *testing.T) {
	r := watching(t)
	r.Say("HALT @Kimmy")
	r.Discord.Post(r.You, r.Discord.Channel("research"), "HALT")
	r.Discord.Post(r.You, r.Discord.Channel("research"), "stop")
	r.Settle()
	report(r, "Still here.")
}

func TestPastTheBudgetAnAgentIsEndedAndItsLastWordsWaitForContinue(t *testing.T) {
	for name, script := range map[string]string{
		"it pauses":    "say 'Third.'; done_for_now",
		"it goes on":   "say 'Third.'; tool tool_call pending",
		"it would ask": "say 'Third.'; request_permission",
	} {
		t.Run(name, func(t *testing.T) {
			r := watching(t, "LOOP_MAX_TURNS=2")
			report(r, "First.")
			report(r, "Second.")
			r.BetweenTurns("bob", script)
			notice := r.Hear("Postern", r.General, "LOOP_MAX_TURNS")
			r.AwaitEnd("bob")
			r.Until("the text to be stored", func() bool { return r.Count("turns WHERE state = 'held' AND reply = 'Third.'") == 1 })
			assert.Equal(t, "Bob's messages", len(r.By("Bob", r.General)), 3)
			assert.NotContains(t, r.Read("profiles/bob/heard"), `"optionId":"yes"`)

			r.Restart()
			r.Press(r.You, notice, "Continue")
			r.Hear("Bob", r.General, "Third.")
		})
	}
}

func TestWorkBetweenTurnsEndsWhenItsStarterIsNoLongerAllowed(t *testing.T) {
	r := harness.NewParallel(t)
	r.AddACP("bob")
	r.Set("", "DISCORD_ALLOWED_USERS=*")
	r.Start().Discord.Post(r.Guest, r.General, "@Bob watch")
	r.Hear("Bob", r.General, "Watching.")
	r.SetAndReload("", "DISCORD_ALLOWED_USERS="+r.You.ID)
	r.BetweenTurns("bob", "say 'More.'; done_for_now")
	r.Hear("Postern", r.General, "began to work between turns, and was stopped: Bob does not allow")
	r.AwaitEnd("bob")
	assert.Equal(t, "Bob's messages", len(r.By("Bob", r.General)), 1)
}

func TestWorkBetweenTurnsHasTheTimeOutAndTheDailyLimit(t *testing.T) {
	for setting, cause := range map[string]string{"AGENT_TIMEOUT=6s": "time-out after 6s", "AGENT_MAX_TOKENS_PER_DAY=10": "has used 17 tokens"} {
		t.Run(setting, func(t *testing.T) {
			r := watching(t, setting) // The first turn, which starts the process, has the time-out too.
			r.BetweenTurns("bob", "tool tool_call pending")
			r.Hear("Postern", r.General, cause)
			r.AwaitEnd("bob")
		})
	}
}

func TestWhatAnAgentSaysJustBeforeItExitsIsPosted(t *testing.T) {
	r := watching(t)
	r.BetweenTurns("bob", "say 'Out of disk.'; kill $$")
	r.Hear("Bob", r.General, "Out of disk.")
}

func TestAPersonsMessageWaitsForWorkBetweenTurns(t *testing.T) {
	r := watching(t, "AGENT_STREAM=false")
	r.BetweenTurns("bob", "tool tool_call pending")
	r.Until("the late turn", func() bool { return r.Count("turns WHERE state = 'running'") == 1 })
	r.Say("@Bob ping")
	r.Sync()
	assert.Equal(t, "prompts", strings.Count(r.Read("profiles/bob/heard"), "session/prompt"), 1)
	report(r, "Finished.")
	r.Hear("Bob", r.General, "pong")
	assert.Equal(t, "Bob is alive", bobIsAlive(r), true)
}

func TestHaltEndsADaemonThatAnEarlierTurnLeft(t *testing.T) {
	r := harness.NewParallel(t)
	for _, profile := range []string{"bob", "kimmy"} {
		r.Script(profile, "setsid sh -c 'echo $$ >pids; exec sleep 600' >/dev/null 2>&1 &\nuntil [ -s pids ]; do sleep 0.02; done; echo Started.")
	}
	r.Start().Say("@Bob @Kimmy go")
	r.Hear("Bob", r.General, "Started.")
	r.Hear("Kimmy", r.General, "Started.")
	r.Say("HALT @Kimmy")
	r.AwaitEnd("kimmy")
	assert.Equal(t, "Bob's daemon is alive", bobIsAlive(r), true)
	r.Stop()
	r.Halt("")
	r.AwaitEnd("bob")
}

func TestWhyTellsOfTheAnswerAndNotOfLaterWork(t *testing.T) {
	r := harness.NewParallel(t)
	r.AddACP("bob")
	asked := r.Start().Say("@Bob watch")
	r.Hear("Bob", r.General, "Watching.")
	r.BetweenTurns("bob", "say NO_REPLY; done_for_now")
	r.Until("the late turn", func() bool { return r.Count("turns WHERE state = 'silent'") == 1 })
	assert.Contains(t, r.Why(asked.ID), "turn replied")
}

func TestAHaltOfAFallbackEndsItsProcessBetweenTurns(t *testing.T) {
	for name, late := range map[string]int{"idle": 0, "working": 1} {
		t.Run(name, func(t *testing.T) {
			r := harness.NewParallel(t)
			r.AddACP("kimmy")
			r.Set("bob", "AGENT_FALLBACK=kimmy")
			r.Agents.Answer("bob", harness.Refuse(http.StatusTooManyRequests))
			r.Start().Say("@Bob watch")
			r.Hear("Bob", r.General, "Watching.")
			r.Settle()
			if late > 0 {
				r.BetweenTurns("kimmy", "tool tool_call pending")
				r.Hear("Bob", r.General, "Running the tests")
			}
			r.Halt("kimmy")
			r.AwaitEnd("kimmy")
			r.Settle()
			assert.Equal(t, "halted turns", r.Count("turns WHERE state = 'halted'"), late)
		})
	}
}

func TestAChannelsHaltEndsWhatItsIdleAgentBeganElsewhere(t *testing.T) {
	r := harness.NewParallel(t)
	r.AddACP("bob")
	hang, began := harness.Hang()
	r.Agents.Answer("kimmy", hang)
	r.Start().Say("@Bob watch")
	r.Hear("Bob", r.General, "Watching.")
	r.Settle()
	bob := r.Actor("bob", r.You)
	db := r.DB()
	defer db.Close()
	assert.NoError(t, db.QueryRow("SELECT id FROM turns").Scan(&bob.Turn))
	to, err := work.ParseTargets([]string{"discord:" + r.Discord.Channel("research")})
	assert.NoError(t, err)
	_, err = harness.TryCallAs(r, bob, delivery.Send, delivery.Request{To: to, Text: "@Kimmy please look"})
	assert.NoError(t, err)
	turn := harness.Await(t, "Kimmy's turn", began)
	r.Say("HALT")
	harness.Await(t, "its end", turn.Context.Done())
}

func TestTheTokensOfHaltedWorkBetweenTurnsAreCounted(t *testing.T) {
	r := watching(t)
	r.BetweenTurns("bob", "used 1000; tool tool_call pending")
	r.Hear("Bob", r.General, "Running the tests")
	r.Halt("")
	r.Until("the tokens", func() bool { return r.Metric(`postern_tokens_total{kind="input",profile="bob"}`) == 1015 })
}
