//go:build agents

package agents

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/test/agents/model"
)

const gitHubToken = "a-github-token"

// addExamplePipeline adds a pipeline that runs the example script with the command that the manual gives.
func (r *agentRig) addExamplePipeline() *harness.IssueHub {
	r.t.Helper()
	manual, err := os.ReadFile("../../docs/pipeline.md")
	assert.NoError(r.t, err)
	script, err := os.ReadFile("../../examples/home/profiles/pipeline/run-pipeline.sh")
	assert.NoError(r.t, err)
	// Claude Code's own program comes with its ACP adapter.
	adapter, _ := exec.LookPath("claude-agent-acp")
	programs, _ := filepath.Glob(filepath.Join(filepath.Dir(adapter), "../@anthropic-ai/claude-agent-sdk-*/claude"))
	if len(programs) == 0 {
		r.t.Fatal("claude is not installed beside claude-agent-acp")
	}
	assert.NoError(r.t, os.Remove(filepath.Join(r.userHome, ".claude/settings.json"))) // A new user has none.

	r.AddPipeline("", regexp.MustCompile(`PIPELINE_COMMAND=.*`).FindString(string(manual)),
		strings.ReplaceAll(strings.Join(claude.env[1:], "\n"), "MODEL_URL", r.model.URL),
		"PATH="+filepath.Dir(programs[0])+":"+os.Getenv("PATH"), "HTTPS_PROXY="+deadProxy, "AGENT_METER=true")
	r.Write("profiles/pipeline/run-pipeline.sh", string(script))
	if r.confinement == confined {
		r.Set("pipeline", "AGENT_CONFINE=on")
	}
	return r.AddIssueHub("GITHUB_TOKEN=" + gitHubToken)
}

func TestThePipelineGoesFromAnIssueToASecondCommit(t *testing.T) {
	forEach(t, []agent{claude}, []confinement{unconfined, confined}, func(t *testing.T, r *agentRig) {
		hub := r.addExamplePipeline()
		git := hub.ServeGit(t, gitHubToken)
		r.Set("pipeline", "PIPELINE_CHECK=sh test.sh")
		hub.Label(12, "bug", "writer")
		hub.Comment(12, "writer", "The year is wrong.")

		// The second command ends only once the thread shows it, so progress must be live.
		r.model.Script(
			r.shell(`echo 1999 >footer; echo 'grep 2026 footer || { echo "want 2026"; exit 1; }' >test.sh`),
			r.shell(`sh test.sh; printenv GITHUB_TOKEN; until [ -e ~/shown ]; do sleep 0.1; done`),
			model.Say("I changed the footer."))
		harness.DeliverHook(t, r.Start().URL(), harness.HookSecret, hub.Label(12, "pipeline", "writer"))
		thread := r.RunThread(r.General, 1)
		r.Hear("Pipeline", thread, "> Bash sh test.sh")
		assert.NoError(t, os.WriteFile(filepath.Join(r.userHome, "shown"), nil, 0o600))

		first := r.RunResult(1)
		assert.Contains(t, first.Content, "failed", "The check failed: sh test.sh", "Cost:")
		assert.Equal(t, "the button", first.Buttons[0].URL, hub.PullURL(harness.FirstPull))
		assert.Contains(t, r.model.Calls()[0].Body, "Issue 12", "The year is wrong.")
		assert.Contains(t, r.lastResult(), "want 2026")
		assert.NotContains(t, r.lastResult(), gitHubToken)
		r.Hear("Pipeline", thread, "I changed the footer.\nChecking: sh test.sh\nwant 2026")

		r.model.Script(r.shell("sed -i s/1999/2026/ footer"), model.Say("I mended the year."))
		for _, hook := range hub.Review(harness.FirstPull, "writer", "CHANGES_REQUESTED", "Nearly.",
			harness.LineComment{Path: "footer", Line: 1, Body: "Use this year."}) {
			hook.Deliver(t, r.URL(), harness.HookSecret)
		}
		assert.Contains(t, r.Hear("Pipeline", thread, "Run 2 (").Content, "succeeded", "The check passed")
		assert.Contains(t, r.model.Calls()[3].Body, "Nearly.", `\"footer\", line 1`, "Use this year.")

		pulls := hub.Pulls()
		assert.Equal(t, "pull requests", len(pulls), 1)
		assert.Contains(t, pulls[0].Body, "Closes #12.")
		assert.Equal(t, "commits", git("log", "--format=%s", "main.."+pulls[0].Head), "Answer the feedback on #900\nIssue 12")
		assert.Equal(t, "the footer", git("show", pulls[0].Head+":footer"), "2026")

		r.model.Script(model.Step{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"type":"error","error":{"type":"invalid_request_error","message":"Credit balance is too low"}}`, http.StatusBadRequest)
		})})
		r.Discord.Post(r.You, thread, "Make it bold too")
		assert.Contains(t, r.Hear("Pipeline", thread, "Run 3 (").Content, "failed", "The agent failed")
		r.Hear("Pipeline", thread, "Credit balance is too low")
	})
}
