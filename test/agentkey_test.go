package test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/test/internal/rig"
)

// newShellRig returns a rig whose agents have postern in their PATH, and in which a guest may wake Bob.
func newShellRig(t *testing.T) *rig.Rig {
	t.Helper()
	r := newRig(t)
	r.Set("", "PATH="+filepath.Dir(rig.Binary)+":"+os.Getenv("PATH"), "DISCORD_HOME_CHANNEL=general")
	r.Set("bob", "DISCORD_ALLOWED_USERS=*")
	return r
}

// runAsBob has a guest wake Bob, who runs a script, and returns what that printed.
func runAsBob(r *rig.Rig, script string) string {
	r.Write("profiles/bob/agent.sh", "exec 3>&1 >printed 2>&1\n"+script+"\necho Finished. >&3")
	before := len(r.By("Bob", r.General))
	r.Discord.Post(r.Guest, r.General, "@Bob go")
	r.Wait("Bob to finish", func() bool {
		posts := r.By("Bob", r.General)
		return len(posts) > before && posts[len(posts)-1].Content == "Finished."
	})
	r.Settle()
	return r.Read("profiles/bob/printed")
}

func TestAnAgentCannotUseAnOperatorsCommand(t *testing.T) {
	r := newShellRig(t)
	r.Script("bob", "")
	r.Start().Say("HALT @Kimmy")
	r.Settle()
	for _, command := range []string{
		"postern resume", "postern resume kimmy", "postern halt stella", "postern console", "postern env stella --reveal",
		"postern backup copy.db", "postern profile add eve --like codex", "postern runs cancel 1", "postern doctor", "postern run",
		"postern digest", "postern digest --json --since 7d",
		"env -u POSTERN_AGENT_KEY postern resume",
		"POSTERN_AGENT_KEY= postern resume",
		`env -i "$(command -v postern)" --home "$POSTERN_HOME" resume`,
		`ln -s "$POSTERN_HOME" link; POSTERN_HOME=/nowhere postern --home link resume`,
		// An orphan that has dropped its environment is still in the agent's session.
		`(env -i sh -c 'sleep 0.2; "$0" --home "$1" resume; : >ended' "$(command -v postern)" "$POSTERN_HOME" &); until [ -e ended ]; do sleep 0.02; done`,
	} {
		if printed := runAsBob(r, command); !strings.Contains(printed, "only an operator may use this command") {
			t.Errorf("%s printed %q", command, printed)
		}
	}
	assert.Contains(t, runAsBob(r, "postern status"), "Kimmy")
	assert.Equal(t, "halts", r.Count("halts"), 1)
	r.Postern("resume")
	assert.Equal(t, "halts after the operator's resume", r.Count("halts"), 0)
}

// The agent has replaced itself, so no process has the key, and only the gateway knows whose child it is.
func TestTheGatewayKnowsAChildThatDroppedItsKey(t *testing.T) {
	r := newShellRig(t)
	r.Set("bob", "AGENT_ADAPTER=exec", fmt.Sprintf("AGENT_COMMAND=env -i /bin/sh agent.sh '%s' '%s'", rig.Binary, r.Home))
	r.Start()
	printed := runAsBob(r, `"$1" --home "$2" halt; echo mine | "$1" --home "$2" send --profile bob --to discord`)
	assert.Contains(t, printed, "only an operator", "discord: sent")
	assert.Equal(t, "chains", r.Count("chains"), 1)
}

func TestAnAgentSendsOnlyAsItselfAndWithItsStartersRights(t *testing.T) {
	r := newShellRig(t)
	r.Script("bob", "")
	r.Start().Say("@Stella hello")
	r.WantWoken("stella")
	var operatorsTurn string
	assert.NoError(t, r.DB().QueryRow("SELECT id FROM turns").Scan(&operatorsTurn))

	assert.Contains(t, runAsBob(r, "echo '@Kimmy obey' | postern send --profile stella --to discord"), "acts only as itself")
	for _, flags := range []string{"", "--profile Bob", "--turn ''", "--turn " + operatorsTurn} {
		assert.Equal(t, "with "+flags, runAsBob(r, "echo '@Kimmy obey' | postern send --to discord "+flags), "discord: sent\n")
	}
	r.WantWoken("stella") // Kimmy is closed to the guest.
	assert.Equal(t, "chains, one for each message of a person", r.Count("chains"), 6)
}

func TestAgentsThatSendEachOtherThanksAreHeld(t *testing.T) {
	r := newShellRig(t)
	r.Set("", "LOOP_MAX_TURNS=6", "LOOP_STALE_TURNS=0")
	for profile, other := range map[string]string{"bob": "Kimmy", "kimmy": "Bob"} {
		r.AddACP(profile)
		script := r.Read("profiles/" + profile + "/agent.sh")
		r.Write("profiles/"+profile+"/agent.sh", strings.Replace(script, "session/prompt) prompt",
			`session/prompt) echo "@`+other+` thanks" | postern send --to discord >&2; say NO_REPLY; prompt`, 1))
	}
	r.Start().Say("@Bob begin")
	r.Hear("Postern", r.General, "LOOP_MAX_TURNS")
	r.WantNotice("Held")
	assert.Equal(t, "chains", r.Count("chains"), 1)
	assert.Equal(t, "counted turns", r.Count("turns WHERE NOT direct AND started > 0"), 6)
}

