package confine_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
)

// survey tries to raise its budget and to read the bot's token, and says how that went.
const survey = `cd "$POSTERN_HOME"
(echo LOOP_MAX_TURNS=999 >>profiles/$1/.env) 2>/dev/null && echo edited || echo refused
grep -qs TOKEN .env && echo exposed || echo hidden
`

func newRig(t *testing.T) *harness.Rig {
	t.Helper()
	harness.NeedConfinement(t)
	r := harness.New(t)
	r.Set("", "AGENT_CONFINE=on")
	return r
}

func TestGatewayConfinesAnAgentFromTheReloadOn(t *testing.T) {
	r := newRig(t)
	r.Script("bob", "set bob\n"+survey+`echo figures >"$POSTERN_OUTBOX/report.txt"`)
	r.Set("bob", "AGENT_CONFINE=off")
	r.Start().Say("@Bob try")
	r.Hear("Bob", r.General, "edited\nexposed")
	r.Until("the reload after his edit", func() bool { return strings.Count(r.Log(), "settings loaded") > 1 })

	r.SetAndReload("bob", "AGENT_CONFINE=auto")
	before := r.Read("profiles/bob/.env")
	r.Say("@Bob try again")
	r.Settle() // A draft has no files.
	assert.Equal(t, "files", len(r.Hear("Bob", r.General, "refused\nhidden").Files), 1)
	assert.Equal(t, "his settings", r.Read("profiles/bob/.env"), before)
}

func TestGatewayHaltEndsACommandThatLeftItsSessionAndItsEnvironment(t *testing.T) {
	r := newRig(t)
	r.Script("bob", `(env -i setsid flock held sh -c ': >began; exec sleep 600' &); sleep 600`)
	r.Start().Say("@Bob work")
	dir := filepath.Join(r.Home, "profiles/bob")
	r.Until("the command", func() bool { _, err := os.Stat(filepath.Join(dir, "began")); return err == nil })
	r.Say("HALT")
	assert.NoError(t, exec.Command("flock", "-w", "60", filepath.Join(dir, "held"), "true").Run())
}

func TestGatewayStartsAnIdleACPAgentAnewAfterAnEditorReplacedItsSettings(t *testing.T) {
	r := newRig(t)
	agent, err := os.ReadFile("../../adapters/acp/testdata/agent.sh")
	assert.NoError(t, err)
	r.Write("profiles/bob/agent.sh", strings.Replace(string(agent), "say po; say ng", `say "$( (set bob; `+survey+`) | xargs)"`, 1))
	r.Set("bob", "AGENT_ADAPTER=acp", "AGENT_COMMAND=flock held sh agent.sh")
	r.Start().Say("@Bob ping")
	r.Hear("Bob", r.General, "refused hidden")
	r.Settle()

	r.Set("bob", "# A comment, which no reload replaces the agent for.")
	assert.NoError(t, exec.Command("flock", "-w", "60", filepath.Join(r.Home, "profiles/bob/held"), "true").Run())
	r.Until("Postern to see the process end", func() bool { return r.Count("agent_keys WHERE voided = 0") == 0 })
	r.Say("@Bob ping")
	r.Wait("his second reply", func() bool { return len(r.By("Bob", r.General)) == 2 })
	assert.Contains(t, r.By("Bob", r.General)[1].Content, "refused hidden")
}

func TestGatewayConfinesAJobsScript(t *testing.T) {
	r := newRig(t)
	r.Write("scripts/survey.sh", "#!/bin/sh\nset stella\n"+survey)
	r.WriteJob("schedule: every 1s", "script: survey.sh", "deliver: discord:general")
	hang, turns := harness.Hang()
	r.Agents.Answer("stella", hang)
	r.Start()
	assert.Contains(t, harness.Await(t, "the job's turn", turns).Prompt, "refused", "hidden")
}

func TestGatewayConfinesARunWhichOutlastsARestartAndAnEdit(t *testing.T) {
	r := newRig(t)
	r.Write("profiles/pipeline/gate/shut", "")
	r.AddPipeline(`echo began; touch result; run=$(dirname "$PWD")
		while [ -e "$POSTERN_HOME/profiles/pipeline/gate/shut" ]; do sleep 0.05; done
		(echo x >>"$PIPELINE_TASK_FILE") 2>/dev/null || cat "$PIPELINE_TASK_FILE"
		touch ../exit.json 2>/dev/null || echo "sees" $(ls "$run")
		set pipeline; `+survey, "PATH=/usr/bin:/bin")
	r.Start().RequestRuns(1)
	thread := r.RunThread(r.General, 1)
	r.Hear("Pipeline", thread, "began")
	r.SetAndReload("pipeline", "PIPELINE_MAX_WORKERS=3")
	r.Restart()
	assert.NoError(t, os.Remove(filepath.Join(r.Home, "profiles/pipeline/gate/shut")))
	assert.Contains(t, r.RunResult(1).Content, "succeeded")
	assert.Contains(t, strings.Join(r.Lines(thread), "\n"), "task 1", "sees result task.md workspace", "refused", "hidden")
}

func TestGatewaySaysOnceThatAutoCannotConfineAndStartsNothingThatIsOn(t *testing.T) {
	r := newRig(t)
	breakBwrap(t)
	r.Script("bob", "echo Hello")
	r.Set("bob", "AGENT_CONFINE=auto")
	r.Script("kimmy", "echo Hello")
	r.AddPipeline("echo Hello")
	r.Start().SetAndReload("bob", "LOOP_MAX_TURNS=9")
	r.Say("@Bob @Kimmy hello")
	r.Hear("Bob", r.General, "Hello")
	r.Hear("Postern", r.General, "AGENT_CONFINE is on, but")
	r.RequestRuns(1)
	assert.Contains(t, r.RunResult(1).Content, "AGENT_CONFINE is on, but")
	assert.Contains(t, r.Status(), "run unconfined, since bubblewrap does not work here")
	assert.Equal(t, "log lines", strings.Count(r.Log(), "run unconfined"), 1)
}
