package pipeline_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"postern/internal/feature/pipeline"
	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/node/link"
)

// withNodes returns a running gateway whose pipeline has no command of its own.
func withNodes(t *testing.T, nodes string, settings ...string) *harness.Rig {
	t.Helper()
	r := harness.NewParallel(t)
	r.TakeNodes()
	r.Set("pipeline", "AGENT_ADAPTER=pipeline", "PIPELINE_REPOS=octo/site,octo/docs", "PIPELINE_POLL=off", "PIPELINE_NODES="+nodes)
	r.Set("pipeline", settings...)
	return r.Start()
}

func joinWithPipeline(r *harness.Rig, name, script string, settings ...string) *harness.Node {
	node := r.JoinNode(name)
	node.AddPipeline(script, settings...)
	return node
}

func awaitNoRunOn(node *harness.Node) {
	node.Until("the end of the run on the node", func() bool { return strings.Contains(node.Log(), "run ended") })
}

func TestARunOnANodeStreamsReportsAndKeepsBothSidesSecrets(t *testing.T) {
	r := withNodes(t, "gpu", "GITHUB_TOKEN=the-gateways-token")
	node := joinWithPipeline(r, "gpu", `cat "$PIPELINE_TASK_FILE"; echo; echo "own $GITHUB_TOKEN, guessed the-gateways-token"
echo "{\"pull_request\": 13, \"summary\": \"Used $GITHUB_TOKEN\"}" >"$PIPELINE_RESULT_FILE"
`+harness.GatedRun, "GITHUB_TOKEN=the-nodes-token").Start()
	r.RequestRuns(1)
	assert.Contains(t, r.Hear("Pipeline", r.RunThread(r.General, 1), "before the gate").Content, "task 1", "own ********, guessed ********")
	r.Until("the pull request", func() bool { return r.Count("runs WHERE pull = 13") == 1 })
	assert.Contains(t, harness.Call(r, pipeline.List, 1).String(), "running for", "on gpu")
	node.Write("go", "")
	result := r.RunResult(1)
	assert.Contains(t, result.Content, "succeeded", "on gpu", "Used", "/pull/13", "Cost: unknown.")
	assert.Contains(t, string(result.Files[0].Data), "before the gate\nafter the gate\n")
	copies, _ := filepath.Glob(filepath.Join(r.Home, "runs/*/output.log"))
	copied, err := os.ReadFile(copies[0])
	assert.NoError(t, err)
	assert.NotContains(t, result.Content+string(copied), "the-nodes-token")
}

func TestNodesAndTheGatewayShareTheQueueEachWithItsWorkers(t *testing.T) {
	r := withNodes(t, "gpu:2, laptop:1, absent:9", "PIPELINE_MAX_WORKERS=1")
	r.AddPipeline(harness.GatedRun)
	gpu, laptop := joinWithPipeline(r, "gpu", harness.GatedRun).Start(), joinWithPipeline(r, "laptop", harness.GatedRun).Start()
	r.Restart()
	r.Until("the nodes to take work", func() bool { return strings.Contains(r.Status(), "absent has not joined") })
	r.AwaitNode("gpu", true)
	r.AwaitNode("laptop", true)
	r.RequestRuns(5)
	r.Until("four runs", func() bool { return r.Count("runs WHERE launched") == 4 })
	for node, want := range map[string]int{"gpu": 2, "laptop": 1, "": 1} {
		assert.Equal(t, "runs on "+node, r.Count("runs WHERE state = 'running' AND node = '"+node+"'"), want)
	}
	laptop.Write("go", "")
	laptop.AwaitJournal("end 5")
	gpu.Write("go", "")
	r.Write("go", "")
	r.Until("all runs", func() bool { return r.Count("runs WHERE state = 'succeeded'") == 5 })
}

