//go:build agents

package agents

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/test/agents/model"
)

// unattended applies the agent's recipe in docs/recipes.md, and returns the step that then runs a command.
func (r *agentRig) unattended() (shell func(string) model.Step) {
	switch r.name {
	case claude.name:
		r.claudeSettings(`{"permissions": {"defaultMode": "bypassPermissions"}}`)
	case codex.name:
		r.Set("bob", "INITIAL_AGENT_MODE=agent-full-access")
		return codexInSandbox // In this mode it has none.
	case gemini.name:
		r.Set("bob", "AGENT_COMMAND=gemini --acp --approval-mode yolo", "GEMINI_CLI_TRUST_WORKSPACE=true")
	case opencode.name:
		r.Set("bob", `OPENCODE_PERMISSION='{"bash": "allow", "edit": "allow", "external_directory": "allow"}'`)
	}
	return r.shell
}

func (r *agentRig) claudeSettings(text string) {
	assert.NoError(r.t, os.WriteFile(filepath.Join(r.userHome, ".claude/settings.json"), []byte(text), 0o600))
}

// Nobody presses a button, so this also tries the recipes for unattended permissions.
func TestTwoThreadsCommitApartByTheRepositorysInstructions(t *testing.T) {
	forEach(t, agents, []confinement{unconfined, readOnly}, func(t *testing.T, r *agentRig) {
		const rule = "Indent with seven spaces."
		repository, shell := harness.NewRepository(t), r.unattended()
		harness.Shell(t, repository, "echo "+rule+" | tee CLAUDE.md AGENTS.md GEMINI.md; git add .; git commit -qm Rules")
		r.Set("bob", "AGENT_WORKDIR="+repository, "AGENT_WORKTREE=thread")
		r.Start()
		for _, feature := range []string{"search", "login"} {
			thread, first := r.Discord.StartThread(r.You, r.General, feature), len(r.model.Calls())
			r.model.Script(shell(strings.ReplaceAll("touch NAME && git add -A && git commit -m NAME", "NAME", feature)), model.Say("Committed."))
			r.Discord.Post(r.You, thread, "@Bob build it")
			r.Hear("Bob", thread, "Committed.")
			assert.Contains(t, r.model.Calls()[first].Body, rule)
			assert.Equal(t, "the files that its branch adds", harness.Shell(t, repository, "git diff --name-only trunk postern/"+feature+"-"+thread), feature)
		}
		assert.Equal(t, "the clone", harness.Shell(t, repository, "git status --short --ignored; git log -1 --format=%s"), "Rules")
		assert.Equal(t, "worktrees with a commit", strings.Count(r.Postern("worktrees", "--json"), `"uncommitted":0,"unmerged":1`), 2)
	})
}

func TestClaudeCodeWithoutSettingsAsks(t *testing.T) {
	forEach(t, []agent{claude}, []confinement{unconfined}, func(t *testing.T, r *agentRig) {
		r.claudeSettings("{}")
		r.Start()
		r.run("touch ran")
		assert.Equal(t, "it ran once allowed", r.exists("ran"), true)
	})
}
