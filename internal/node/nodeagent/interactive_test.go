package nodeagent_test

import (
	"testing"

	"postern/internal/harness/assert"
)

func TestAMessageSteersATurnOnANodeAlsoAfterARestart(t *testing.T) {
	r := newRig(t, "AGENT_FOLLOW_UP=steer")
	r.node.AddACP("bob", "STEERS=true")
	r.node.Order("bob", `plan "$(step Migrate in_progress)"; say Moving; say ...; steered; steered; say Switched.`)
	r.node.Start()
	r.Say("@Bob obey")
	r.Hear("Bob", r.General, "Moving")
	r.Wait("the plan", func() bool { return r.says("Migrate") })
	r.Reacted(r.Say("@Bob use SQLite"), "↪️")
	r.Restart()
	r.Until("the turn to be taken up", func() bool { return r.Count("turns WHERE attempts = 2") == 1 })
	r.Reacted(r.Say("@Bob and no ORM"), "↪️")
	r.Hear("Bob", r.General, "Switched.")
	r.Settle()
	assert.Contains(t, r.node.Read("profiles/bob/heard"), "use SQLite", "and no ORM")
	assert.Equal(t, "prompts", r.prompts(), 1)
}

func TestWhatWasSaidDuringARestartIsShownInTheNextTurn(t *testing.T) {
	r := withACP(t)
	finish := r.work()
	r.Say("Postgres is down today")
	r.Sync()
	r.Restart()
	finish()
	r.Hear("Bob", r.General, "Done.")
	r.Say("@Bob ping")
	r.Hear("Bob", r.General, "pong")
	assert.Contains(t, r.node.Read("profiles/bob/heard"), "Postgres is down today")
}

func TestCommandsReachAnAgentOnANode(t *testing.T) {
	r := newRig(t)
	r.node.AddACP("bob", `SETTINGS=',"modes":{"currentModeId":"ask","availableModes":[{"id":"ask","name":"Ask"},{"id":"plan","name":"Plan"}]}'`)
	r.node.Script("kimmy", "echo Here.")
	r.SetAndReload("kimmy", "AGENT_ADAPTER=node", "AGENT_NODE=laptop")
	r.node.Start()
	r.Say("@Bob /mode plan")
	r.Settle()
	assert.Contains(t, r.node.Read("profiles/bob/heard"), "session/set_mode", `"modeId":"plan"`)
	r.Say("@Kimmy /model")
	r.Hear("Kimmy", r.General, "/model is for ACP agents")
	r.Say("@Kimmy /review")
	r.Hear("Kimmy", r.General, "Here.")
}
