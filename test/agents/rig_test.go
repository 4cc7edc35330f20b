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
	confinement confinement
	model       *model.Server
	userHome    string // The agent's HOME.

	t *testing.T
}

// A confinement is how much of the machine an agent is given.
type confinement string

const (
	unconfined confinement = "unconfined"
	confined   confinement = "confined"  // AGENT_CONFINE=on
	readOnly   confinement = "read-only" // Also AGENT_WRITABLE, with only what the agent needs.
)

var confinements = []confinement{unconfined, confined, readOnly}

// forEach runs a test for each agent in each confinement, on a rig that is not started yet.
func forEach(t *testing.T, agents []agent, confinements []confinement, test func(*testing.T, *agentRig)) {
	t.Parallel()
	for _, a := range agents {
		for _, c := range confinements {
			t.Run(a.name+"/"+string(c), func(t *testing.T) {
				t.Parallel()
				r := newRig(t, a)
				r.confine(c)
				test(t, r)
			})
		}
	}
}

func newRig(t *testing.T, a agent) *agentRig {
	t.Helper()
	if _, err := exec.LookPath("claude-agent-acp"); err != nil {
		t.Fatalf("%v; run these tests with `make agents`", err)
	}
	home, err := os.MkdirTemp("/var/tmp", "agent-home") //nolint:usetesting // Codex's sandbox lets it write anywhere in /tmp.
	assert.NoError(t, err)
	// Clean-ups run in reverse, so the agent is gone before its HOME and its model are.
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(home)) })
	r := &agentRig{agent: a, t: t, userHome: home, model: model.Start(t)}
	r.Rig = rig.New(t)
	t.Cleanup(r.Stop)

	fill := strings.NewReplacer("MODEL_URL", r.model.URL).Replace
	for name, text := range a.files {
		path := filepath.Join(r.userHome, name)
		assert.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		assert.NoError(t, os.WriteFile(path, []byte(fill(text)), 0o600))
	}
	r.Env = append(r.Env, "HOME="+r.userHome)
	// Commands name the binary by a variable, since Codex's login shell resets PATH.
	r.Set("bob", "AGENT_ADAPTER=acp", fill(strings.Join(a.env, "\n")), "BINARY="+rig.Binary,
		"HTTP_PROXY="+deadProxy, "HTTPS_PROXY="+deadProxy, "NO_PROXY=127.0.0.1")
	return r
}

func (r *agentRig) confine(c confinement) {
	r.confinement = c
	if c != unconfined {
		r.Set("bob", "AGENT_CONFINE=on")
	}
	if c == readOnly {
		var paths []string
		for _, name := range r.writable {
			if _, isFile := r.files[name]; !isFile {
				assert.NoError(r.t, os.MkdirAll(filepath.Join(r.userHome, name), 0o700))
			}
			paths = append(paths, "~/"+name)
		}
		r.Set("bob", "AGENT_WRITABLE="+strings.Join(paths, ","))
	}
}

// run has Bob run a command in a turn of his own, and returns what his model is told of it.
func (r *agentRig) run(command string) string {
	r.t.Helper()
	r.Write("profiles/bob/command.sh", command)
	r.model.Script(r.shell("sh command.sh"), model.Say("I ran it."))
	r.Say("@Bob run it")
	r.answer("sh command.sh", r.allow)
	r.Hear("Bob", r.General, "I ran it.")
	r.Settle()
	return r.lastResult()
}

// lastResult returns what the model was last told by a tool.
func (r *agentRig) lastResult() string {
	calls := r.model.Calls()
	return calls[len(calls)-1].Result
}

// request waits for an open request for permission that shows a command.
func (r *agentRig) request(command string) (found sandbox.Message) {
	r.t.Helper()
	var failed bool
	r.Wait("a request to run "+command, func() bool {
		notices := r.By("Postern", r.General)
		i := slices.IndexFunc(notices, func(m sandbox.Message) bool {
			return strings.Contains(m.Content, command) && len(m.Buttons) > 0 && !m.Buttons[0].Disabled
		})
		if i >= 0 {
			found = notices[i]
		}
		failed = slices.ContainsFunc(notices, func(m sandbox.Message) bool { return strings.Contains(m.Content, "could not answer") })
		return i >= 0 || failed
	})
	if failed {
		r.t.Fatalf("the turn failed before a request to run %s", command)
	}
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
	for p := range r.environs() {
		args, _ := p.CmdLine()
		commands = append(commands, strings.Join(args, " "))
	}
	return commands
}

// environs returns the environment of each of those processes.
func (r *agentRig) environs() map[procfs.Proc][]string {
	r.t.Helper()
	environs := make(map[procfs.Proc][]string)
	all, err := procfs.AllProcs()
	assert.NoError(r.t, err)
	for _, p := range all {
		environ, _ := p.Environ() // It may have ended, or be another user's.
		if p.PID != r.PID() && slices.Contains(environ, "HOME="+r.userHome) {
			environs[p] = environ
		}
	}
	return environs
}
