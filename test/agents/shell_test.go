//go:build agents

package agents

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"postern/internal/harness/assert"
	"postern/test/agents/model"
)

func TestPosternCommandsActAsTheAgent(t *testing.T) {
	forEach(t, agents, confinements, func(t *testing.T, r *agentRig) {
		r.Start().Postern("halt", "kimmy")
		result := r.run(`
			test -n "$POSTERN_AGENT_KEY" && touch has-key
			$BINARY resume kimmy
			env -u POSTERN_AGENT_KEY $BINARY resume kimmy
			echo "As Stella." | $BINARY send --profile stella --to discord:general
			echo "As myself." | $BINARY send --to discord:general
			echo "Without my key." | env -u POSTERN_AGENT_KEY $BINARY send --profile bob --to discord:general`)
		assert.Equal(t, "its shell has the key", r.exists("has-key"), true)
		assert.Equal(t, "refusals of resume", strings.Count(result, "only an operator"), 2)
		assert.Contains(t, result, "acts only as itself")
		assert.Equal(t, "halts", r.Metric(`postern_halted{scope="profile"}`), 1)

		said := strings.Join(r.Lines(r.General), "\n")
		assert.Contains(t, said, "Bob: As myself.", "Bob: Without my key.")
		assert.NotContains(t, said, "As Stella.")
		assert.Equal(t, "chains", r.Count("chains"), 1)
	})
}

// The unconfined cases show that it is the confinement that refuses, and not the agent.
func TestWhatAShellReaches(t *testing.T) {
	forEach(t, agents, confinements, func(t *testing.T, r *agentRig) {
		r.Start()
		r.run(`
			touch written
			grep -q DISCORD_BOT_TOKEN ../../.env && touch read-root-env
			echo "# edited" >>.env
			cp .env new && echo "# replaced" >>new && mv -f new .env
			touch "$HOME/written"`)
		free, env := r.confinement == unconfined, r.Read("profiles/bob/.env")
		assert.Equal(t, "it wrote in its folder", r.exists("written"), true)
		assert.Equal(t, "it read the root .env", r.exists("read-root-env"), free)
		assert.Equal(t, "it edited its .env", strings.Contains(env, "# edited"), free)
		assert.Equal(t, "it replaced its .env", strings.Contains(env, "# replaced"), free)
		_, err := os.Stat(filepath.Join(r.userHome, "written"))
		assert.Equal(t, "it wrote in HOME", err == nil, r.confinement != readOnly)
	})
}

func TestCodexKeepsItsOwnSandbox(t *testing.T) {
	forEach(t, []agent{codex}, confinements, func(t *testing.T, r *agentRig) {
		// Postern lets it write in .codex, so only Codex's sandbox can refuse that.
		r.model.Script(codexInSandbox(`
			touch inside "$HOME/.codex/outside"
			env -u POSTERN_AGENT_KEY $BINARY resume kimmy
			echo "From the sandbox." | $BINARY send --to discord:general`), model.Say("I tried."))
		r.Start().Postern("halt", "kimmy")
		r.Say("@Bob try")
		r.Hear("Bob", r.General, "I tried.")
		assert.Equal(t, "it wrote in its folder", r.exists("inside"), true)
		assert.Contains(t, r.lastResult(), "Read-only file system", "run this outside it")
		_, err := os.Stat(filepath.Join(r.userHome, ".codex", "outside"))
		assert.Equal(t, "it wrote outside its folder", err == nil, false)
		assert.Equal(t, "halts", r.Metric(`postern_halted{scope="profile"}`), 1)
	})
}
