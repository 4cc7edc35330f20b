package gateway_test

import (
	"slices"
	"strings"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
)

const (
	interruptButton = "Interrupt with this"
	queuedText      = "after the work in hand"
)

// startSteerable has Bob, an ACP agent that can be steered, begin on a script for the operator.
func startSteerable(t *testing.T, script string, settings ...string) *harness.Rig {
	r := harness.NewParallel(t)
	r.AddACP("bob", append([]string{"AGENT_FOLLOW_UP=steer", "STEERS=true", "DISCORD_ALLOWED_USERS=*"}, settings...)...)
	r.Order("bob", ": >began; "+script)
	r.Start().Say("@Bob obey")
	r.Until("Bob to begin", func() bool { return r.Exists("profiles/bob/began") })
	return r
}

// heard returns the requests with a method that Bob's processes have read.
func heard(r *harness.Rig, method string) []string {
	return slices.DeleteFunc(strings.Split(r.Read("profiles/bob/heard"), "\n"), func(line string) bool {
		return !strings.Contains(line, `"method":"`+method+`"`)
	})
}

func TestAMessageSteersTheRunningTurnAndIsNotShownAgain(t *testing.T) {
	r := startSteerable(t, "say Moving; say ...; steered; await go; say Switched.")
	r.Hear("Bob", r.General, "Moving")
	r.Discord.Post(r.Guest, r.General, "Postgres is down today")
	r.Reacted(r.Say("@Bob wait, use SQLite"), "↪️")
	r.Write("profiles/bob/go", "")
	r.WantLines(r.General, "you: @Bob obey", "guest: Postgres is down today", "you: @Bob wait, use SQLite", "Bob: Moving...Switched.")
	steering := heard(r, "_session/steering")[0]
	assert.Contains(t, steering, "Postgres is down today", "to you: @Bob wait, use SQLite", `"idleBehavior":"promptRequired"`)
	assert.NotContains(t, steering, "obey", "You are Bob")
	assert.Equal(t, "merged turns", r.Count("turns WHERE state = 'merged'"), 1)

	ask(r, 1, "@Bob ping")
	assert.NotContains(t, heard(r, "session/prompt")[1], "SQLite", "Postgres", "Switched")
}

func TestAMessageThatMeetsTheEndOfATurnIsAnsweredOnce(t *testing.T) {
	for outcome, prompts := range map[string]int{"injected": 1, "promptRequired": 2} {
		t.Run(outcome, func(t *testing.T) {
			// The agent ends its turn, and only then says what has become of the message.
			r := startSteerable(t, `hear; late=$(field id); say Done.; result '{"stopReason":"end_turn"}'; id=$late; result '{"outcome":"`+outcome+`"}'; return`)
			r.Say("@Bob ping")
			r.Settle()
			assert.Equal(t, "prompts", len(heard(r, "session/prompt")), prompts)
			assert.Equal(t, "replies", len(r.By("Bob", r.General)), prompts)
			assert.Equal(t, "notices", len(r.By("Postern", r.General)), 0)
		})
	}
}

func TestAnAgentThatHasYetToBeginIsAskedAgain(t *testing.T) {
	r := startSteerable(t, "steered promptRequired; steered; say Done.")
	r.Reacted(r.Say("@Bob use SQLite"), "↪️")
	r.WantLines(r.General, "you: @Bob obey", "you: @Bob use SQLite", "Bob: Done.")
}

func TestAMessageWaitsWhereItCannotSteer(t *testing.T) {
	for name, c := range map[string]struct {
		script, setting string
		guest           bool
	}{
		"queue":                   {script: "await go", setting: "AGENT_FOLLOW_UP=queue"},
		"an agent that cannot":    {script: "await go", setting: "STEERS=false"},
		"an agent that refuses":   {script: "steered failed; await go"},
		"another person":          {script: "await go", guest: true},
		"another person, at once": {script: "await go", setting: "AGENT_FOLLOW_UP=interrupt", guest: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := startSteerable(t, c.script+"; say Done.", c.setting)
			by := r.You
			if c.guest {
				by = r.Guest
			}
			r.Reacted(r.Discord.Post(by, r.General, "@Bob ping"), "⏳")
			assert.Equal(t, "button", r.Hear("Postern", r.General, queuedText).Buttons[0].Label, interruptButton)
			r.Write("profiles/bob/go", "")
			r.WantLines(r.General, "you: @Bob obey", by.Name+": @Bob ping", "Bob: Done.", "Bob: pong")
			assert.Equal(t, "offers", len(heard(r, "_session/steering")), strings.Count(c.script, "steered"))
		})
	}
}

