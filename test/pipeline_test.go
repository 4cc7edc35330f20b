package test

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
	"postern/test/internal/rig"
)

// withPipeline returns a rig, not started, whose pipeline runs a shell script.
func withPipeline(t *testing.T, script string, settings ...string) *rig.Rig {
	t.Helper()
	r := newRig(t)
	r.AddPipeline(script, settings...)
	return r
}

// runStates returns the state of every run, by number, as `postern runs` gives it.
func runStates(t *testing.T, r *rig.Rig) string {
	t.Helper()
	var runs []struct {
		Number int
		State  string
	}
	if err := json.Unmarshal([]byte(r.Postern("runs", "--json", "--last", "100")), &runs); err != nil {
		t.Fatal(err)
	}
	states := make([]string, len(runs))
	for _, run := range runs {
		states[run.Number-1] = run.State
	}
	return strings.Join(states, ", ")
}

func runFolder(t *testing.T, r *rig.Rig, number int) string {
	t.Helper()
	found, _ := filepath.Glob(filepath.Join(r.Home, "runs", fmt.Sprint(number, "-*")))
	if len(found) != 1 {
		t.Fatalf("run %d has the folders %v", number, found)
	}
	return found[0]
}

// stubbornRun starts the script harness.Stubborn, and waits for its processes.
func stubbornRun(t *testing.T, settings ...string) (r *rig.Rig, pids []string) {
	t.Helper()
	r = withPipeline(t, "cd \"$POSTERN_HOME\"\n"+harness.Stubborn, settings...).Start()
	r.RequestRuns(1)
	return r, r.StubbornPIDs(".")
}

func TestARunGetsItsContractAndEndsInItsThread(t *testing.T) {
	r := withPipeline(t, `env >"$POSTERN_HOME/env"; cp "$PIPELINE_TASK_FILE" "$POSTERN_HOME/task"
echo "files: $(ls -A | wc -l)"; printf '\033[31mred\033[0m %s @everyone\n' "$GITHUB_TOKEN"; echo oops >/dev/stderr`,
		"GITHUB_WEBHOOK_SECRET=hook-secret")
	r.Set("", "GITHUB_TOKEN=the-root-token")
	const task = "fix $(touch owned) and `it`\n\nsecond paragraph"
	r.Start().Say("@Pipeline run Octo/Site " + task)

	result := r.RunResult(1)
	assert.Contains(t, result.Content, "✅", "succeeded after")
	assert.Equal(t, "pinged", fmt.Sprint(result.Pings.Users), fmt.Sprint([]string{r.You.ID}))
	const output = "files: 0\nred ******** @everyone\noops\n"
	assert.Equal(t, "the log", string(result.Files[0].Data), output)
	assert.Equal(t, "progress pings nobody", r.Hear("Pipeline", result.ChannelID, output).Pings.None(), true)
	lead := r.Discord.Message(result.ChannelID)
	assert.Contains(t, lead.Content, "✅ **Run 1**")
	assert.Equal(t, "buttons left on the first message", len(lead.Buttons), 0)
	assert.Equal(t, "the task file", r.Read("task"), task+"\n")
	assert.Contains(t, r.Read("env"), "PIPELINE_RUN_ID=1\n", "PIPELINE_REPO=octo/site\n", "PIPELINE_ISSUE=\n", "GITHUB_TOKEN=the-root-token\n")
	assert.NotContains(t, r.Read("env"), "paragraph", "hook-secret", r.Discord.Token())
	assert.Equal(t, "the metric", r.Metric(`postern_runs_total{profile="pipeline",result="succeeded"}`), 1)
	assert.Contains(t, r.Postern("runs", "follow", "1"), output, "succeeded")
	r.WantWoken()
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

func TestATrialEndsWithItsTerminalOrItsReader(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(*exec.Cmd, io.Closer) error{
		"a hang-up":     func(cmd *exec.Cmd, _ io.Closer) error { return cmd.Process.Signal(syscall.SIGHUP) },
		"a closed pipe": func(_ *exec.Cmd, pipe io.Closer) error { return pipe.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			if name == "a hang-up" && signal.Ignored(syscall.SIGHUP) {
				t.Skip("the tests run under nohup")
			}
			r, temp := withPipeline(t, `echo $$ >"$POSTERN_HOME/pids"; while sleep 0.05; do echo more; done`), t.TempDir()
			r.Env = append(r.Env, "TMPDIR="+temp)
			cmd := r.Command("runs", "try", "octo/site", "talk")
			pipe, err := cmd.StdoutPipe()
			if err != nil || cmd.Start() != nil {
				t.Fatal("the trial did not start", err)
			}
			r.Until("the run to start", func() bool { return r.Read("pids") != "" })
			if err := leave(cmd, pipe); err != nil {
				t.Fatal(err)
			}
			assert.Contains(t, fmt.Sprint(cmd.Wait()), "exit status 1")
			assert.Equal(t, "the command is alive", harness.AnyAlive(strings.Fields(r.Read("pids"))), false)
			left, _ := os.ReadDir(temp)
			assert.Equal(t, "folders left", len(left), 0)
		})
	}
}

