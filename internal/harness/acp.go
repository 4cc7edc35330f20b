package harness

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"postern/internal/harness/assert"
)

// AddACP makes a profile the scripted ACP agent of adapters/acp/testdata, which acts on a prompt's last word.
func (r *Rig) AddACP(profile string, settings ...string) {
	r.t.Helper()
	_, here, _, _ := runtime.Caller(0)
	script, err := os.ReadFile(filepath.Join(filepath.Dir(here), "../../adapters/acp/testdata/agent.sh"))
	assert.NoError(r.t, err)
	r.Write("profiles/"+profile+"/agent.sh", string(script))
	r.Set(profile, append([]string{"AGENT_ADAPTER=acp", "AGENT_COMMAND=sh agent.sh"}, settings...)...)
}

// Order has an ACP agent run a shell script, which can call its functions, whenever it is told to "obey".
func (r *Rig) Order(profile, script string) {
	r.t.Helper()
	r.Write("profiles/"+profile+"/orders", script+"\n")
}

// BetweenTurns has an ACP agent that was told to "watch" run a shell script, which can call its functions.
func (r *Rig) BetweenTurns(profile, script string) {
	r.t.Helper()
	r.Write("profiles/"+profile+"/next", script+"\n")
}

// AwaitEnd waits until the processes that a profile has listed in its file "pids" are gone.
func (r *Rig) AwaitEnd(profile string) {
	r.t.Helper()
	pids := strings.Fields(r.Read("profiles/" + profile + "/pids"))
	if len(pids) == 0 {
		r.t.Fatalf("%s has listed no process", profile)
	}
	r.Until("the processes of "+profile+" to end", func() bool { return !AnyAlive(pids) })
}