func TestAMessageWaitsWhileTheAgentAsksForPermission(t *testing.T) {
	r := startSteerable(t, "ask")
	r.Hear("Postern", r.General, "asks for permission")
	r.Reacted(r.Say("@Bob ping"), "⏳")
	r.Press(r.You, r.Hear("Postern", r.General, queuedText), interruptButton)
	assert.Contains(t, heard(r, "session/prompt")[1], "to you: @Bob ping", "was interrupted")
	assert.Equal(t, "offers", len(heard(r, "_session/steering")), 0)
}

func TestOnlySomeoneWhomTheProfileAllowsSteersOrInterrupts(t *testing.T) {
	for _, mode := range []string{"steer", "interrupt"} {
		t.Run(mode, func(t *testing.T) {
			r := harness.NewParallel(t)
			r.Set("bob", "AGENT_FOLLOW_UP="+mode)
			pieces := r.Dictate("bob")
			r.Start().Say("@Bob work")
			pieces <- "Done."
			r.Discord.Post(r.Guest, r.General, "@Bob do otherwise")
			r.Sync()
			close(pieces)
			r.WantLines(r.General, "you: @Bob work", "guest: @Bob do otherwise", "Bob: Done.")
		})
	}
}

func TestAnOperatorSteersAnotherPersonsTurn(t *testing.T) {
	r := harness.NewParallel(t)
	r.AddACP("bob", "AGENT_FOLLOW_UP=steer", "STEERS=true", "DISCORD_ALLOWED_USERS=*")
	r.Order("bob", "steered; say Done.")
	r.Start().Discord.Post(r.Guest, r.General, "@Bob obey")
	r.Reacted(r.Say("@Bob use SQLite"), "↪️")
	r.Settle()
	assert.Equal(t, "turns in the guest's chain", r.Count("turns WHERE state = 'replied' AND woken_by LIKE '%guest%'"), 1)
}

func TestWithoutTheSettingAMessageWaitsUnmarked(t *testing.T) {
	r := startSteerable(t, "await go; say Done.", "AGENT_FOLLOW_UP=")
	m := r.Say("@Bob ping")
	r.Sync()
	r.Write("profiles/bob/go", "")
	r.WantLines(r.General, "you: @Bob obey", "you: @Bob ping", "Bob: Done.", "Bob: pong")
	assert.Equal(t, "reactions", len(r.Discord.Message(m.ID).Reactions), 0)
}

func TestInterruptStopsTheTurnAndTellsTheAgent(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("bob", "AGENT_FOLLOW_UP=interrupt")
	r.Start().Busy("bob", r.General)
	r.Agents.Answer("bob", func(harness.Turn) string { return "Switched." })
	r.Reacted(r.Say("@Bob use SQLite"), "⏭️")
	r.WantLines(r.General, "you: @bob work hard", "you: @Bob use SQLite", "Bob: Switched.")
	assert.Contains(t, r.Agents.Turns("bob")[1].Prompt, "work hard", "use SQLite", "was interrupted", "may have taken effect")
	assert.Equal(t, "stopped turns", r.Count("turns WHERE state = 'stopped'"), 1)
}