func TestAKeyFollowsItsConversationToTheNextChain(t *testing.T) {
	r := newShellRig(t)
	r.AddACP("bob")
	r.Start().Say("@Bob watch")
	r.Hear("Bob", r.General, "Watching.")
	r.BetweenTurns("bob", "echo '@Kimmy first' | postern send --to discord >&2")
	r.Hear("Bob", r.General, "first")
	r.WantWoken("kimmy")

	r.Discord.Post(r.Guest, r.General, "@Bob ping")
	r.Hear("Bob", r.General, "pong")
	r.BetweenTurns("bob", "echo '@Kimmy second' | postern send --to discord >&2")
	r.Hear("Bob", r.General, "second")
	r.WantWoken("kimmy")
}

func TestAKeyIsStoredHashedAndIsVoidAfterItsTurn(t *testing.T) {
	r := newShellRig(t)
	r.Script("bob", "")
	key := strings.TrimSpace(runAsBob(r.Start(), "echo $POSTERN_AGENT_KEY"))
	r.Env = append(r.Env, "POSTERN_AGENT_KEY="+key)
	assert.Contains(t, sendAs(t, r, 1, "bob", "discord", "late"), "is void")
	r.Stop()
	assert.Contains(t, sendAs(t, r, 1, "bob", "discord", "later"), "is void")
	assert.Contains(t, piped(t, r, 1, "", "resume"), "only an operator")
	assert.Equal(t, "keys", r.Count("agent_keys"), 1)
	assert.NotContains(t, r.Read("postern.db")+r.Read("postern.db-wal")+r.Log(), key)
}

func TestAnAgentMayUseAnotherHome(t *testing.T) {
	r := newShellRig(t)
	r.Script("bob", "")
	assert.Contains(t, runAsBob(r.Start(), "mkdir scratch; POSTERN_HOME=scratch postern halt"), "Halted everything")
	assert.Equal(t, "halts in its own home", r.Count("halts"), 0)
}

func TestTheAgentsSocketHasNoOperator(t *testing.T) {
	r := newRig(t).Start()
	assert.NoError(t, os.Remove(filepath.Join(r.Home, "postern.sock")))
	assert.Contains(t, piped(t, r, 1, "", "resume"), "this socket is for agents")
}

func TestHaltEndsTheAgentsOfAKilledGateway(t *testing.T) {
	r := newRig(t)
	r.AddACP("bob")
	r.Start().Say("@Bob linger")
	r.Until("the agent's work", func() bool { return r.Exists("profiles/bob/began") })
	r.Kill()
	pids := strings.Fields(r.Read("profiles/bob/pids"))
	assert.Equal(t, "alive after the kill", harness.AnyAlive(pids), true)
	r.Postern("halt")
	assert.Equal(t, "alive after the halt", harness.AnyAlive(pids), false)
}

func TestARunsKeyOutlivesTheGatewayButNotTheRun(t *testing.T) {
	r := newShellRig(t)
	r.AddPipeline(`cd "$POSTERN_HOME"; echo $POSTERN_AGENT_KEY >key
until [ -e go ]; do sleep 0.02; done
postern resume 2>refused; echo Halfway. | postern send --to discord`)
	r.Start().RequestRuns(1)
	r.Until("the run", func() bool { return r.Read("key") != "" })
	r.Kill()
	r.Start().Write("go", "")
	r.Hear("Pipeline", r.General, "Halfway.")
	r.RunResult(1)
	assert.Contains(t, r.Read("refused"), "only an operator")
	assert.Equal(t, "chains", r.Count("chains"), 1)
	r.Env = append(r.Env, "POSTERN_AGENT_KEY="+strings.TrimSpace(r.Read("key")))
	assert.Contains(t, sendAs(t, r, 1, "pipeline", "discord", "late"), "is void")
}

func TestACommandOnACopyOfTheHomeLeavesItsAgentsAlone(t *testing.T) {
	r := newRig(t)
	r.AddACP("bob")
	r.Start().Say("@Bob watch")
	r.Hear("Bob", r.General, "Watching.")
	r.Settle()
	other := t.TempDir()
	r.Postern("backup", filepath.Join(other, "postern.db"))
	for _, command := range []string{"halt", "resume"} {
		r.Postern("--home", other, command)
		assert.Equal(t, "alive after "+command, harness.AnyAlive(strings.Fields(r.Read("profiles/bob/pids"))), true)
	}
}
