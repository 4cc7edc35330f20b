package test

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"postern/internal/harness"
	"postern/internal/harness/assert"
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
