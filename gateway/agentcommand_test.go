package gateway_test

import (
	"strings"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
)

// options offers models as today's ACP does, and modes as the older one.
const options = `SETTINGS=',"configOptions":[{"id":"m","category":"model","currentValue":"small","options":[{"group":"g","options":` +
	`[{"value":"small","name":"Small"},{"value":"large-1","name":"Large"},{"value":"large-2","name":"Larger"}]}]}],` +
	`"modes":{"currentModeId":"ask","availableModes":[{"id":"ask","name":"Ask"},{"id":"plan","name":"Plan"}]}'`

func startWithOptions(t *testing.T) *harness.Rig {
	r := harness.NewParallel(t)
	r.AddACP("bob", options, "DISCORD_ALLOWED_USERS=*")
	return r.Start()
}

func TestACommandIsTheWholePromptAndHasItsTurnToItself(t *testing.T) {
	r := startSteerable(t, "await go; say Done.")
	r.Reacted(r.Say("@Bob, /deploy the site"), "⏳")
	r.Say("@Bob /etc/hosts ping")
	r.Sync()
	r.Write("profiles/bob/go", "")
	r.Hear("Bob", r.General, "Ran `/deploy`.")
	r.Hear("Bob", r.General, "pong")
	prompts := heard(r, "session/prompt")
	assert.Contains(t, prompts[1], `"text":"/deploy the site"`)
	assert.Contains(t, prompts[2], "You are Bob", "to you: @Bob /etc/hosts ping")
}

func TestWhatIsNoCommandOfTheAgentsIsAnOrdinaryMessage(t *testing.T) {
	r := startWithOptions(t)
	r.Say("@Bob /tmp is full, ping")
	r.Hear("Bob", r.General, "pong")
	r.WantNotice("no command /tmp", "/review, /deploy")

	ask(r, 1, "@Kimmy /model large")
	assert.Contains(t, r.Agents.Turns("kimmy")[0].Prompt, "/model large")
}

func TestOthersThanOperatorsRunOnlyHarmlessCommands(t *testing.T) {
	r := startWithOptions(t)
	for _, text := range []string{"@Bob /review ping", "@Bob /deploy ping", "@Bob /model large-1", "@Bob /MODE plan"} {
		r.Discord.Post(r.Guest, r.General, text)
		r.Settle()
	}
	assert.Contains(t, r.Slash(r.Guest, "model", sandbox.Args{"value": "large-1"}), "Only an operator")
	prompts := heard(r, "session/prompt")
	assert.Equal(t, "prompts", len(prompts), 2)
	assert.Contains(t, prompts[0], `"text":"/review ping"`)
	assert.Contains(t, prompts[1], "to you: @Bob /deploy ping")
	assert.Contains(t, strings.Join(r.Lines(r.General), "\n"), "only an operator can run /deploy", "only an operator can use /model", "only an operator can use /mode")
	assert.NotContains(t, r.Read("profiles/bob/heard"), "session/set_")
}

func TestAnEditCannotTurnAWaitingCommandIntoAnOperators(t *testing.T) {
	r := startSteerable(t, "await go; say Done.", options)
	m := r.Discord.Post(r.Guest, r.General, "@Bob /review")
	r.Reacted(m, "⏳")
	r.Discord.Edit(m.ID, "@Bob /mode plan")
	r.Sync()
	r.Write("profiles/bob/go", "")
	r.WantNotice("only an operator can use /mode")
}

func TestACommandThatARestartCutsOffDoesNotRunAgain(t *testing.T) {
	r := startWithOptions(t)
	r.Order("bob", ": >began; sleep 600")
	r.Say("@Bob /deploy and obey")
	r.Until("Bob to begin", func() bool { return r.Exists("profiles/bob/began") })
	r.Restart()
	r.WantNotice("may have taken effect", "not run again")
	assert.Equal(t, "prompts", len(heard(r, "session/prompt")), 1)
}

func TestModelAndModeAreListedSetAndKeptAcrossARestart(t *testing.T) {
	r := startWithOptions(t)
	r.Slash(r.You, "model", nil)
	assert.Contains(t, r.Hear("Bob", r.General, "My model here is `small`").Content, "`large-1` (Large)", "`large-2` (Larger)")
	r.Slash(r.You, "model", sandbox.Args{"value": "large-"})
	assert.NotContains(t, r.Hear("Bob", r.General, "Nothing was changed").Content, "- `small`")
	r.Slash(r.You, "model", sandbox.Args{"value": "large", "agent": "bob"})
	r.Hear("Bob", r.General, "is now `large-1`")
	r.Say("@Bob /mode plan")
	r.Hear("Bob", r.General, "is now `plan`")
	r.Settle()
	assert.Equal(t, "prompts", len(heard(r, "session/prompt")), 0)
	assert.Equal(t, "charges", r.Count("ledger"), 0)

	r.Restart()
	ask(r, 1, "@Bob ping")
	assert.Contains(t, heard(r, "session/set_config_option")[1], `"configId":"m"`, `"value":"large-1"`)
	assert.Contains(t, heard(r, "session/set_mode")[1], `"modeId":"plan"`)
	assert.Equal(t, "charges for the chosen model", r.Count("ledger WHERE model = 'large-1'"), 1)

	elsewhere := r.Discord.Channel("research")
	r.Discord.Post(r.You, elsewhere, "@Bob /mode")
	r.Hear("Bob", elsewhere, "My mode here is `ask`")
}

