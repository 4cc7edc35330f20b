package nodeagent_test

import "testing"

func TestAModeChosenOnANodeBindsTheGatewaysFallback(t *testing.T) {
	r := newRig(t)
	r.Script("kimmy", "echo Edited.")
	r.SetAndReload("bob", "AGENT_FALLBACK=kimmy")
	r.node.AddACP("bob", `SETTINGS=',"modes":{"currentModeId":"ask","availableModes":[{"id":"ask","name":"Ask"},{"id":"plan","name":"Plan"}]}'`)
	r.node.Order("bob", "exit 1")
	r.node.Start()
	r.Say("@Bob /mode plan")
	r.Hear("Bob", r.General, "is now `plan`")
	r.Say("@Bob obey")
	r.Hear("Postern", r.General, "Its fallback kimmy: it cannot work in the mode plan")
}
