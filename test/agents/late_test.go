//go:build agents

package agents

import (
	"testing"

	"postern/internal/harness/assert"
	"postern/test/agents/model"
)

// Only Claude Code is woken by the end of a command that it left running.
var wakesItself = []agent{claude}

// startInBackground has Bob start gated and end his turn.
func (r *agentRig) startInBackground() {
	r.t.Helper()
	r.model.Script(claudeInBackground(gated), model.Say("The tests are running."))
	r.Start().Say("@Bob run the tests")
	r.answer(gated, r.allow)
	r.Hear("Bob", r.General, "The tests are running.")
	r.Settle()
}

func TestReportBetweenTurns(t *testing.T) {
	forEach(t, wakesItself, confinements, func(t *testing.T, r *agentRig) {
		r.startInBackground()
		r.model.Script(model.Say("The tests failed."))
		r.openGate()
		r.Hear("Bob", r.General, "The tests failed.")
		r.Settle()
		assert.Equal(t, "Bob's messages", len(r.By("Bob", r.General)), 2)
		assert.Equal(t, "chains", r.Count("chains"), 1)
		assert.Equal(t, "counted turns", r.Count("turns WHERE state = 'replied' AND NOT direct"), 1)
		r.wantTokensOf(3)

		r.model.Script(model.Say("You are welcome."))
		r.Say("@Bob thanks")
		r.Hear("Bob", r.General, "You are welcome.")
		r.Settle()
		r.wantTokensOf(4)
	})
}

func TestApprovalBetweenTurns(t *testing.T) {
	forEach(t, wakesItself, confinements, func(t *testing.T, r *agentRig) {
		r.startInBackground()
		r.model.Script(r.shell("touch denied"), r.shell("touch allowed"), model.Say("I fixed the tests."))
		r.openGate()
		r.answer("touch denied", r.deny)
		r.answer("touch allowed", r.allow)
		r.Hear("Bob", r.General, "I fixed the tests.")
		r.Settle()
		assert.Equal(t, "the denied command ran", r.exists("denied"), false)
		assert.Equal(t, "the allowed command ran", r.exists("allowed"), true)
		assert.Equal(t, "turns", r.Count("turns"), 2)
		r.wantTokensOf(5)
	})
}

func TestHaltBetweenTurns(t *testing.T) {
	forEach(t, wakesItself, confinements, func(t *testing.T, r *agentRig) {
		r.startInBackground()
		r.haltDuringGated()
		assert.Equal(t, "calls of the model", len(r.model.Calls()), 2)
		assert.Equal(t, "Bob's messages", len(r.By("Bob", r.General)), 1)
	})
}
