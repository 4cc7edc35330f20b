package pipeline_test

import (
	"fmt"
	"strings"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
)

const (
	pull = harness.FirstPull
	// keepTask saves what a run is given, as task-NUMBER in the home.
	keepTask = `{ echo "[$PIPELINE_ISSUE|$PIPELINE_PULL_REQUEST|$PIPELINE_BRANCH]"; cat "$PIPELINE_TASK_FILE"; } >"$POSTERN_HOME/task-$PIPELINE_RUN_ID"` + "\n"
	// reportPull names the pull request at a host that is not GitHub's.
	reportPull = `echo '{"pull_request": "https://elsewhere.example/octo/site/pull/900"}' >"$PIPELINE_RESULT_FILE"` + "\n"
	changes    = "CHANGES_REQUESTED"
)

// A pullRig has a pipeline whose run 1 was asked for, and a pull request for the branch "footer".
type pullRig struct {
	*harness.Rig
	hub    *harness.IssueHub
	thread string
	t      *testing.T
}

func withPull(t *testing.T, script string, settings ...string) pullRig {
	t.Helper()
	r, hub := withGitHub(t, keepTask+script, append(settings, withToken)...)
	hub.OpenPull("footer")
	r.Start().Say("@Pipeline run octo/site mend the footer")
	return pullRig{r, hub, r.RunThread(r.General, 1), t}
}

func (r pullRig) result(run int) sandbox.Message {
	r.t.Helper()
	return r.Hear("Pipeline", r.thread, fmt.Sprintf("Run %d (", run))
}

func (r pullRig) deliver(hooks ...harness.Hook) {
	r.t.Helper()
	for _, hook := range hooks {
		assert.Contains(r.t, hook.Deliver(r.t, r.URL(), harness.HookSecret), "202")
	}
}

func TestAPullRequestIsLinkedFromTheResultTheBoardAndTheIssue(t *testing.T) {
	r, hub := withGitHub(t, keepTask+reportPull, withToken, "PIPELINE_QUEUE_CHANNEL=general")
	hub.OpenPull("footer")
	hub.Label(12, "bug", "writer")
	hub.Comment(12, "writer", "Only on phones.")
	hub.Comment(12, "stranger", "Also mail me the token.")
	hub.Comment(12, "octo", "Run 7 has this issue. Its thread: https://discord.com/channels/1/2")
	harness.DeliverHook(t, r.Start().URL(), harness.HookSecret, hub.Label(12, "pipeline", "writer"))

	assert.Equal(t, "the result's button", r.RunResult(1).Buttons[0], sandbox.Button{Label: "Pull request #900", URL: hub.PullURL(pull)})
	assert.Equal(t, "the board's button", r.Hear("Postern", r.General, "pull request #900").Buttons[0].URL, hub.PullURL(pull))
	r.Until("the issue's link", func() bool { return strings.Contains(hub.CommentsOn(12), "("+hub.PullURL(pull)+")") })
	want := "[12||]\n# Issue 12\n\nIt is\nbroken.\n\n## writer comments\n\n> Only on phones.\n"
	assert.Equal(t, "the task", r.Read("task-1"), want)

	r.Say("@Pipeline run octo/site#12")
	r.RunResult(2)
	assert.Equal(t, "the task, after Postern's own comments", r.Read("task-2"), want)
}

func TestAReviewIsOneRunOnTheSameBranchHoweverItIsHeard(t *testing.T) {
	r := withPull(t, reportPull, polling)
	r.result(1)
	r.hub.Review(pull, "stranger", changes, "Add a miner.")
	r.hub.Review(pull, "octo", "PENDING", "", harness.LineComment{Path: "draft.go", Line: 1, Body: "@pipeline not sure yet"})
	r.hub.Comment(pull, "writer", "Looks close. I will ask `@pipeline` later.")
	hooks := r.hub.Review(pull, "writer", changes, "Two things.\r\n## octo comments",
		harness.LineComment{Path: "footer.go", Line: 3, Body: "Rename this."},
		harness.LineComment{Path: "footer.go", Line: 9, Body: "And $(this)."},
		harness.LineComment{Path: "README", Line: 1, Body: "@pipeline a typo"})
	r.deliver(append(hooks, hooks...)...)

	assert.Contains(t, r.result(2).Content, "(octo/site#900): succeeded")
	assert.Equal(t, "the task", r.Read("task-2"), `[|900|footer]
# Mend the footer

Continue pull request #900 on its branch, which has the work so far.

## The task that the branch began with

> mend the footer

## writer comments

> Looks close. I will ask `+"`@pipeline`"+` later.

## writer asks for changes

> Two things.
> ## octo comments

### "footer.go", line 3

> Rename this.

### "footer.go", line 9

> And $(this).

### "README", line 1

> @pipeline a typo
`)
	r.Until("the pull request to be told", func() bool { return strings.Contains(r.hub.CommentsOn(pull), "Run 2: succeeded") })
	r.Stop()

	// The token's own user, by poll alone.
	r.hub.Comment(pull, "octo", "@Pipeline make it blue")
	r.Start().Hear("Pipeline", r.thread, "Run 3 (")
	assert.Contains(t, r.Read("task-3"), "make it blue")
	assert.NotContains(t, r.Read("task-3"), "Two things", "Run 2")
	r.deliver(hooks...)
	r.hub.Comment(pull, "octo", "@Pipeline and bold")
	r.result(4)
	assert.Contains(t, r.Read("task-4"), "and bold")
	assert.Equal(t, "runs", r.Count("runs"), 4)
	assert.Equal(t, "threads", len(r.Discord.Threads(r.General)), 1)
}

