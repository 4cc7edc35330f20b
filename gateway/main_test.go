package gateway_test

import (
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
)

func TestMain(m *testing.M) { harness.Main(m) }

// The test in the package comment of the harness.
func TestOneAgentWakesAnother(t *testing.T) {
	r := harness.NewParallel(t)
	r.Agents.Answer("stella", harness.Say("@Bob what do you think?"))
	r.Agents.Answer("bob", harness.Say("Ship it."))
	r.Start().Say("@Stella is it ready?")
	r.Hear("Bob", r.General, "Ship it.")
	r.WantWoken("stella", "bob", "stella") // Stella hears the answer.
}

func TestRestartInterruptsATurn(t *testing.T) {
	r := harness.NewParallel(t)
	agent, began := harness.Hang()
	r.Agents.Answer("bob", agent)
	r.Start().Say("@Bob think")
	first := harness.Await(t, "the turn", began)
	r.Restart()
	assert.Equal(t, "the turn after the restart", harness.Await(t, "the turn again", began).ID, first.ID)
}

func TestCommandsWorkWhetherOrNotPosternRuns(t *testing.T) {
	r := harness.NewParallel(t)
	r.Halt("bob")
	assert.Contains(t, r.Start().Status(), "HALTED: Bob")
	r.Resume("bob")
	assert.NotContains(t, r.Status(), "HALTED")
}

// withoutReports returns a rig in which Stella is not woken again when a hand-off of hers gets no answer.
func withoutReports(t *testing.T) *harness.Rig {
	r := harness.NewParallel(t)
	r.Set("stella", "AGENT_HEAR_FAILURES=false")
	return r
}