func TestNoPromptIsSentInAModeOtherThanTheChosenOne(t *testing.T) {
	r := startWithOptions(t)
	ask(r, 1, "@Bob /mode plan")
	r.Write("profiles/bob/no-options", "")
	r.Restart()
	r.Say("@Bob ping")
	r.WantNotice("was set to plan", "/mode")
	assert.Equal(t, "prompts", len(heard(r, "session/prompt")), 0)
}

func TestAModeThatTheAgentHasLeftIsNotSetAgain(t *testing.T) {
	r := startWithOptions(t)
	ask(r, 1, "@Bob /mode plan")
	r.Order("bob", `update '{"sessionUpdate":"current_mode_update","currentModeId":"ask"}'; say Done.`)
	ask(r, 1, "@Bob obey")
	r.Restart()
	ask(r, 1, "@Bob ping")
	assert.Equal(t, "times that the mode was set", len(heard(r, "session/set_mode")), 1)
}

func TestAPlanIsOneChecklistThatIsEditedAndWakesNobody(t *testing.T) {
	const key = "sk-not-for-chat-0123456789"
	r := startSteerable(t, `plan "$(step "Ask @Kimmy for $KEY" in_progress),$(step "Ship *it*" pending)"; await go
		plan "$(step "Ask @Kimmy for $KEY" completed),$(step "Ship *it*" completed)"; say Done.`, "KEY="+key)
	first := r.Hear("Postern", r.General, "0 of 2 done")
	assert.Contains(t, first.Content, "▶️ Ask", `⬜ Ship \*it\*`)
	assert.NotContains(t, first.Content, key)
	r.Write("profiles/bob/go", "")
	r.WantNotice("2 of 2 done", "✅ Ship")
	assert.Equal(t, "the checklist's message", r.By("Postern", r.General)[0].ID, first.ID)
	r.WantWoken()
}

func TestALongPlanShowsTheStepsInHand(t *testing.T) {
	r := startSteerable(t, `steps() { for n in $(seq $1 $2); do step "Step $n $(printf %0300d 0 | tr 0 _)" $3; printf ,; done; }
		plan "$(steps 1 30 completed)$(steps 31 59 pending)$(step Last pending)"; say Done.`)
	r.WantNotice("30 of 60 done", "⬜ Step 31", " more")
}

// wantModeFirst checks that Bob's mode was set before a text reached him.
func wantModeFirst(t *testing.T, r *harness.Rig, text string) {
	t.Helper()
	r.Hear("Bob", r.General, "is now `plan`")
	r.Settle()
	before, after, _ := strings.Cut(r.Read("profiles/bob/heard"), "session/set_mode")
	assert.NotContains(t, before, text)
	assert.Contains(t, after, text)
}

func TestALaterMessageDoesNotOvertakeAChoiceOfMode(t *testing.T) {
	for _, mode := range []string{"queue", "interrupt"} {
		t.Run(mode, func(t *testing.T) {
			r := startSteerable(t, "await go; say Done.", options, "AGENT_FOLLOW_UP="+mode)
			if mode == "queue" {
				r.Say("@Bob one more ping")
			}
			r.Say("@Bob /mode plan")
			r.Say("@Bob drop the tables, ping")
			r.Sync()
			r.Write("profiles/bob/go", "")
			wantModeFirst(t, r, "to you: @Bob drop the tables")
		})
	}
}

func TestAMessageDoesNotInterruptAChoiceOfMode(t *testing.T) {
	r := harness.NewParallel(t)
	r.AddACP("bob", options, "AGENT_FOLLOW_UP=interrupt")
	r.Write("profiles/bob/slow-start", "")
	r.Start().Say("@Bob /mode plan")
	r.Until("Bob to start", func() bool { return r.Exists("profiles/bob/heard") })
	r.Reacted(r.Say("@Bob drop the tables, ping"), "⏳")
	r.Write("profiles/bob/go", "")
	wantModeFirst(t, r, "to you: @Bob drop the tables")
}

func TestAChoiceOfModeIsNoAnswerToAQuestion(t *testing.T) {
	r := harness.NewParallel(t)
	r.AddACP("bob", options)
	r.Order("bob", "say '<@"+r.You.ID+"> Which database?'")
	r.Agents.Answer("kimmy", harness.Say("@Bob obey", "Moved."))
	r.Start().Say("@Kimmy move the data")
	r.Hear("Bob", r.General, "Which database?")
	r.Settle()
	r.Say("@Bob /mode plan")
	r.Hear("Bob", r.General, "is now `plan`")
	r.Say("@Bob SQLite, ping")
	r.Hear("Kimmy", r.General, "Moved.")
}

func TestAChoiceInAChannelIsSaidToMissItsThreads(t *testing.T) {
	r := startWithOptions(t)
	const warning = "does not reach the threads"
	assert.NotContains(t, r.Slash(r.You, "mode", nil), warning)
	r.SetAndReload("bob", "DISCORD_AUTO_THREAD=true")
	assert.Contains(t, r.Slash(r.You, "mode", nil), warning, "`@Bob /mode VALUE`")
}