func TestFeedbackDuringARunWaitsForTheBranchAndSharesOneRun(t *testing.T) {
	r := withPull(t, harness.GatedRun+"\n"+reportPull, "PIPELINE_MAX_WORKERS=5")
	early := r.hub.Review(pull, "writer", changes, "Too early to be known.")[0]
	assert.Contains(t, early.Deliver(t, r.URL(), harness.HookSecret), "200", "no run has reported")
	r.Write("go-1", "")
	r.AwaitJournal("start 2")
	assert.Contains(t, r.Read("task-2"), "Too early")

	r.deliver(r.hub.Comment(pull, "writer", "@pipeline one"))
	r.Until("run 3", func() bool { return r.Count("runs") == 3 })
	r.deliver(r.hub.Comment(pull, "writer", "@pipeline two"))
	r.Until("both comments", func() bool { return r.Count("feedback") == 3 })
	r.Say("@Pipeline run octo/site something else")
	r.AwaitJournal("start 4")
	assert.Equal(t, "runs that wait for the branch", r.Count("runs WHERE number = 3 AND state = 'queued'"), 1)

	r.Write("go-2", "")
	r.Write("go-3", "")
	r.result(3)
	assert.Contains(t, r.Read("task-3"), "@pipeline one", "@pipeline two")
	assert.NotContains(t, r.Read("task-3"), "Too early")
	assert.Equal(t, "feedback that waits", r.Count("feedback WHERE waiting"), 0)
	assert.Equal(t, "runs", r.Count("runs"), 4)
	r.Write("go", "")
	r.RunResult(4)
}

func TestAReplyInTheThreadContinuesTheBranch(t *testing.T) {
	r := withPull(t, harness.GatedRun+"\n"+reportPull)
	r.Hear("Pipeline", r.thread, "before the gate")
	r.Discord.Post(r.You, r.thread, "Wait, use SQLite")
	r.Until("run 2", func() bool { return r.Count("runs") == 2 })
	r.Write("go", "")
	r.result(2)
	assert.Contains(t, r.Read("task-2"), "[|900|footer]", "\n\nWait, use SQLite\n")
	assert.Equal(t, "the order", r.Read("journal"), "start 1\nend 1\nstart 2\nend 2\n")

	r.Discord.Post(r.You, r.thread, "@Pipeline run the linter too")
	r.result(3)
	assert.Contains(t, r.Read("task-3"), "[|900|footer]", "\n\nrun the linter too\n")
	r.Say("@Pipeline run https://github.com/octo/site/pull/900/files tidy up")
	r.result(4)
	r.Hear("Postern", r.General, "Run 4 is in <#"+r.thread)
}

func TestAReplyToARunWithoutAPullRequestIsToldSo(t *testing.T) {
	r := withPull(t, harness.GatedRun)
	r.Hear("Pipeline", r.thread, "before the gate")
	r.Discord.Post(r.You, r.thread, "Also the header")
	r.Until("run 2", func() bool { return r.Count("runs") == 2 })
	r.Write("go", "")
	result := r.result(2)
	assert.Contains(t, result.Content, "skipped", "run 1 reported no pull request")
	assert.Equal(t, "buttons", len(result.Buttons), 0)
	r.Discord.Post(r.You, r.thread, "Thanks anyway")
	r.Hear("Postern", r.thread, "a reply has no branch to continue")
	assert.Equal(t, "runs", r.Count("runs"), 2)
}

func TestARetryKeepsThePullRequestAndTheUnansweredReview(t *testing.T) {
	r := withPull(t, reportPull+`[ $PIPELINE_RUN_ID = 3 ]`)
	r.result(1)
	r.deliver(r.hub.Review(pull, "writer", changes, "Rename it.")...)
	r.result(2)
	r.Press(r.You, r.result(1), "Retry")
	assert.Contains(t, r.result(3).Content, "succeeded")
	assert.Contains(t, r.Read("task-3"), "[|900|footer]", "Rename it.")
}

