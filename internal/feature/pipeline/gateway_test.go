package pipeline_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"postern/internal/feature/pipeline"
	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
)

// withPipeline returns a rig, not started, whose pipeline runs a shell script.
func withPipeline(t *testing.T, script string, settings ...string) *harness.Rig {
	t.Helper()
	r := harness.NewParallel(t)
	r.AddPipeline(script, settings...)
	return r
}

// runStates returns the state of every run, by number.
func runStates(r *harness.Rig) string {
	runs := harness.Call(r, pipeline.List, 100)
	states := make([]string, len(runs))
	for _, run := range runs {
		states[run.Number-1] = string(run.State)
	}
	return strings.Join(states, ", ")
}

func TestATokenThatChangesWhileARunWaitsIsMasked(t *testing.T) {
	r := withPipeline(t, harness.GatedRun+"\necho \"token $GITHUB_TOKEN\"", "PIPELINE_MAX_WORKERS=1", "GITHUB_TOKEN=the-old-token").Start()
	r.RequestRuns(2)
	r.AwaitJournal("start 1")
	r.RunThread(r.General, 2)
	r.Write("profiles/pipeline/.env", r.Read("profiles/pipeline/.env")+"GITHUB_TOKEN=the-new-token\nPIPELINE_MAX_WORKERS=2\n")
	r.AwaitJournal("start 2")
	r.Write("go", "")
	for number := 1; number <= 2; number++ {
		result := r.RunResult(number)
		assert.Contains(t, string(result.Files[0].Data), "token ********")
		assert.Contains(t, r.Lines(result.ChannelID)[0], "token ********")
	}
}

func TestOnlyAnOrderStartsARun(t *testing.T) {
	r := withPipeline(t, "true").Start()
	r.Agents.Answer("stella", harness.Say("Thanks @Pipeline, that was quick."))
	r.Say("@Pipeline how are you?")
	r.Hear("Pipeline", r.General, "I start runs")
	r.Say("@Pipeline run evil/site#1")
	r.Hear("Pipeline", r.General, "does not run for evil/site")
	r.Say("@Pipeline run octo/site")
	r.Hear("Pipeline", r.General, "owner/repo#12")
	r.Discord.Post(r.Guest, r.General, "@Pipeline run octo/site mine")
	r.Say("@Stella say thanks")
	r.WantWoken("stella", "stella") // She is told that the pipeline said nothing.
	assert.Equal(t, "the pipeline's messages", len(r.By("Pipeline", r.General)), 3)
	assert.Equal(t, "runs", r.Count("runs"), 0)
}

func TestTheResultAloneWakesTheAgentThatAsked(t *testing.T) {
	r := withPipeline(t, "echo '@Bob @Stella look'; echo 'opened pull 7'; exit 3", "PIPELINE_CHANNEL=#runs")
	runs := r.Discord.AddChannel(r.Discord.Guild(), "runs")
	r.Agents.Answer("stella", harness.Say("On it. @Pipeline run octo/site fix the footer", "It failed."))
	r.Start().Say("@Stella get the footer fixed")

	r.Hear("Stella", r.General, "It failed.")
	r.WantWoken("stella", "stella")
	assert.Contains(t, r.Agents.Turns("stella")[1].New, "failed", "exit status 3", "opened pull 7")
	r.WantNotice("<#" + r.RunThread(runs, 1) + ">")
	assert.Equal(t, "chains", r.Count("(SELECT DISTINCT chain FROM turns)"), 1)
}

func TestTheQueueKeepsItsCapAndOrderAndShowsOnOneBoard(t *testing.T) {
	r := withPipeline(t, harness.GatedRun, "PIPELINE_QUEUE_CHANNEL=queue")
	queue := r.Discord.AddChannel(r.Discord.Guild(), "queue")
	r.Start().RequestRuns(5)
	r.Hear("Postern", queue, "2 running, 3 queued")
	assert.Contains(t, r.Slash(r.You, "runs", nil), "2 running, 3 queued", "task 5")
	r.Hear("Pipeline", r.General, "task 5\n⏳ Waiting: number 3 in the queue.")

	assert.Contains(t, harness.Call(r, pipeline.Cancel, 3).String(), "cancelled")
	r.Write("go-2", "")
	r.AwaitJournal("start 4")
	assert.Equal(t, "states", runStates(r), "running, succeeded, cancelled, running, queued")
	r.Hear("Pipeline", r.General, "task 5\n⏳ Waiting: number 1 in the queue.")
	r.Until("the started run to stop waiting", func() bool { return !strings.Contains(strings.Join(r.Lines(r.General), ""), "task 4\n⏳") })
	r.Set("pipeline", "PIPELINE_MAX_WORKERS=3")
	r.AwaitJournal("start 5")

	r.Stop()
	r.Write("go", "")
	r.Start().Hear("Postern", queue, "0 running, 0 queued")
	assert.Equal(t, "boards", len(r.Lines(queue)), 1)
	assert.Equal(t, "states", runStates(r), "succeeded, succeeded, cancelled, succeeded, succeeded")
}