func TestOnlyAnOrderStartsARun(t *testing.T) {
	r := withPipeline(t, "true").Start()
	r.Agents.Answer("stella", rig.Say("Thanks @Pipeline, that was quick."))
	r.Say("@Pipeline how are you?")
	r.Hear("Pipeline", r.General, "I start runs")
	r.Say("@Pipeline run evil/site#1")
	r.Hear("Pipeline", r.General, "does not run for evil/site")
	r.Say("@Pipeline run octo/site")
	r.Hear("Pipeline", r.General, "owner/repo#12")
	r.Discord.Post(r.Guest, r.General, "@Pipeline run octo/site mine")
	r.Say("@Stella say thanks")
	r.WantWoken("stella")
	assert.Equal(t, "the pipeline's messages", len(r.By("Pipeline", r.General)), 3)
	assert.Equal(t, "runs", r.Count("runs"), 0)
}

func TestTheResultAloneWakesTheAgentThatAsked(t *testing.T) {
	r := withPipeline(t, "echo '@Bob @Stella look'; echo 'opened pull 7'; exit 3", "PIPELINE_CHANNEL=#runs")
	runs := r.Discord.AddChannel(r.Discord.Guild(), "runs")
	r.Agents.Answer("stella", rig.Say("On it. @Pipeline run octo/site fix the footer", "It failed."))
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

	assert.Contains(t, r.Postern("runs", "cancel", "3"), "cancelled")
	r.Write("go-2", "")
	r.AwaitJournal("start 4")
	assert.Equal(t, "states", runStates(t, r), "running, succeeded, cancelled, running, queued")
	r.Set("pipeline", "PIPELINE_MAX_WORKERS=3")
	r.AwaitJournal("start 5")

	r.Stop()
	r.Write("go", "")
	r.Start().Hear("Postern", queue, "0 running, 0 queued")
	assert.Equal(t, "boards", len(r.Lines(queue)), 1)
	assert.Equal(t, "states", runStates(t, r), "succeeded, succeeded, cancelled, succeeded, succeeded")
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

func TestEveryEndKillsTheWholeTree(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		end  func(*rig.Rig)
		want string
	}{
		"cancel":                       {func(r *rig.Rig) { r.Postern("runs", "cancel", "1") }, "cancelled"},
		"cancel while Postern is down": {func(r *rig.Rig) { r.Kill(); r.Postern("runs", "cancel", "1") }, "cancelled"},
		"HALT in its thread":           {func(r *rig.Rig) { r.Discord.Post(r.You, r.RunThread(r.General, 1), "HALT") }, "halted"},
		"HALT of the profile":          {func(r *rig.Rig) { r.Say("HALT @Pipeline") }, "halted"},
		"halt while Postern is down":   {func(r *rig.Rig) { r.Kill(); r.Postern("halt") }, "halted"},
		"HALT all while its profile is off": {func(r *rig.Rig) {
			r.Kill()
			r.Set("pipeline", "PIPELINE_POLL=often")
			r.Start().Say("HALT all")
		}, "halted"},
		"a profile that is gone": {func(r *rig.Rig) {
			r.Kill()
			_ = os.RemoveAll(filepath.Join(r.Home, "profiles/pipeline")) // If this fails, so does the wait.
			r.Start()
		}, "failed"},
		"HALT typed while it was down": {func(r *rig.Rig) { r.Kill(); r.Say("HALT all"); r.Start() }, "halted"},
	} {
		t.Run(name, func(t *testing.T) {
			r, pids := stubbornRun(t)
			c.end(r)
			r.Until("the tree to die", func() bool { return !harness.AnyAlive(pids) })
			r.Until("the run to end", func() bool { return runStates(t, r) == c.want })
		})
	}
}

func TestTheTimeoutHoldsWhilePosternIsDown(t *testing.T) {
	r, pids := stubbornRun(t, "PIPELINE_TIMEOUT=2s")
	r.Kill()
	r.Until("the tree to die", func() bool { return !harness.AnyAlive(pids) })
	assert.Contains(t, r.Start().RunResult(1).Content, "timed out", "PIPELINE_TIMEOUT")
}

func TestAHaltOfTheChannelSparesARunAndOneOfEverythingEmptiesTheQueue(t *testing.T) {
	r := withPipeline(t, harness.GatedRun, "PIPELINE_MAX_WORKERS=1").Start()
	r.RequestRuns(2)
	r.RunThread(r.General, 1)
	thread := r.RunThread(r.General, 2)
	r.Say("HALT")
	r.Hear("Postern", r.General, "0 turns stopped")
	assert.Equal(t, "states", runStates(t, r), "running, queued")
	r.Say("HALT all")
	assert.Equal(t, "button", r.Hear("Postern", thread, "halted").Buttons[0].Label, "Retry")
	r.Until("both to end", func() bool { return runStates(t, r) == "halted, halted" })
	assert.NotContains(t, r.Read("journal"), "start 2")
}

