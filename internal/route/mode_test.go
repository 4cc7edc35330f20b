package route_test

import (
	"strings"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
)

const (
	askOrPlan = `SETTINGS=',"modes":{"currentModeId":"ask","availableModes":[{"id":"ask","name":"Ask"},{"id":"plan","name":"Plan"}]}'`
	onlyAsk   = `SETTINGS=',"modes":{"currentModeId":"ask","availableModes":[{"id":"ask","name":"Ask"}]}'`
	leavePlan = `update '{"sessionUpdate":"current_mode_update","currentModeId":"ask"}'; say Left.`
)

// planWithBob starts a rig that has the profile "spare", and chooses Bob's mode.
func planWithBob(r *harness.Rig) {
	r.Set("spare", "AGENT_HIDDEN=true")
	r.AddACP("bob", askOrPlan, "AGENT_FALLBACK=spare")
	r.Start().Say("@Bob /mode plan")
	r.Hear("Bob", r.General, "is now `plan`")
	r.Settle()
}

func breakBob(r *harness.Rig) { r.SetAndReload("bob", "AGENT_COMMAND=false") }

func TestAFallbackWorksInTheChosenMode(t *testing.T) {
	r := harness.NewParallel(t)
	r.Add("spare")
	r.AddACP("spare", askOrPlan)
	planWithBob(r)
	breakBob(r)
	r.Restart()
	r.Say("@Bob ping")
	r.Hear("Bob", r.General, "pong")
	beforePrompt, _, _ := strings.Cut(r.Read("profiles/spare/heard"), "session/prompt")
	assert.Contains(t, beforePrompt, `"modeId":"plan"`)

	// Once the choice has ended, the session that was put into that mode is used no more.
	r.SetAndReload("bob", "AGENT_COMMAND=sh agent.sh")
	r.Order("bob", leavePlan)
	r.Say("@Bob obey")
	r.Hear("Bob", r.General, "Left.")
	breakBob(r)
	r.Order("spare", "say Spare.")
	r.Say("@Bob obey")
	r.Hear("Bob", r.General, "Spare.")
	heard := r.Read("profiles/spare/heard")
	assert.Equal(t, "the fallback's sessions", strings.Count(heard, "session/new"), 2)
	assert.Equal(t, "times that its mode was set", strings.Count(heard, "session/set_mode"), 1)
}

func TestAFallbackWithoutTheChosenModeTakesNoTurn(t *testing.T) {
	for adapter, add := range map[string]func(*harness.Rig){
		"acp":  func(r *harness.Rig) { r.AddACP("spare", onlyAsk) },
		"exec": func(r *harness.Rig) { r.Script("spare", "echo pong") },
	} {
		t.Run(adapter, func(t *testing.T) {
			r := harness.NewParallel(t)
			r.Add("spare")
			add(r)
			planWithBob(r)
			breakBob(r)
			r.Say("@Bob ping")
			r.WantNotice("Its fallback spare", "mode plan", "/reset")
			assert.Equal(t, "the fallback's health", r.Metric(`postern_profile_up{profile="spare"}`), 1)
			assert.Equal(t, "the fallback's charges", r.Count("ledger WHERE route = 'spare'"), 0)

			r.Slash(r.You, "reset", nil)
			r.Say("@Bob ping")
			r.Hear("Bob", r.General, "pong")
		})
	}
}

func TestGoingBackToTheFirstModeFreesTheFallback(t *testing.T) {
	r := harness.NewParallel(t)
	r.Add("spare")
	r.Script("spare", "echo Spare.")
	planWithBob(r)
	r.Restart()
	r.Say("@Bob /mode ask")
	r.Hear("Bob", r.General, "is now `ask`")
	breakBob(r)
	r.Say("@Bob ping")
	r.Hear("Bob", r.General, "Spare.")
}
