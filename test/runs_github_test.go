package test

import (
	"strings"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/test/internal/rig"
)

const (
	withToken = "GITHUB_TOKEN=a-github-token"
	polling   = "PIPELINE_POLL=1s"
)

// withGitHub returns a pipeline, not started, that takes webhooks and posts in #general.
func withGitHub(t *testing.T, script string, settings ...string) (*rig.Rig, *harness.IssueHub) {
	t.Helper()
	r := withPipeline(t, script)
	return r, r.AddIssueHub(settings...)
}

func TestALabelledIssueIsClaimedRunAndTold(t *testing.T) {
	r, hub := withGitHub(t, `{ echo "$PIPELINE_ISSUE"; cat "$PIPELINE_TASK_FILE"; } >"$POSTERN_HOME/task"`+"\n"+harness.GatedRun+"\n[ $PIPELINE_RUN_ID = 2 ]", withToken)
	assert.Contains(t, harness.DeliverHook(t, r.Start().URL(), harness.HookSecret, hub.Label(12, "pipeline", "writer")), "202")
	link := "https://discord.com/channels/" + r.Discord.Guild() + "/" + r.RunThread(r.General, 1)
	r.Until("the link", func() bool { return strings.Contains(hub.CommentsOn(12), link) })
	assert.Equal(t, "labels", hub.LabelsOf(12), "pipeline:running")

	r.Kill()
	r.Write("go", "")
	r.Start().Until("the result", func() bool { return strings.Contains(hub.CommentsOn(12), "Run 1: failed") })
	assert.Equal(t, "labels", hub.LabelsOf(12), "pipeline:failed")
	assert.Equal(t, "the task", r.Read("task"), "12\n# Issue 12\n\nIt is\nbroken.\n")

	r.Say("@Pipeline run https://github.com/octo/site/issues/12 and add a test")
	r.Until("the result", func() bool { return strings.Contains(hub.CommentsOn(12), "Run 2: succeeded") })
	assert.Equal(t, "labels", hub.LabelsOf(12), "pipeline:done")
	assert.Equal(t, "the task", r.Read("task"), "12\n# Issue 12\n\nIt is\nbroken.\n\nand add a test\n")

	r.Say("@Pipeline run octo/site#13")
	assert.Contains(t, r.RunResult(3).Content, "failed", "404")
}

func TestLabellingsWaitOutAHaltAndYieldToAnotherPoller(t *testing.T) {
	r, hub := withGitHub(t, "true", withToken)
	r.Start().Postern("halt")
	for n := 1; n <= 2; n++ {
		assert.Contains(t, harness.DeliverHook(t, r.URL(), harness.HookSecret, hub.Label(n, "pipeline", "writer")), "202")
	}
	r.Kill()
	r.Start().Settle()
	assert.Equal(t, "runs during the halt", r.Count("runs"), 0)
	hub.SetLabels(2, "taken")

	r.Postern("resume")
	r.Until("the first to be done", func() bool { return hub.LabelsOf(1) == "pipeline:done" })
	r.AwaitLabellings()
	assert.Equal(t, "skipped runs", r.Count("runs WHERE issue = 2 AND state = 'skipped' AND NOT started"), 1)
	assert.Equal(t, "the other poller's issue", hub.LabelsOf(2)+hub.CommentsOn(2), "taken")
}

func TestACommentWhoseAnswerWasLostIsNotRepeated(t *testing.T) {
	r, hub := withGitHub(t, harness.GatedRun, withToken)
	labelling := hub.Label(1, "pipeline", "writer")
	hub.LoseCommentAnswers(1)
	harness.DeliverHook(t, r.Start().URL(), harness.HookSecret, labelling)
	r.Until("the link", func() bool { return strings.Contains(hub.CommentsOn(1), "has this issue") })
	r.Kill()
	r.Start().Write("go", "")
	r.Until("the result", func() bool { return strings.Contains(hub.CommentsOn(1), "succeeded") })
	r.Kill()
	r.Start().Until("the issue to be told all", func() bool { return r.Count("runs WHERE claim = 5") == 1 })
	assert.Equal(t, "comments", strings.Count(hub.CommentsOn(1), "Run 1"), 2)
}