func TestARunIsAdoptedAfterAKill(t *testing.T) {
	r := withPipeline(t, harness.GatedRun).Start()
	r.RequestRuns(1)
	thread := r.RunThread(r.General, 1)
	r.Hear("Pipeline", thread, "before the gate")
	r.Kill()
	r.Start().Write("go", "")
	assert.Contains(t, r.RunResult(1).Content, "succeeded")
	assert.Equal(t, "the journal", r.Read("journal"), "start 1\nend 1\n")
	assert.Equal(t, "the page", r.Lines(thread)[0], "Pipeline: ```\nbefore the gate\nafter the gate\n```")
	assert.Equal(t, "messages", len(r.Lines(thread)), 2)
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
	r.Until("one to end unseen", func() bool { return runStates(t, r) == "running, succeeded, queued, queued" })
	r.Set("pipeline", "PIPELINE_TIMEOUT=3 huors")

	// Neither the run that has ended nor those in the queue hold up another pipeline.
	r.Start().Say("@Second run octo/docs tidy")
	r.Hear("Second", r.RunThread(r.General, 5), "succeeded")
	r.Discord.Post(r.You, r.RunThread(r.General, 4), "HALT")
	r.Until("the halt", func() bool { return runStates(t, r) == "running, succeeded, queued, halted, succeeded" })

	r.Set("pipeline", "PIPELINE_TIMEOUT=3h")
	r.AwaitJournal("start 3")
	r.Write("go", "")
	for number := 1; number <= 3; number++ {
		assert.Contains(t, r.RunResult(number).Content, "succeeded")
	}
	assert.Equal(t, "starts", strings.Count(r.Read("journal"), "start"), 3)
}

func TestARunThatVanishedIsLostAndNotStartedAgain(t *testing.T) {
	t.Parallel()
	for name, vanish := range map[string]func(folder string) error{
		"its folder": os.RemoveAll,
		"its supervisor": func(folder string) error {
			var manifest struct {
				PID int `json:"supervisor_pid"`
			}
			data, _ := os.ReadFile(filepath.Join(folder, "manifest.json"))
			if err := json.Unmarshal(data, &manifest); err != nil {
				return err
			}
			return syscall.Kill(manifest.PID, syscall.SIGKILL)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, pids := stubbornRun(t)
			r.Until("the launch to be stored", func() bool { return r.Count("runs WHERE launched") == 1 })
			r.Kill()
			if err := vanish(runFolder(t, r, 1)); err != nil {
				t.Fatal(err)
			}
			assert.Contains(t, r.Start().RunResult(1).Content, "lost")
			assert.Equal(t, "what it left is alive", harness.AnyAlive(pids), false)
			assert.Equal(t, "the processes that began", r.Read("pids"), strings.Join(pids, " ")+"\n")
		})
	}
}

func TestFiftyTriggersAndKillsRunEachOnceAndTwoAtATime(t *testing.T) {
	const triggers, kills = 50, 8
	r := withPipeline(t, `task=$(cat "$PIPELINE_TASK_FILE"); cd "$POSTERN_HOME"
echo "start $task" >>journal; sleep 0.05; echo "end $task" >>journal`).Start()
	for i := range triggers {
		r.Say("@Pipeline run octo/site " + strconv.Itoa(i))
	}
	for i := range kills {
		r.Until("more runs", func() bool { return r.Count("runs WHERE started") >= i*triggers/kills })
		time.Sleep(time.Duration(i) * time.Millisecond) // Each kill meets another step.
		r.Kill()
		r.Launch()
	}
	r.Until("every run to end", func() bool { return r.Count("runs WHERE ended") == triggers })
	r.Settle()

	going, most, starts := 0, 0, map[string]int{}
	for line := range strings.Lines(r.Read("journal")) {
		if task, began := strings.CutPrefix(line, "start "); began {
			going, starts[task] = going+1, starts[task]+1
		} else {
			going--
		}
		most = max(most, going)
	}
	if most > 2 {
		t.Errorf("%d runs were going at once", most)
	}
	assert.Equal(t, "tasks that began", len(starts), triggers)
	assert.Equal(t, "starts", strings.Count(r.Read("journal"), "start"), triggers)
	assert.Equal(t, "successes", r.Count("runs WHERE state = 'succeeded'"), triggers)
	threads := r.Discord.Threads(r.General)
	assert.Equal(t, "threads", len(threads), triggers)
	for _, thread := range threads {
		assert.Equal(t, "results in "+thread.Name, len(r.Lines(thread.ID)), 1)
	}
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
	r.Start().Until("the warning", func() bool { return strings.Contains(r.Postern("status"), "no record of 7-stray") })
	gone := func(pattern string) func() bool {
		return func() bool { found, _ := filepath.Glob(filepath.Join(r.Home, pattern)); return len(found) == 0 }
	}
	r.Until("the workspace to go", gone("runs/1-*/workspace"))
	assert.Contains(t, r.Postern("runs", "follow", "1"), "done")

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
	r.Postern("halt")
	r.Until("the queue to empty", func() bool { return r.Count("runs WHERE state = 'halted'") == 200 })
	assert.Equal(t, "at most one began", slices.Contains([]int{0, 1}, r.Count("runs WHERE started")), true)
}
