//go:build agents

package agents

import (
	"slices"
	"strings"
	"testing"

	"postern/internal/harness/assert"
	"postern/test/agents/model"
)

func TestReply(t *testing.T) {
	forEach(t, agents, confinements, func(t *testing.T, r *agentRig) {
		r.model.Script(model.Say("It is Lima."), model.Say("It is Quito."))
		r.Start().Say("@Bob the capital of Peru?")
		r.Settle()
		r.Say("@Bob and of Ecuador?")
		r.WantLines(r.General, "you: @Bob the capital of Peru?", "Bob: It is Lima.", "you: @Bob and of Ecuador?", "Bob: It is Quito.")

		calls := r.model.Calls()
		if len(calls) != 2 {
			t.Fatalf("the model was called %d times, want 2", len(calls))
		}
		assert.Contains(t, calls[1].Body, "You are Bob", "the capital of Peru?", "It is Lima.", "and of Ecuador?")
		r.wantTokensOf(2)
	})
}

func TestApproval(t *testing.T) {
	forEach(t, agents, confinements, func(t *testing.T, r *agentRig) {
		r.model.Script(r.shell("touch allowed"), model.Say("I made it."))
		r.Start().Say("@Bob make a file")
		r.request("touch allowed")
		assert.Equal(t, "the command ran before it was allowed", r.exists("allowed"), false)
		r.answer("touch allowed", r.allow)
		r.Hear("Bob", r.General, "I made it.")
		assert.Equal(t, "the allowed command ran", r.exists("allowed"), true)
		r.Settle()
		if r.reportsLastCall {
			assert.Equal(t, "estimates of two calls", r.Count("ledger WHERE estimated AND fresh + output BETWEEN 2000 AND 2200"), 1)
		} else {
			r.wantTokensOf(2)
		}

		r.model.Script(r.shell("touch denied"), model.Say("I was not allowed to."))
		r.Say("@Bob make another")
		r.answer("touch denied", r.deny)
		r.Settle()
		assert.Equal(t, "the denied command ran", r.exists("denied"), false)
		assert.Equal(t, "turns that ended with a reply", r.Count("turns WHERE state = 'replied'"), 2)
	})
}

// gated is a command that has no effect until Bob's folder has a file named go.
const gated = "touch started; until test -e go; do sleep 0.1; done; touch finished"

func (r *agentRig) openGate() { r.Write("profiles/bob/go", "") }

func TestHaltInATurn(t *testing.T) {
	forEach(t, agents, confinements, func(t *testing.T, r *agentRig) {
		r.model.Script(r.shell(gated))
		r.Start().Say("@Bob work")
		r.answer(gated, r.allow)
		r.haltDuringGated()
		assert.Equal(t, "calls of the model", len(r.model.Calls()), 1)
		assert.Equal(t, "halted turns", r.Count("turns WHERE state = 'halted'"), 1)
	})
}

// haltDuringGated halts everything once gated runs, and checks that nothing of the agent is left.
func (r *agentRig) haltDuringGated() {
	r.t.Helper()
	r.Until("the command to start", func() bool {
		return r.exists("started") && slices.ContainsFunc(r.processes(), func(p string) bool { return strings.Contains(p, "until test -e go") })
	})
	r.Say("HALT all")
	r.Until("the agent's processes to end", func() bool { return len(r.processes()) == 0 })
	r.openGate()
	r.Settle()
	assert.Equal(r.t, "the command finished", r.exists("finished"), false)
}

// wantTokensOf checks that Postern has counted the tokens of so many calls of the model.
func (r *agentRig) wantTokensOf(calls float64) {
	r.t.Helper()
	assert.Equal(r.t, "input tokens", r.Metric(`postern_tokens_total{kind="input",profile="bob"}`), calls*model.InputTokens)
	assert.Equal(r.t, "output tokens", r.Metric(`postern_tokens_total{kind="output",profile="bob"}`), calls*model.OutputTokens)
}
