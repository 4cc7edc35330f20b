package test

import (
	"os/exec"
	"strings"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/test/internal/rig"
)

func TestARunOutlivesItsKilledNodeAndGatewayAndCanStillSend(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.TakeNodes()
	r.Set("pipeline", "AGENT_ADAPTER=pipeline", "PIPELINE_REPOS=octo/site", "PIPELINE_POLL=off", "PIPELINE_NODES=gpu")
	node := r.Start().JoinNode("gpu")
	node.AddPipeline(harness.GatedRun + "\necho On the side. | " + rig.Binary + " send --to 'discord:#general'")
	process := runNodeProcess(t, node)
	r.RequestRuns(1)
	node.AwaitJournal("start 1")
	assert.Contains(t, r.Postern("runs"), "on gpu")
	r.Kill()
	assert.NoError(t, process.Kill())
	assert.Contains(t, r.Postern("runs"), "running")
	r.Start()
	runNodeProcess(t, node)
	r.Until("the node to adopt the run", func() bool { return strings.Contains(r.Postern("nodes", "--json"), `"running":1`) })
	node.Write("go", "")
	assert.Contains(t, r.RunResult(1).Content, "succeeded")
	r.Hear("Pipeline", r.General, "On the side.")
	assert.Equal(t, "the journal", node.Read("journal"), "start 1\nend 1\n")
	assert.Contains(t, r.Postern("runs", "follow", "1"), "before the gate\nafter the gate\n")

	report, _ := r.Command("doctor", "--no-prompts").Output()
	assert.NotContains(t, string(report), "PIPELINE_COMMAND")
	tried, _ := r.Command("runs", "try", "octo/site", "it").CombinedOutput()
	assert.Contains(t, string(tried), "run this on one of its PIPELINE_NODES")
	doctor := exec.Command(rig.Binary, "doctor")
	doctor.Env = append(node.Environ(), "GITHUB_API_URL=http://127.0.0.1:1")
	report, _ = doctor.Output()
	assert.Contains(t, string(report), "its command can start")
}
