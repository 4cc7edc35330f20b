//go:build agents

package agents

import (
	"strings"
	"testing"

	"postern/internal/harness/assert"
	"postern/internal/sandbox"
	"postern/test/agents/model"
)

const correction = "wait, use SQLite"

// correctDuringGated sends a correction while Bob runs a command, and lets that end once the correction has a reaction.
func (r *agentRig) correctDuringGated(reaction string) {
	r.Set("bob", "AGENT_FOLLOW_UP=steer")
	r.Start().Say("@Bob move to Postgres")
	r.answer(gated, r.allow)
	r.Until("the command to start", func() bool { return r.exists("started") })
	r.Reacted(r.Say("@Bob "+correction), reaction)
	r.openGate()
	r.Hear("Bob", r.General, "SQLite it is.")
	r.Settle()
}

func TestACorrectionReachesTheNextModelCall(t *testing.T) {
	forEach(t, []agent{claude, codex}, []confinement{confined}, func(t *testing.T, r *agentRig) {
		r.model.Script(r.shell(gated), model.Say("SQLite it is."), model.Say("You are welcome."))
		r.correctDuringGated("↪️")
		assert.Equal(t, "the command finished", r.exists("finished"), true)
		assert.Equal(t, "calls of the model", len(r.model.Calls()), 2)
		assert.Contains(t, r.model.Calls()[1].Body, correction)
		assert.Equal(t, "turns that ended with a reply", r.Count("turns WHERE state = 'replied'"), 1)
		r.wantTokensOf(2)

		r.Say("@Bob thanks")
		r.Hear("Bob", r.General, "You are welcome.")
		assert.Equal(t, "copies of the correction", strings.Count(r.model.Calls()[2].Body, correction), 1)
	})
}

func TestACorrectionWaitsForAnAgentThatCannotBeSteered(t *testing.T) {
	forEach(t, []agent{gemini, opencode}, []confinement{confined}, func(t *testing.T, r *agentRig) {
		r.model.Script(r.shell(gated), model.Say("It is on Postgres."), model.Say("SQLite it is."))
		r.correctDuringGated("⏳")
		r.Hear("Bob", r.General, "It is on Postgres.")
		assert.NotContains(t, r.model.Calls()[1].Body, correction)
		assert.Contains(t, r.model.Calls()[2].Body, correction)
	})
}

func TestAModeIsKeptAcrossARestart(t *testing.T) {
	modes := map[string]string{"claude": "plan", "codex": "read-only", "gemini": "plan", "opencode": "plan"}
	forEach(t, agents, []confinement{confined}, func(t *testing.T, r *agentRig) {
		r.Set("bob", "GEMINI_CLI_TRUST_WORKSPACE=true")
		r.Start().Slash(r.You, "mode", sandbox.Args{"value": modes[r.name]})
		r.Hear("Bob", r.General, "is now `"+modes[r.name]+"`")
		r.Settle()
		r.Restart()
		r.Say("@Bob /mode")
		r.Hear("Bob", r.General, "My mode here is `"+modes[r.name]+"`")
		r.Say("@Bob /model")
		r.Hear("Bob", r.General, "My model here is")
		r.Settle()
		assert.Equal(t, "calls of the model", len(r.model.Calls()), 0)
		assert.Equal(t, "replies", len(r.By("Bob", r.General)), 3)
		assert.Equal(t, "notices", len(r.By("Postern", r.General)), 0)
	})
}

func TestClaudeCodesCommandModelAndPlan(t *testing.T) {
	forEach(t, []agent{claude}, []confinement{unconfined}, func(t *testing.T, r *agentRig) {
		r.Set("bob", "ENABLE_TOOL_SEARCH=false", "CLAUDE_CODE_ENABLE_TODO_TOOLS=true")
		r.Write("profiles/bob/.claude/commands/ship.md", "Release $ARGUMENTS to production.")
		r.model.Script(model.Use("TaskCreate", map[string]string{"subject": "Tag it", "description": "Tag the release"}), model.Say("Shipped."))
		r.Start().Say("@Bob /model haiku")
		r.Hear("Bob", r.General, "is now")
		r.Settle()
		r.Restart()
		r.Say("@Bob /ship v2")
		r.Hear("Bob", r.General, "Shipped.")
		assert.Contains(t, r.model.Calls()[0].Body, "Release v2 to production.", `"model":"claude-haiku`)
		r.WantNotice("0 of 1 done", "⬜ Tag it")
	})
}

func TestCodexsCommand(t *testing.T) {
	forEach(t, []agent{codex}, []confinement{confined}, func(t *testing.T, r *agentRig) {
		r.Start().Say("@Bob /status")
		r.Hear("Bob", r.General, "gpt-5.5")
		assert.Equal(t, "calls of the model", len(r.model.Calls()), 0)
	})
}