func TestTheButtonPutsItsMessageFirstForItsAuthorOrAnOperator(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("bob", "AGENT_FOLLOW_UP=steer", "DISCORD_ALLOWED_USERS=*")
	r.Start().Busy("bob", r.General)
	r.Agents.Answer("bob", func(harness.Turn) string { return "Done." })
	r.Reacted(r.Discord.Post(r.Guest, r.General, "@Bob tell a joke"), "⏳")
	r.Reacted(r.Say("@Bob use SQLite"), "⏳")
	var notices []sandbox.Message
	r.Wait("two notices", func() bool { notices = r.By("Postern", r.General); return len(notices) == 2 })

	_, err := r.Discord.Press(t.Context(), r.Guest, notices[1].ID, interruptButton)
	assert.NoError(t, err)
	r.Until("a refusal", func() bool { return len(r.Discord.Ephemeral(r.Guest)) == 1 })
	assert.Contains(t, r.Discord.Ephemeral(r.Guest)[0].Content, "Only the author")

	assert.Contains(t, r.Press(r.You, notices[1], interruptButton), "Interrupted")
	r.WantNotice("Interrupted **Bob**")
	turns := r.Agents.Turns("bob")
	assert.Contains(t, turns[1].Prompt, "to you: @Bob use SQLite")
	assert.Contains(t, turns[2].Prompt, "to you: @Bob tell a joke")
}

func TestARestartNeitherLosesNorRepeatsASteeringMessage(t *testing.T) {
	for name, script := range map[string]string{"taken": "steered", "on its way": "hear"} {
		t.Run(name, func(t *testing.T) {
			r := startSteerable(t, script+"; : >handed; sleep 600")
			m := r.Say("@Bob use SQLite")
			r.Until("the message to be handed over", func() bool { return r.Exists("profiles/bob/handed") })
			if script == "steered" {
				r.Reacted(m, "↪️")
			}
			r.Restart()
			r.Settle()
			prompts := heard(r, "session/prompt")
			assert.Equal(t, "prompts", len(prompts), 2)
			assert.Equal(t, "times that it is asked", strings.Count(prompts[1], "to you: @Bob use SQLite"), 1)
			assert.Contains(t, prompts[1], "to you: @Bob obey", "cut off by a restart")
			assert.Equal(t, "merged turns", r.Count("turns WHERE state = 'merged'"), 1)
		})
	}
}

func TestAQueuedMessagesNoticeGoesAfterARestartOrAHalt(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("bob", "AGENT_FOLLOW_UP=queue")
	hang, began := harness.Hang()
	r.Agents.Answer("bob", hang)
	r.Start().Say("@Bob work hard")
	harness.Await(t, "the turn", began)
	r.Say("@Bob and then this")
	r.Hear("Postern", r.General, queuedText)
	r.Restart()
	harness.Await(t, "its second attempt", began)
	r.Say("HALT")
	r.Settle()
	assert.NotContains(t, strings.Join(r.Lines(r.General), "\n"), queuedText)
	assert.Equal(t, "halted turns", r.Count("turns WHERE state = 'halted'"), 2)
}

func TestHaltEndsATurnWhileAMessageIsOnItsWay(t *testing.T) {
	r := startSteerable(t, "hear; : >handed; sleep 600")
	r.Say("@Bob use SQLite")
	r.Until("the message to be handed over", func() bool { return r.Exists("profiles/bob/handed") })
	r.Say("HALT")
	r.AwaitEnd("bob")
	r.Settle()
	assert.Equal(t, "halted turns", r.Count("turns WHERE state = 'halted'"), 2)
}

func TestAFallbackAnswersWhatHadSteeredTheFailedRoute(t *testing.T) {
	r := startSteerable(t, "steered; error -32603 Overloaded; return", "AGENT_FALLBACK=kimmy")
	r.Agents.Answer("kimmy", func(harness.Turn) string { return "Done." })
	r.Say("@Bob use SQLite")
	r.WantLines(r.General, "you: @Bob obey", "you: @Bob use SQLite", "Bob: Done.")
	assert.Contains(t, r.Agents.Turns("kimmy")[0].Prompt, "to you: @Bob obey", "to you: @Bob use SQLite")
}

func TestAnUnaddressedFollowUpSteersTheTurnInItsNewThread(t *testing.T) {
	r := startSteerable(t, "steered; say Done.", "DISCORD_AUTO_THREAD=true", "AGENT_FOLLOW_UP_WITHIN=10m")
	r.Reacted(r.Say("and use SQLite"), "↪️")
	r.Settle()
	assert.Contains(t, heard(r, "_session/steering")[0], "to you: and use SQLite")
	assert.NotContains(t, heard(r, "_session/steering")[0], "obey")
	assert.Equal(t, "prompts", len(heard(r, "session/prompt")), 1)
}