func TestCommandsAndButtonsStartCancelAndRetry(t *testing.T) {
	r := withPipeline(t, harness.GatedRun)
	r.Set("stella", "DISCORD_ALLOWED_USERS=*")
	assert.Contains(t, r.Start().Slash(r.You, "run", sandbox.Args{"repo": "evil/site#1"}), "PIPELINE_REPOS")
	complete := func(by sandbox.User, command, option, typed string) string {
		choices, err := r.Discord.Complete(t.Context(), by, r.General, command, option, typed)
		return fmt.Sprint(choices, err)
	}
	assert.Equal(t, "choices", complete(r.You, "run", "repo", "AP#7"), "[octo/api#7] <nil>")
	r.Slash(r.You, "run", sandbox.Args{"repo": "octo/api", "task": "add a route"})
	r.AwaitJournal("start 1")
	assert.Equal(t, "choices", complete(r.You, "cancel", "run", "route"), "[1] <nil>")
	assert.Contains(t, r.Slash(r.You, "retry", sandbox.Args{"run": "1"}), "still running")
	assert.Contains(t, r.Slash(r.You, "cancel", sandbox.Args{"run": "9"}), "no run 9")

	// Stella's welcome is no way to the pipeline.
	assert.Equal(t, "a guest's choices", complete(r.Guest, "run", "repo", ""), "[] <nil>")
	for name, args := range map[string]sandbox.Args{"runs": nil, "cancel": {"run": "1"}, "run": {"repo": "octo/api#1"}} {
		assert.Contains(t, r.Slash(r.Guest, name, args), "no pipeline takes orders from you")
	}

	assert.Contains(t, r.Press(r.You, r.Discord.Message(r.RunThread(r.General, 1)), "Cancel"), "cancelled")
	r.Write("go", "")
	r.Press(r.You, r.RunResult(1), "Retry")
	assert.Contains(t, r.RunResult(2).Content, "succeeded")
	assert.Equal(t, "the journal", r.Read("journal"), "start 1\nstart 2\nend 2\n")
	assert.Equal(t, "runs of that task", r.Count("runs WHERE task = 'add a route'"), 2)
}

func TestAHaltOfTheChannelSparesARunAndOneOfEverythingEmptiesTheQueue(t *testing.T) {
	r := withPipeline(t, harness.GatedRun, "PIPELINE_MAX_WORKERS=1").Start()
	r.RequestRuns(2)
	r.AwaitJournal("start 1")
	r.RunThread(r.General, 1)
	thread := r.RunThread(r.General, 2)
	r.Say("HALT")
	r.Hear("Postern", r.General, "0 turns stopped")
	assert.Equal(t, "states", runStates(r), "running, queued")
	r.Say("HALT all")
	assert.Equal(t, "button", r.Hear("Postern", thread, "halted").Buttons[0].Label, "Retry")
	r.Until("both to end", func() bool { return runStates(r) == "halted, halted" })
	assert.NotContains(t, r.Read("journal"), "start 2")
}

func TestRunsOutlastATypoInTheirProfile(t *testing.T) {
	r := withPipeline(t, harness.GatedRun)
	r.Set("second", "AGENT_ADAPTER=pipeline", "PIPELINE_COMMAND=true", "PIPELINE_REPOS=octo/docs")
	r.Start().RequestRuns(4)
	r.AwaitJournal("start 1")
	r.AwaitJournal("start 2")
	r.RunThread(r.General, 4)
	r.Until("the launches to be stored", func() bool { return r.Count("runs WHERE launched") == 2 })
	r.Stop()
	r.Write("go-2", "")
	r.Until("one to end unseen", func() bool { return runStates(r) == "running, succeeded, queued, queued" })
	r.Set("pipeline", "PIPELINE_TIMEOUT=3 huors")

	// Neither the run that has ended nor those in the queue hold up another pipeline.
	r.Start().Say("@Second run octo/docs tidy")
	r.Hear("Second", r.RunThread(r.General, 5), "succeeded")
	r.Discord.Post(r.You, r.RunThread(r.General, 4), "HALT")
	r.Until("the halt", func() bool { return runStates(r) == "running, succeeded, queued, halted, succeeded" })

	r.Set("pipeline", "PIPELINE_TIMEOUT=3h")
	r.AwaitJournal("start 3")
	r.Write("go", "")
	for number := 1; number <= 3; number++ {
		assert.Contains(t, r.RunResult(number).Content, "succeeded")
	}
	assert.Equal(t, "starts", strings.Count(r.Read("journal"), "start"), 3)
}