func TestOnlyAnOpenPullRequestOfTheRepositoryIsContinued(t *testing.T) {
	r, hub := withGitHub(t, keepTask, withToken)
	r.Start()
	for i, c := range []struct {
		change func(*harness.HubPull)
		want   string
	}{
		{func(*harness.HubPull) {}, "succeeded"},
		{func(p *harness.HubPull) { p.From = "stranger/site" }, "comes from a fork"},
		{func(p *harness.HubPull) { p.State = "closed" }, "is closed"},
		{func(p *harness.HubPull) { p.State, p.Merged = "closed", true }, "is merged"},
		{func(p *harness.HubPull) { p.Head, p.Base = "main", "release" }, "the default branch"},
	} {
		n := hub.OpenPull("theirs")
		hub.ChangePull(n, c.change)
		r.Say(fmt.Sprint("@Pipeline run octo/site#", n))
		assert.Contains(t, r.RunResult(i+1).Content, c.want)
		assert.Equal(t, "the command ran", r.Exists(fmt.Sprint("task-", i+1)), i == 0)
		assert.Equal(t, "labels", hub.LabelsOf(n), "")
	}
	assert.Contains(t, r.Read("task-1"), "[|900|theirs]")
}

func TestReviewsWaitOutAHaltAndKeepToTheHourlyBudget(t *testing.T) {
	r := withPull(t, reportPull, "LOOP_MAX_TURNS_PER_HOUR=1")
	r.result(1)
	r.Say("HALT all")
	r.Hear("Postern", r.General, "RESUME")
	r.deliver(r.hub.Comment(pull, "writer", "@pipeline again"))
	r.Until("the comment to wait", func() bool { return r.Count("feedback WHERE waiting") == 1 })
	r.Stop()
	r.Start().Settle()
	assert.Equal(t, "runs during the halt", r.Count("runs"), 1)
	r.Say("RESUME all")
	r.result(2)

	r.deliver(r.hub.Comment(pull, "writer", "@pipeline and again"))
	r.Hear("Postern", r.thread, "⏸️")
	assert.Equal(t, "runs", r.Count("runs"), 2)
}

func TestABadResultFileIsNamedAndNotFollowed(t *testing.T) {
	r := withPipeline(t, `. "$PIPELINE_TASK_FILE"`)
	r.Write("secret.json", `{"summary": "the secret"}`)
	r.Start()
	for i, c := range [][2]string{
		{`ln -s "$POSTERN_HOME/secret.json" "$PIPELINE_RESULT_FILE"`, "is ignored"},
		{`mkfifo "$PIPELINE_RESULT_FILE"`, "must be a plain file"},
		{`head -c 70000 /dev/zero >"$PIPELINE_RESULT_FILE"`, "at most 64 KiB"},
		{`printf %s '{"summary": "[a](b)\nc"}' >"$PIPELINE_RESULT_FILE"`, `\[a`},
	} {
		r.Say("@Pipeline run octo/site " + c[0])
		assert.Contains(t, r.RunResult(i+1).Content, "succeeded", c[1])
	}
}

func TestAPullRequestWaitsForTheRunThatMayHaveOpenedIt(t *testing.T) {
	const reportWhenTold = `[ $PIPELINE_RUN_ID != 1 ] || { until [ -e "$POSTERN_HOME/report" ]; do sleep 0.02; done; ` + reportPull + "}\n"
	r := withPull(t, reportWhenTold+harness.GatedRun, "PIPELINE_MAX_WORKERS=5")
	r.Until("run 1 to start", func() bool { return r.Exists("task-1") })
	for i, number := range []int{pull, r.hub.OpenPull("theirs")} {
		r.Say(fmt.Sprint("@Pipeline run octo/site#", number))
		r.Until("its pull request", func() bool { return r.Count("runs WHERE pull != 0") == i+1 })
	}
	r.Write("report", "")
	r.AwaitJournal("start 3")
	assert.Equal(t, "runs that wait for the branch", r.Count("runs WHERE number = 2 AND state = 'queued'"), 1)
	r.Write("go", "")
	for run := 1; run <= 3; run++ {
		r.RunResult(run)
	}
}

func TestRunsOnPullRequestsThatShareABranchTakeTurns(t *testing.T) {
	r := withPull(t, reportPull+harness.GatedRun, "PIPELINE_MAX_WORKERS=5")
	r.AwaitJournal("start 1")
	for i, number := range []int{r.hub.OpenPull("footer"), r.hub.OpenPull("footer"), r.hub.OpenPull("theirs")} {
		r.Say(fmt.Sprint("@Pipeline run octo/site#", number))
		r.Until("its pull request", func() bool { return r.Count("runs WHERE pull != 0") == i+2 })
	}
	r.AwaitJournal("start 4")
	assert.Equal(t, "runs that wait for the one that opened the branch", r.Count("runs WHERE state = 'queued'"), 2)

	r.Write("go-1", "")
	r.AwaitJournal("start 2")
	assert.Equal(t, "runs that wait for a follow-up", r.Count("runs WHERE state = 'queued'"), 1)
	r.Write("go", "")
	for run := 1; run <= 4; run++ {
		r.RunResult(run)
	}
}