func TestARunOnANodeOutlivesRestartsOfBothSides(t *testing.T) {
	r := withNodes(t, "gpu")
	node := joinWithPipeline(r, "gpu", harness.GatedRun).Start()
	r.RequestRuns(1)
	thread := r.RunThread(r.General, 1)
	r.Hear("Pipeline", thread, "before the gate")
	r.Restart()
	node.Stop()
	r.Hear("Pipeline", thread, "waits for a node that is away: gpu")
	node.Start().Write("go", "")
	result := r.RunResult(1)
	assert.Contains(t, result.Content, "succeeded")
	assert.Equal(t, "the log", string(result.Files[0].Data), "before the gate\nafter the gate\n")
	assert.Equal(t, "the journal", node.Read("journal"), "start 1\nend 1\n")
}

func TestAQueuedRunWaitsForItsNodeAndSaysSo(t *testing.T) {
	r := withNodes(t, "gpu")
	r.RequestRuns(1)
	r.Hear("Pipeline", r.RunThread(r.General, 1), "waits for a node that is away: gpu")
	joinWithPipeline(r, "gpu", "true").Start()
	assert.Contains(t, r.RunResult(1).Content, "succeeded")
}

func TestEachWayToStopARunReachesItsNode(t *testing.T) {
	for want, stop := range map[string]func(*harness.Rig){
		"cancelled": func(r *harness.Rig) { harness.Call(r, pipeline.Cancel, 1) },
		"halted":    func(r *harness.Rig) { r.Say("HALT all") },
		"lost":      func(r *harness.Rig) { harness.Call(r, link.OrderRevoke, "gpu") },
	} {
		t.Run(want, func(t *testing.T) {
			r := withNodes(t, "gpu")
			node := joinWithPipeline(r, "gpu", harness.GatedRun).Start()
			r.RequestRuns(1)
			node.AwaitJournal("start 1")
			stop(r)
			awaitNoRunOn(node)
			r.Until("the result", func() bool { return runStates(r) == want })
			assert.Equal(t, "the journal", node.Read("journal"), "start 1\n")
		})
	}
}

func TestTheLateResultOfACancelledRunIsRefused(t *testing.T) {
	r := withNodes(t, "gpu")
	node := joinWithPipeline(r, "gpu", harness.GatedRun).Start()
	r.RequestRuns(1)
	node.AwaitJournal("start 1")
	thread := r.RunThread(r.General, 1)
	node.Stop()
	harness.Call(r, pipeline.Cancel, 1)
	r.Hear("Postern", thread, "The node gpu has not confirmed the stop")
	node.Write("go", "")
	node.AwaitJournal("end 1")
	awaitNoRunOn(node.Start())
	assert.Contains(t, r.RunResult(1).Content, "cancelled")
	assert.Equal(t, "the run", runStates(r), "cancelled")
}

func TestARunEndsByItselfOnceItsNodeHasBeenDownForTheLease(t *testing.T) {
	r := withNodes(t, "gpu")
	r.Set("", "POSTERN_NODES_LEASE=5s")
	r.Restart()
	node := joinWithPipeline(r, "gpu", harness.GatedRun).Start()
	r.RequestRuns(1)
	node.AwaitJournal("start 1")
	node.Stop()
	r.Until("the supervisor's exit", func() bool {
		exits, _ := filepath.Glob(filepath.Join(node.Home, "runs/*/exit.json"))
		return len(exits) == 1
	})
	node.Start()
	assert.Contains(t, r.RunResult(1).Content, "failed", "LEASE")
}

func TestANodeDoesOnlyWhatItsOwnProfileAllows(t *testing.T) {
	r := withNodes(t, "gpu")
	node := r.JoinNode("gpu").Start()
	r.RequestRuns(1)
	assert.Contains(t, r.RunResult(1).Content, "failed", "the node has no profile pipeline")
	node.Stop()
	node.AddPipeline(harness.GatedRun)
	node.Start()
	r.Say("@Pipeline run octo/docs fix it")
	assert.Contains(t, r.RunResult(2).Content, "failed", "octo/docs is not in the node's")
	r.Meter("pipeline")
	r.Restart()
	r.RequestRuns(1)
	assert.Contains(t, r.RunResult(3).Content, "failed", "no limit on spending would hold")
	assert.Equal(t, "a journal", node.Exists("journal"), false)
}