func TestAFloodOfOutputTakesAFewMessages(t *testing.T) {
	r := withPipeline(t, "echo first; yes 'a line of output, to be said again and again' | head -c 100000000; echo; echo last").Start()
	r.RequestRuns(1)
	result := r.RunResult(1)
	lines, log := r.Lines(result.ChannelID), string(result.Files[0].Data)
	assert.Equal(t, "messages", len(lines), 10)
	assert.Contains(t, lines[8], "100.0 MB", "last\n```")
	assert.Equal(t, "the log's ends", strings.HasPrefix(log, "first\n") && strings.HasSuffix(log, "last\n") && len(log) < 1100_000, true)
}

func TestOutputThatIsOverwrittenLeavesTheThread(t *testing.T) {
	r := withPipeline(t, `printf '%03000d' 1; until [ -e "$POSTERN_HOME/go" ]; do sleep 0.05; done; printf '\rshort\n'`).Start()
	r.RequestRuns(1)
	r.Hear("Pipeline", r.RunThread(r.General, 1), "0001")
	r.Write("go", "")
	assert.NotContains(t, strings.Join(r.Lines(r.RunResult(1).ChannelID), "\n"), "0000000000")
}

func TestARunGoesOnWithoutAThreadOrAWorkspace(t *testing.T) {
	r := withPipeline(t, "echo working")
	r.Discord.Inject(sandbox.Fault{Method: "POST", Path: "/channels/*/messages/*/threads", Answer: sandbox.Refusal(403, 50013, "Missing Permissions")})
	r.Write("runs", "a file in the folder's place")
	r.Start().RequestRuns(1)
	r.Hear("Pipeline", r.General, "has no thread of its own")
	assert.Contains(t, r.Hear("Pipeline", r.General, "Run 1 (").Content, "failed", "not a directory")
	if err := os.Remove(filepath.Join(r.Home, "runs")); err != nil {
		t.Fatal(err)
	}
	r.RequestRuns(1)
	assert.Contains(t, r.Hear("Pipeline", r.General, "Run 2 (").Content, "succeeded")
}

func TestARunStaysWhereItWasAskedForIfItsChannelIsClosedToIt(t *testing.T) {
	r := withPipeline(t, "true", "PIPELINE_CHANNEL=research", "DISCORD_ALLOWED_CHANNELS=general").Start()
	r.RequestRuns(1)
	r.Hear("Pipeline", r.RunResult(1).ChannelID, "DISCORD_ALLOWED_CHANNELS")
}

func TestStraysAreReportedAndWhatIsOldIsPruned(t *testing.T) {
	r := withPipeline(t, "mkdir -p cache/module; chmod 500 cache; echo done", "PIPELINE_KEEP_WORKSPACE=1ms").Start()
	r.RequestRuns(1)
	r.Settle()
	r.Stop()
	r.Write("runs/7-stray/workspace/file", "")
	r.Start().Until("the warning", func() bool { return strings.Contains(r.Status(), "no record of 7-stray") })
	gone := func(pattern string) func() bool {
		return func() bool { found, _ := filepath.Glob(filepath.Join(r.Home, pattern)); return len(found) == 0 }
	}
	r.Until("the workspace to go", gone("runs/1-*/workspace"))
	assert.Contains(t, harness.Call(r, pipeline.Follow, pipeline.Cursor{Run: 1}).Text, "done")

	r.Stop()
	r.Set("", "POSTERN_RETENTION=1s")
	r.Start().Until("the folders to go", gone("runs/*"))
	r.Until("the record to go", func() bool { return r.Count("runs") == 0 })
}

func TestAFullQueueRefusesAnOrder(t *testing.T) {
	r := withPipeline(t, harness.GatedRun, "PIPELINE_MAX_WORKERS=1").Start()
	for range 201 {
		r.Say("@Pipeline run octo/site more")
	}
	r.Hear("Pipeline", r.General, "the queue is full")
	assert.Equal(t, "runs", r.Count("runs"), 200)
	r.Halt("")
	r.Until("the queue to empty", func() bool { return r.Count("runs WHERE state = 'halted'") == 200 })
	assert.Equal(t, "at most one began", slices.Contains([]int{0, 1}, r.Count("runs WHERE started")), true)
}
