package test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/test/internal/rig"
)

func newConfinedRig(t *testing.T) *rig.Rig {
	t.Helper()
	r := newRig(t)
	harness.NeedConfinement(t)
	r.Set("", "AGENT_CONFINE=on", "PATH="+filepath.Dir(rig.Binary)+":"+os.Getenv("PATH"))
	return r
}

func TestAConfinedAgentReachesPosternOnlyAsAnAgent(t *testing.T) {
	r := newConfinedRig(t)
	r.Script("bob", `echo "On my way" | postern send --to discord:general >/dev/null
		echo "Say hello." | postern jobs add bob/hello --schedule "every 1h" --deliver discord:general >/dev/null
		postern resume >/dev/null 2>&1 || env -i setsid "$(command -v postern)" resume --home "$POSTERN_HOME" >/dev/null 2>&1 || echo refused $(ls jobs)`)
	r.Start().Halt("kimmy")
	r.Say("@Bob go")
	r.Hear("Bob", r.General, "On my way")
	r.Hear("Bob", r.General, "refused hello.md")
	assert.Contains(t, r.Status(), "halted")
}

func TestAConfinedAgentEndsWithAKilledGateway(t *testing.T) {
	r := newConfinedRig(t)
	r.Script("bob", `env -i setsid flock held sh -c 'echo yes >began; exec sleep 600'; sleep 600`)
	r.Start().Say("@Bob work")
	r.Until("the command", func() bool { return r.Read("profiles/bob/began") != "" })
	r.Kill()
	assert.NoError(t, exec.Command("flock", "-w", "60", filepath.Join(r.Home, "profiles/bob/held"), "true").Run())
}

func TestATrialIsConfined(t *testing.T) {
	r := newConfinedRig(t)
	r.AddPipeline(`touch result && echo sees $(ls -A "$POSTERN_HOME") and $(ls -A ..) with $LD_LIBRARY_PATH`, "LD_LIBRARY_PATH=lib")
	assert.Contains(t, r.Postern("runs", "try", "octo/site", "look"), "sees profiles sock and result task.md workspace with lib\n", "succeeded")
}
