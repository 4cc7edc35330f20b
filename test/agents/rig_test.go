//go:build agents

// Package agents runs real agents under the real binary, with the sandbox as
// Discord and a scripted model. `make agents` installs them and runs it.
//
// A new case is a test that calls forEach. A new program is an entry in agents.
package agents

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/procfs"

	"postern/internal/harness/assert"
	"postern/internal/sandbox"
	"postern/test/agents/model"
	"postern/test/internal/rig"
)

const (
	modelKey = "sk-for-the-scripted-model"
	// deadProxy keeps the agents at home even where they have a network, as under a plain `go test`.
	deadProxy = "http://127.0.0.1:1"
)

func TestMain(m *testing.M) { rig.Main(m) }

// An agentRig is a rig in which Bob is a real agent.
type agentRig struct {
	*rig.Rig
	agent
	model    *model.Server
	userHome string // The agent's HOME.

	t *testing.T
}

// forEach runs a test for each agent, on a rig that is not started yet.
func forEach(t *testing.T, agents []agent, test func(*testing.T, *agentRig)) {
	t.Parallel()
	for _, a := range agents {
		t.Run(a.name, func(t *testing.T) {
			t.Parallel()
			test(t, newRig(t, a))
		})
	}
}

func newRig(t *testing.T, a agent) *agentRig {
	t.Helper()
	if _, err := exec.LookPath("claude-agent-acp"); err != nil {
		t.Fatalf("%v; run these tests with `make agents`", err)
	}
	// Clean-ups run in reverse, so the agent is gone before its HOME and its model are.
	r := &agentRig{agent: a, t: t, userHome: t.TempDir(), model: model.Start(t)}
	r.Rig = rig.New(t)
	t.Cleanup(r.Stop)

	fill := strings.NewReplacer("MODEL_URL", r.model.URL).Replace
	for name, text := range a.files {
		path := filepath.Join(r.userHome, name)
		assert.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		assert.NoError(t, os.WriteFile(path, []byte(fill(text)), 0o600))
	}
	r.Env = append(r.Env, "HOME="+r.userHome, "PATH="+filepath.Dir(rig.Binary)+":"+os.Getenv("PATH"))
	r.Set("bob", "AGENT_ADAPTER=acp", fill(strings.Join(a.env, "\n")),
		"HTTP_PROXY="+deadProxy, "HTTPS_PROXY="+deadProxy, "NO_PROXY=127.0.0.1")
	return r
}

// request waits for an open request for permission that shows a command.
func (r *agentRig) request(command string) (found sandbox.Message) {
	r.t.Helper()
	r.Wait("a request to run "+command, func() bool {
		notices := r.By("Postern", r.General)
		i := slices.IndexFunc(notices, func(m sandbox.Message) bool {
			return strings.Contains(m.Content, command) && len(m.Buttons) > 0 && !m.Buttons[0].Disabled
		})
		if i >= 0 {
			found = notices[i]
		}
		return i >= 0
	})
	return found
}

// answer presses a button of the request to run a command. Unlike Press, it does not wait for the turn's end.
func (r *agentRig) answer(command, button string) {
	r.t.Helper()
	request := r.request(command)
	if _, err := r.Discord.Press(r.t.Context(), r.You, request.ID, button); err != nil {
		r.t.Fatalf("%v; the buttons are %+v", err, request.Buttons)
	}
}

// exists reports whether Bob's folder, in which his commands run, has a file.
func (r *agentRig) exists(name string) bool {
	_, err := os.Stat(filepath.Join(r.Home, "profiles", "bob", name))
	return err == nil
}

// processes returns the command lines of the agent and of all that it has started.
// They are known by their HOME, since a confined process does not know its own ID.
func (r *agentRig) processes() (commands []string) {
	r.t.Helper()
	all, err := procfs.AllProcs()
	assert.NoError(r.t, err)
	for _, p := range all {
		environ, _ := p.Environ() // It may have ended, or be another user's.
		if p.PID != r.PID() && slices.Contains(environ, "HOME="+r.userHome) {
			args, _ := p.CmdLine()
			commands = append(commands, strings.Join(args, " "))
		}
	}
	return commands
}