func TestANodesMeterChargesTheGatewayWhoseLimitEndsTheRun(t *testing.T) {
	r := withNodes(t, "gpu", harness.DollarPrice, "AGENT_METER=true", "AGENT_MAX_COST_PER_DAY=2")
	node := joinWithPipeline(r, "gpu", harness.ShowGrant+"\n"+harness.GatedRun)
	node.Meter("pipeline")
	node.Start()
	r.RequestRuns(1)
	assert.Equal(t, "a call", node.CallModel(), http.StatusOK)
	r.Restart()
	assert.Equal(t, "a call after a restart", node.CallModel(), http.StatusOK)
	assert.Equal(t, "a call past the limit", node.CallModel(), http.StatusPaymentRequired)
	assert.Contains(t, r.RunResult(1).Content, "failed", "Pipeline has used $2.00 today", "Cost: $2.00")
	awaitNoRunOn(node)
}

func TestOfAVeryLongLogTheGatewayGetsTheStartAndTheEnd(t *testing.T) {
	r := withNodes(t, "gpu")
	joinWithPipeline(r, "gpu", `echo first; head -c 18000000 /dev/zero; echo; echo last`).Start()
	r.RequestRuns(1)
	assert.Contains(t, string(r.RunResult(1).Files[0].Data), "first\n", "All 18.0 MB are in runs/1-", "last\n")
}

func TestAReplyContinuesANodesPullRequestOnAnotherNode(t *testing.T) {
	r, hub := withGitHub(t, "false", withToken, "PIPELINE_NODES=gpu,laptop")
	hub.OpenPull("footer")
	r.Write("profiles/pipeline/.env", strings.Replace(r.Read("profiles/pipeline/.env"), "PIPELINE_COMMAND", "#", 1))
	r.TakeNodes()
	gpu := joinWithPipeline(r.Start(), "gpu", reportPull).Start()
	r.RequestRuns(1)
	thread := r.RunResult(1).ChannelID
	gpu.Stop()
	r.AwaitNode("gpu", false)
	laptop := joinWithPipeline(r, "laptop", keepTask).Start()
	r.Discord.Post(r.You, thread, "Make it blue.")
	assert.Contains(t, r.Hear("Pipeline", thread, "Run 2 (").Content, "succeeded", "on laptop")
	assert.Contains(t, laptop.Read("task-2"), "[|900|footer]", "task 1", "Make it blue.")
}

func TestARunWhoseNodeStaysAwayTimesOut(t *testing.T) {
	r := withNodes(t, "gpu", "PIPELINE_TIMEOUT=4s")
	node := joinWithPipeline(r, "gpu", harness.GatedRun).Start()
	r.RequestRuns(1)
	node.AwaitJournal("start 1")
	node.Stop()
	assert.Contains(t, r.RunResult(1).Content, "timed out")
}

func TestARunsTaskReachesItsNodeWithoutTheGatewaysSecrets(t *testing.T) {
	r := withNodes(t, "gpu", "GITHUB_TOKEN=the-gateways-token")
	joinWithPipeline(r, "gpu", `tr a-z A-Z <"$PIPELINE_TASK_FILE"`).Start()
	r.Say("@Pipeline run octo/site use the-gateways-token here")
	assert.Contains(t, string(r.RunResult(1).Files[0].Data), "USE ******** HERE")
}

func TestARunOnANodeHoldsUpNoRunOnAnotherBranch(t *testing.T) {
	r, hub := withGitHub(t, "false", withToken, "PIPELINE_NODES=gpu:2")
	hub.OpenPull("footer")
	r.Write("profiles/pipeline/.env", strings.Replace(r.Read("profiles/pipeline/.env"), "PIPELINE_COMMAND", "#", 1))
	r.TakeNodes()
	node := joinWithPipeline(r.Start(), "gpu", reportPull+harness.GatedRun).Start()
	r.Say("@Pipeline run octo/site mend the footer")
	r.Until("its pull request", func() bool { return r.Count("runs WHERE pull != 0") == 1 })
	r.Say(fmt.Sprint("@Pipeline run octo/site#", hub.OpenPull("theirs")))
	node.AwaitJournal("start 2")
	node.Write("go", "")
	r.RunResult(1)
	r.RunResult(2)
}
